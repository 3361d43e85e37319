"""A faster sacremoses tokeniser, which skips the rules that cannot change a given line.

The rules and their order are those of sacremoses.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

from shortmt.text.moses_library import MosesTokenizer


@cache
def _word_characters() -> str:
    """The letters and marks of the scripts that have spaces. Moses lacks some of them."""
    blocks = (*range(0x80, 0x2E80), *range(0xA000, 0xAC00))
    return "".join(c for c in map(chr, blocks) if unicodedata.category(c)[0] in "LM")


def _near(sign: str, rules: Sequence[tuple[re.Pattern[str], str]]) -> Callable[[str], str]:
    """Apply rules that read only a sign and its two neighbours, once for each such stretch."""
    stretches = re.compile(f"(.?{sign}(?:.{{0,2}}{sign})*.?)")

    @lru_cache(4096)
    def applied(stretch: str) -> str:
        for pattern, replacement in rules:
            stretch = pattern.sub(replacement, stretch)
        return stretch

    def spaced(text: str) -> str:
        parts = stretches.split(text)
        parts[1::2] = map(applied, parts[1::2])
        return "".join(parts)

    return spaced


class QuickMoses(MosesTokenizer):  # type: ignore[misc]
    def __init__(self, language: str, whole_words: bool = False) -> None:
        """With `whole_words`, no word is cut at an accent or a vowel sign, as sacremoses may."""
        super().__init__(language)
        if whole_words:
            others, padded = self.PAD_NOT_ISALNUM
            wider = others.pattern.replace("[^", f"[^{_word_characters()}", 1)
            self.PAD_NOT_ISALNUM: tuple[re.Pattern[str], str] = re.compile(wider), padded
        self.NONBREAKING_PREFIXES: set[str] = set(self.NONBREAKING_PREFIXES)
        self._lower, self._alpha = set(self.IsLower), set(self.IsAlpha)
        commas = [self.COMMA_SEPARATE_1, self.COMMA_SEPARATE_2, self.COMMA_SEPARATE_3]
        apostrophes = {
            "en": self.ENGLISH_SPECIFIC_APOSTROPHE,
            **dict.fromkeys(("fr", "it"), self.FR_IT_SPECIFIC_APOSTROPHE),
        }.get(language, [self.NON_SPECIFIC_APOSTROPHE])
        self._signs = {",": _near(",", commas), "'": _near("'", apostrophes)}
        self._stop = lru_cache(1024)(self._at_stop)

    # sacremoses' versions of these two methods build a set of all letters at every call.
    def islower(self, text: str) -> bool:
        return self._lower.issuperset(text)

    def isanyalpha(self, text: str) -> bool:
        return not self._alpha.isdisjoint(text)

    def _full_stops(self, text: str) -> list[str]:
        """Split off full stops, judging each by its word and the next word's first character."""
        words = text.split()
        places = range(0 if ". " in text else len(words) - 1, len(words))
        for index in reversed([i for i in places if words[i][-1] == "."]):
            after = words[index + 1][0] if index + 1 < len(words) else ""
            words[index : index + 1] = self._stop(words[index], after)
        return words

    def _at_stop(self, word: str, after: str) -> list[str]:
        found: list[str] = self.handles_nonbreaking_prefixes(f"{word} {after}").split()
        return found[:-1] if after else found

    def split(self, text: str) -> list[str]:
        if not text.isprintable() or "MULTI" in text or ".." in text:
            return list(self.tokenize(text, escape=False))
        text = " ".join(text.split()) if "  " in text else text.strip()
        text = " ".join(self.PAD_NOT_ISALNUM[0].split(text))
        for sign, spaced in self._signs.items():
            text = spaced(text) if sign in text else text
        if "." not in text:
            return text.split()
        words = self._full_stops(text)
        if words[-1].endswith(".'"):
            pattern, replacement = self.TRAILING_DOT_APOSTROPHE
            words[-1:] = pattern.sub(replacement, words[-1]).split()
        return words
