"""A text's length and its words, comparably in every script."""

import re
import unicodedata
from functools import cache, lru_cache

import regex

from shortmt.text.languages import UNSPACED

# How many letters of English one character says. benchmarks/false_alarms.py checks these.
LETTERS = {"Han": 4.0, "Hangul": 2.5, "Hiragana": 1.25, "Katakana": 1.25, "Ethiopic": 2.0}
VIRAMA = 9  # The combining class of the signs that stack one consonant on another.
# A vowel sign belongs to its word. In a script without spaces, each letter stands as a word.
WORD = regex.compile(
    rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED}]]+", regex.V1
)
UNSPACED_SOUND = regex.compile(rf"[[{UNSPACED}]--\p{{Han}}]", regex.V1)
LATIN_TO_CYRILLIC = re.compile("[\0-\u02ff\u0370-\u0482\u2010-\u20cf]*")  # These have no marks.
PLAIN_WORD = re.compile(r"[^\W_]+")


@cache
def _worth(character: str) -> float:
    # Accents, and Hebrew's and Arabic's points, add no length. An Indic vowel sign is a letter.
    category = unicodedata.category(character)
    is_silent = category == "Cf" or unicodedata.combining(character) == VIRAMA
    if is_silent or (category == "Mn" and character < "\u0900"):
        return 0
    scripts = (name for name in LETTERS if regex.match(rf"\p{{{name}}}", character))
    return LETTERS.get(next(scripts, ""), 1) if character.isalpha() else 1


@lru_cache(64)  # Several flags measure the same text.
def size(text: str) -> float:
    """The length of `text` in Latin letters, of which a Chinese character is worth four."""
    return len(text) if LATIN_TO_CYRILLIC.fullmatch(text) else sum(map(_worth, text))


def words(text: str) -> list[str]:
    """The runs of letters and digits, without the cost of a tokeniser."""
    if LATIN_TO_CYRILLIC.fullmatch(text):  # The standard library's patterns are faster.
        return PLAIN_WORD.findall(text)
    return list(WORD.findall(text))
