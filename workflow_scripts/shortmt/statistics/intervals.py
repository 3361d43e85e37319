"""Confidence intervals that cover both test set sampling and the variance between seeds.

The bootstrap misses events that a test set lacks, so rare ones get exact intervals.
"""

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf
from typing import Any

import numpy as np
import pandas as pd
import scipy  # It loads `special` at its first use, which most tables never make.
from numpy.typing import NDArray

from shortmt import spool
from shortmt.metrics.flags import FLAGS
from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.metrics.sums import Values
from shortmt.metrics.ter import ERROR_TYPES
from shortmt.statistics.counts import Counts, Mask
from shortmt.statistics.settings import Statistics

LEVEL = 0.95
TAIL = (1 - LEVEL) / 2
# Below this many events, a symmetric interval has too little coverage.
FEW = 30
# The metrics that count events, in percent: of the segments, and of the reference's words.
PER_SEGMENT = (*(f"{flag}_rate" for flag in (*FLAGS, *SEMANTIC_FLAGS)), "runs_past", "stops_short")
PER_WORD = (*(f"{error}_ratio" for error in ERROR_TYPES), "ter", "ter_pyter")
SEGMENTS_AT_ONCE = 1024
RESAMPLES_AT_ONCE = 64
DRAWS_AT_ONCE = 1 << 18
TOO_FEW = "too few segments for an interval"
NO_SPREAD = "no interval: every segment gives the same figure"

Bounds = tuple[float, float]


@lru_cache(256)  # Most flags are never raised, and so have the same interval.
def clopper_pearson(share: float, trials: float) -> Bounds:
    """The exact binomial interval. The counts need not be whole numbers."""
    hits, misses = share * trials, (1 - share) * trials
    low = scipy.special.betaincinv(hits, misses + 1, TAIL) if hits > 0 else 0
    high = scipy.special.betaincinv(hits + 1, misses, 1 - TAIL) if misses > 0 else 1
    return float(low), float(high)


def garwood(rate: float, words: float) -> Bounds:
    """The exact Poisson interval. The count need not be a whole number."""
    events = rate * words
    low = scipy.special.gammaincinv(events, TAIL) if events > 0 else 0
    return float(low / words), float(scipy.special.gammaincinv(events + 1, 1 - TAIL) / words)


@dataclass(frozen=True)
class Exposure:
    """The number of trials behind an event rate. Seeds share the test set, so they add none."""

    trials: float
    is_share: bool
    """Whether a trial has at most one event. A word, by contrast, can have several edits."""
    documents: float = inf
    """The effective number of documents. An unseen event might affect a whole document."""

    def _exact(self, rate: float, trials: float) -> Bounds:
        if not self.is_share:
            return garwood(rate, trials)
        low, high = clopper_pearson(min(rate, 1), trials)
        unseen = clopper_pearson(0, min(self.documents, self.trials))[1]
        return min(low, 1 - unseen), max(high, unseen)

    def of_figure(self, percent: float, variance: float) -> Bounds | None:
        """The exact interval, or None if events are many. `variance` is the test set's."""
        rate, trials = percent / 100, self.trials
        spread = rate * (1 - rate) if self.is_share else rate
        if variance > 0 and spread > 0:  # Clustered events reduce the effective sample size.
            trials = min(trials, spread * 100**2 / variance)
        if variance > 0 and trials * (min(rate, 1 - rate) if self.is_share else rate) >= FEW:
            return None
        low, high = self._exact(rate, trials)
        return 100 * low, 100 * high

    def of_difference(self, percent: float, variance: float, is_clear: bool) -> Bounds | None:
        """Like `of_figure`, for the difference between two systems on the same text.

        Returns the exact interval of the net event count. Unless the sign `is_clear`, the interval
        also allows for unseen events in the other direction. So it never changes whether 0 is
        excluded.
        """
        if variance * (self.trials / 100) ** 2 >= FEW:  # A count's variance is about the count.
            return None
        near, far = self._exact(abs(percent) / 100, self.trials)
        if not is_clear:
            near = -self._exact(0, self.trials)[1]
        return (100 * near, 100 * far) if percent >= 0 else (-100 * far, -100 * near)


