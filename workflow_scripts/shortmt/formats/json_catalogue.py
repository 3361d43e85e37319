"""Reads one language's messages from nested JSON, as i18next, Flutter and browsers keep them."""

import re
from collections.abc import Iterator
from typing import Any

from shortmt.errors import UserError
from shortmt.formats import json_tree, plurals
from shortmt.formats.json_tree import Text
from shortmt.formats.plurals import CATEGORIES, Form
from shortmt.formats.roles import is_header
from shortmt.formats.rows import Row, last_of_each, message
from shortmt.formats.streams import Input
from shortmt.text.languages import short_code

# i18next writes `files_one`. Rails writes `one` inside `files`.
SUFFIXED = re.compile(rf"(?:(.*)_)?({'|'.join(CATEGORIES)})")
# A browser extension or FormatJS keeps a message's text beside notes for its translator.
TEXT_KEYS = ("message", "defaultMessage")
NOTES = {"description", "placeholders", "id", "meaning"}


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
    tree = json_tree.parse(file)
    first = tree[0] if isinstance(tree, list) and tree else None
    if isinstance(first, dict) and is_header(first.keys(), file.languages):
        raise UserError(
            f"{file} is a list of rows. Write each on a line of its own, as `jq -c '.[]'` does."
        )
    if isinstance(tree, dict) and list(tree) == [file.path.stem] and short_code(file.path.stem):
        (tree,) = tree.values()  # As in Rails, de.json may hold everything under `de`.
    return last_of_each(_rows("", tree, "icu" if file.path.suffix == ".arb" else ""))
