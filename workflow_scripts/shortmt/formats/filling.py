"""What the writers of catalogues share. They edit a file's text in place, and so keep the rest."""

import codecs
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from shortmt.formats.rows import Identity
from shortmt.formats.streams import Input, open_bytes
from shortmt.formats.text import encoding_of

BYTE_ORDERS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Wanted(NamedTuple):
    """A text to translate."""

    source: str
    syntax: str
    line: int
    comment: str = ""
    """What the developer says about it."""
    identity: Identity = Identity()


class Gap(NamedTuple):
    """A message that lacks a translation."""

    texts: Sequence[Wanted]
    """One text, or one for each plural form."""
    edits: Callable[[Sequence[str] | None], Iterable[Edit]]
    """The edits that write the translations of `texts`, or with None leave the message empty."""


class Catalogue(NamedTuple):
    gaps: Sequence[Gap]
    translated: int
    """The number of messages that have a translation already."""
    write: Callable[[Sequence[Edit]], bytes]
    unwritable: Callable[[str], str | None]
    """Why a translation cannot be written in this file, if it cannot."""

    @property
    def wanted(self) -> list[Wanted]:
        return [one for gap in self.gaps for one in gap.texts]


def exact_text(file: Input, declaration: re.Pattern[bytes]) -> tuple[str, str]:
    """Return a file's text with its own line ends and byte-order mark, and its encoding."""
    with open_bytes(file) as stream:
        content = stream.read()
    encoding = BYTE_ORDERS.get(content[:2]) or encoding_of(file, content, declaration)
    encoding = encoding.removesuffix("-sig")
    return content.decode(encoding), encoding


def line_end_of(text: str) -> str:
    found = re.search(r"\r?\n", text)
    return found[0] if found else "\r" if "\r" in text else "\n"


def edited(text: str, edits: Iterable[Edit]) -> str:
    pieces, at = list[str](), 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        pieces += text[at : edit.start], edit.text
        at = edit.end
    return "".join([*pieces, text[at:]])
