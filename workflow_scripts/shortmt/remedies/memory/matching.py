"""Exact search for the most similar segment, by word-level Levenshtein distance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

Words = Sequence[str]
NONE = -1
CELLS = 4_000_000  # Comparisons held in memory at once.


@dataclass
class Matches:
    index: NDArray[np.int64]
    """For each query, the index of its match in the pool, or NONE."""
    similarity: NDArray[np.float64]


class Pool:
    """A translation memory that is searched exhaustively. Identical segments never match."""

    def __init__(self, segments: Sequence[Words], floor: float = 0, threads: int = 1) -> None:
        self._numbers: dict[str, int] = {}
        self._segments = [self._encode(words) for words in segments]
        self._lengths = np.array([len(words) for words in segments], dtype=np.int32)
        self._floor, self._threads = floor, threads

    def _encode(self, words: Words) -> list[int]:
        return [self._numbers.setdefault(word, len(self._numbers)) for word in words]

    def search(
        self,
        queries: Sequence[Words],
        allowed: Callable[[NDArray[np.int64]], NDArray[np.bool_]] | None = None,
        random: np.random.Generator | None = None,
    ) -> Matches:
        """Return each query's best match above the similarity floor. The earliest wins a tie.

        `allowed` maps query indices to a mask of the entries that each may match. With `random`,
        each match is replaced by a random eligible entry, as a control.
        """
        found = Matches(np.full(len(queries), NONE), np.full(len(queries), np.nan))
        step = max(1, CELLS // len(self._segments))
        for start in range(0, len(queries), step):
            # Words that the pool lacks match nothing, so they can all share one number.
            some = [[self._numbers.get(w, -1) for w in q] for q in queries[start : start + step]]
            rows = np.arange(len(some))
            distances = cdist(
                some, self._segments, scorer=Levenshtein.distance, workers=self._threads
            )
            longer = np.maximum.outer(np.array([max(1, len(q)) for q in some]), self._lengths)
            # One division of whole numbers, so that equal fractions are equal and ties are exact.
            similarity = (longer - distances) / longer
            eligible = (distances > 0) & (self._lengths > 0)
            if allowed:
                eligible &= allowed(start + rows)
            similarity[~eligible] = -1
            chosen = similarity.argmax(axis=1)
            matched = similarity[rows, chosen] > self._floor
            if random:
                chosen = (random.random(eligible.shape) + eligible).argmax(axis=1)
            found.index[start + rows[matched]] = chosen[matched]
            found.similarity[start + rows[matched]] = similarity[rows, chosen][matched]
        return found
