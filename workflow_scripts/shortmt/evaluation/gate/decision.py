"""Decides whether a result passes a build, and refuses to pass what it could not judge."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from shortmt.errors import UserError
from shortmt.evaluation.gate import lines
from shortmt.evaluation.gate.doubts import of_baseline, of_coverage, of_directions
from shortmt.evaluation.gate.regressions import Compared, Obstacle, tested
from shortmt.formats.doubts import Doubt, Overruling
from shortmt.report import gate as report
from shortmt.statistics.texts import ScoredTexts
from shortmt.tsv import records_of


class Screening(NamedTuple):
    """What the checks of the input leave, for the results to record and a gate to know."""

    overruling: Overruling = Overruling()
    overruled: Sequence[Doubt] = ()
    unchecked: Sequence[Doubt] = ()
    """The catalogues and locales that could not be scored. A gate does not pass over them."""


@dataclass(frozen=True)
class GateResult:
    """What a gate found. A table is None if its check was not asked for.

    For a folder of locales, each table starts with the column `locale`.
    """

    tests: pd.DataFrame | None
    """The rows of `comparisons` that were tested, with `p_corrected`, `regressed`, `better`,
    `detectable`, and `bound`: the worst change that the confidence interval allows."""
    forbidden: pd.DataFrame | None
    """The lines that raise a forbidden flag: system, seed, file, line, flag, source and output."""
    newly_flagged: pd.DataFrame | None
    """The other lines that raise a flag where the baseline does not. They fail nothing."""
    not_judged: dict[str, str] = field(default_factory=dict)
    """The locales in which no regression could have been detected, each with the reason."""
    overruled: Sequence[Doubt] = ()
    """The gate's own doubts that were overruled."""

    @property
    def regressions(self) -> pd.DataFrame | None:
        return None if self.tests is None else self.tests[self.tests["regressed"]]

    @property
    def failed(self) -> bool:
        return any(rows is not None and len(rows) for rows in (self.regressions, self.forbidden))

    def as_json(self) -> dict[str, Any]:
        values: dict[str, Any] = {"failed": self.failed}
        for name in ("regressions", "tests", "forbidden", "newly_flagged"):
            if (rows := getattr(self, name)) is not None:
                values[name] = records_of(rows)
        return values | ({"not_judged": self.not_judged} if self.not_judged else {})

    def paragraphs(self, github: bool) -> Iterator[str]:
        """The verdict for a terminal. With `github`, flagged lines become its annotations."""
        if self.tests is not None and self.newly_flagged is not None:
            yield report.tests_text(self.tests, self.failed)
            yield report.not_judged_text(self.not_judged)
            yield report.newly_flagged_text(self.newly_flagged, github)
        if self.forbidden is not None:
            yield report.forbidden_text(self.forbidden, self.failed, github)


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


def _doubts_of_pass(
    locales: Mapping[str, Compared],
    tests: Mapping[str, pd.DataFrame],
    obstacles: Mapping[str, Obstacle],
) -> Iterator[Doubt]:
    for name, rows in tests.items():
        for doubt in (*of_baseline(locales[name]), *of_coverage(locales[name], rows)):
            yield doubt._replace(locale=name)
    for name, obstacle in obstacles.items():
        yield Doubt("coverage", str(obstacle), name)


def decide(
    locales: Mapping[str, Compared],
    fail_on: Sequence[str] = (),
    forbid: Collection[str] = (),
    lower_is_better: Collection[str] = (),
    accepted: lines.Accepted = None,
    screening: Screening = Screening(),  # noqa: B008 (It cannot change.)
) -> GateResult:
    """Test the metrics `fail_on` for regressions, and look for lines with the flags `forbid`."""
    fail_on, forbid = ([one] if isinstance(one, str) else list(one) for one in (fail_on, forbid))
    if not (fail_on or forbid):
        raise UserError("A gate needs something to check. Give `fail_on`, `forbid`, or both.")
    known = lines.entries_of(accepted)
    forbidden = _lines(locales, lambda one: lines.forbidden(one, forbid, known)) if forbid else None
    tests, obstacles = tested(locales, fail_on, lower_is_better) if fail_on else ({}, {})
    result = GateResult(None, forbidden, None)
    if fail_on:
        new = _lines(locales, lambda one: lines.newly_flagged(one, known))
        if forbidden is not None:
            new = new[~new["flag"].isin(forbidden["flag"])].reset_index(drop=True)
        reasons = {name: obstacle.reason for name, obstacle in obstacles.items()}
        result = GateResult(over_locales(tests), forbidden, new, reasons)
    doubts = [one for n, rows in tests.items() for one in of_directions(locales[n].scored, rows)]
    if not result.failed:  # A failure stands, however little else could be judged.
        doubts += [*_doubts_of_pass(locales, tests, obstacles), *screening.unchecked]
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
        accepted: lines.Accepted = None,
    ) -> GateResult:
        """Decide as `--fail-on` and `--forbid` do. The result's `failed` is the verdict.

        Holm's correction covers every system, metric and locale. Raises `UserError` in place of a
        pass that would say nothing, as with a broken baseline.
        """
        return decide(self.compared(), fail_on, forbid, lower_is_better, accepted, self.screening)