@lru_cache(16)
def _draws(units: int, resamples: int, seed: int) -> tuple[spool.Array, Any]:
    """Return how often each resample draws each unit, and the random generator's final state."""
    random, draws = np.random.default_rng(seed), spool.zeros((units, 1 + resamples), np.uint8)
    chances, step = np.full(units, 1 / max(units, 1)), 1 + DRAWS_AT_ONCE // max(units, 1)
    for start in range(0, 1 + resamples, RESAMPLES_AT_ONCE) if units else ():
        drawn = np.empty((min(RESAMPLES_AT_ONCE, 1 + resamples - start), units), np.uint8)
        drawn[0] = 1
        for row in range(0 if start else 1, len(drawn), step):
            rows = drawn[row : row + step]
            rows[:] = random.multinomial(units, chances, len(rows))
        for first in range(0, units, SEGMENTS_AT_ONCE):
            some = slice(first, first + SEGMENTS_AT_ONCE)
            draws[some, start : start + len(drawn)] = drawn[:, some].T
    return draws, random.bit_generator.state


def effective_size(weights: NDArray[Any]) -> float:
    """Kish's effective sample size: how many equal weights would be as informative."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def _is_nil(variance: float, effect: float) -> bool:
    """Whether `variance` is zero, apart from rounding error."""
    return variance < max(1e-12, 1e-9 * abs(effect)) ** 2


def _distinct(units: NDArray[Any]) -> int:
    return int(np.count_nonzero(np.bincount(units)))


def _weighted_sums(draws: NDArray[np.uint8], counts: Values) -> Values:
    """Single precision is twice as fast, and is exact for halves that add up to less than 2^23."""
    are_halves = np.array_equal(2 * counts, np.rint(2 * counts))
    is_exact = are_halves and np.abs(counts).sum(axis=0).max() * draws.max() < 2**23
    kind = np.float32 if is_exact else np.float64
    used = counts.any(axis=0)  # Most flags are never raised.
    sums = np.zeros((*used.shape, draws.shape[1]))
    sums[used] = counts[:, used].T.astype(kind) @ draws.astype(kind)
    return np.moveaxis(sums, -1, 0)


class Bootstrap:
    """Paired bootstrap resampling of segments, by document. All systems get the same resamples.

    Resample 0 is the original data.
    """

    def __init__(self, rows: Mask, documents: NDArray[np.int64], statistics: Statistics) -> None:
        self._rows, self._settings = rows, (statistics.resamples, statistics.seed)
        names, units = np.unique(documents[rows], return_inverse=True)
        if len(names) < statistics.min_documents:
            units = np.arange(len(units))
        self.units = _distinct(units)
        self.resampled = "segments" if self.units == len(units) else "documents"
        self._units, self.random = units.astype(np.int32), np.random.default_rng()
        self._draws, self.random.bit_generator.state = _draws(self.units, *self._settings)
        self._identity = self._identified()

    def _identified(self) -> Hashable:
        """All that sums depend on, besides the counts."""
        digest = hashlib.blake2b(self._rows.tobytes() + self._units.tobytes()).digest()
        return digest, self._draws.shape, self._settings

    def within(self, rows: Mask) -> "Bootstrap":
        """The same resamples, of only some of the segments."""
        part = copy(self)
        part._rows, part._units = rows, self._units[rows[self._rows]]
        part.units, part._identity = _distinct(part._units), part._identified()
        return part

    def exposures(self, counts: Counts) -> dict[str, Exposure]:
        """Return the effective number of trials (segments or words) for each event-rate metric."""

        def column(name: str) -> Values:
            return np.asarray(counts.column(name, self._rows).mean(axis=1))

        weights = column("weight" if "weight" in counts.columns else "segments")
        if not weights.any():
            return {}
        segments = effective_size(weights)
        documents = effective_size(np.bincount(self._units, weights))
        found = dict.fromkeys(PER_SEGMENT, Exposure(segments, True, documents))
        if "ref_tokens" in counts.columns and (words := column("ref_tokens").sum()):
            found |= dict.fromkeys(PER_WORD, Exposure(words * segments / weights.sum(), False))
        return found

    def weights(self, rows: Mask) -> Values:
        """Return how often each resample draws each of `rows`, a subset of the resampled rows."""
        return np.ascontiguousarray(self._draws[self._units[rows[self._rows]]].T, dtype=float)

    def sums(self, counts: Counts) -> dict[str, Values]:
        """Sum each column by resample and seed. This works in chunks, to limit memory use."""
        if (totals := counts.resampled.get(self._identity)) is None:
            segments, units = np.flatnonzero(self._rows), self._units
            totals = np.zeros((self._draws.shape[1], *counts.values.shape[1:]))
            for start in range(0, len(units), SEGMENTS_AT_ONCE):
                some = slice(start, start + SEGMENTS_AT_ONCE)
                totals += _weighted_sums(self._draws[units[some]], counts.values[segments[some]])
            totals = np.moveaxis(totals, -1, 0).copy()
            if len(segments) > self._draws.shape[1]:  # They take less room than the counts do.
                counts.resampled[self._identity] = totals
                totals.flags.writeable = False
        return dict(zip(counts.columns, totals, strict=True))

    def estimate(
        self, *systems: Values, exposure: Exposure | None = None, is_difference: bool = False
    ) -> "Estimate":
        """Estimate the sum of the systems' means over seeds, with a confidence interval.

        Each array has the shape (resample, seed). The arrays are treated as independently trained:
        `Scored.by_model` first combines any that are not. An event rate needs its `exposure`, which
        gives an exact interval when events are rare.
        """
        means = (v[:, 0] if v.shape[1] == 1 else v.mean(axis=1) for v in systems)
        draws: Values = sum(means, np.zeros(1))
        effect, resampled = float(draws[0]), draws[1:][np.isfinite(draws[1:])]
        if self.units < 2 or len(resampled) < 2 or not np.isfinite(effect):
            return Estimate(effect, np.nan, np.nan, np.nan, TOO_FEW)
        variance = float(resampled.var(ddof=1)) * self.units / (self.units - 1)
        seeds = [values[0] for values in systems]
        return interval(effect, variance, self.units, seeds, exposure, is_difference)


@dataclass(frozen=True)
class Estimate:
    effect: float
    low: float
    high: float
    p: float
    """The two-sided p-value, for the null hypothesis that the effect is 0."""
    note: str = ""
    is_rough: bool = False
    """Whether the estimate rests on few segments or few events."""
    is_certain: bool = False
    """Whether the effect holds by construction on any text, and so needs no interval."""

    def cells(self, effect: str, prefix: str = "") -> dict[str, float]:
        """A table's cells: the effect in the column `effect`, and the interval's bounds."""
        return {effect: self.effect, f"{prefix}low": self.low, f"{prefix}high": self.high}

    def __str__(self) -> str:
        if np.isnan(self.low):
            return f"{self.effect:+.3g} (no interval)"
        return f"{self.effect:+.3g} ({self.low:+.3g} to {self.high:+.3g})"


def interval(
    effect: float,
    variance: float,
    units: int,
    seeds: Sequence[Values],
    exposure: Exposure | None = None,
    is_difference: bool = False,
) -> Estimate:
    """Return `effect` with a confidence interval that combines test set and seed variance.

    `variance` comes from resampling `units` documents or segments. `seeds` holds each system's
    value by seed. The width is never 0: if nothing varies, the interval is an exact binomial or
    Poisson one, or else missing.
    """
    variance = 0 if _is_nil(variance, effect) else variance
    several = [values for values in seeds if len(values) > 1]
    note = "" if len(several) == len(seeds) else "one seed: the interval leaves training out"
    # Each part of the variance, with its degrees of freedom.
    parts = [(variance, units - 1)]
    parts += [(values.var(ddof=1) / len(values), len(values) - 1) for values in several]
    total = sum(part for part, _ in parts)
    if _is_nil(total, effect):
        # Every unit shows the same difference, so the sign test is the one that applies.
        margin, p = 0.0, 1.0 if abs(effect) < 1e-12 else 0.5 ** (units - 1)
        if is_difference and 1 - LEVEL <= p < 1:
            return Estimate(effect, np.nan, np.nan, p, TOO_FEW)
        if exposure is None:
            return Estimate(effect, np.nan, np.nan, p, NO_SPREAD)
    else:
        freedom = total**2 / sum(part**2 / n for part, n in parts)  # Welch and Satterthwaite.
        margin = float(scipy.special.stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt(total))
        p = float(2 * scipy.special.stdtr(freedom, -abs(effect) / np.sqrt(total)))
    low, high, exact = effect - margin, effect + margin, None
    if exposure:
        exact = (
            exposure.of_difference(effect, variance, p < 1 - LEVEL)
            if is_difference
            else exposure.of_figure(effect, variance)
        )
        if exact:
            low, high = min(low, exact[0]), max(high, exact[1])
        if exposure.is_share:
            low, high = max(low, -100 if is_difference else 0), min(high, 100)
        elif not is_difference:
            low = max(low, 0)
    return Estimate(effect, low, high, p, note, exact is not None or units < FEW)


def allowing_for(gap: Estimate, first: Estimate, second: Estimate) -> Estimate:
    """Widen the confidence interval of a gap between two groups, to respect each group's interval.

    When both are resampled together, a large group hides that the other has few segments or events.
    """
    if np.isnan(gap.low):
        # With no spread in either group, exact bounds are all that there is.
        gap = replace(gap, low=gap.effect, high=gap.effect, p=0, note=first.note)
    elif not any(one.is_rough or np.isnan(one.low) for one in (first, second)):
        return gap
    for one in (first, second):
        if np.isnan(one.low):
            return Estimate(gap.effect, np.nan, np.nan, np.nan, one.note)
    # Newcombe's square-and-add.
    below = float(np.hypot(first.effect - first.low, second.high - second.effect))
    above = float(np.hypot(first.high - first.effect, second.effect - second.low))
    toward_zero = below if gap.effect > 0 else above
    critical = scipy.special.ndtri((1 + LEVEL) / 2)
    score = abs(gap.effect) / toward_zero * critical if toward_zero else 0
    low, high = min(gap.low, gap.effect - below), max(gap.high, gap.effect + above)
    p = max(gap.p, float(2 * scipy.special.ndtr(-score)))
    return replace(gap, low=low, high=high, p=p, is_rough=True)


def cannot_be_judged(comparisons: pd.DataFrame) -> "pd.Series[bool]":
    """The rows with too few segments to tell a change from chance.

    A row with no interval can still be judged if no segment differs, or by the sign test.
    """
    p = comparisons["p"]
    return comparisons["low"].isna() & ~((p == 1) | (p < 1 - LEVEL))


def over_seeds(values: Sequence[float]) -> Estimate:
    """Return the mean over seeds with a t interval, for a value with no test set to resample."""
    mean, freedom = float(np.mean(values)), len(values) - 1
    if not freedom:
        return Estimate(mean, np.nan, np.nan, np.nan, "one seed gives no interval")
    if _is_nil(float(np.var(values)), mean):
        return Estimate(mean, np.nan, np.nan, np.nan, "no interval: every seed gives the same")
    critical = scipy.special.stdtrit(freedom, (1 + LEVEL) / 2)
    margin = float(critical * np.std(values, ddof=1) / len(values) ** 0.5)
    return Estimate(mean, mean - margin, mean + margin, np.nan, f"over {len(values)} seeds")


def holm(p_values: Sequence[float]) -> list[float]:
    """Return p-values adjusted by Holm's method, which controls the family-wise error rate."""
    p = np.nan_to_num(np.array(p_values, dtype=float), nan=1)
    order = np.argsort(p, kind="stable")
    p[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return list(map(float, p))


def are_clear(p_values: Iterable[float]) -> list[bool]:
    """Whether each difference is more than chance, allowing for their number."""
    return [p < 1 - LEVEL for p in holm(list(p_values))]
