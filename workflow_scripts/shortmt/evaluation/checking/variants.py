"""The variants of a string: small changes that should leave its translation as it is.

`variants_of` makes them, and `overlap` compares a variant's translation with the original's,
allowing for the variant's own change.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import regex
from babel import Locale, UnknownLocaleError
from rapidfuzz.distance import Indel

from shortmt.errors import UserError, suggest
from shortmt.text import casing, messages
from shortmt.text.casing import folded
from shortmt.text.endings import FINAL_MARK, stem_of
from shortmt.text.languages import CARRIERS, Languages
from shortmt.text.marks import COLONS, ELLIPSES, STOPS
from shortmt.text.placeholders.code import Code

ORIGINAL = "original"
VARIANTS = {
    ORIGINAL: "as it was written",
    "capitals": "in capitals",
    "title": "in title case",
    "lower": "in lower case",
    "stop": "with a final full stop",
    "colon": "with a final colon",
    "ellipsis": "with a final ellipsis",
    "bare": "without its final mark",
    "space": "with a space on each side",
    "number": "with another number",
    "placeholder": "with another placeholder",
    "sentence": "inside a sentence",
}
CASES: dict[str, Callable[[str, str, str], str]] = {
    "capitals": casing.capitals,
    "title": casing.title_case,
    "lower": casing.lower_case,
}
ENDINGS = ("stop", "colon", "ellipsis", "bare")
# Not a part of a date, a time, a version, a range, an ordinal or a name such as `UTF-8`.
WHOLE_NUMBER = regex.compile(
    r"(?<![\p{Cased}\d_#]|[\p{Cased}\d][-–.,:/]|\d )[1-9][0-9]{0,3}"
    r"(?![\p{Cased}\d_]|[-–.,:/ ]\d)"
)
NAME = re.compile(r"\w+")
NEW_NAMES = ("value", "item", "field")
QUOTES = re.compile('["„“”‟«»‹›「」『』]')
# Inside a sentence, a comma or a stop may move into the quotation.
EDGE_MARKS = regex.compile(r"[\s,，、]*\Z")
GROUPING = re.compile(r"(?<=\d)[.,' ](?=\d{3}(?!\d))")


class Variant(NamedTuple):
    name: str
    text: str
    swapped: tuple[str, str] = ("", "")
    """The number or placeholder that was taken out, and the one that was put in."""


def check_names(names: Collection[str]) -> None:
    for name in names:
        if name not in VARIANTS:
            raise UserError(f"--variants: there is no variant '{name}'. {suggest(name, VARIANTS)}")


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


def _swap_number(text: str, syntax: str, languages: Languages) -> Variant | None:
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
            swapped = f"{text[: found.start()]}{other}{text[found.end() :]}"
            return Variant("number", swapped, (found[0], str(other)))
    return None


def _renamed(piece: str, code: Code, text: str, syntax: str, others: int) -> str | None:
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


def _swap_placeholder(text: str, syntax: str) -> Variant | None:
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
                return Variant("placeholder", swapped, (piece, new))
    return None


def _endings(text: str, syntax: str, language: str) -> Iterator[Variant]:
    if stem := stem_of(text, syntax, language):
        marks = STOPS.get(language, "."), COLONS.get(language, ":"), ELLIPSES.get(language, "…")
        yield from (
            Variant(n, stem + mark) for n, mark in zip(ENDINGS, marks, strict=False) if mark
        )
        yield Variant("bare", stem)


def _rewordings(text: str, syntax: str, language: str) -> Iterator[Variant]:
    # A lone letter is a symbol, and the letters of a date's format are commands.
    if regex.search(r"\p{L}\.?[\p{L}\p{M}]|\p{Han}|\p{Hangul}", messages.plain(text, syntax)):
        yield from (Variant(name, case(text, syntax, language)) for name, case in CASES.items())
        yield from _endings(text, syntax, language)
        if language in CARRIERS:
            yield Variant("sentence", CARRIERS[language].replace("{}", text))


def variants_of(
    text: str, syntax: str, languages: Languages, wanted: Collection[str] = VARIANTS
) -> list[Variant]:
    """The original, and each wanted variant that applies to it and gives a new text.

    `languages` are bare codes, such as `pt`.
    """

    def codes(one: str) -> list[str]:
        return [piece for piece, code in messages.parts(one, syntax) if code]

    found = [Variant(ORIGINAL, text), Variant("space", f" {text} ")]
    found += (
        one for one in _rewordings(text, syntax, languages.source) if codes(one.text) == codes(text)
    )
    found += filter(None, (_swap_number(text, syntax, languages), _swap_placeholder(text, syntax)))
    distinct: dict[str, Variant] = {}
    for one in sorted(found, key=lambda one: list(VARIANTS).index(one.name)):
        if one.name == ORIGINAL or one.name in wanted:
            distinct.setdefault(one.text, one)
    return list(distinct.values())


def _without_mark(text: str) -> str:
    return str(FINAL_MARK.sub("", text))


def _with_ascii_digits(text: str) -> str:
    return GROUPING.sub("", re.sub(r"\d", lambda digit: str(unicodedata.decimal(digit[0])), text))


def _exchanged(text: str, old: str, new: str) -> str:
    """Both ways, so that an output which keeps the old one differs from the original's."""
    either = "|".join(map(re.escape, sorted((old, new), key=len, reverse=True)))
    pattern = rf"(?<!\d)(?:{either})(?!\d)" if old.isdecimal() else either
    return re.sub(pattern, lambda found: old if found[0] == new else new, text)


