"""Tables and records on disk: UTF-8 TSV with a header, where a missing figure is an empty cell."""

import re
from collections.abc import Iterable
from pathlib import Path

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
USERS_TEXT = ["system", "baseline", "label", *PASSAGES]
# Text that already starts with `'` is marked too, so that the mark can be told from it.
FORMULA = r"'*\s*[=+\-@]"


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and re.match(FORMULA, cell) else cell


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_blocks(path, [table])


def write_blocks(path: Path, blocks: Iterable[pd.DataFrame]) -> None:
    """Write one table from its blocks of rows, which all have the same columns."""
    with text_writer(path) as out:
        for number, block in enumerate(blocks):
            named = block.columns.intersection(USERS_TEXT)
            block.assign(**{column: block[column].map(_as_text) for column in named}).to_csv(
                out,
                sep="\t",
                header=not number,
                index=False,
                lineterminator="\n",
                float_format="%.10g",
            )


def read_table(path: Path) -> pd.DataFrame:
    types = dict.fromkeys([*TEXT_COLUMNS, *PASSAGES, "frequency"], str)
    table = pd.read_csv(path, sep="\t", dtype=types, keep_default_na=False, na_values=[""])
    for column in table.columns.intersection(PASSAGES):
        table[column] = table[column].str.replace(f"^'(?={FORMULA})", "", regex=True)
    return table
