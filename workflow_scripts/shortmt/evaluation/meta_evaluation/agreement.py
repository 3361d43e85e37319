"""The agreement between each measure and people's labels, with bootstrap intervals.

Each figure is computed for many resamples at once. scipy and scikit-learn give the same figures,
but a thousand calls of each take too long.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from shortmt.compiled import compiled
from shortmt.evaluation.meta_evaluation.measures import Measure
from shortmt.formats.labels.tidy import KINDS
from shortmt.metrics.sums import Values, ratio
from shortmt.statistics.counts import Mask
from shortmt.statistics.intervals import FEW, TAIL, TOO_FEW, Bootstrap, Exposure
from shortmt.statistics.settings import Statistics

COLUMNS = "pair bucket metric kind label statistic value low high translations cases note"
LABELS = (*KINDS, "errors")
WEIGHTS_AT_ONCE = 8_000_000  # It bounds the memory that resampling takes.
STANDINGS_KEPT = 256
FEWEST_CASES = 5
# The figures that are shares of `cases`, and so have an exact interval.
SHARES = ("recall", "precision", "false_alarms", "recall_at_10")
FALSE_ALARMS = 0.1
Levels = NDArray[np.intp]


def _levels(values: NDArray[np.generic]) -> Levels:
    """Each value's place among the distinct values, from 0."""
    return np.unique(values, return_inverse=True)[1]


class Resamples(NamedTuple):
    """How often each resample draws each translation. Those of one source are drawn together."""

    drawn: Values
    """By source and resample."""
    sources: Levels
    """Each translation's row of `drawn`."""

    def of(self, rows: Mask) -> "Resamples":
        return Resamples(self.drawn, self.sources[rows])


def _totals(levels: Levels, weights: Resamples, rows: Mask | None = None) -> Values:
    """The weight of `rows` at each level."""
    chosen = np.arange(len(levels)) if rows is None else np.flatnonzero(rows)
    places = levels[chosen], weights.sources[chosen]
    shape = int(levels.max()) + 1, len(weights.drawn)
    return np.asarray(csr_array((np.ones(len(chosen)), places), shape) @ weights.drawn)


def share(part: Mask, whole: Values | Mask, weights: Resamples) -> Values:
    """The share of `whole` that lies in the rows of `part`."""
    both = [np.bincount(weights.sources, one, len(weights.drawn)) for one in (part * whole, whole)]
    return ratio(*(np.array(both) @ weights.drawn))


def _midranks(totals: Values) -> Values:
    """For each level, the weight below it and half of its own."""
    return np.cumsum(totals, axis=0) - totals / 2


class Detection:
    """A figure that is higher for worse translations, taken as a detector of errors."""

    def __init__(self, badness: Values, correct: Mask, weights: Resamples) -> None:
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


@compiled
def _discordant(totals: Values, places: Levels, size: int) -> Values:
    """The weight of the pairs whose `places`, from 1, rise. It is counted in a Fenwick tree."""
    resamples = totals.shape[1]
    tree, found = np.zeros((size + 1, resamples)), np.zeros(resamples)
    for cell, place in enumerate(places):
        node = place - 1
        while node:
            for resample in range(resamples):
                found[resample] += totals[cell, resample] * tree[node, resample]
            node &= node - 1
        while place <= size:
            for resample in range(resamples):
                tree[place, resample] += totals[cell, resample]
            place += place & -place
    return found


