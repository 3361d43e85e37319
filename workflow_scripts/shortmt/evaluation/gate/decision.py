"""Decides whether a result passes a build, and refuses to pass what it could not judge.

A pass would say less than it seems to if the baseline is broken, too little was tested, or a score
is upside down.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import log2
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shortmt.errors import UserError
from shortmt.evaluation.gate import lines
from shortmt.evaluation.gate.verdict import GateResult
from shortmt.evaluation.screening.baseline import of_baseline
from shortmt.formats.doubts import Doubt, Overruling
from shortmt.formats.roles import OUTSIDE
from shortmt.statistics.counts import Mask
from shortmt.statistics.intervals import LEVEL, cannot_be_judged, holm
from shortmt.statistics.lines import line_chrf
from shortmt.statistics.texts import ScoredTexts

# With fewer, every segment gets worse by chance alone too often for that to be significant.
FEWEST_SEGMENTS = int(1 - log2(1 - LEVEL)) + 1
ONE_SYSTEM = "--fail-on compares systems with the first. Give a second --system, or use --forbid."
CLEARLY = 0.01


class Screening(NamedTuple):
    """What the checks of the input leave, for the results to record and a gate to know."""

    overruling: Overruling = Overruling()
    overruled: Sequence[Doubt] = ()
    unchecked: Sequence[Doubt] = ()
    """The catalogues and locales that could not be scored. A gate does not pass over them."""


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

    def doubts_of_pass(self, tests: pd.DataFrame) -> Iterator[Doubt]:
        yield from of_baseline(self.scored, self.segments)
        rest, judged = self.unreferenced, int(self.segments.sum())
        if rest and (lacking := int(rest.short_test.sum())) > judged / 2:  # Over a third.
            said = f"{lacking:,} of {lacking + judged:,} short segments have no reference"
            yield Doubt("coverage", f"{said}, and were not tested. Add their references.")
        if blind := ", ".join(tests["metric"][~tests["detectable"]].unique()):
            said = f"A system would pass in {blind} even if it failed on every short line."
            yield Doubt("coverage", f"{said} Add segments, or test only the other metrics.")


def over_locales(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """One table from each locale's, with the column `locale` first. A lone pair's has none."""
    if "" in tables:
        return tables[""]
    some = {name: rows for name, rows in tables.items() if len(rows)} or tables
    return pd.concat(some, names=["locale"]).reset_index("locale").reset_index(drop=True)


def _lines(
    locales: Mapping[str, Compared], find: Callable[[ScoredTexts], pd.DataFrame]
) -> pd.DataFrame:
    """A flag needs no reference, so it is looked for in the segments without one too."""

    def of(one: Compared) -> pd.DataFrame:
        scored, *others = map(find, one.texts)
        return pd.concat([scored, *filter(len, others)], ignore_index=True)

    return over_locales({name: of(one) for name, one in locales.items()})


def _tested(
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


def _of_directions(scored: ScoredTexts, tests: pd.DataFrame) -> Iterator[Doubt]:
    """Doubt a tool whose scores are taken for better where chrF is worse."""
    tools = tests[tests["metric"].str.startswith(OUTSIDE)].drop_duplicates("metric")
    if tools.empty or not scored.test_set.references:
        return
    lines = pd.concat(
        block[list(tools["metric"])].assign(chrf=line_chrf(block))
        for run in scored.pair.runs
        for block in scored.record_blocks(*run)
    ).dropna()
    for metric, good in zip(tools["metric"], tools["better"], strict=True):
        if not (np.ptp(lines[metric]) and np.ptp(lines["chrf"])):
            continue
        is_higher, tool = good == "higher", metric.removeprefix(OUTSIDE)
        from scipy.stats import spearmanr  # It is slow to import.

        against = spearmanr(
            lines[metric], lines["chrf"], alternative="less" if is_higher else "greater"
        )
        if against.pvalue < CLEARLY:
            yield Doubt(
                "direction",
                f"The {good} scores of {tool} count as better, but they go with a worse chrF. "
                f"{'Add' if is_higher else 'Remove'} --lower-is-better {tool}.",
            )


def decide(
    locales: Mapping[str, Compared],
    fail_on: Sequence[str] = (),
    forbid: Collection[str] = (),
    lower_is_better: Collection[str] = (),
    known: Collection[lines.Flagged] = (),
    screening: Screening = Screening(),  # noqa: B008 (It cannot change.)
) -> GateResult:
    """Test `fail_on` for regressions, and look for the flags `forbid` on lines not yet `known`."""
    fail_on, forbid = ([one] if isinstance(one, str) else list(one) for one in (fail_on, forbid))
    if not (fail_on or forbid):
        raise UserError("A gate needs something to check. Give `fail_on`, `forbid`, or both.")
    forbidden = _lines(locales, lambda one: lines.forbidden(one, forbid, known)) if forbid else None
    tests, obstacles = _tested(locales, fail_on, lower_is_better) if fail_on else ({}, {})
    result = GateResult(None, forbidden, None)
    if fail_on:
        new = _lines(locales, lambda one: lines.newly_flagged(one, known))
        if forbidden is not None:
            new = new[~new["flag"].isin(forbidden["flag"])].reset_index(drop=True)
        reasons = {name: obstacle.reason for name, obstacle in obstacles.items()}
        result = GateResult(over_locales(tests), forbidden, new, reasons)
    doubts = [one for n, rows in tests.items() for one in _of_directions(locales[n].scored, rows)]
    if not result.failed:  # A failure stands, however little else could be judged.
        for name, rows in tests.items():
            doubts += (one._replace(locale=name) for one in locales[name].doubts_of_pass(rows))
        doubts += (Doubt("coverage", str(why), name) for name, why in obstacles.items())
        doubts += screening.unchecked
    return replace(result, overruled=screening.overruling.settle(doubts))


@dataclass(frozen=True, kw_only=True)
class Gated(ABC):
    """The result of a command that can pass or fail a build."""

    warnings: list[str]
    inputs: Sequence[Path] = field(repr=False)
    """The files that were read, which `write` must leave alone."""
    screening: Screening = field(repr=False)

    @abstractmethod
    def compared(self) -> dict[str, Compared]:
        """What the gate judges, by locale. A lone pair has the key ""."""

    @abstractmethod
    def as_json(self) -> dict[str, Any]:
        """What `--json` prints, apart from a gate's verdict."""

    @abstractmethod
    def as_text(self) -> str:
        """What the command prints without `--json`, apart from a gate's verdict."""

    @abstractmethod
    def write(self, folder: Path | str) -> Path:
        """Write the tables, figures and report into `folder`, and give the report's path.

        Only the unchanged files of an earlier run are replaced. Any other file that is in the way
        raises `UserError`, and then nothing is written.
        """

    def gate(
        self,
        fail_on: Sequence[str] = (),
        forbid: Collection[str] = (),
        *,
        lower_is_better: Collection[str] = (),
        accepted: Path | str | set[lines.Flagged] | None = None,
    ) -> GateResult:
        """Decide as `--fail-on` and `--forbid` do. The result's `failed` is the verdict.

        Holm's correction covers every system, metric and locale. Raises `UserError` in place of a
        pass that would say nothing, as with a broken baseline.
        """
        if isinstance(accepted, Path | str):
            accepted = lines.read_accepted(Path(accepted))
        known = accepted or ()
        return decide(self.compared(), fail_on, forbid, lower_is_better, known, self.screening)
