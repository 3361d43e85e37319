"""Reads JSON Lines: an object or a string on each line. Nested keys are joined with dots."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from shortmt.errors import UserError
from shortmt.formats import sizes
from shortmt.formats.rows import Row, with_id
from shortmt.formats.streams import Input
from shortmt.formats.text import raw_lines


def _flat(name: str, value: Any, depth: int = 1) -> Iterator[tuple[str, str]]:
    if depth > sizes.MAX_DEPTH and isinstance(value, dict | list):
        raise RecursionError
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(f"{name}.{key}" if name else key, inner, depth + 1)
    elif isinstance(value, list):
        for number, inner in enumerate(value, 1):
            yield from _flat(f"{name}:{number}", inner, depth + 1)
    else:
        # A JSON escape can give a lone surrogate, which cannot be written as UTF-8.
        text = "" if value is None else str(value).encode(errors="replace").decode()
        yield name or "text", text


def read(file: Input) -> Iterator[Row]:
    for number, line in enumerate(raw_lines(file), 1):
        if line.strip():
            try:
                value = json.loads(line, strict=False, parse_float=str, parse_int=str)
                cells = list(islice(_flat("", value), sizes.MAX_COLUMNS + 1))
            except RecursionError:
                raise sizes.too_deep(f"{file}, line {number}", "JSON") from None
            except json.JSONDecodeError as error:
                raise UserError(
                    f"{file}, line {number}: this is not JSON ({error.msg}). "
                    "Write one whole object on each line."
                ) from None
            sizes.check_columns(file, number, len(cells))
            yield with_id(number, dict(cells))
