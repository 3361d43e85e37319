"""Measures of agreement, for all bootstrap resamples at once.

`weights` has the shape (translation, resample), and says how often each translation was drawn.
scipy and scikit-learn give the same figures, but a thousand calls of each take too long.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from shortmt.metrics.sums import Values, ratio
from shortmt.statistics.counts import Mask

FALSE_ALARMS = 0.1
Levels = NDArray[np.intp]


def _levels(values: NDArray[np.generic]) -> Levels:
    """Each value's place among the distinct values, from 0."""
    return np.unique(values, return_inverse=True)[1]


def _totals(levels: Levels, weights: Values, rows: Mask | None = None) -> Values:
    """The weight of `rows` at each level."""
    chosen = np.arange(len(levels)) if rows is None else np.flatnonzero(rows)
    places, shape = (levels[chosen], chosen), (int(levels.max()) + 1, len(levels))
    return np.asarray(csr_array((np.ones(len(chosen)), places), shape) @ weights)


def share(part: Mask, whole: Values | Mask, weights: Values) -> Values:
    """The share of `whole` that lies in the rows of `part`."""
    both = csr_array(np.array([part * whole, whole], dtype=float)) @ weights
    return ratio(both[0], both[1])


def _midranks(totals: Values) -> Values:
    """For each level, the weight below it and half of its own."""
    return np.cumsum(totals, axis=0) - totals / 2


class Detection:
    """A figure that is higher for worse translations, taken as a detector of errors."""

    def __init__(self, badness: Values, correct: Mask, weights: Values) -> None:
        self._levels, self._weights = _levels(badness), weights
        self._all = _totals(self._levels, weights)
        self._correct = _totals(self._levels, weights, correct)
        self._corrects = self._correct.sum(axis=0)

    @cached_property
    def _ranks(self) -> tuple[Values, Values]:
        return _midranks(self._all), _midranks(self._correct)

    @cached_property
    def _alarms(self) -> Values:
        """1 for each level that is reached by at most a tenth of the correct translations."""
        reached = np.cumsum(self._correct[::-1], axis=0)[::-1]
        return np.where(reached <= FALSE_ALARMS * self._corrects + 1e-9, 1.0, 0.0)

    def figures(self, errors: Mask) -> dict[str, Values]:
        found = _totals(self._levels, self._weights, errors)
        positives, everything = found.sum(axis=0), self._all.sum(axis=0)
        among_all, among_correct, caught = (
            np.einsum("lr,lr->r", found, one) for one in (*self._ranks, self._alarms)
        )
        caught = np.where((self._corrects > 0) & (positives > 0), caught, np.nan)
        return {
            "auc": ratio(among_all - positives**2 / 2, positives * (everything - positives)),
            "auc_correct": ratio(among_correct, positives * self._corrects),
            "recall_at_10": ratio(caught, positives),
            "precision_at_10": ratio(caught, np.einsum("lr,lr->r", self._all, self._alarms)),
        }


def kendall_tau(first: Values, second: Values, weights: Values) -> Values:
    """Kendall's tau-b, by counting discordant pairs in a Fenwick tree."""
    major, minor = sorted((_levels(first), _levels(second)), key=lambda levels: -levels.max())
    size = int(minor.max()) + 1
    cells, levels = np.unique(major * size + minor, return_inverse=True)
    totals = _totals(levels, weights)
    # The tree holds the weight seen so far by falling `minor`, so a prefix is the weight above.
    tree, discordant = np.zeros((size + 1, weights.shape[1])), np.zeros(weights.shape[1])
    for place, weight in zip((size - cells % size).tolist(), totals, strict=True):
        node = place - 1
        while node:
            discordant += weight * tree[node]
            node &= node - 1
        while place <= size:
            tree[place] += weight
            place += place & -place
    pairs = totals.sum(axis=0) ** 2 / 2
    tied_major, tied_minor, tied_both = (
        np.einsum("lr,lr->r", one, one) / 2
        for one in (_totals(major, weights), _totals(minor, weights), totals)
    )
    untied = pairs - tied_major - tied_minor + tied_both
    return ratio(untied - 2 * discordant, np.sqrt((pairs - tied_major) * (pairs - tied_minor)))
