"""Intervals that allow for both the choice of test set and the luck of training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from shortmt.records.metrics import Values
from shortmt.study.settings import Statistics
from shortmt.tables.counts import Counts, Mask

LEVEL = 0.95
SEGMENTS_AT_ONCE = 1024


@lru_cache(16)
def _draws(units: int, resamples: int, seed: int) -> tuple[NDArray[np.uint8], Any]:
    """By unit and draw, how often it is taken; and the state in which that leaves the generator."""
    random, draws = np.random.default_rng(seed), np.ones((units, 1 + resamples), np.uint8)
    for start in range(1, 1 + resamples, 50) if units else ():
        count = min(50, 1 + resamples - start)
        draws[:, start : start + count] = random.multinomial(
            units, np.full(units, 1 / units), count
        ).T
    return draws, random.bit_generator.state


class Bootstrap:
    """Resamples of some segments, by document. All systems get the same ones, which pairs them.

    Draw 0 is the data as it is.
    """

    def __init__(self, rows: Mask, documents: NDArray[np.int64], statistics: Statistics) -> None:
        self._rows = rows
        names, units = np.unique(documents[rows], return_inverse=True)
        if len(names) < statistics.min_documents:
            units = np.arange(len(units))
        self.units = len(np.unique(units))
        self.resampled = "segments" if self.units == len(units) else "documents"
        self._units, self.random = units, np.random.default_rng()
        self._draws, self.random.bit_generator.state = _draws(
            self.units, statistics.resamples, statistics.seed
        )

    def weights(self, rows: Mask) -> Values:
        """How often each draw takes each of `rows`, which must be among those resampled."""
        return np.ascontiguousarray(self._draws[self._units[rows[self._rows]]].T, dtype=float)

    def sums(self, counts: Counts, rows: Mask | None = None) -> dict[str, Values]:
        """Each column's sum by draw and seed. All the weights at once might not fit in memory."""
        rows = self._rows if rows is None else rows
        segments, units = np.flatnonzero(rows), self._units[rows[self._rows]]
        totals = np.zeros((self._draws.shape[1], *counts.values.shape[1:]))
        for start in range(0, len(units), SEGMENTS_AT_ONCE):
            some = slice(start, start + SEGMENTS_AT_ONCE)
            weights = self._draws[units[some]].astype(float)
            totals += np.tensordot(weights, counts.values[segments[some]], (0, 0))
        return {column: totals[..., index] for index, column in enumerate(counts.columns)}

    def estimate(self, *systems: Values) -> "Estimate":
        """The sum of the systems' means over their seeds. Each array is by draw and seed.

        Seeds are not paired between systems: seed 1 of one has nothing in common with seed 1 of
        another that can be relied on.
        """
        draws: Values = np.sum([values.mean(axis=1) for values in systems], axis=0)
        effect, resampled = float(draws[0]), draws[1:][np.isfinite(draws[1:])]
        if self.units < 2 or len(resampled) < 2 or not np.isfinite(effect):
            return Estimate(effect, np.nan, np.nan, np.nan, "too few segments for an interval")
        # Each part of the variance, with its degrees of freedom.
        parts = [(resampled.var(ddof=1) * self.units / (self.units - 1), self.units - 1)]
        seeds = [values[0] for values in systems if values.shape[1] > 1]
        parts += [(values.var(ddof=1) / len(values), len(values) - 1) for values in seeds]
        note = "" if len(seeds) == len(systems) else "one seed: the interval leaves training out"
        variance = sum(part for part, _ in parts)
        if variance < 1e-24:
            # Every unit shows the same difference, so the sign test is the one that applies.
            p = 1.0 if abs(effect) < 1e-12 else 0.5 ** (self.units - 1)
            known = p == 1 or p < 1 - LEVEL
            bound = effect if known else np.nan
            return Estimate(effect, bound, bound, p, note)
        freedom = variance**2 / sum(part**2 / n for part, n in parts)  # Welch and Satterthwaite.
        error = np.sqrt(variance)
        margin = float(stdtrit(freedom, (1 + LEVEL) / 2) * error)
        p = float(2 * stdtr(freedom, -abs(effect) / error))
        return Estimate(effect, effect - margin, effect + margin, p, note)


@dataclass(frozen=True)
class Estimate:
    effect: float
    low: float
    high: float
    p: float
    """Two-sided, for an effect of 0."""
    note: str = ""

    def __str__(self) -> str:
        return f"{self.effect:+.3g} ({self.low:+.3g} to {self.high:+.3g})"


def over_seeds(values: Sequence[float]) -> Estimate:
    """The mean of a figure that has no test set to resample."""
    mean, freedom = float(np.mean(values)), len(values) - 1
    if not freedom:
        return Estimate(mean, np.nan, np.nan, np.nan, "one seed gives no interval")
    margin = float(stdtrit(freedom, (1 + LEVEL) / 2) * np.std(values, ddof=1) / len(values) ** 0.5)
    return Estimate(mean, mean - margin, mean + margin, np.nan, f"over {len(values)} seeds")


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: reading these at 5% errs at most once in twenty families of tests."""
    p = np.nan_to_num(np.array(p_values, dtype=float), nan=1)
    order = np.argsort(p, kind="stable")
    p[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return list(map(float, p))
