"""The remedy `case`: adds copies of training pairs in other case, and without final punctuation."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import regex
from pydantic import Field

from shortmt.remedies.base import Remedy
from shortmt.sections import Section
from shortmt.text import casing
from shortmt.text.endings import split_ending
from shortmt.text.languages import Languages, languages_of

Pair = tuple[str, str]

# A word that follows another word, and so does not owe a capital to the start of a sentence.
INNER_WORD = regex.compile(r"(?<=[\p{L}\p{M},] )\p{L}[\p{L}\p{M}]*")
FIRST_WORD = regex.compile(r"[¿¡\"„“«(]*(\p{L}[\p{L}\p{M}]*)")


class Case(Section):
    """Copies of training pairs in the forms that short texts often have."""

    lower: float = Field(default=0.1, ge=0, le=1)
    """The share of pairs that are copied with the source in lower case."""
    capitals: float = Field(default=0.05, ge=0, le=1)
    """The share of pairs that are copied with both sides in capitals."""
    unpunctuated: float = Field(default=0.1, ge=0, le=1)
    """The share of pairs that are copied without their final full stop, colon or ellipsis."""


def _is_drawn(source: str, kind: str, share: float) -> bool:
    """Decided by the text alone, so that every seed and every system gets the same copies."""
    digest = hashlib.blake2b(f"{kind} {source}".encode(), digest_size=4).digest()
    return int.from_bytes(digest) < share * 2**32


def _in_capitals(pair: Pair, languages: Languages) -> Pair:
    source, target = (casing.capitals(t, "", code) for t, code in zip(pair, languages, strict=True))
    return source, target


def _unpunctuated(pair: Pair, languages: Languages) -> Pair:
    """The pair as it is, unless both sides have a mark to lose."""
    source, target = (split_ending(t, "", code) for t, code in zip(pair, languages, strict=True))
    return (source[0], target[0]) if source[1] and target[1] else pair


def _in_lower_case(pair: Pair, languages: Languages, inner_words: Counter[str]) -> Pair:
    """The target keeps the capitals that its spelling demands, as of German nouns and of names.

    Its first word loses its capital if the corpus mostly writes it so inside a sentence.
    """
    source, target = casing.lower_case(pair[0], "", languages.source), pair[1]
    if target.isupper() and pair[0].isupper():  # Its own spelling cannot be told.
        return pair
    first, began = FIRST_WORD.match(target), FIRST_WORD.match(source)
    if first and began and began[1].islower():
        small = casing.lower_case(first[1], "", languages.target)
        if inner_words[small] > inner_words[first[1]]:
            target = target[: first.start(1)] + small + target[first.end(1) :]
    return source, target


class CaseCopies(Remedy):
    systems: ClassVar[dict[str, dict[str, Any]]] = {"case": {"case": True}}

    case: bool = False
    """Add copies of training pairs in lower case, in capitals and without final punctuation."""
    settings: Case = Case()
    """The remedy `case`."""

    def added_to(self, pair: str, pairs: Iterable[Pair]) -> Iterator[Pair]:
        languages, shares = languages_of(pair), self.settings
        changes = {"capitals": _in_capitals, "unpunctuated": _unpunctuated}
        inner_words, to_lower = Counter[str](), []
        for given in pairs:
            inner_words.update(INNER_WORD.findall(given[1]))
            if _is_drawn(given[0], "lower", shares.lower):
                to_lower.append(given)
            for kind, change in changes.items():
                drawn = _is_drawn(given[0], kind, getattr(shares, kind))
                if drawn and (copy := change(given, languages))[0] != given[0]:
                    yield copy
        for given in to_lower:  # Last, since it needs the counts of the whole corpus.
            if (copy := _in_lower_case(given, languages, inner_words))[0] != given[0]:
                yield copy
