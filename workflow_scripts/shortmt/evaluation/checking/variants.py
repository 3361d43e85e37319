"""The variants of a string: small changes that should leave its translation as it is."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import regex

from shortmt.errors import UserError, suggest
from shortmt.evaluation.checking.swaps import swap_number, swap_placeholder
from shortmt.text import messages
from shortmt.text.languages import Languages
from shortmt.text.messages import casing
from shortmt.text.messages.carriers import CARRIERS
from shortmt.text.messages.endings import COLONS, STOPS, stem_of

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


class Variant(NamedTuple):
    name: str
    text: str
    swapped: tuple[str, str] = ("", "")
    """The number or placeholder that was taken out, and the one that was put in."""


def check_names(names: Collection[str]) -> None:
    for name in names:
        if name not in VARIANTS:
            raise UserError(f"--variants: there is no variant '{name}'. {suggest(name, VARIANTS)}")


def _endings(text: str, syntax: str, language: str) -> Iterator[Variant]:
    if stem := stem_of(text, syntax, language):
        marks = (
            STOPS.get(language, "."),
            COLONS.get(language, ":"),
            "……" if language == "zh" else "…",
        )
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
    swaps = swap_number(text, syntax, languages), swap_placeholder(text, syntax)
    for name, swap in zip(("number", "placeholder"), swaps, strict=True):
        found += [Variant(name, swap.text, (swap.old, swap.new))] if swap else []
    distinct: dict[str, Variant] = {}
    for one in sorted(found, key=lambda one: list(VARIANTS).index(one.name)):
        if one.name == ORIGINAL or one.name in wanted:
            distinct.setdefault(one.text, one)
    return list(distinct.values())
