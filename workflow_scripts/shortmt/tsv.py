"""Tables and records on disk: UTF-8 TSV with a header, where a missing figure is an empty cell."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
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
STARTS_FORMULA, NEEDS_QUOTES = re.compile(FORMULA), re.compile('[\t\n\r"]')
ROWS_AT_ONCE = 10_000


def _cell(value: object) -> str:
    """A spreadsheet would run a text that starts like a formula, even one in the header."""
    if isinstance(value, str) and STARTS_FORMULA.match(value):
        value = f"'{value}"
    text = str(value)
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def _cells(column: "pd.Series[Any]") -> list[str]:
    """Most columns have few distinct values, and each is written out only once."""
    if column.dtype == object:  # In which 1, 1.0 and True would count as one value.
        both = zip(column.tolist(), column.isna().tolist(), strict=True)
        return ["" if is_missing else _cell(value) for value, is_missing in both]
    if column.dtype.kind == "f":  # By their bits, which tell -0 from 0.
        places, bits = pd.factorize(column.to_numpy(float).view(np.int64))
        written = [f"{value:.10g}" if value == value else "" for value in bits.view(float).tolist()]
    else:
        places, values = pd.factorize(column)
        written = list(map(_cell, values.tolist()))
    cells: list[str] = np.array([*written, ""], object)[places].tolist()
    return cells


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_blocks(path, [table])


def write_blocks(path: Path, blocks: Iterable[pd.DataFrame]) -> None:
    """Write one table from its blocks of rows, which all have the same columns."""
    with text_writer(path) as out:
        for number, block in enumerate(blocks):
            if not number:
                out.write("\t".join(map(_cell, block.columns)) + "\n")
            for start in range(0, len(block), ROWS_AT_ONCE):
                columns = (
                    _cells(own) for _, own in block.iloc[start : start + ROWS_AT_ONCE].items()
                )
                rows = map("\t".join, zip(*columns, strict=True))
                # An empty line would be no row.
                out.write("\n".join([row or '""' for row in rows]) + "\n")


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


def dicts_of(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows. For many small groups of rows, these are far quicker than pandas."""
    names = table.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in table.to_numpy(object).tolist()]


def grouped(rows: Iterable[dict[str, Any]], column: str) -> dict[Any, list[dict[str, Any]]]:
    """The rows that have each value of a column, in the order in which they come."""
    groups: dict[Any, list[dict[str, Any]]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups


def records_of(table: pd.DataFrame) -> Any:
    """A table's rows as values for JSON, in which NaN is None."""
    return json.loads(table.to_json(orient="records"))
