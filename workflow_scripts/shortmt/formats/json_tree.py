"""Parses a whole JSON file, and keeps the line of each string."""

import json
import re
from collections.abc import Iterator
from typing import Any

from shortmt.errors import UserError
from shortmt.formats import sizes
from shortmt.formats.streams import Input
from shortmt.formats.text import line_finder, raw_pieces

STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


class Text(str):
    """A string that knows its line."""

    line: int


class _Members(list[tuple[str, Any]]):
    """An object's members as they are written, so that each string can be found again."""


def _placed(value: Any, lines: Iterator[int], depth: int = 1) -> Any:
    if isinstance(value, str):
        text = Text(value)
        text.line = next(lines)
        return text
    if not isinstance(value, list):
        return value
    if depth > sizes.MAX_DEPTH:
        raise RecursionError
    if isinstance(value, _Members):
        return {_placed(key, lines): _placed(inner, lines, depth + 1) for key, inner in value}
    return [_placed(inner, lines, depth + 1) for inner in value]


def parse(file: Input) -> Any:
    """The file's value, in which every key and string is a `Text`."""
    pieces, size = [], 0
    for piece in raw_pieces(file):
        pieces.append(piece)
        sizes.check_unpacked(file, size := size + len(piece), "Write it as JSON Lines")
    text = "".join(pieces)
    try:
        value = json.loads(text, strict=False, object_pairs_hook=_Members, parse_int=float)
        starts = (string.start() for string in STRING.finditer(text))
        return _placed(value, map(line_finder(text), starts))
    except RecursionError:
        raise sizes.too_deep(file, "JSON") from None
    except json.JSONDecodeError as error:
        raise UserError(
            f"{file}, line {error.lineno}: this is not JSON ({error.msg}). Correct it, or export "
            "the file again."
        ) from None
