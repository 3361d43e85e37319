"""The table `grid`: each point's figures on dev, and the choice among a grid's points."""

from collections.abc import Iterator

import numpy as np

from shortmt.metrics.measures import REFERENCE_SCORES
from shortmt.metrics.sums import Values
from shortmt.statistics.intervals import Bootstrap
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Row, notes, with_columns
from shortmt.study.tables.advice import UNFIT, judged
from shortmt.study.tables.convergence import caveat
from shortmt.study.tables.evidence import Evidence

FIGURES = ("short_ter", "short_chrf", "ter", "chrf")


def _draws(evidence: Evidence, figure: str) -> Bootstrap:
    dev = evidence.splits["dev"]
    return evidence.bootstrap(dev & (evidence.bucket == 0) if figure.startswith("short_") else dev)


def _values(evidence: Evidence, point: SystemPlan, figure: str) -> Values:
    """A point's figure on dev, for each resample and seed."""
    sums = _draws(evidence, figure).sums(evidence.quality(point.name))
    return REFERENCE_SCORES[figure.removeprefix("short_")](sums)


def _sign(figure: str) -> int:
    """The factor that makes lower better."""
    return -1 if figure.endswith("chrf") else 1


def _rows(evidence: Evidence, points: list[SystemPlan], baseline: SystemPlan | None) -> list[Row]:
    """One grid's rows. `baseline` is None for the baseline's own grid."""
    rows = {}
    for point in points:
        assert point.point
        rule = point.point.choose_by
        row: Row = {"grid": point.listed_as, "system": point.name, "values": point.point.label}
        row |= {"split": "dev", "seeds": len(point.seeds), "chosen_by": rule}
        # The first resample is dev itself.
        row |= {figure: np.mean(_values(evidence, point, figure)[0]) for figure in FIGURES}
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
    if figure.startswith("short_") and not _draws(evidence, figure).units:
        figure, why = figure.removeprefix("short_"), "dev has no short text, so all texts decide"
    chosen = min(among, key=lambda one: _sign(figure) * rows[one.name][figure])
    best = _sign(figure) * _values(evidence, chosen, figure)
    for point in points:
        row = rows[point.name]
        if point is not chosen:
            own = _sign(figure) * _values(evidence, point, figure)
            behind = evidence.contrast(_draws(evidence, figure), (point, own), (chosen, -best))
            row |= behind.cells("behind", "behind_")
        row["chosen"] = int(point is chosen)
        row["note"] = notes(why if point is chosen else "", caveat(evidence, point))
    return list(rows.values())


@with_columns(
    f"grid system chosen chosen_by values split seeds {' '.join(FIGURES)} behind behind_low "
    "behind_high verdict note"
)
def grid(evidence: Evidence) -> Iterator[Row]:
    """`evidence` lists every point, and holds no results on test."""
    baseline, grids = evidence.pair.baseline, dict(evidence.pair.grids)
    if own := grids.pop(baseline.listed_as, None):
        rows = _rows(evidence, own, None)
        baseline = next(point for point, row in zip(own, rows, strict=True) if row["chosen"])
        yield from rows
    for points in grids.values():
        yield from _rows(evidence, points, baseline)
