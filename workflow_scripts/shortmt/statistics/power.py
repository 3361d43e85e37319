"""The table `power`: how many seeds and short test segments it takes to show a difference.

The variance of a comparison's interval is split by what would shrink it: more segments, more seeds,
or either. docs/studies.md gives the formulas.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from math import ceil, nan, sqrt
from typing import Any

import numpy as np
import scipy  # It loads `special` at its first use, which most tables never make.

from shortmt.metrics.measures import lowest, metrics_for
from shortmt.metrics.sums import Values
from shortmt.metrics.ter import ERROR_TYPES
from shortmt.statistics.intervals import FEW, LEVEL
from shortmt.statistics.scored import Row, Scored, notes, with_columns

COLUMNS = (
    "system baseline metric difference power detectable seeds_needed segments_needed joint_seeds "
    "joint_segments seeds segments units models variance_test variance_seeds variance_both note"
)
IN_PERCENT = ("ter", "chrf", "bleu", *(f"{error}_ratio" for error in ERROR_TYPES))
DIFFERENCES = (0.5, 1.0, 2.0)  # In points. A score between 0 and 1 gets a hundredth of each.
SEEDS = range(2, 1001)
# Two digits are all that an estimated variance supports.
SEGMENTS = [n * 10**k for k in range(7) for n in range(10, 100) if n * 10**k >= FEW]
ROUGH_BELOW = 4  # Seeds.
ONE_SEED = "one seed tells nothing of the variance between seeds, so training is left out"
NO_SEEDS = "no number of seeds alone suffices"
NO_SEGMENTS = "no number of segments alone suffices"
NO_VARIANCE = "too few segments, or too few that differ, to estimate a variance"


@dataclass(frozen=True)
class Goal:
    difference: float
    power: float = 0.8
    """The wanted chance that the test shows the difference."""
    level: float = 1 - LEVEL
    """The two-sided significance level."""


def _first(sizes: Sequence[int], suffices: Callable[[int], bool]) -> int | None:
    index = bisect_left(sizes, True, key=suffices)
    return sizes[index] if index < len(sizes) else None


@dataclass(frozen=True)
class Variances:
    """The variance of a difference between two systems, for one seed and the present test set."""

    seeds: int
    """The number of seeds that was run. With 1, nothing is known of training."""
    segments: int
    units: int
    """The number of documents or segments that the bootstrap draws."""
    models: float
    """The effective number of separately trained systems behind `variance_seeds`, from 1 to 2."""
    variance_test: float
    """What every seed shares, on this test set. Only more segments shrink it."""
    variance_seeds: float
    """What a seed has on every segment alike. Only more seeds shrink it."""
    variance_both: float
    """Each seed's luck on each segment. More of either shrinks it."""

    @classmethod
    def of(cls, systems: Sequence[Values], segments: int, units: int) -> "Variances | None":
        """From the arrays that `Bootstrap.estimate` takes. None if no variance can be estimated."""
        draws = np.sum([values.mean(axis=1) for values in systems], axis=0)
        usable = np.isfinite(draws) & (np.arange(len(draws)) > 0)
        if units < 2 or usable.sum() < 2 or not np.isfinite(draws[0]):
            return None

        def resampled(values: Values) -> float:
            return float(values[usable].var(axis=0, ddof=1).sum()) * units / (units - 1)

        several = [values for values in systems if values.shape[1] > 1]
        counts = np.array([values.shape[1] for values in several])
        luck = np.array([resampled(v - v.mean(axis=1, keepdims=True)) for v in several])
        luck /= counts - 1
        # The spread of the seeds includes their luck on this test set, so it is at least that.
        spread = np.maximum([values[0].var(ddof=1) for values in several], luck)
        shared = max(resampled(draws) - float((luck / counts).sum()), 0)
        if shared + spread.sum() < 1e-20:
            return None
        models = spread.sum() ** 2 / (spread**2).sum() if spread.any() else 1
        parts = map(float, (models, shared, (spread - luck).sum(), luck.sum()))
        return cls(int(min(counts, default=1)), segments, units, *parts)

    @classmethod
    def in_row(cls, row: Mapping[Any, Any]) -> "Variances | None":
        """Read back a row of the table."""
        found = [float(row[field.name]) for field in fields(cls)]
        if np.isnan(found[:5]).any():
            return None
        seeds, segments, units = map(int, found[:3])
        return cls(seeds, segments, units, *map(float, np.nan_to_num(found[3:])))

    def spread(self, seeds: int, segments: int) -> tuple[float, float, float]:
        """For a design: the true variance, the interval's variance, and its degrees of freedom.

        The interval's is the larger, because each of its two parts includes the seeds' luck.
        """
        shrink = self.segments / segments
        luck = self.variance_both * shrink / seeds
        test, training = self.variance_test * shrink + luck, self.variance_seeds / seeds + luck
        parts = test**2 / max(self.units / shrink - 1, 1)
        parts += training**2 / (self.models * max(seeds - 1, 1))
        return test + training - luck, test + training, (test + training) ** 2 / parts

    def power(self, goal: Goal, seeds: int, segments: int) -> float:
        """The chance that the test shows the goal's difference, with the right sign."""
        true, estimated, freedom = self.spread(seeds, segments)
        critical = scipy.special.stdtrit(freedom, 1 - goal.level / 2) * sqrt(estimated / true)
        shift = goal.difference / sqrt(true)
        missed = scipy.special.nctdtr(freedom, shift, critical)
        # Far out in a tail, SciPy gives NaN in place of 0 or 1.
        return float(shift > critical if np.isnan(missed) else 1 - missed)

    def detectable(self, goal: Goal) -> float:
        """The least difference that the present design shows with the goal's power."""
        true, estimated, freedom = self.spread(self.seeds, self.segments)
        critical = scipy.special.stdtrit(freedom, 1 - goal.level / 2) * sqrt(estimated / true)
        return float(scipy.special.nctdtrinc(freedom, 1 - goal.power, critical) * sqrt(true))

    def seeds_needed(self, goal: Goal) -> int | None:
        """The fewest seeds that reach the goal on the present test set."""
        return _first(SEEDS, lambda seeds: self.power(goal, seeds, self.segments) >= goal.power)

    def segments_needed(self, goal: Goal, seeds: int) -> int | None:
        return _first(SEGMENTS, lambda size: self.power(goal, seeds, size) >= goal.power)

    def joint(self, goal: Goal) -> tuple[int, int] | None:
        """The seeds and segments that reach the goal if both grow by about the same factor."""

        def suffices(seeds: int) -> bool:
            return self.power(goal, seeds, ceil(self.segments * seeds / self.seeds)) >= goal.power

        seeds = _first(SEEDS[self.seeds - SEEDS[0] :], suffices)
        segments = seeds and self.segments_needed(goal, seeds)
        return (seeds, segments) if seeds and segments else None

    def needs(self, goal: Goal) -> Row:
        """The table's columns that depend on the goal."""
        power = self.power(goal, self.seeds, self.segments)
        row: Row = {"difference": goal.difference, "power": 100 * power}
        segments = self.segments_needed(goal, self.seeds)
        row["segments_needed"], said = segments or nan, [] if segments else [NO_SEGMENTS]
        if self.seeds == 1:
            return row | {"note": notes(*said, ONE_SEED)}
        row["seeds_needed"] = (seeds := self.seeds_needed(goal)) or nan
        said += [] if seeds else [NO_SEEDS]
        if power < goal.power and (both := self.joint(goal)):
            row["joint_seeds"], row["joint_segments"] = both
        if self.seeds < ROUGH_BELOW:
            said.append(f"{self.seeds} seeds give only a rough variance between seeds")
        return row | {"note": notes(*said)}


