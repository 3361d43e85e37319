"""Tells, for the quotation marks and apostrophes among a text's tokens, which word each touches.

Most of them open a quotation in one language and close it in another, so the context decides.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Flag, auto


class Touches(Flag):
    NEITHER = 0
    LEFT = auto()
    RIGHT = auto()
    BOTH = LEFT | RIGHT


# Each mark that can open a quotation, with those that can close it.
CLOSED_BY = {
    '"': '"”',
    "“": '”"',
    "„": '“”"',
    "”": "”",
    "'": "'’",
    "‘": "’'",
    "‚": "‘’'",
    "«": "»",
    "»": "«",
    "‹": "›",
    "›": "‹",
}
GUILLEMETS, APOSTROPHES = set("«»‹›"), set("'’´")
MARKS = CLOSED_BY.keys() | APOSTROPHES
OPENS_WITH_CLOSING_MARK = ("fi", "sv")
OPENING, CLOSING = {"", *"([{¿¡"}, {"", *".,;:!?)]}"}

# English names and titles keep their apostrophes in every language.
CLITIC = re.compile("(?i)s|t|d|m|re|ve|ll")
NAME_PREFIX = re.compile("[ODLN]|o")
CUT_AT_THE_START = re.compile(r"\d0s|em|til|tis|cause")
CUT_AT_THE_END = {"en": re.compile("(?i).*(s|in)"), "de": re.compile("(?i).*[sxzß]")}
ENGLISH_PLURAL = re.compile("(?i)(?!(as|has|his|is|its|says|this|was)$).*s")
# The words that run on into the next one after an apostrophe.
ELIDED = {
    "fr": re.compile("(?i)(.*-)?([cdjlmnst]|.*qu|aujourd|entr|prud)"),
    "it": re.compile("(?i).*[b-df-hj-np-tv-z]"),
    "ca": re.compile("(?i)[dlmnst]"),
    **dict.fromkeys(("be", "tr", "uk", "uz"), re.compile(".+")),
}


def _is_inside_a_word(before: str, mark: str, after: str, language: str) -> bool:
    if mark not in APOSTROPHES or not (before[-1:].isalnum() or before.endswith(".")):
        return False
    if mark == "'" and language == "en":  # The tokeniser leaves those on their word: `'s`.
        return False
    if language in ELIDED and ELIDED[language].fullmatch(before) and after not in CLOSING:
        return True
    is_name = NAME_PREFIX.fullmatch(before) and after[:1].isalpha()
    return bool(is_name or CLITIC.fullmatch(after.partition("-")[0]))


def _lone_apostrophe(before: str, mark: str, after: str, language: str) -> Touches:
    if not before or CUT_AT_THE_START.fullmatch(after):
        return Touches.RIGHT
    ends_word = language in CUT_AT_THE_END and CUT_AT_THE_END[language].fullmatch(before)
    if ends_word or not (before[-1].isalnum() and after[:1].isalnum()):
        return Touches.LEFT
    return Touches.RIGHT if mark == "'" and language == "en" else Touches.BOTH


def _unopened(before: str, mark: str, after: str, later: Sequence[str], language: str) -> Touches:
    """Place a mark that closes no earlier one. `later` has the marks that follow it."""
    if mark in "„‚":
        return Touches.RIGHT
    partners = sum(other in CLOSED_BY.get(mark, "") for other in later)
    if mark in GUILLEMETS and not partners:  # It may be an arrow, as in `Next »`.
        return Touches.NEITHER
    if before in OPENING or (before == ":" and after not in CLOSING):
        return Touches.RIGHT
    if after in CLOSING or (mark == "”" and language not in OPENS_WITH_CLOSING_MARK):
        return Touches.LEFT
    is_possessive = language == "en" and ENGLISH_PLURAL.fullmatch(before)
    if mark in APOSTROPHES and (is_possessive or not partners):
        return _lone_apostrophe(before, mark, after, language)
    # A quotation may have begun in an earlier segment: `it is," she said, "and…"`.
    ends_speech = before in ",.!?" and after[0].islower() and partners % 2 == 0
    is_closing = ends_speech and mark == '"' and (partners or before != ",")
    return Touches.LEFT if is_closing else Touches.RIGHT


def placed(words: Sequence[str], language: str) -> Iterator[tuple[int, Touches]]:
    """Yield the index of each of `MARKS` in `words`, with the neighbours that it touches."""
    padded, outside = ["", *words, ""], []
    for index in (index for index, word in enumerate(words) if word in MARKS):
        before, mark, after = padded[index : index + 3]
        if _is_inside_a_word(before, mark, after, language):
            yield index, Touches.BOTH
        elif not (mark in GUILLEMETS and language == "fr"):  # French sets them off with spaces.
            outside.append(index)
    opened: list[str] = []
    for number, index in enumerate(outside, 1):
        before, mark, after = padded[index : index + 3]
        begins_speech = before in OPENING or (before == ":" and after not in CLOSING)
        closes = [one for one in opened if mark in CLOSED_BY[one] and not begins_speech]
        if closes:
            opened.remove(closes[-1])
            yield index, Touches.LEFT
            continue
        touches = _unopened(before, mark, after, [words[n] for n in outside[number:]], language)
        if touches == Touches.RIGHT and mark in CLOSED_BY:
            opened.append(mark)
        yield index, touches