def kendall_tau(first: Values, second: Values, weights: Resamples) -> Values:
    """Kendall's tau-b."""
    major, minor = sorted((_levels(first), _levels(second)), key=lambda levels: -levels.max())
    size = int(minor.max()) + 1
    cells, levels = np.unique(major * size + minor, return_inverse=True)
    totals = _totals(levels, weights)
    discordant = _discordant(totals, size - cells % size, size)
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
        self.table = table
        self._names, self._counts = list(counts.columns), counts.fillna(0).to_numpy(float)
        # All translations of a source are drawn together, since they are right or wrong together.
        self._sources, distinct = pd.MultiIndex.from_frame(
            table[["document", "source"]]
        ).factorize()
        alone = [document or number for number, (document, _) in enumerate(distinct)]
        documents = pd.factorize(np.array(alone, dtype=object))[0].astype(np.int64)
        self._every = np.ones(len(distinct), dtype=bool)
        self.draws = Bootstrap(self._every, documents, statistics)
        drawn, step = self.draws.weights(self._every), max(1, WEIGHTS_AT_ONCE // len(table))
        parts = (drawn[start : start + step].T.copy() for start in range(0, len(drawn), step))
        self._weights = [Resamples(part, self._sources) for part in parts]
        # These two hardly ever differ from measure to measure.
        self._pairs = lru_cache(1)(self._pairs_of)
        self._sums = lru_cache(STANDINGS_KEPT)(self._sums_of)
        self._scores = table["score"].to_numpy(float)
        self._correct = (table["errors"] == 0).to_numpy()

    def _detection(
        self, measure: Measure, values: Values, labels: Sequence[str], weights: Resamples
    ) -> Iterator[tuple[Figure, Values]]:
        detectors: dict[bytes, Detection] = {}  # Labels are mostly known for the same rows.
        for label in labels:
            marked = self.table[label].to_numpy(float)
            rows = ~np.isnan(values) & ~np.isnan(marked)
            if not rows.any():
                continue
            own, errors = weights.of(rows), marked[rows] > 0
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

    def _pairs_of(self, mask: bytes) -> list[tuple[bytes, bytes]]:
        """For each two systems, their lines among `mask` on the segments rated for both."""
        systems, segments = (pd.factorize(self.table[key])[0] for key in ("system", "segment"))
        rows, pairs = np.frombuffer(mask, bool), []
        own = [np.flatnonzero(rows & (systems == one)) for one in np.unique(systems[rows])]
        for first, second in combinations(own, 2):
            _, here, there = np.intersect1d(segments[first], segments[second], return_indices=True)
            if len(here):
                pairs.append((first[here].tobytes(), second[there].tobytes()))
        return pairs

    def _sums_of(self, packed: bytes) -> tuple[Values, dict[str, Values]]:
        """People's mean score of some lines, and the sums of their counts, in every resample."""
        lines = np.frombuffer(packed, np.intp)
        values = np.vstack([self._scores[lines], self._counts[lines].T])
        people, *counts = np.hstack(
            [values @ one.drawn[one.sources[lines]] for one in self._weights]
        )
        sums = dict(zip(self._names, counts, strict=True))
        return ratio(people, sums["segments"]), sums

    def _pairwise(self, measure: Measure, rows: Mask) -> tuple[int, Values]:
        """The share of pairs of systems that it orders as people do (Kocmi et al. 2021)."""

        @cache
        def standing(lines: bytes) -> Values:
            people, sums = self._sums(lines)
            return np.array([people, measure.sign * measure.statistic(sums)])

        pairs = self._pairs(rows.tobytes())
        agreeing, compared = np.zeros((2, sum(one.drawn.shape[1] for one in self._weights)))
        for first, second in pairs:
            order = np.sign(np.round(standing(first) - standing(second), 9))
            agreeing += order[0] == order[1]
            compared += np.isfinite(order).all(axis=0)
        return len(pairs), ratio(agreeing, compared)

    def _ranking(self, measure: Measure, values: Values) -> Iterator[tuple[Figure, Values]]:
        rows = ~np.isnan(values) & ~np.isnan(self._scores)
        if size := int(rows.sum()):
            both = measure.sign * values[rows], self._scores[rows]
            for weights in self._weights:
                yield (
                    Figure("score", "kendall_tau", size, size),
                    kendall_tau(*both, weights.of(rows)),
                )
            pairs, accuracy = self._pairwise(measure, rows)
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
        detections = (self._detection(measure, values, labels, one) for one in self._weights)
        for figure, found in chain(*detections, self._ranking(measure, values)):
            parts[figure].append(found)
        for figure, some in parts.items():
            found = np.concatenate(some)
            low, high, note = self._interval(figure, found)
            kind = "flag" if measure.is_flag else "score"
            numbers = {"value": found[0], "low": low, "high": high, "note": note}
            yield {"metric": measure.name, "kind": kind, **figure._asdict(), **numbers}
