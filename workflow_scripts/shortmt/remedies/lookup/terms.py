"""Finds a glossary's terms in a text. A capital in a term counts: `IT` is not "it"."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import TypeAlias

import regex

from shortmt.remedies.protect.fragile import LITERALS
from shortmt.text.cleaning import clean

Pattern: TypeAlias = "regex.Pattern[str]"
FILE_NAME = r"(?<![\w.-])[A-Za-z\d-]++(?:\.[A-Za-z][A-Za-z\d]+)+\b"
IN_A_WORD = r"[^\W\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
# Everyday English words that are also acronyms or names, so that only a capital tells them apart.
TWO_FACED = frozenset(
    """a ad all am an and apple are as at be bill but by can china do edge excel for go he her him
    his i if in is it its march mark may me my no not now numbers of office oh on or our pages
    polish so teams the to turkey up us we who will windows word you""".split()  # noqa: SIM905
)
SHORT = 3  # In other languages, any word of up to this many letters is taken for such a one.
# The places in which a capital is the word's own, and not that of a sentence, a title or a shout.
AS_ACRONYM = r"(?<!\b\p{Lu}+[^\p{L}.!?]+)@(?![^\p{L}.!?]+\p{Lu}{2,}\b)"
AS_NAME = r"(?:(?<=(?:\b\p{Ll}\p{L}*|\d[.,]?),? )@(?! \p{Lu})|@(?= \d))"


def folded(text: str) -> str:
    """As a search that ignores case sees it, for which Turkish İ and ı are forms of i."""
    return text.casefold().replace("ı", "i").replace("i\u0307", "i")


def _whole(terms: str) -> str:
    """Matches whole words. A word in an address, a path or a file's name is no term."""
    passed = f"(?i:{'|'.join((*LITERALS, FILE_NAME))})(*SKIP)(*FAIL)"
    return f"{passed}|(?<!{IN_A_WORD}(?={IN_A_WORD}))(?:{terms})(?!(?<={IN_A_WORD}){IN_A_WORD})"


@lru_cache(1024)
def _compiled(choices: tuple[str, ...]) -> Pattern:
    return regex.compile(_whole("|".join(choices)))


class Terms:
    def __init__(self, pairs: Iterable[tuple[str, str]], language: str) -> None:
        self._language = language
        self.translations: dict[str, list[str]] = defaultdict(list)
        self._alike: dict[str, set[str]] = defaultdict(set)
        for written, translation in pairs:
            self.translations[term := clean(written)].append(clean(translation))
            self._alike[folded(term)].add(term)
        flags = regex.IGNORECASE | regex.FULLCASE
        self._in_any_case = regex.compile(r"\L<terms>", flags, terms=list(self.translations))

    def _is_two_faced(self, word: str) -> bool:
        is_listed = word.lower() in TWO_FACED if self._language == "en" else len(word) <= SHORT
        return word != word.lower() and (is_listed or word.lower() in self.translations)

    def _spelling(self, term: str) -> str:
        """Matches each word in any case or, if it has a capital, as it is or all in capitals."""
        words = term.split(" ")
        if len(words) > 1 and term == term.capitalize() and not self._is_two_faced(words[0]):
            # A phrase in a list starts with a capital, like a sentence.
            words[0] = words[0].lower()
        elif term == term.lower() and len(self._alike[folded(term)]) > 1:
            return str(regex.escape(term))  # Its other cases are another term's.
        return r"[^\S\n]+".join(
            f"(?fi:{regex.escape(word)})"
            if word == word.lower()
            else f"(?:{regex.escape(word)}|{regex.escape(word.upper())})"
            for word in words
        )

    def _in_its_place(self, term: str, text: str) -> str:
        if not self._is_two_faced(term) or folded(text.strip(" .:…\0")) == folded(term):
            return self._spelling(term)
        return (AS_ACRONYM if term.isupper() else AS_NAME).replace("@", regex.escape(term))

    def pattern(self, terms: Iterable[str], text: str) -> Pattern:
        """Matches `terms` where `text` uses them, and the longest where several begin."""
        in_order = sorted(terms, key=lambda term: (-len(term), term))
        return _compiled(tuple(self._in_its_place(term, text) for term in in_order))

    def term_of(self, found: str) -> str:
        """The term that a pattern has matched."""
        alike = sorted(self._alike[folded(clean(found))], key=lambda term: (term != found, term))
        return next((t for t in alike if regex.fullmatch(self._spelling(t), found)), alike[0])

    def used_in(self, text: str) -> set[str]:
        longest = self._in_any_case.findall(clean(text), overlapped=True)
        starts = {one[:end] for one in longest for end in range(1, len(one) + 1)}
        possible = {term for one in starts for term in self._alike.get(folded(one), ())}
        return set(
            map(self.term_of, self.pattern(possible, text).findall(text) if possible else ())
        )
