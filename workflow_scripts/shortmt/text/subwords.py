"""Byte-pair encoding, as subword-nmt does it."""

import io
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, islice

from shortmt.errors import UserError
from shortmt.progress import counted

REMEMBERED_WORDS = 1 << 19


def learn(words: Counter[str], merges: int) -> str:
    """Learn up to `merges` BPE merges from word counts. Return a subword-nmt codes file's text."""
    from shortmt.text.merges import merges_of  # Numba is slow to import.

    found = counted(islice(merges_of(words), merges), "BPE merges", merges) if words else ()
    if not (lines := [f"{first} {second}\n" for first, second in found]):
        raise UserError("The training text is too small to learn subwords from. Add more of it.")
    return "".join(["#version: 0.2\n", *lines])


class Splitter:
    """With a `vocabulary`, a subword that is not in it is split further, into ones that are."""

    def __init__(self, codes: str, vocabulary: set[str] | None = None) -> None:
        from subword_nmt.apply_bpe import BPE  # The plain install lacks it.

        bpe = BPE(io.StringIO(codes), vocab=vocabulary)

        @lru_cache(REMEMBERED_WORDS)
        def pieces(word: str) -> list[str]:
            bpe.cache.clear()  # subword-nmt's cache would grow without bound.
            return list(bpe.segment_tokens([word]))

        self._pieces = pieces

    def split(self, words: Sequence[str]) -> list[str]:
        return list(chain.from_iterable(map(self._pieces, words)))
