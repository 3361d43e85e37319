"""Tests whether a system got worse than the baseline, and how large a regression is ruled out."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from math import log2
from typing import NamedTuple

import numpy as np
import pandas as pd

from shortmt.errors import UserError
from shortmt.statistics.counts import Mask
from shortmt.statistics.intervals import LEVEL, cannot_be_judged, holm
from shortmt.statistics.texts import ScoredTexts

# With fewer, every segment gets worse by chance alone too often for that to be significant.
FEWEST_SEGMENTS = int(1 - log2(1 - LEVEL)) + 1
ONE_SYSTEM = "--fail-on compares systems with the first. Give a second --system, or use --forbid."


class Obstacle(NamedTuple):
    """Why no regression could have been found."""

    reason: str
    cure: str

    def __str__(self) -> str:
        return f"{self.reason} {self.cure}"


@dataclass(frozen=True)
class Compared(ABC):
    """One pair's systems, as a gate sees them. A subclass says what its command tests.

    A test is a row of `comparisons`.
    """

    scored: ScoredTexts
    comparisons: pd.DataFrame
    unreferenced: ScoredTexts | None = None
    """The segments that have no reference. Only their flags are read."""

    @property
    def texts(self) -> list[ScoredTexts]:
        return [self.scored, self.unreferenced] if self.unreferenced else [self.scored]

    @property
    @abstractmethod
    def segments(self) -> Mask:
        """The segments on which the systems are compared."""

    @abstractmethod
    def choose(self, fail_on: Sequence[str], lower_is_better: Collection[str]) -> pd.DataFrame:
        """The tests for which these names stand, each with the direction that is `better`."""

    @abstractmethod
    def size(self, tests: pd.DataFrame) -> "int | pd.Series[int]":
        """The number of independent cases on which the tests rest."""

    @abstractmethod
    def detectable(self, tests: pd.DataFrame, family: int) -> list[bool]:
        """Whether each test, as one of `family`, would catch a system that fails on every line."""

    @abstractmethod
    def cannot_pass(self, tests: pd.DataFrame) -> Obstacle | None:
        """Why it says nothing that these tests, which have been run, found no regression."""

    def cannot_test(self, tests: pd.DataFrame) -> Obstacle | None:
        """Why these tests should not be run, and so not count in Holm's correction."""
        return None

    def too_few(self, tests: pd.DataFrame) -> "pd.Series[bool]":
        return cannot_be_judged(tests) | (self.size(tests) < FEWEST_SEGMENTS)


def tested(
    locales: Mapping[str, Compared], fail_on: Sequence[str], lower_is_better: Collection[str]
) -> tuple[dict[str, pd.DataFrame], dict[str, Obstacle]]:
    """Return the tests of each locale that can be judged, and for each other one the obstacle.

    `p_corrected` is Holm's, over all locales, and `regressed` is the outcome. `bound` is the worst
    change that the confidence interval allows.
    """
    chosen = {name: one.choose(fail_on, lower_is_better) for name, one in locales.items()}
    obstacles = {n: why for n, rows in chosen.items() if (why := locales[n].cannot_test(rows))}
    chosen = {name: rows for name, rows in chosen.items() if name not in obstacles}
    p_values = holm([p for rows in chosen.values() for p in rows["p"]])
    corrected, tests = iter(p_values), {}
    for name, rows in chosen.items():
        compared, rising = locales[name], rows["better"] == "higher"
        p = np.fromiter(corrected, float, len(rows))
        is_worse = np.where(rising, rows["delta"] < 0, rows["delta"] > 0)
        rows = rows.assign(
            p_corrected=p,
            regressed=is_worse & (p < 1 - LEVEL) & ~compared.too_few(rows),
            bound=np.where(rising, rows["low"], rows["high"]),
            detectable=compared.detectable(rows, len(p_values)),
        )
        # A regression stands: a mute system has no consistency to judge, but must still fail.
        if not rows["regressed"].any() and (why := compared.cannot_pass(rows)):
            obstacles[name] = why
        else:
            tests[name] = rows
    if not tests:
        name, why = next(iter(obstacles.items()))
        raise UserError(f"No locale can be judged. {name}: {why}" if name else str(why))
    return tests, obstacles
