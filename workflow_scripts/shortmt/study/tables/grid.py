"""The table `grid`: each point's figures on dev, and the choice among a grid's points."""

from collections.abc import Iterator

import numpy as np

from shortmt.metrics.measures import REFERENCE_SCORES
from shortmt.metrics.sums import Values
from shortmt.statistics.intervals import Bootstrap
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Row, notes
from shortmt.study.tables.advice import UNFIT, judged
from shortmt.study.tables.convergence import caveat
from shortmt.study.tables.evidence import Evidence

FIGURES = ("short_ter", "short_chrf", "ter", "chrf")
COLUMNS = (
    f"grid system chosen chosen_by values split seeds {' '.join(FIGURES)} behind behind_low "
    "behind_high verdict note"
)


class _OnDev:
    """The figures of points on dev, with a value for each resample and seed."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence, dev = evidence, evidence.splits["dev"]
        short = dev & (evidence.bucket == 0)
        self.has_short = bool(short.any())
        self._draws = {True: evidence.bootstrap(short), False: evidence.bootstrap(dev)}

    def draws(self, figure: str) -> Bootstrap:
        return self._draws[figure.startswith("short_")]

    def values(self, point: SystemPlan, figure: str) -> Values:
        sums = self.draws(figure).sums(self.evidence.quality(point.name))
        return REFERENCE_SCORES[figure.removeprefix("short_")](sums)

    def behind(self, point: SystemPlan, chosen: SystemPlan, figure: str) -> Row:
        """How much worse a point is than the chosen one."""
        sign = _sign(figure)
        terms = (
            (point, sign * self.values(point, figure)),
            (chosen, -sign * self.values(chosen, figure)),
        )
        found = self.evidence.contrast(self.draws(figure), *terms)
        return {"behind": found.effect, "behind_low": found.low, "behind_high": found.high}


def _sign(figure: str) -> int:
    """The factor that makes lower better."""
    return -1 if figure.endswith("chrf") else 1


def _rows(dev: _OnDev, points: list[SystemPlan], baseline: SystemPlan | None) -> list[Row]:
    """One grid's rows. `baseline` is None for the baseline's own grid."""
    evidence, rows = dev.evidence, {}
    for point in points:
        assert point.point
        rule = point.point.choose_by
        row: Row = {"grid": point.listed_as, "system": point.name, "values": point.point.label}
        row |= {"split": "dev", "seeds": len(point.seeds), "chosen_by": rule}
        # The first resample is dev itself.
        row |= {figure: np.mean(dev.values(point, figure)[0]) for figure in FIGURES}
        if baseline:
            row["verdict"] = judged(evidence, point, baseline)["verdict"]
        rows[point.name] = row
    figure: str = "short_ter" if rule == "advice" else rule
    among, why = points, ""
    if rule == "advice" and baseline:
        eligible = [one for one in points if rows[one.name]["verdict"] == "eligible"]
        remedies = [one for one in points if rows[one.name]["verdict"] not in UNFIT]
        among = eligible or remedies or points
        why = "" if eligible else "no point qualifies for the advice"
    if not dev.has_short and figure.startswith("short_"):
        figure, why = figure.removeprefix("short_"), "dev has no short text, so all texts decide"
    chosen = min(among, key=lambda one: _sign(figure) * rows[one.name][figure])
    return [
        rows[point.name]
        | ({} if point is chosen else dev.behind(point, chosen, figure))
        | {"chosen": int(point is chosen)}
        | {"note": notes(why * (point is chosen), caveat(evidence, point))}
        for point in points
    ]


def grid(evidence: Evidence) -> Iterator[Row]:
    """`evidence` lists every point, and holds no results on test."""
    pair, dev = evidence.pair, _OnDev(evidence)
    baseline, grids = pair.baseline, dict(pair.grids)
    if own := grids.pop(baseline.listed_as, None):
        rows = _rows(dev, own, None)
        baseline = next(point for point, row in zip(own, rows, strict=True) if row["chosen"])
        yield from rows
    for points in grids.values():
        yield from _rows(dev, points, baseline)
