"""Finds the column in which a table assigns its rows to train, dev and test."""

from dataclasses import replace
from itertools import islice
from typing import Any

from shortmt.formats.columns import aligned
from shortmt.formats.corpora.files import split_in, split_named
from shortmt.formats.registry import read_rows
from shortmt.formats.roles import Role
from shortmt.formats.streams import Input
from shortmt.progress import counted, warn
from shortmt.study.new_study.column_roles import Columns
from shortmt.text.cleaning import clean
from shortmt.text.languages import Languages

NAME = "split"
ROWS_LOOKED_AT = 100


def _column(file: Input, texts: Columns) -> int | str | None:
    """The column called `split`, or else one whose first rows all name a split."""
    rows = list(islice(read_rows(replace(file, column=texts[0])), ROWS_LOOKED_AT))
    taken = {str(one).lower() for one in texts}
    names = enumerate(rows[0].cells if rows else (), 1)
    others = [name for number, name in names if taken.isdisjoint({name.lower(), str(number)})]
    for name in (name for name in others if name.lower() == NAME):
        if any(split_named(clean(row.cells.get(name, ""))) for row in rows):
            return NAME
        warn(f"The column '{name}' of {file} does not say train, dev or test, so it is ignored.")
    for name in others:
        if all(split_named(clean(row.cells.get(name, ""))) for row in rows):
            return int(name) if name.isdecimal() else name
    return None


def by_split(
    file: Input, texts: Columns, codes: Languages, source: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """`source` once for each split that the file's rows name. Empty if it has no such column."""
    file = replace(file, passes_long_lines=True)
    if (name := _column(file, texts)) is None:
        return {}
    roles: tuple[Role, ...] = ("source", "reference", "value")
    wanted = [
        (replace(file, column=one), role) for one, role in zip((*texts, name), roles, strict=True)
    ]
    rows = counted(aligned(wanted, codes), f"lines of {file}")
    splits = {split_in(file, cell) for *both, cell in rows if any(one.text for one in both)}
    columns = source["columns"] | ({} if name == NAME else {NAME: name})
    return {split: source | {"columns": columns, NAME: split} for split in splits}
