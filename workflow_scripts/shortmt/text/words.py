"""Splits text into word tokens and joins them again: Moses, unless a language has its own way.

Corpora are prepared with `tokenizer`, whose tokens must never change, since trained models depend
on them. Lengths and TER use `scoring_tokenizer`, through `source_length` and `remembering_tokens`.
"""

import logging
import warnings
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Protocol

from shortmt.text.tokens import Counting, Tokens
from shortmt.text.unspaced import NEEDLESS_SPACE, MeCab, Syllables, Thai

if TYPE_CHECKING:
    from shortmt.text.joining import Joiner
    from shortmt.text.moses import QuickMoses

REMEMBERED = 1 << 15  # The texts to cache: enough for a test set and all its translations.
UNCASED = ("ja", "th", "zh")  # These are never truecased.
IN_SYLLABLES = ("bo", "dz", "km", "lo", "my")


class Tokenizer(Protocol):
    signature: str

    def split(self, text: str) -> list[str]: ...

    def join(self, words: Sequence[str]) -> str: ...


class Moses:
    # Text is never XML-escaped: nothing downstream needs it, and `&amp;` must stay as it is.

    def __init__(self, language: str, whole_words: bool = False) -> None:
        self._whole_words = whole_words
        self._language, self.signature = language, f"moses-{language}-{version('sacremoses')}"

    # The tokeniser and detokeniser are slow to build, and most jobs need only one of them.
    @cached_property
    def _splitter(self) -> "QuickMoses":
        from shortmt.text.moses import QuickMoses

        return QuickMoses(self._language, self._whole_words)

    @cached_property
    def _joiner(self) -> "Joiner":
        from shortmt.text.joining import Joiner

        return Joiner(self._language)

    def split(self, text: str) -> list[str]:
        return self._splitter.split(text)

    def join(self, words: Sequence[str]) -> str:
        return self._joiner(words)


class Jieba:
    def __init__(self) -> None:
        with warnings.catch_warnings(action="ignore"):  # jieba raises warnings on recent Python.
            import jieba

        jieba.setLogLevel(logging.ERROR)
        self._splitter = jieba.Tokenizer()
        self.signature = f"jieba-{version('jieba')}"

    def split(self, text: str) -> list[str]:
        return " ".join(self._splitter.cut(text)).split()

    def join(self, words: Sequence[str]) -> str:
        return NEEDLESS_SPACE.sub("", " ".join(words))


class Whitespace:
    signature = "whitespace"

    def split(self, text: str) -> list[str]:
        return text.split()

    def join(self, words: Sequence[str]) -> str:
        return " ".join(words)


@cache
def tokenizer(language: str | None) -> Tokenizer:
    """Return the tokeniser for `language`. None means that the text is already tokenised."""
    if language is None:
        return Whitespace()
    if language == "ja":
        return MeCab(language)
    if language == "th":
        return Thai(Moses(language), keep_spaces=True)
    return Jieba() if language == "zh" else Moses(language)


@cache
def scoring_tokenizer(language: str | None) -> Tokenizer:
    """Return the tokeniser that splits the wording between a message's placeholders."""
    if language is None or language in ("ja", "zh"):
        return tokenizer(language)
    if language == "ko":
        return MeCab(language)
    moses = Moses(language, whole_words=True)
    if language == "th":
        return Thai(moses, keep_spaces=False)
    return Syllables(moses) if language in IN_SYLLABLES else moses


@cache
def _counting(language: str) -> Counting:
    return Counting(scoring_tokenizer(language).split, language)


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


@cache
def remembering_split(language: str | None) -> Callable[[str], Sequence[str]]:
    """Return a cached function for TER's tokens, as they are written in the text."""
    tokens = remembering_tokens(language)
    return lambda text: tokens(text).written
