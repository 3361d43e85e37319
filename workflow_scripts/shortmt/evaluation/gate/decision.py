"""Decides whether a diagnosis passes a build, and refuses to pass what it could not judge."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from shortmt.errors import UserError
from shortmt.evaluation.gate import doubts as gate_checks
from shortmt.evaluation.gate import lines
from shortmt.evaluation.gate.doubts import Screening
from shortmt.evaluation.gate.lines import Accepted, entries_of
from shortmt.evaluation.gate.regressions import MORE_SEGMENTS, Compared, tested
from shortmt.formats.doubts import Doubt
from shortmt.statistics.texts import ScoredTexts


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


def _joined(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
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

    return _joined({name: of(one) for name, one in locales.items()})


def _doubts(
    locales: Mapping[str, Compared],
    tests: Mapping[str, pd.DataFrame],
    not_judged: Mapping[str, str],
) -> Iterator[Doubt]:
    """Why a pass would say less than it seems to."""
    for name, rows in tests.items():
        scored = locales[name].scored
        doubts = gate_checks.of_baseline(scored, scored.short_test)
        yield from (doubt._replace(locale=name) for doubt in doubts)
        rest, judged = locales[name].unreferenced, int(scored.short_test.sum())
        if rest and (lacking := int(rest.short_test.sum())) > judged / 2:  # Over a third.
            said = f"{lacking:,} of {lacking + judged:,} short segments have no reference"
            yield Doubt("coverage", f"{said}, and were not tested. Add their references.", name)
        if blind := ", ".join(rows["metric"][~rows["detectable"]].unique()):
            said = f"A system would pass in {blind} even if it failed on every short line."
            yield Doubt("coverage", f"{said} Add segments, or test only the other metrics.", name)
    for name, why in not_judged.items():
        yield Doubt("coverage", f"{why} {MORE_SEGMENTS}", name)


def decide(
    locales: Mapping[str, Compared],
    fail_on: Sequence[str] = (),
    forbid: Collection[str] = (),
    lower_is_better: Collection[str] = (),
    accepted: Accepted = None,
    screening: Screening = Screening(),  # noqa: B008 (It cannot change.)
) -> GateResult:
    """Test the metrics `fail_on` for regressions, and look for lines with the flags `forbid`.

    A diagnosis that is not of a folder of locales has the key "".
    """
    if not (fail_on or forbid):
        raise UserError("A gate needs something to check. Give `fail_on`, `forbid`, or both.")
    known = entries_of(accepted)
    forbidden = _lines(locales, lambda one: lines.forbidden(one, forbid, known)) if forbid else None
    tests, not_judged = tested(locales, fail_on, lower_is_better) if fail_on else ({}, {})
    result = GateResult(None, forbidden, None)
    if fail_on:
        new = _lines(locales, lambda one: lines.newly_flagged(one, known))
        if forbidden is not None:
            new = new[~new["flag"].isin(forbidden["flag"])].reset_index(drop=True)
        result = GateResult(_joined(tests), forbidden, new, not_judged)
    doubts = [
        doubt
        for name, rows in tests.items()
        for doubt in gate_checks.of_directions(locales[name].scored, rows)
    ]
    if not result.failed:  # A failure stands, however little else could be judged.
        doubts += [*_doubts(locales, tests, not_judged), *screening.unchecked]
    return replace(result, overruled=screening.overruling.settle(doubts))
