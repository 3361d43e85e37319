"""Decodes a user's file into lines, and reads plain text, which has one segment per line."""

import codecs
import io
import re
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from shortmt.errors import UserError
from shortmt.formats import sizes
from shortmt.formats.rows import Row
from shortmt.formats.streams import BUFFER_BYTES, Input, open_bytes

# Undecodable bytes become a lone surrogate, so that the error can name their line. Python's
# `surrogateescape` does the same, but fails on bytes below 128, which occur in broken UTF-16.
codecs.register_error("shortmt.mark", lambda error: ("\udc80", getattr(error, "end", 0)))
# Replaces a line that is over the size limit. It is long enough for the token limit to drop it.
OVERLONG = "overlong " * 12_000 + "\n"


def is_encoding(name: str) -> bool:
    try:
        b"text".decode(name, "ignore")
    except LookupError:
        return False
    return True


def check_encoding(name: str | None) -> None:
    if name is not None and not is_encoding(name):
        raise UserError(f"{name!r} is not an encoding. Try cp1252, or gb18030.")


def _is_utf_8_beyond_ascii(file: Input) -> bool:
    """Judged by the first block that is not ASCII."""
    with open_bytes(file) as stream, suppress(UnicodeDecodeError):
        blocks = iter(partial(stream.read, BUFFER_BYTES), b"")
        return not all(text.isascii() for text in codecs.iterdecode(blocks, "utf-8"))
    return False


def encoding_of(file: Input, start: bytes, declaration: re.Pattern[bytes] | None) -> str:
    """Return the encoding that a byte-order mark, the user or the file states, or else UTF-8."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if start.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    if not file.encoding and declaration and (declared := declaration.search(start)):
        # PO templates declare `CHARSET`. A declaration of UTF-16 that is legible as ASCII is wrong.
        with suppress(LookupError):
            name = codecs.lookup(declared[1].decode()).name
            return "utf-8" if name.startswith("utf-16") else name
    name = codecs.lookup(file.encoding or "utf-8").name
    # One option covers all of a command's files, and an 8-bit encoding would garble UTF-8 unseen.
    if not name.startswith("utf-8") and _is_utf_8_beyond_ascii(file):
        raise UserError(
            f"{file} is valid UTF-8, but its encoding is given as {file.encoding}, which would "
            "give other letters. Leave the encoding out, and save as UTF-8 any file that is not."
        )
    # Python refuses UTF-16 and UTF-32 without a byte-order mark, so assume Windows's byte order.
    return {"utf-16": "utf-16-le", "utf-32": "utf-32-le"}.get(name, name)


def _ends_lines_in_cr(start: str, quoted_line_ends: bool) -> bool:
    """Return whether a file ends its lines in CR alone, as Excel for Mac can.

    Python's universal newlines would also split at a stray CR inside a corpus's segment, and so
    misalign it with its translation.
    """
    if "\r" not in start:
        return False
    text = re.sub("\r+\n", "\n", start.rstrip("\r\n"))  # An editor may have added a final LF.
    return text.count("\r") > text.count("\n") and (quoted_line_ends or "\n" not in text)


def raw_pieces(
    file: Input, declaration: re.Pattern[bytes] | None = None, quoted_line_ends: bool = False
) -> Iterator[str]:
    """Yield the lines of `file`, splitting any that is over the size limit into pieces.

    Only the last piece of a line ends in LF.

    Args:
        file: The file to decode.
        declaration: A pattern whose first group is the encoding that the file declares.
        quoted_line_ends: Whether a file whose lines end in CR may have LFs inside quoted cells.
    """
    with open_bytes(file) as stream:
        start = stream.peek()
        encoding = encoding_of(file, start, declaration)
        bare_cr = _ends_lines_in_cr(start.decode(encoding, "ignore"), quoted_line_ends)
        text = io.TextIOWrapper(stream, encoding, "shortmt.mark", newline="" if bare_cr else "\n")
        number, most = 1, sizes.MAX_CHARACTERS + len("\r\n")
        ends = ("\r", "\n") if bare_cr else "\n"
        for line in iter(partial(text.readline, most), ""):
            if "\udc80" in line or "\0" in line:
                raise UserError(
                    f"{file}, line {number}: this is not {encoding.removesuffix('-sig')} text. "
                    "Save the file as UTF-8, or name its encoding: `--encoding cp1252`, or in a "
                    "study `{path: FILE, encoding: cp1252}`."
                )
            if len(line) == most and not line.endswith(ends):
                yield line.replace("\r", " ")
            else:
                yield line.rstrip("\r\n").replace("\r", " ") + "\n"
                number += 1


def raw_lines(
    file: Input, declaration: re.Pattern[bytes] | None = None, quoted_line_ends: bool = False
) -> Iterator[str]:
    """Yield the lines of `file`, each ending in LF. CR ends a line only in a file with no LF."""
    for number, piece in enumerate(raw_pieces(file, declaration, quoted_line_ends), 1):
        if piece[-1] != "\n":
            raise sizes.over_limit(file, number)
        yield piece


def line_finder(text: str) -> Callable[[int], int]:
    """Return a function that gives the line, from 1, of a position in `text`."""
    ends = array("q", (found.start() for found in re.finditer("\n", text)))
    return lambda position: bisect_left(ends, position) + 1


def read(file: Input) -> Iterator[Row]:
    pieces = raw_pieces(file)
    for number, piece in enumerate(pieces, 1):
        if piece[-1] == "\n":
            yield Row(number, {"text": piece})
        elif file.passes_long_lines:
            yield Row(number, {"text": OVERLONG})
            next((rest for rest in pieces if rest[-1] == "\n"), None)
        else:
            raise sizes.over_limit(file, number)


def whole_text(path: Path) -> str:
    """A file as one text, with LF between its lines and none at its end."""
    return "".join(raw_lines(Input(path))).rstrip("\n")
