"""The agreement between each measure and people's labels, with bootstrap intervals.

Each figure is computed for all resamples at once: `weights` has the shape (translation, resample),
and says how often each translation was drawn. scipy and scikit-learn give the same figures, but a
thousand calls of each take too long.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from shortmt.evaluation.meta_evaluation.measures import Measure
from shortmt.formats.labels.tidy import KINDS
from shortmt.metrics.sums import Values, ratio
from shortmt.statistics.counts import Mask
from shortmt.statistics.intervals import FEW, TAIL, TOO_FEW, Bootstrap, Exposure
from shortmt.statistics.settings import Statistics

COLUMNS = "pair bucket metric kind label statistic value low high translations cases note"
LABELS = (*KINDS, "errors")
WEIGHTS_AT_ONCE = 8_000_000  # It bounds the memory that resampling takes.
FEWEST_CASES = 5
# The figures that are shares of `cases`, and so have an exact interval.
SHARES = ("recall", "precision", "false_alarms", "recall_at_10")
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


class Figure(NamedTuple):
    label: str
    statistic: str
    translations: int
    cases: int
    """What the figure rests on: labelled errors, alarms, edits, or pairs of systems."""


class Bucket:
    """The translations of one length bucket, with resamples of their documents or sources."""

    def __init__(self, table: pd.DataFrame, counts: pd.DataFrame, statistics: Statistics) -> None:
        self.table, self.resamples = table, statistics.resamples
        self._names, self._counts = list(counts.columns), counts.fillna(0).to_numpy(float)
        # All translations of a source are drawn together, since they are right or wrong together.
        self._sources, distinct = pd.MultiIndex.from_frame(
            table[["document", "source"]]
        ).factorize()
        alone = [document or number for number, (document, _) in enumerate(distinct)]
        documents = pd.factorize(np.array(alone, dtype=object))[0].astype(np.int64)
        self._every = np.ones(len(distinct), dtype=bool)
        self.draws = Bootstrap(self._every, documents, statistics)
        self._weights = self.draws.weights(self._every).T
        self._scores = table["score"].to_numpy(float)
        self._correct = (table["errors"] == 0).to_numpy()

    def _detection(
        self, measure: Measure, values: Values, labels: Sequence[str], weights: Values
    ) -> Iterator[tuple[Figure, Values]]:
        detectors: dict[bytes, Detection] = {}  # Labels are mostly known for the same rows.
        for label in labels:
            marked = self.table[label].to_numpy(float)
            rows = ~np.isnan(values) & ~np.isnan(marked)
            if not rows.any():
                continue
            own, errors = weights if rows.all() else weights[rows], marked[rows] > 0
            if rows.tobytes() not in detectors:
                badness = -measure.sign * values[rows]
                detectors[rows.tobytes()] = Detection(badness, self._correct[rows], own)
            size, raised = int(rows.sum()), values[rows] > 0
            for name, found in detectors[rows.tobytes()].figures(errors).items():
                if not (measure.is_flag and name.endswith("_at_10")):
                    yield Figure(label, name, size, int(errors.sum())), found
            if measure.is_flag:
                shares: dict[str, tuple[Mask, Any]] = {
                    "recall": (raised, errors),
                    "precision": (errors, raised),
                }
                if measure.edits is not None:
                    shares["edit_precision"] = errors, measure.edits[self.table.index][rows]
                for name, (part, whole) in shares.items():
                    yield Figure(label, name, size, int(whole.sum())), share(part, whole, own)
        if measure.is_flag and labels:
            figure = Figure("errors", "false_alarms", len(values), int(self._correct.sum()))
            yield figure, share(values > 0, self._correct, weights)

    def _pairwise(self, measure: Measure, rows: Mask, weights: Values) -> tuple[int, Values]:
        """The share of pairs of systems that the measure orders as people do (Kocmi et al. 2021).

        Two systems are compared on the segments that were rated for both.
        """
        systems, segments = self.table["system"].to_numpy(), self.table["segment"].to_numpy()
        own = {name: np.flatnonzero(rows & (systems == name)) for name in set(systems[rows])}
        known: dict[bytes, Values] = {}

        def standing(lines: Any) -> Values:
            if lines.tobytes() not in known:
                drawn = weights[lines]
                sums = dict(zip(self._names, self._counts[lines].T @ drawn, strict=True))
                people = ratio(self._scores[lines] @ drawn, sums["segments"])
                known[lines.tobytes()] = np.array([people, measure.sign * measure.statistic(sums)])
            return known[lines.tobytes()]

        pairs, agreeing, compared = 0, np.zeros(weights.shape[1]), np.zeros(weights.shape[1])
        for first, second in combinations(own.values(), 2):
            _, here, there = np.intersect1d(segments[first], segments[second], return_indices=True)
            if len(here):
                order = np.sign(np.round(standing(first[here]) - standing(second[there]), 9))
                pairs += 1
                agreeing += order[0] == order[1]
                compared += np.isfinite(order).all(axis=0)
        return pairs, ratio(agreeing, compared)

    def _ranking(
        self, measure: Measure, values: Values, weights: Values
    ) -> Iterator[tuple[Figure, Values]]:
        rows = ~np.isnan(values) & ~np.isnan(self._scores)
        if size := int(rows.sum()):
            tau = kendall_tau(measure.sign * values[rows], self._scores[rows], weights[rows])
            yield Figure("score", "kendall_tau", size, size), tau
            pairs, accuracy = self._pairwise(measure, rows, weights)
            yield Figure("score", "pairwise_accuracy", size, pairs), accuracy

    def _interval(self, figure: Figure, values: Values) -> tuple[float, float, str]:
        value, resampled = values[0], values[1:][np.isfinite(values[1:])]
        if np.isnan(value):
            return np.nan, np.nan, ""
        if self.draws.units < FEWEST_CASES or len(resampled) < 2:
            return np.nan, np.nan, TOO_FEW
        low, high = np.quantile(resampled, [TAIL, 1 - TAIL])
        # Noise lowers agreement, so the resamples of a good ranking may all lie below it.
        low, high = min(low, value), max(high, value)
        if figure.statistic in SHARES:
            exposure = Exposure(figure.cases, True, self.draws.units)
            if exact := exposure.of_figure(100 * value, round((100 * resampled).var(), 12)):
                low, high = min(low, exact[0] / 100), max(high, exact[1] / 100)
        elif figure.statistic != "pairwise_accuracy":
            if figure.cases < FEWEST_CASES:
                return np.nan, np.nan, "too few cases for an interval"
            if figure.cases < FEW and low < high:
                return low, high, "few cases: the interval is rough"
        if high - low < 1e-12:
            return np.nan, np.nan, "no interval: every resample gives the same figure"
        return low, high, ""

    def rows(self, measure: Measure, labels: Sequence[str]) -> Iterator[dict[str, Any]]:
        values, parts = measure.values[self.table.index], defaultdict(list)
        step = max(1, WEIGHTS_AT_ONCE // len(values))
        for start in range(0, self.resamples + 1, step):
            weights = self._weights[self._sources, start : start + step]
            for figure, found in (
                *self._detection(measure, values, labels, weights),
                *self._ranking(measure, values, weights),
            ):
                parts[figure].append(found)
        for figure, some in parts.items():
            found = np.concatenate(some)
            low, high, note = self._interval(figure, found)
            kind = "flag" if measure.is_flag else "score"
            numbers = {"value": found[0], "low": low, "high": high, "note": note}
            yield {"metric": measure.name, "kind": kind, **figure._asdict(), **numbers}
