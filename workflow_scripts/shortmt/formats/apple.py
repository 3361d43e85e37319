"""Reads Apple's `.strings`, `.stringsdict` and `.xcstrings` files."""

import re
from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from shortmt.errors import UserError
from shortmt.formats import json_catalogue, plurals
from shortmt.formats.plurals import CATEGORIES, Form
from shortmt.formats.roles import closest
from shortmt.formats.rows import Identity, Row, message
from shortmt.formats.streams import Input
from shortmt.formats.text import line_finder, raw_lines
from shortmt.formats.xmltree import line_of, parse
from shortmt.text.languages import contradicts

SPACE = r"(?:\s++|/\*.*?\*/|//[^\n]*+)*+"
WORD = r'"(?:[^"\\]++|\\.)*+"|[\w.$:/-]++'
ENTRY = re.compile(rf"(?P<key>{WORD}){SPACE}(?:={SPACE}(?P<text>{WORD}){SPACE})?;", re.DOTALL)
BETWEEN = re.compile(SPACE, re.DOTALL)
ESCAPE = re.compile(r"\\[Uu]([\da-fA-F]{4})|\\([0-7]{3})|\\(.)", re.DOTALL)
# `%#@files@` stands for the plural forms called `files`.
VARIABLE = re.compile(r"%(\d+\$)?#@\w+@")
FORMAT_KEY = "NSStringLocalizedFormatKey"


def _unquoted(word: str) -> str:
    def plain(escape: re.Match[str]) -> str:
        if escape[3]:
            return {"n": "\n", "r": "\r", "t": "\t"}.get(escape[3], escape[3])
        return chr(int(escape[1], 16) if escape[1] else int(escape[2], 8))

    return ESCAPE.sub(plain, word[1:-1]) if word.startswith('"') else word


def read_strings(file: Input) -> Iterator[Row]:
    text = "".join(raw_lines(file))
    line_at, end = line_finder(text), 0
    while (gap := BETWEEN.match(text, end)) and gap.end() < len(text):
        line = line_at(gap.end())
        if not (entry := ENTRY.match(text, gap.end())):
            raise UserError(
                f'{file}, line {line}: this is not of the form "key" = "text"; Check its quotes '
                "and its semicolon."
            )
        yield message(line, _unquoted(entry["key"]), _unquoted(entry["text"] or entry["key"]))
        end = entry.end()


def _members(plist: Element) -> dict[str, Element]:
    return {key.text or "": value for key, value in zip(plist[::2], plist[1::2], strict=False)}


def _around_variables(line: int, key: str, text: str) -> Iterator[Row]:
    """The text around a message's plural parts, if there is any, with each part as `%@`."""
    if VARIABLE.sub("", text).strip():
        yield message(line, key, VARIABLE.sub(r"%\1@", text))


def read_stringsdict(file: Input) -> Iterator[Row]:
    for top in parse(file).findall("dict"):
        for key, entry in _members(top).items():
            for name, part in _members(entry).items():
                if name == FORMAT_KEY:
                    yield from _around_variables(line_of(part), key, part.text or "")
                for form, text in _members(part).items():
                    if form in CATEGORIES:
                        where = line_of(text), f"{key}, {name}"
                        yield message(*where, text.text or "", plurals.named(form))


def _units(key: str, node: dict[str, Any], form: Form | None = None) -> Iterator[Row]:
    """A string's texts in one language: one for each device, substitution and plural form."""
    unit = node.get("stringUnit", {})
    if (text := unit.get("value")) is not None:
        is_draft, has_parts = unit.get("state", "translated") != "translated", VARIABLE.search(text)
        place = text.line, key, text
        for row in _around_variables(*place) if has_parts else [message(*place, form)]:
            yield row._replace(is_draft=is_draft)
    for kind, variations in node.get("variations", {}).items():
        for name, inner in variations.items():
            if kind == "plural":
                yield from _units(key, inner, plurals.named(name))
            elif name == "other":
                yield from _units(key, inner, form)
            else:
                # One device's wording must not stand in for the default's.
                for row in _units(f"{key}, {name}", inner, form):
                    yield row._replace(identity=Identity(f"{kind}.{name}"))
    for name, inner in node.get("substitutions", {}).items():
        for row in _units(f"{key}, {name}", inner):
            number = f"%{inner.get('formatSpecifier', '@')}"
            yield row._replace(cells={"text": row.cells["text"].replace("%arg", number)})


def _catalogue(file: Input) -> tuple[str, dict[Any, dict[str, list[Row]]]]:
    """The source language, and each string's rows in each language."""
    tree = json_catalogue.parse(file)
    try:
        return tree["sourceLanguage"], {
            key: {
                code: [
                    # Xcode leaves the developer's own text in the state `new`.
                    row._replace(is_draft=row.is_draft and code != tree["sourceLanguage"])
                    for row in _units(key, node)
                ]
                for code, node in entry.get("localizations", {}).items()
            }
            for key, entry in tree["strings"].items()
            if entry.get("shouldTranslate", True) and entry.get("extractionState") != "stale"
        }
    except (AttributeError, KeyError, TypeError):
        raise UserError(f"{file} is not a string catalogue. Save it again with Xcode.") from None


def languages_in(file: Input) -> list[str]:
    """The languages into which a string catalogue is translated."""
    source, strings = _catalogue(file)
    return sorted({str(code) for texts in strings.values() for code in texts} - {source})


def _paired(sources: list[Row], targets: list[Row], codes: tuple[str, str]) -> Iterator[Row]:
    """Each translated text with its source. What is not translated has an empty target."""
    translated = {row.key for row in targets}
    lacking = {row.key: row for row in sources if row.key not in translated}
    for row in [*targets, *lacking.values()]:
        own = [one for one in sources if one.key == row.key] or sources[-1:]
        is_lacking = row.key in lacking
        form = (row.form and not is_lacking and plurals.in_language(row.form, codes[1])) or None
        forms = [one.form and plurals.in_language(one.form, codes[0]) for one in own]
        source = own[plurals.choose(forms, form, translated=False) or 0].cells["text"]
        cells = {"source": source, "target": "" if is_lacking else row.cells["text"]}
        identity = (row.identity or Identity())._replace(key=row.key or "")
        yield row._replace(cells=cells, form=form, language=codes[1], identity=identity)


def read_xcstrings(file: Input) -> Iterator[Row]:
    """Read the pair's two languages from a string catalogue, which holds all of an app's."""
    original, strings = _catalogue(file)
    offered = sorted({original, *(code for texts in strings.values() for code in texts)})
    chosen = []
    for code in file.languages or (original, next((c for c in offered if c != original), "")):
        if len(found := closest(offered, code)) != 1:
            raise UserError(
                f"{file} has the languages {', '.join(offered)}, and "
                f"{'several are' if found else 'none is'} {code}. Correct the pair."
            )
        chosen += found
    for key, texts in strings.items():
        # A string with no text in the original language is its own key.
        own = [] if contradicts(original, chosen[0]) or not key else [message(key.line, key, key)]
        if sources := texts.get(chosen[0]) or own:
            yield from _paired(sources, texts.get(chosen[1], []), (chosen[0], chosen[1]))
