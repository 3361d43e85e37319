"""Size limits that apply while a file is read, so that a broken file cannot fill memory.

They are far above any real text. `text.messages` and `text.countable` limit a single segment.
"""

import re
from collections.abc import Iterable, Iterator

from shortmt.errors import UserError

MAX_CHARACTERS = 10_000_000  # Per line, or per segment in XML, SGML and PO.
MAX_COLUMNS = 100_000
MAX_DEPTH = 100  # Of XML, JSON and YAML, which are walked by recursion.
MAX_UNPACKED_BYTES = 100_000_000  # For files that must be decompressed into memory at once.


def over_limit(file: object, line: int, what: str = "line") -> UserError:
    return UserError(
        f"{file}, line {line}: this {what} is over the limit of {MAX_CHARACTERS:,} characters. "
        "Split it into sentences, or check that the file's line ends have not been lost."
    )


def too_deep(place: object, language: str) -> UserError:
    return UserError(
        f"{place}: this {language} is nested too deeply, past the limit of {MAX_DEPTH} levels. "
        "Flatten it."
    )


def check_columns(file: object, line: int, count: int) -> None:
    if count > MAX_COLUMNS:
        raise UserError(
            f"{file}, line {line}: this row is over the limit of {MAX_COLUMNS:,} columns. Remove "
            "those that are not needed, or check that the file's line ends have not been lost."
        )


def check_unpacked(file: object, size: int, cure: str) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UserError(
            f"{file} is over the limit of {MAX_UNPACKED_BYTES // 10**6} MB once unpacked. {cure}."
        )


def in_segments(file: object, pieces: Iterable[str], start: re.Pattern[str]) -> Iterator[str]:
    """Yield `pieces` unchanged, refusing a segment over the limit. Segments begin at `start`."""
    size, line, first_line = 0, 1, 1
    for piece in pieces:
        position = 0
        for found in start.finditer(piece):
            if size + found.start() - position > MAX_CHARACTERS:
                break
            size, position, first_line = 0, found.start(), line
        size += len(piece) - position
        if size > MAX_CHARACTERS:
            raise over_limit(file, first_line, "segment")
        line += piece.endswith("\n")
        yield piece
