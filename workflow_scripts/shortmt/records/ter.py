"""TER's edits by type, with the alignment behind them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shortmt.ragged import Numbering, Ragged

ERROR_TYPES = ("over", "under", "mistranslation", "misorder")
# The letter for each hypothesis word.
KEPT, REMOVED, SUBSTITUTED, SHIFTED = "k", "o", "m", "s"


@dataclass(frozen=True)
class Alignment:
    edits: str
    """A letter for each hypothesis word: k kept, o over-translated, m mistranslated, s shifted."""
    links: list[int]
    """For each hypothesis word, the reference word that it stands for, from 0; or -1 for none."""
    over: int
    under: int
    mistranslation: int
    misorder: int

    @property
    def total(self) -> int:
        return self.over + self.under + self.mistranslation + self.misorder


class Alignments:
    """Of the texts numbered in `hypotheses`, each with the one in `references`."""

    def __init__(
        self, texts: Ragged, hypotheses: NDArray[np.int64], references: NDArray[np.int64]
    ) -> None:
        from shortmt.records.ter_search import align_all  # Numba is slow to import.

        starts = np.append(0, np.cumsum(texts.lengths[hypotheses]))
        self._links, letters, self.counts = align_all(*texts, hypotheses, references, starts)
        self._letters, self._starts = letters.tobytes().decode(), starts.tolist()

    def edits(self, pair: int) -> str:
        return self._letters[self._starts[pair] : self._starts[pair + 1]]

    def links(self, pair: int) -> list[int]:
        links: list[int] = self._links[self._starts[pair] : self._starts[pair + 1]].tolist()
        return links

    def __getitem__(self, pair: int) -> Alignment:
        return Alignment(self.edits(pair), self.links(pair), *self.counts[pair].tolist())


def align_all(
    hypotheses: Sequence[Sequence[str]],
    references: Sequence[Sequence[str]],
    keep_case: bool = False,
) -> list[Alignment]:
    texts = Ragged.of_words([*hypotheses, *references], Numbering(keep_case))
    own = np.arange(len(hypotheses))
    found = Alignments(texts, own, own + len(own))
    return [found[pair] for pair in range(len(own))]


def align(
    hypothesis: Sequence[str], reference: Sequence[str], keep_case: bool = False
) -> Alignment:
    return align_all([hypothesis], [reference], keep_case)[0]
