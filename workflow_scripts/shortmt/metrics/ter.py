"""TER's edits by type, with the alignment behind them, and the ratio of the lengths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shortmt.metrics import ter_search
from shortmt.metrics.base import Batch, Metric
from shortmt.metrics.ngrams import given_ones
from shortmt.metrics.sums import Statistic, Sums, Values, per_reference_token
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
    """TER alignments of pairs of `texts`, whose indices are in `hypotheses` and `references`."""

    def __init__(
        self, texts: Ragged, hypotheses: NDArray[np.int64], references: NDArray[np.int64]
    ) -> None:
        starts = np.append(0, np.cumsum(texts.lengths[hypotheses]))
        found = ter_search.align_all(*texts, hypotheses, references, starts)
        self._links, letters, self.counts = found
        self._letters, self._starts = letters.tobytes().decode(), starts.tolist()

    def edits(self, pair: int) -> str:
        return self._letters[self._starts[pair] : self._starts[pair + 1]]

    def links(self, pair: int) -> list[int]:
        links: list[int] = self._links[self._starts[pair] : self._starts[pair + 1]].tolist()
        return links

    def written_links(self, pairs: Sequence[int]) -> list[str]:
        """Each pair's links, with spaces between them."""
        numbers = np.array([*map(str, range(self._links.max(initial=0) + 1)), "-1"], object)
        written, starts = numbers[self._links].tolist(), self._starts
        return [" ".join(written[starts[pair] : starts[pair + 1]]) for pair in pairs]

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


def _pyter_edits(hypothesis: Sequence[str], reference: Sequence[str], keep_case: bool) -> int:
    import pyter

    if not (hypothesis and reference):  # pyter3 divides by the reference's length.
        return len(hypothesis) + len(reference)
    hyp, ref = ([w if keep_case else w.lower() for w in words] for words in (hypothesis, reference))
    return round(float(pyter.ter(hyp, ref)) * len(ref))


def _aligned(batch: Batch) -> tuple[Alignments, NDArray[np.int64]]:
    """Each output's alignment with each of its references, and their lengths."""
    words, (own, theirs) = list(map(batch.compared, batch.texts)), batch.lines.translations
    texts = Ragged.of_words(words, Numbering(batch.scoring.case_sensitive))
    pairs = np.repeat(own, batch.lines.references), theirs.ravel()
    return Alignments(texts, *pairs), texts.lengths[theirs]


class Ter(Metric):
    """Translation edit rate (Snover et al. 2006), and the share of each type of edit in it."""

    better = "lower"
    always = True
    counts = ("ref_tokens", *ERROR_TYPES)

    def count(self, batch: Batch) -> Mapping[str, Any]:
        """Beside the counts, it gives the alignment that the example browser shows."""
        found, lengths = batch.once(_aligned)
        pairs = np.arange(lengths.size).reshape(lengths.shape)
        # With several references, TER is the fewest edits divided by the mean reference length.
        lengths, pairs = (one[:, : batch.lines.references] for one in (lengths, pairs))
        is_given = given_ones(lengths)
        best = np.where(is_given, found.counts.sum(axis=1)[pairs], np.inf).argmin(axis=1)
        chosen = (pairs[:, 0] + best).tolist()
        columns: dict[str, Any] = {"ref_tokens": lengths.mean(axis=1, where=is_given)}
        columns.update(zip(ERROR_TYPES, found.counts[chosen].T, strict=True))
        if batch.scoring.pyter:
            words, keep_case = list(map(batch.compared, batch.texts)), batch.scoring.case_sensitive
            columns["pyter_edits"] = [
                min(_pyter_edits(words[text], words[other], keep_case) for other in others[given])
                for text, others, given in zip(*batch.lines.translations, is_given, strict=True)
            ]
        if batch.fuller:  # No page shows these alignments.
            return columns
        return columns | {
            "reference": best + 1,
            "edits": list(map(found.edits, chosen)),
            "links": found.written_links(chosen),
        }

    def statistics(self) -> dict[str, Statistic]:
        parts = {f"{error}_ratio": per_reference_token(error) for error in ERROR_TYPES}
        return parts | {"ter": per_reference_token(*ERROR_TYPES)}


class LengthRatio(Metric):
    """The length of the output, in percent of the reference's."""

    better = None
    always = True

    def count(self, batch: Batch) -> Mapping[str, Any]:
        return {}  # Every record has the output's length, and TER counts the reference's.

    def value(self, sums: Sums) -> Values:
        return per_reference_token("hyp_tokens")(sums)
