"""Parses a compiled gettext catalogue, with the system-dependent messages that polib passes over.

msgfmt keeps a message that holds a macro such as `%<PRIu64>` in a table of its own, in pieces.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from shortmt.errors import UserError
from shortmt.formats import sizes
from shortmt.formats.po_syntax import Entry
from shortmt.formats.streams import Input, open_bytes
from shortmt.formats.text import is_encoding

BYTE_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}
CHARSET = re.compile(rb"Content-Type:[^\n]*charset=([\w-]+)")
NO_MACRO = 0xFFFFFFFF


@dataclass
class _MoFile:
    content: bytes
    order: str
    size: int = 0

    def _numbers(self, offset: int, count: int) -> tuple[int, ...]:
        return struct.unpack_from(f"{self.order}{count}I", self.content, offset)

    def _bytes(self, length: int, offset: int) -> bytes:
        # Entries may overlap, so a small file could otherwise fill memory.
        self.size += length + 1
        if offset + length > len(self.content) or self.size > sizes.MAX_UNPACKED_BYTES:
            raise ValueError("a text lies outside the file")
        return self.content[offset : offset + length]

    def _text(self, table: int, index: int) -> bytes:
        return self._bytes(*self._numbers(table + 8 * index, 2))

    def _joined(self, table: int, index: int, macros: int) -> bytes:
        (at,) = self._numbers(table + 4 * index, 1)
        (offset,), pieces = self._numbers(at, 1), []
        for step in range(at + 4, len(self.content), 8):
            length, macro = self._numbers(step, 2)
            pieces.append(self._bytes(length, offset))
            offset += length
            if macro == NO_MACRO:
                break
            name = self._text(macros, macro).rstrip(b"\0")
            pieces.append(name if name == b"I" else b"<%s>" % name)  # `I` is a flag of printf.
        return b"".join(pieces).removesuffix(b"\0")

    def messages(self) -> Iterator[tuple[bytes, bytes, list[str]]]:
        """Yield each message's original, translation and format flags."""
        revision, count, originals, translations = self._numbers(4, 4)
        if revision >> 16 > 1:
            raise ValueError("its revision is unknown")
        for index in range(count):
            yield self._text(originals, index), self._text(translations, index), []
        if revision & 0xFFFF:
            macros, count, *tables = self._numbers(32, 4)
            for index in range(count):
                original, translation = (self._joined(table, index, macros) for table in tables)
                yield original, translation, ["c-format"]


def _entries(content: bytes) -> Iterator[Entry]:
    if content[:4] not in BYTE_ORDERS:
        raise ValueError("it does not begin like one")
    encoding, number = "utf-8", 0
    for original, translation, flags in _MoFile(content, BYTE_ORDERS[content[:4]]).messages():
        if not original and (declared := CHARSET.search(translation)):
            encoding = declared[1].decode() if is_encoding(declared[1].decode()) else encoding
        context, _, texts = original.decode(encoding).rpartition("\x04")
        msgid, has_plural, plural = texts.partition("\0")
        # A header may name its translators in another encoding.
        forms = translation.decode(encoding, "strict" if original else "replace").split("\0")
        number += bool(original)  # The file has no lines, so its messages are counted.
        lines = dict.fromkeys(range(len(forms)), number)
        plural_text = plural if has_plural else None
        yield Entry(msgid, plural_text, context, dict(enumerate(forms)), lines, flags)


def entries(file: Input) -> list[Entry]:
    with open_bytes(file) as stream:
        content = stream.read(sizes.MAX_UNPACKED_BYTES + 1)
    sizes.check_unpacked(file, len(content), "Give the PO file that it was compiled from")
    try:
        return list(_entries(content))
    except (ValueError, struct.error) as error:
        raise UserError(f"{file} is not a valid MO file ({error}). Compile it again.") from None
