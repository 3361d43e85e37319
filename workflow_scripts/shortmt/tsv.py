"""Tables and records on disk: UTF-8 TSV with a header, where a missing figure is an empty cell."""

import io
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from shortmt.files import text_writer

# Names such as `2024` or `NA` must not be read as numbers or as gaps.
TEXT_COLUMNS = ("pair", "system", "baseline", "split", "edits", "links", "units", "note")
# Users' sentences and words, which are read back exactly as they were before they were written.
PASSAGES = [
    "source",
    "output",
    "reference_text",
    "added_words",
    "omitted_words",
    "phrase",
    "replacement",
]
# Text that already starts with `'` is marked too, so that the mark can be told from it.
FORMULA = r"'*\s*[=+\-@]"
MARKED = f"^'(?={FORMULA})"


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell


def _inert(table: pd.DataFrame) -> pd.DataFrame:
    """Any text may be a user's, such as a file's name, or a metric's in the header."""
    marked = table.rename(columns=_as_text)
    for name, cells in marked.select_dtypes(["object", "string", "category"]).items():
        marked[name] = pd.Series(map(_as_text, cells), table.index, object)
    return marked


class _Rows(io.TextIOBase):
    """Ends rows with LF. csv quotes a cell with a CR only if it is told that rows end in one."""

    def __init__(self, out: TextIO) -> None:
        self._out = out

    def write(self, row: str) -> int:
        return self._out.write(row.removesuffix("\r\n") + "\n")


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_blocks(path, [table])


def write_blocks(path: Path, blocks: Iterable[pd.DataFrame]) -> None:
    """Write one table from its blocks of rows, which all have the same columns."""
    with text_writer(path) as out:
        for number, block in enumerate(blocks):
            _inert(block).to_csv(
                _Rows(out),
                sep="\t",
                header=not number,
                index=False,
                lineterminator="\r\n",
                float_format="%.10g",
            )


def read_table(path: Path) -> pd.DataFrame:
    types = dict.fromkeys([*TEXT_COLUMNS, *PASSAGES, "frequency"], str)
    table = pd.read_csv(path, sep="\t", dtype=types, keep_default_na=False, na_values=[""])
    for name, cells in table.select_dtypes(["object", "string"]).items():
        table[name] = cells.replace(MARKED, "", regex=True)
    return table.rename(columns=lambda name: re.sub(MARKED, "", name))


def rows_where(table: pd.DataFrame, **where: object) -> pd.DataFrame:
    """The rows that have these values in these columns."""
    for column, value in where.items():
        table = table[table[column] == value]
    return table


def records_of(table: pd.DataFrame) -> Any:
    """A table's rows as values for JSON, in which NaN is None."""
    return json.loads(table.to_json(orient="records"))
