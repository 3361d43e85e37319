"""chrF (Popović 2015), exactly as sacrebleu computes it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shortmt.metrics.base import Batch, Metric
from shortmt.metrics.ngrams import SharedNgrams, chrf_counts
from shortmt.metrics.sums import Sums, Values, ratio, total_weight
from shortmt.ragged import Ragged

CHRF_ORDERS = range(1, 7)
CHRF_COUNTS = tuple(f"chrf_{kind}{n}" for n in CHRF_ORDERS for kind in ("hyp", "ref", "match"))


def chrf(sums: Sums) -> Values:
    """sacrebleu's chrF2: precision and recall averaged over the orders that both sides have."""
    hyp, ref, match = (
        np.array([sums[f"chrf_{kind}{n}"] for n in CHRF_ORDERS], dtype=float)
        for kind in ("hyp", "ref", "match")
    )
    orders = ((hyp > 0) & (ref > 0)).sum(axis=0)
    precision = ratio(np.nansum(ratio(match, hyp), axis=0), orders)
    recall = ratio(np.nansum(ratio(match, ref), axis=0), orders)
    score = np.nan_to_num(100 * ratio(5 * precision * recall, 4 * precision + recall))
    return np.where(total_weight(sums) > 0, score, np.nan)


def _matches(batch: Batch) -> SharedNgrams:
    characters = Ragged.of_characters(["".join(text.split()) for text in batch.texts])
    return SharedNgrams.of(characters, batch.lines, len(CHRF_ORDERS))


class Chrf(Metric):
    better = "higher"
    always = True
    counts = CHRF_COUNTS

    def count(self, batch: Batch) -> Mapping[str, Any]:
        found = chrf_counts(batch.once(_matches).among(batch.lines.references))
        return dict(zip(CHRF_COUNTS, found.T, strict=True))

    def value(self, sums: Sums) -> Values:
        return chrf(sums)