def _in_sentence(alone: str, sentence: str, language: str) -> tuple[str, str]:
    """The translation alone, and the stretch of the sentence's translation that answers to it."""

    def plain(text: str) -> str:
        return _without_mark(EDGE_MARKS.sub("", folded(QUOTES.sub("", text), language))).strip()

    marks, wanted = [mark.start() for mark in QUOTES.finditer(sentence)], plain(alone)
    if len(marks) >= 2:
        quoted = plain(sentence[marks[0] + 1 : marks[-1]])
        # Otherwise the marks may be the string's own, and the sentence has lost its pair.
        if quoted == wanted or len(marks) >= len(QUOTES.findall(alone)) + 2:
            return wanted, quoted
    whole = plain(sentence)
    is_within = wanted and regex.search(
        rf"(?<!\p{{Cased}}){regex.escape(wanted)}(?!\p{{Cased}})", whole
    )
    return wanted, wanted if is_within else whole


def _comparable(variant: Variant, first: str, output: str, language: str) -> tuple[str, str] | None:
    if variant.name in CASES:
        return folded(first, language), folded(output, language)
    if variant.name in ENDINGS:  # A full stop makes a sentence, which starts with a capital.
        one, other = (folded(t[:1], language) + t[1:] for t in map(_without_mark, (first, output)))
        return one, other
    if variant.name == "sentence":
        return _in_sentence(first, output, language)
    if variant.name == "number":
        first, output = map(_with_ascii_digits, (first, output))
        shown = zip(variant.swapped, (first, output), strict=True)
        if not all(number in re.findall(r"\d+", text) for number, text in shown):
            # It may be spelt out, so nothing can be said unless the swap was ignored.
            return (first, "") if first and first == output else None
    return first, _exchanged(output, *variant.swapped) if variant.swapped[0] else output


def overlap(variant: Variant, first: str, output: str, language: str) -> float | None:
    """How much of the original's translation `first` a variant's `output` keeps, from 0 to 100.

    It is the share of the two texts' characters that are in their longest common subsequence.
    100 means that they are consistent, and None that they cannot be compared.
    """
    if variant.name == ORIGINAL or not (first or output):
        return None
    texts = _comparable(variant, first, output, language)
    return None if texts is None else 100 * Indel.normalized_similarity(*texts)
