"""Swaps one number or one placeholder of a message for another that reads the same way."""

import re
from typing import NamedTuple

import regex
from babel import Locale, UnknownLocaleError

from shortmt.text import messages
from shortmt.text.languages import Languages

# Not a part of a date, a time, a version, a range, an ordinal or a name such as `UTF-8`.
WHOLE_NUMBER = regex.compile(
    r"(?<![\p{Cased}\d_#]|[\p{Cased}\d][-–.,:/]|\d )[1-9][0-9]{0,3}"
    r"(?![\p{Cased}\d_]|[-–.,:/ ]\d)"
)
NAME = re.compile(r"\w+")
NEW_NAMES = ("value", "item", "field")


class Swap(NamedTuple):
    text: str
    old: str
    new: str


def _plural_forms(number: int, languages: Languages) -> list[str]:
    forms = []
    for language in languages:
        try:
            forms.append(Locale.parse(language).plural_form(number))
        except (UnknownLocaleError, ValueError):
            forms.append("one" if number == 1 else "other")
    return forms


def _another(number: int, text: str, languages: Languages) -> int | None:
    """The nearest number that takes the same plural form in both languages.

    A smaller one is preferred, since it is still an hour, a day or a percentage.
    """
    taken, forms = set(map(int, re.findall(r"\d{1,9}", text))), _plural_forms(number, languages)
    lowest = 1000 if number >= 1000 else 2  # From there on, digits may be grouped.
    for other in [*range(number - 1, number - 11, -1), *range(number + 1, number + 11)]:
        if other >= lowest and other not in taken and _plural_forms(other, languages) == forms:
            return int(other)
    return None


def swap_number(text: str, syntax: str, languages: Languages) -> Swap | None:
    codes = messages.codes(text, syntax)
    if any(code.kind == "selector" for code in codes):  # `=2 {2 files}` must keep its number.
        return None
    for found in WHOLE_NUMBER.finditer(text):
        is_code = any(code.start <= found.start() < code.end for code in codes)
        is_alone = re.findall(r"\d+", text).count(found[0]) == 1
        chunk = text[: found.start()].rpartition(" ")[2]
        if is_code or not is_alone or found[0] == "1" or "/" in chunk:
            continue
        if other := _another(int(found[0]), text, languages):
            return Swap(
                f"{text[: found.start()]}{other}{text[found.end() :]}", found[0], str(other)
            )
    return None


def _renamed(piece: str, code: messages.Code, text: str, syntax: str, others: int) -> str | None:
    """The placeholder with another name or position. One that has neither is given one."""
    name = NAME.search(code.name)
    if name and name[0].isdecimal():
        new = str(max(int(name[0]), others) + 1)
    else:
        new = next((one for one in NEW_NAMES if one not in text.lower()), "x9")
    if name:
        return piece.replace(name[0], new, 1)
    if others:  # Most syntaxes forbid numbering some placeholders and not others.
        return None
    if code.kind == "variable":
        return piece.replace("{", "{0", 1)
    return piece.replace("%", f"%({new})" if "python" in syntax else "%1$", 1)


def swap_placeholder(text: str, syntax: str) -> Swap | None:
    found = messages.parts(text, syntax)
    values = [
        (piece, code) for piece, code in found if code and code.kind in ("printf", "variable")
    ]
    if any(code and code.kind == "selector" for _, code in found):
        return None
    for piece, code in values:
        new = _renamed(piece, code, text, syntax, len(values) - 1)
        if new and new not in text:
            swapped = "".join(new if its and part == piece else part for part, its in found)
            if new in (part for part, its in messages.parts(swapped, syntax) if its):
                return Swap(swapped, piece, new)
    return None
