"""The context that a file gives a segment: a developer's comment, a msgctxt, or a column."""

from collections.abc import Collection

from shortmt.formats.identity import Identity
from shortmt.formats.text import Row, clean

COLUMNS = ("context", "Context", "CONTEXT")


def context_of(row: Row, text_column: str = "") -> str:
    """The row's comment, or else its column `context`, unless that is the text itself."""
    if row.comment:
        return clean(row.comment)
    for name in COLUMNS:
        if name in row.cells and name != text_column:
            return clean(row.cells[name])
    return ""


def identity_of(row: Row, text_columns: Collection[str]) -> Identity:
    """A catalogue's own, or else what a table's columns `msgctxt` or `context` say."""
    if row.identity:
        return row.identity
    name = next((n for n in ("msgctxt", *COLUMNS) if n in row.cells and n not in text_columns), "")
    context = row.cells[name] if name else ""
    return Identity(context, row.key or "", is_description=name != "msgctxt")
