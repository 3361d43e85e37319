"""The context that a file gives a segment: a developer's comment, a msgctxt, or a column."""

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