def differences_of(metric: str, score: float) -> list[float]:
    """The differences to tabulate, given the baseline's score, which tells the metric's scale."""
    if metric not in IN_PERCENT and lowest(metric) == 0:  # A flag's rate, or the length ratio.
        return []
    in_points = metric in IN_PERCENT or abs(score) > max(DIFFERENCES)
    return [difference / (1 if in_points else 100) for difference in DIFFERENCES]


@with_columns(COLUMNS)
def power(scored: Scored) -> Iterator[Row]:
    pair, rows = scored.pair, scored.short_test
    others = [system for system in pair.systems if system != pair.baseline]
    if not (others and rows.any()):
        return
    draws, segments = scored.bootstrap(rows), int(rows.sum())
    judges = {pair.against(system).name for system in others}
    sums_of = {name: draws.sums(scored.quality(name)) for name in judges}
    for system in others:
        against = pair.against(system)
        theirs = sums_of[against.name]
        before = {name: metric(theirs) for name, metric in metrics_for(theirs).items()}
        sums = draws.sums(scored.quality(system.name))
        fixed = [one.name for one in (system, against) if len(one.seeds) == 1]
        caveat = f"{fixed[0]} has one seed, so its training is left out" if len(fixed) == 1 else ""
        for name, metric in metrics_for(sums).items():
            if not (differences := differences_of(name, before[name][0].mean())):
                continue
            terms = scored.by_model((system, metric(sums)), (against, -before[name]))
            where: Row = {"system": system.name, "baseline": against.name, "metric": name}
            if not (found := Variances.of(terms, segments, draws.units)):
                yield where | {"segments": segments, "note": NO_VARIANCE}
                continue
            where |= asdict(found) | {"detectable": found.detectable(Goal(0))}
            if found.seeds == 1:
                where |= {"variance_seeds": nan, "variance_both": nan}
            for difference in differences:
                row = found.needs(Goal(difference))
                yield where | row | {"note": notes(row["note"], caveat)}
