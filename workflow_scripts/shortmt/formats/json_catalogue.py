"""Reads one language's messages from nested JSON, as i18next, Flutter and browsers keep them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from shortmt.errors import UserError
from shortmt.formats import plurals, sizes
from shortmt.formats.plurals import CATEGORIES, Form
from shortmt.formats.roles import is_header
from shortmt.formats.rows import Row, message
from shortmt.formats.streams import Input
from shortmt.formats.text import line_finder, raw_pieces
from shortmt.text.languages import short_code

# i18next writes `files_one`. Rails writes `one` inside `files`.
SUFFIXED = re.compile(rf"(?:(.*)_)?({'|'.join(CATEGORIES)})")
# A browser extension or FormatJS keeps a message's text beside notes for its translator.
TEXT_KEYS = ("message", "defaultMessage")
NOTES = {"description", "placeholders", "id", "meaning"}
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


def _plural(name: str, members: dict[str, Any]) -> tuple[str, Form | None]:
    """A member's key without its plural suffix, and its form."""
    if name.endswith("_plural") and name.removesuffix("_plural") in members:  # Older i18next.
        return name.removesuffix("_plural"), plurals.named("other")
    if f"{name}_plural" in members:
        return name, plurals.named("one")
    found = SUFFIXED.fullmatch(name)
    if found and found[1] is None:  # `other` may just be one of a list of options.
        is_plural = "other" in members and members.keys() <= set(CATEGORIES)
        return ("", plurals.named(name)) if is_plural else (name, None)
    if found and not found[1].endswith("_ordinal"):
        forms = [one for one in CATEGORIES if f"{found[1]}_{one}" in members]
        # Russian needs no `_other` for whole numbers. `step_one` and `step_two` are no plurals.
        if "other" in forms or "many" in forms:
            return f"{found[1]}_*", plurals.named(found[2])
    return name, None


def _rows(key: str, value: Any, syntax: str) -> Iterator[Row]:
    if isinstance(value, Text):
        yield message(value.line, key, value, syntax=syntax)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _rows(f"{key}[{index}]", inner, syntax)
    elif isinstance(value, dict):
        own = [name for name in TEXT_KEYS if isinstance(value.get(name), Text)]
        if own and value.keys() <= {own[0], *NOTES}:
            yield from _rows(f"{key}.{own[0]}", value[own[0]], syntax)
            return
        for name, inner in value.items():
            if name.startswith("@") or name == "$schema":  # Notes, in Flutter and MediaWiki.
                continue
            bare, form = _plural(name, value) if isinstance(inner, Text) else (name, None)
            path = ".".join(filter(None, (key, bare)))
            if form:
                yield message(inner.line, path, inner, form, syntax)
            else:
                yield from _rows(path, inner, syntax)


def read(file: Input) -> Iterator[Row]:
    tree = parse(file)
    first = tree[0] if isinstance(tree, list) and tree else None
    if isinstance(first, dict) and is_header(first.keys(), file.languages):
        raise UserError(
            f"{file} is a list of rows. Write each on a line of its own, as `jq -c '.[]'` does."
        )
    if isinstance(tree, dict) and list(tree) == [file.path.stem] and short_code(file.path.stem):
        (tree,) = tree.values()  # As in Rails, de.json may hold everything under `de`.
    return _rows("", tree, "icu" if file.path.suffix == ".arb" else "")
