"""Splits text into word tokens and joins them again: Moses, unless a language has its own way.

Corpora are prepared with `tokenizer`, whose tokens must never change, since trained models depend
on them. Lengths and TER use `scoring_tokenizer`, through `text.tokens`.
"""

import logging
import os
import re
import warnings
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from shortmt.text.languages import BLOCKS, UNSPLIT

if TYPE_CHECKING:
    from shortmt.text.joining import Joiner
    from shortmt.text.moses import QuickMoses

NEEDLESS_SPACE = re.compile(r"(?<![A-Za-z0-9]) | (?![A-Za-z0-9])")
THAI = BLOCKS["th"]
SYLLABIC = "".join(dict.fromkeys(BLOCKS[code] for code in UNSPLIT))
SYLLABLE = re.compile(
    r"""
    # Tibetan ends a syllable with a dot.
      [\u0f40-\u0fbc]+ [\u0f0b\u0f0c]?
    # Burmese: a letter, its signs, and the consonants that are stacked on it or close it.
    | [\u1000-\u102a\u103f\u104c-\u104f]
      (?: \u1039 [\u1000-\u1021] | [\u102b-\u103e] | [\u1000-\u1021] (?= \u1037? [\u1039\u103a] ) )*
    # Khmer and Lao: a letter and its signs, since only a dictionary tells a final consonant.
    | [\u1780-\u17b3] (?: \u17d2 [\u1780-\u17b3] | [\u17b6-\u17d3\u17dd] )*
    | [\u0ec0-\u0ec4]? [\u0e81-\u0eae\u0edc-\u0edf] [\u0eb0-\u0ebd\u0ec8-\u0ece]*
    | \d+ | \S
    """,
    re.VERBOSE,
)


class Tokenizer:
    """Splits at spaces, as suits text that is already tokenised."""

    signature = "whitespace"

    def split(self, text: str) -> list[str]:
        return text.split()

    def join(self, words: Sequence[str]) -> str:
        return " ".join(words)


class Moses(Tokenizer):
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


class Jieba(Tokenizer):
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


class MeCab(Tokenizer):
    """Japanese or Korean morphemes, with the dictionary that sacrebleu uses for each."""

    def __init__(self, language: str) -> None:
        from sacrebleu import BLEU

        self._splitter: Any = BLEU(trg_lang=language).tokenizer
        self.signature = self._splitter.signature()

    def split(self, text: str) -> list[str]:
        return str(self._splitter(text.replace("\0", " "))).split()  # MeCab stops at a null.

    def join(self, words: Sequence[str]) -> str:
        return NEEDLESS_SPACE.sub("", " ".join(words))


def _by_script(
    text: str, script: str, own: Callable[[str], list[str]], other: Tokenizer
) -> list[str]:
    """Split the runs of `script` with `own`, and what lies between them with `other`."""
    runs = re.split(f"([{script}]+)", text)
    return [word for at, run in enumerate(runs) for word in (own if at % 2 else other.split)(run)]


class Thai(Tokenizer):
    """PyThaiNLP's dictionary-based `newmm`."""

    SPACE = "␣"
    """Thai puts spaces between phrases, so a model that writes Thai needs a token for them."""

    def __init__(self, other: Tokenizer, keep_spaces: bool) -> None:
        self._other, self._keep_spaces = other, keep_spaces
        self.signature = f"newmm-{version('pythainlp')}"

    @cached_property
    def _segment(self) -> Callable[[str], list[str]]:
        os.environ.setdefault("PYTHAINLP_READ_ONLY", "1")  # Or it makes a folder in the home.
        from pythainlp.tokenize.newmm import segment

        return lambda text: segment(text, safe_mode=True)

    def split(self, text: str) -> list[str]:
        if self._keep_spaces:
            text = re.sub(f"(?<=[{THAI}]) | (?=[{THAI}])", f" {self.SPACE} ", text)
        return _by_script(text, THAI, self._segment, self._other)

    def join(self, words: Sequence[str]) -> str:
        text = re.sub(f"(?<=[{THAI}]) | (?=[{THAI}])", "", self._other.join(words))
        return " ".join(text.replace(self.SPACE, " ").split())


class Syllables(Tokenizer):
    """Written syllables, for the scripts that have no usual splitter of words. Only for scoring."""

    signature = "syllables"

    def __init__(self, other: Tokenizer) -> None:
        self._other = other

    def split(self, text: str) -> list[str]:
        return _by_script(text, SYLLABIC, SYLLABLE.findall, self._other)


@cache
def tokenizer(language: str | None) -> Tokenizer:
    """Return the tokeniser for `language`. None means that the text is already tokenised."""
    if language is None:
        return Tokenizer()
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
    return Syllables(moses) if language in UNSPLIT else moses
