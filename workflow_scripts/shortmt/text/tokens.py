"""The tokens that are counted in a length or in TER.

A placeholder is one token. Invisible marks, access keys and the style of an apostrophe are ignored.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from shortmt.text import messages
from shortmt.text.cleaning import (
    APOSTROPHES,
    HYPHENS,
    INVISIBLE,
    IS_INVISIBLE,
    PLAIN_FORMS,
    visible,
)
from shortmt.text.languages import APOSTROPHE_IS_A_LETTER
from shortmt.text.messages import MARK
from shortmt.text.placeholders.code import is_shown
from shortmt.text.words import scoring_tokenizer

REMEMBERED = 1 << 15  # The texts to cache: enough for a test set and all its translations.
IN_A_BATCH = 1 << 13  # Enough for those that are scored together.
UNUSUAL = re.compile(f"[{MARK.pattern[1:-1]}{INVISIBLE}{APOSTROPHES}{HYPHENS}]")
INNER_APOSTROPHE = re.compile(r"(?<=[^\W\d_])'(?=[^\W\d_])")
BETWEEN, APART = "\x1f\x1e"  # Python treats these as white space.
SPACED = str.maketrans(BETWEEN + APART, "  ")


class Tokens(NamedTuple):
    written: Sequence[str]
    """Each token as it stands in the text."""
    compared: Sequence[str]
    """The same tokens, without the differences that cost no edit."""

    @property
    def packed(self) -> str:
        """One string, which is far quicker to store and to send to another process."""
        if self.written is self.compared or self.written == self.compared:
            return BETWEEN.join(self.written)
        # Only a placeholder's token can have white space.
        return APART.join(BETWEEN.join(word.translate(SPACED) for word in own) for own in self)


def written_in(packed: str) -> list[str]:
    return packed.partition(APART)[0].split(BETWEEN) if packed else []


def compared_in(packed: str) -> list[str]:
    return packed.rpartition(APART)[2].split(BETWEEN) if packed else []


class _Token(NamedTuple):
    start: int
    end: int
    compared: str
    is_shown: bool
    """False for a plural's syntax, and in every branch but the default."""


class _Counting:
    """Counts the tokens of messages in one language."""

    def __init__(self, language: str) -> None:
        self._split = scoring_tokenizer(language).split
        self._keeps_apostrophes = language in APOSTROPHE_IS_A_LETTER

    def _is_plain(self, text: str) -> bool:
        return not (UNUSUAL.search(text) or (self._keeps_apostrophes and "'" in text))

    def _words(self, letters: list[str], starts: list[int], shown: bool) -> Iterator[_Token]:
        """Split a run of wording. `starts` gives each letter's place in the message."""
        wording = "".join(letters).translate(PLAIN_FORMS)
        if self._keeps_apostrophes:
            wording = INNER_APOSTROPHE.sub("ʼ", wording)
        at = 0
        for word in self._split(wording):
            found = wording.find(word, at)  # Moses drops a control character from a word.
            first = found if found >= 0 else min(at, len(starts) - 1)
            at = min(first + len(word), len(starts))
            yield _Token(starts[first], starts[at - 1] + 1, word, shown)

    def _tokens(self, text: str, syntax: str) -> Iterator[_Token]:
        letters: list[str] = []
        starts: list[int] = []
        at, shown = 0, True
        for piece, code in messages.parts(text, syntax):
            if code is None:
                hidden = {mark.start() for mark in IS_INVISIBLE.finditer(piece)}
                kept = [n for n in range(len(piece)) if n not in hidden]
                letters += [piece[n] for n in kept]
                starts += [at + n for n in kept]
            elif code.kind == "escape":
                letters += visible(code.name)
                starts += [at] * (len(letters) - len(starts))
            elif code.kind != "access key":
                yield from self._words(letters, starts, shown)
                letters, starts, shown = [], [], is_shown(code.branches, ())
                compared = visible(piece).replace(" ", "")
                yield _Token(code.start, code.end, compared, shown and code.is_placeholder)
            at += len(piece)
        yield from self._words(letters, starts, shown)

    def tokens(self, text: str) -> Tokens:
        text = unicodedata.normalize("NFC", text)
        if self._is_plain(text):
            words = self._split(text)
            return Tokens(words, words)
        found = list(self._tokens(text, ""))
        return Tokens([text[one.start : one.end] for one in found], [one.compared for one in found])

    def length(self, text: str, syntax: str = "") -> int:
        """The tokens that a person sees. Of a plural's branches, only the default is counted."""
        text = unicodedata.normalize("NFC", text)
        if self._is_plain(text):
            return len(self._split(text))
        return sum(one.is_shown for one in self._tokens(text, syntax))


_counting = cache(_Counting)


def source_length(text: str, language: str | None, syntax: str = "") -> int:
    """The length that puts a source in its bucket. `language` is None for tokenised text."""
    return len(text.split()) if language is None else _counting(language).length(text, syntax)


def _at_spaces(text: str) -> Tokens:
    words = text.split()
    return Tokens(words, words)


@cache
def remembering_tokens(language: str | None) -> Callable[[str], Tokens]:
    """Return a cached function for TER's tokens, which both scoring and display need."""
    return lru_cache(REMEMBERED)(_at_spaces if language is None else _counting(language).tokens)


def remembering_split(language: str | None) -> Callable[[str], Sequence[str]]:
    """Return a cached function for TER's tokens, as they are written in the text."""
    tokens = remembering_tokens(language)
    return lambda text: tokens(text).written
