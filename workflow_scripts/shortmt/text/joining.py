"""Detokenises Moses' tokens.

Moses' tokeniser cuts at every sign, and its detokeniser rejoins few besides ASCII punctuation. So
its spacing is the starting point, and the other signs are spaced as they are most often written.
A dash between words keeps its spaces, since the tokens do not say whether it had any.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from enum import Flag, auto

from shortmt.text.languages import CUT_AT_THE_END, ELIDED, OPENS_WITH_CLOSING_MARK
from shortmt.text.moses_library import MosesDetokenizer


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
QUOTES = CLOSED_BY.keys() | APOSTROPHES
OPENING, CLOSING = {"", *"([{¿¡"}, {"", *".,;:!?)]}"}
# English names and titles keep their apostrophes in every language.
CLITIC = re.compile("(?i)s|t|d|m|re|ve|ll")
NAME_PREFIX = re.compile("[ODLN]|o")
CUT_AT_THE_START = re.compile(r"\d0s|em|til|tis|cause")
ENGLISH_PLURAL = re.compile("(?i)(?!(as|has|his|is|its|says|this|was)$).*s")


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


def _begins_speech(before: str, after: str) -> bool:
    return before in OPENING or (before == ":" and after not in CLOSING)


def _unopened(before: str, mark: str, after: str, later: Sequence[str], language: str) -> Touches:
    """Place a mark that closes no earlier one. `later` has the marks that follow it."""
    if mark in "„‚":
        return Touches.RIGHT
    partners = sum(other in CLOSED_BY.get(mark, "") for other in later)
    if mark in GUILLEMETS and not partners:  # It may be an arrow, as in `Next »`.
        return Touches.NEITHER
    if _begins_speech(before, after):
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


def _placed_quotes(words: Sequence[str], language: str) -> Iterator[tuple[int, Touches]]:
    """Yield the index of each of `QUOTES` in `words`, with the neighbours that it touches.

    Most of them open a quotation in one language and close it in another, so the context decides.
    """
    padded, outside = ["", *words, ""], []
    for index in (index for index, word in enumerate(words) if word in QUOTES):
        before, mark, after = padded[index : index + 3]
        if _is_inside_a_word(before, mark, after, language):
            yield index, Touches.BOTH
        elif not (mark in GUILLEMETS and language == "fr"):  # French sets them off with spaces.
            outside.append(index)
    opened: list[str] = []
    for number, index in enumerate(outside, 1):
        before, mark, after = padded[index : index + 3]
        closes = [one for one in opened if mark in CLOSED_BY[one]]
        if closes and not _begins_speech(before, after):
            opened.remove(closes[-1])
            yield index, Touches.LEFT
            continue
        touches = _unopened(before, mark, after, [words[n] for n in outside[number:]], language)
        if touches == Touches.RIGHT and mark in CLOSED_BY:
            opened.append(mark)
        yield index, touches


ALWAYS = {
    **dict.fromkeys("/\\_\u2010\u2011", Touches.BOTH),
    **dict.fromkeys("…®™℃℉′″²³", Touches.LEFT),
}
NUMBER = r"\S*\d"
# A sign, and patterns for the whole of the words before and after it. The first that fits applies.
IN_CONTEXT = [
    (sign, re.compile(before), re.compile(after), touches)
    for signs, before, after, touches in (
        (":", r"(\S*-)?\d\d?", r"\d\d?(\D\S*)?", Touches.BOTH),  # 19:15, 2:1
        ("–~*×^", NUMBER, r"\d\S*", Touches.BOTH),  # 1914–1918
        ("°", NUMBER, r"[CF]\.?", Touches.BOTH),
        ("°", r"\S+", r"\S*", Touches.LEFT),
        ("&", "[A-Z]{1,2}", r"[A-Z]{1,2}s?\.?", Touches.BOTH),  # R&D
        ("@", r"\S*\w", r"[\w-]+\.\w\S*", Touches.BOTH),  # An e-mail address.
        ("#+", "C|[+]", r"\S*", Touches.LEFT),  # C#, C++
        ("@#~±", r"\S*", r"\w\S*", Touches.RIGHT),
        ("+", NUMBER, r"(\D\S*)?", Touches.LEFT),  # 20+ years
        ("·", r"\S*l", r"l\S*", Touches.BOTH),  # Catalan's col·lecció
    )
    for sign in signs
]
# Signs around a single word or identifier, as in `<b>`, `</b>`, `*not*` and `#FIRST_NAME#`.
ENCLOSED = re.compile(
    r"(?<!\S)(?:<(?: /)? \w+(?: _ \w+)*(?: /)? >|\* [^\W\d]+ \*|# \w+(?: _ \w+)+ #)(?!\S)"
)
DOLLAR_PREFIXES = ("US", "HK", "NT", "NZ", "AU", "CA")


def _touches(before: str, sign: str, after: str) -> Touches:
    if sign == "$" and before in DOLLAR_PREFIXES and after[:1].isdigit():
        return Touches.BOTH
    fitting = (
        touches
        for own, left, right, touches in IN_CONTEXT
        if own == sign and left.fullmatch(before) and right.fullmatch(after)
    )
    return ALWAYS.get(sign) or next(fitting, Touches.NEITHER)


def _follows_its_amount(before: str, sign: str, after: str, language: str) -> bool:
    """Moses joins a currency sign to the next word, which is wrong for `5 € teurer`."""
    if len(sign) > 1 or unicodedata.category(sign) != "Sc" or not after[:1].isalnum():
        return False
    if after[0].isdigit():
        return False
    return before[-1:].isdigit() or (language != "en" and before.endswith("."))


class Joiner:
    def __init__(self, language: str) -> None:
        self._language, self._moses = language, MosesDetokenizer(language)

    def _spaces_of_moses(self, words: Sequence[str]) -> list[bool]:
        """Whether a space precedes each word. Moses miscounts quotation marks, so it sees none."""
        masked = ["x" if word in QUOTES else word for word in words]
        text, at, spaces = self._moses.detokenize(masked, unescape=False), 0, []
        for word in masked:
            spaces.append(text[at] == " ")
            at += spaces[-1] + len(word)
        return spaces

    def __call__(self, tokens: Sequence[str]) -> str:
        # Other tools' models may write Moses' `@-@` for a hyphen inside a word.
        line = re.sub(" ?@-@ ?", "-", " ".join(" ".join(tokens).split()))
        words = line.split()
        spaces, padded = [*self._spaces_of_moses(words), False], ["", *words, ""]
        found = dict(_placed_quotes(words, self._language))
        for index, word in enumerate(words):
            if word.isalpha() or word in QUOTES:
                continue
            before, after = padded[index], padded[index + 2]
            found[index] = _touches(before, word, after)
            if _follows_its_amount(before, word, after, self._language):
                spaces[index + 1] = True
            closes = before == ")" or (before in QUOTES and found.get(index - 1))
            if closes and re.match(r"-[^\W\d]", word):  # „Black Power“-Bewegung
                found[index] = Touches.LEFT
        for match in ENCLOSED.finditer(line):
            first, last = (line.count(" ", 0, place) for place in match.span())
            found[first], found[last] = Touches.RIGHT, Touches.LEFT
        for index, touches in found.items():
            spaces[index] &= Touches.LEFT not in touches
            spaces[index + 1] &= Touches.RIGHT not in touches
        spaced = zip(spaces, words, strict=False)
        return "".join(f" {word}" if space else word for space, word in spaced).strip()
