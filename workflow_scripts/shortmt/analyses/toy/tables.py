"""The table rows and claims on the toy model."""

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np

from shortmt.statistics.intervals import Estimate, over_seeds
from shortmt.statistics.scored import Row, Table
from shortmt.study.tables.effects import Claim, Effects, NotRun
from shortmt.study.tables.evidence import Evidence


def _right(rows: list[dict[str, Any]], what: str) -> float:
    """Return the accuracy `what` in percent, as an unweighted mean over string lengths."""
    return float(np.mean([100 * row[what] / row["strings"] for row in rows])) if rows else np.nan


def toy(evidence: Evidence) -> Iterator[Row]:
    for seed, found in evidence.toys.items():
        row = {"seed": seed} | {key: found[key] for key in ("cell", "r2", "step", "copy_of_28")}
        seen = found["trained_up_to"]
        for name, low, high in (("seen", 1, seen), ("beyond", seen + 1, seen + 5)):
            rows = [one for one in found["lengths"] if low <= one["length"] <= high]
            row |= {
                f"{what}_{name}": _right(rows, what) for what in ("content_right", "length_right")
            }
        yield row


def copying(evidence: Evidence) -> Iterator[Row]:
    for seed, found in evidence.toys.items():
        for row in found["lengths"]:
            rates = {what: _right([row], what) for what in ("content_right", "length_right")}
            yield {"seed": seed} | row | rates


def toy_counter(effects: Effects) -> Estimate:
    if not effects.evidence.toys:
        raise NotRun("the analysis 'toy' is not run")
    return over_seeds([toy["r2"] for toy in effects.evidence.toys.values()])


CLAIMS = {
    "toy-counter": Claim(
        "One cell of the toy model tracks length with R² above 0.95",
        "Shi, figure 2",
        (0.95, inf),
        toy_counter,
    ),
}


TABLES = {
    "toy": Table(
        toy,
        "seed cell r2 step content_right_seen length_right_seen content_right_beyond "
        "length_right_beyond copy_of_28",
    ),
    "copying": Table(copying, "seed length strings content_right length_right"),
}
