"""Detokenises Moses' tokens.

Moses' tokeniser cuts at every sign, and its detokeniser rejoins few besides ASCII punctuation. So
its spacing is the starting point, and the other signs are spaced as they are most often written.
A dash between words keeps its spaces, since the tokens do not say whether it had any.
"""

import re
import unicodedata
from collections.abc import Sequence

from sacremoses import MosesDetokenizer

from shortmt.text import quotes
from shortmt.text.quotes import Touches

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
        masked = ["x" if word in quotes.MARKS else word for word in words]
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
        found = dict(quotes.placed(words, self._language))
        for index, word in enumerate(words):
            if word.isalpha() or word in quotes.MARKS:
                continue
            before, after = padded[index], padded[index + 2]
            found[index] = _touches(before, word, after)
            if _follows_its_amount(before, word, after, self._language):
                spaces[index + 1] = True
            closes = before == ")" or (before in quotes.MARKS and found.get(index - 1))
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
