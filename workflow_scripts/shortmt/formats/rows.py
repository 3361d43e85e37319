"""The row that every reader yields for a segment, with its key, its context and its identity."""

from collections.abc import Collection
from typing import NamedTuple

from shortmt.formats import drafts
from shortmt.formats.plurals import Form
from shortmt.text.cleaning import clean

CONTEXT_COLUMNS = ("context", "Context", "CONTEXT")
ID_COLUMNS = ("id", "ID", "Id", "key", "Key", "KEY")


class Identity(NamedTuple):
    """What tells a catalogue's message from others that have the same source text."""

    msgctxt: str = ""
    """gettext's `msgctxt`, or its like. A text under another one is another message."""
    key: str = ""
    """Its id, where that is not its text."""
    numbers: tuple[float, ...] = ()
    """Those of its plural form, if the message has other forms with the same source."""
    is_description: bool = False
    """Whether `msgctxt` comes from a field that people also use for notes."""


class Row(NamedTuple):
    """One segment of a file in any format."""

    line: int
    cells: dict[str, str]
    key: str | None = None
    """The segment's id, by which files that list segments in different orders are matched."""
    syntax: str = ""
    """The format flags that a catalogue gives the message, such as `c-format`, joined by spaces."""
    form: Form | None = None
    language: str = ""
    """The language that the file declares for its column `target`."""
    comment: str = ""
    """What the developers tell translators about the message."""
    is_draft: bool = False
    """Whether the file marks its translation as one that nobody has reviewed."""
    identity: Identity | None = None


def with_id(line: int, cells: dict[str, str]) -> Row:
    """Return a table row whose key is its column `id` or `key`, if it has one."""
    key = next((cells[name] for name in ID_COLUMNS if name in cells), None)
    return Row(line, cells, key, is_draft=drafts.in_table(cells))


def context_of(row: Row, text_column: str = "") -> str:
    """The row's comment, or else its column `context`, unless that is the text itself."""
    if row.comment:
        return clean(row.comment)
    for name in CONTEXT_COLUMNS:
        if name in row.cells and name != text_column:
            return clean(row.cells[name])
    return ""


def identity_of(row: Row, text_columns: Collection[str]) -> Identity:
    """A catalogue's own, or else what a table's columns `msgctxt` or `context` say."""
    if row.identity:
        return row.identity
    names = (name for name in ("msgctxt", *CONTEXT_COLUMNS) if name not in text_columns)
    name = next((name for name in names if name in row.cells), "")
    context = row.cells[name] if name else ""
    return Identity(context, row.key or "", is_description=name != "msgctxt")


def message(line: int, key: str, text: str, form: Form | None = None, syntax: str = "") -> Row:
    """The row of a format that has one language: a text under a key."""
    # An escape can give a surrogate, which is text only as half of a pair.
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Row(line, {"text": whole}, key, syntax, form)
