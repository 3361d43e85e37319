"""The tables, claim and figures of the toy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shortmt.report.grid import Grid, figure
from shortmt.statistics.intervals import Estimate, over_seeds
from shortmt.statistics.scored import Row, Scored, with_columns
from shortmt.study.tables.effects import Claim, Effects, NotRun
from shortmt.study.tables.evidence import Evidence

if TYPE_CHECKING:
    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter


RIGHT = ("content_right", "length_right")


def _right(rows: list[dict[str, Any]], what: str) -> float:
    """Return the accuracy `what` in percent, as an unweighted mean over string lengths."""
    return float(np.mean([100 * row[what] / row["strings"] for row in rows])) if rows else np.nan


@with_columns(
    "seed cell r2 step content_right_seen length_right_seen content_right_beyond "
    "length_right_beyond copy_of_28"
)
def toy(evidence: Evidence) -> Iterator[Row]:
    for seed, found in evidence.toys.items():
        row = {"seed": seed} | {key: found[key] for key in ("cell", "r2", "step", "copy_of_28")}
        seen = found["trained_up_to"]
        for name, low, high in (("seen", 1, seen), ("beyond", seen + 1, seen + 5)):
            rows = [one for one in found["lengths"] if low <= one["length"] <= high]
            row |= {f"{what}_{name}": _right(rows, what) for what in RIGHT}
        yield row


@with_columns("seed length strings content_right length_right")
def copying(evidence: Evidence) -> Iterator[Row]:
    for seed, found in evidence.toys.items():
        for row in found["lengths"]:
            yield {"seed": seed} | row | {what: _right([row], what) for what in RIGHT}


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


def figures(painter: Painter) -> Iterator[Drawing]:
    from shortmt.analyses import cell_figures
    from shortmt.report.drawing import Drawing, style_of

    evidence = painter.scored
    assert isinstance(evidence, Evidence)
    if not len(painter.rows("toy")):
        return
    ranked = painter.tables["toy"].sort_values("r2")["seed"].tolist()
    seed = ranked[len(ranked) // 2]
    toy, which = evidence.toys[seed], f"Seed {seed}, whose R² is the median."
    if len(toy["shown"]["encoding"][0]) > 1:
        caption = (
            f"{which} Every string, once it is encoded. As Shi et al.'s figure 2, in whose model "
            "a string of length 7 may set the counting cell to -6.99."
        )
        yield Drawing("toy-cells", "The toy's cells", caption, cell_figures.scatter(toy))
    caption = f"{which} It writes “{' '.join(toy['shown']['output'])}”. As Shi et al.'s figure 3"
    caption += ", in whose model the counting cell falls by about 1.0 for each symbol read."
    yield Drawing("toy-steps", "The toy on “a b a b b b”", caption, cell_figures.heat_maps(toy))
    figure, panels = painter.panels(1, 2)
    keys = {}
    for axes, what in zip(panels, ("content", "length"), strict=True):
        for index, (number, rows) in enumerate(painter.tables["copying"].groupby("seed")):
            style = style_of(index) | {"markersize": 3}
            axes.plot(rows["length"], rows[f"{what}_right"], **style)
            keys[f"seed {number}"] = axes.lines[-1]
        axes.axvline(toy["trained_up_to"] + 0.5, color="0.3", linewidth=0.8)
        axes.set(title=f"{what} right", ylim=(-3, 103))
    painter.legend(figure, *((line, label) for label, line in keys.items()))
    figure.supxlabel("length of the string")
    figure.supylabel("percent of strings")
    caption = "It trained on the lengths to the left of the line."
    yield Drawing("toy-lengths", "The toy at each length", caption, figure)


def grids(toy: pd.DataFrame) -> dict[str, Grid]:
    columns = {
        "seed": ("seed", ".0f"),
        "cell": ("cell", ".0f"),
        "r2": ("R²", ".3f"),
        "step": ("step a symbol", "+.2f"),
        "content_right_seen": ("content right", ".1f"),
        "length_right_seen": ("length right", ".1f"),
        "content_right_beyond": ("content right, longer", ".1f"),
        "length_right_beyond": ("length right, longer", ".1f"),
        "copy_of_28": ("28 b's give", ".0f"),
    }
    rows = [[figure(row[k], spec) for k, (_, spec) in columns.items()] for _, row in toy.iterrows()]
    notes = [
        "Right is in percent, at the lengths that it trained on and at the next five. In the paper "
        "the step is about -1, the length is never wrong up to 14, and 28 b's give 27."
    ]
    head = [name for name, _ in columns.values()]
    return {"The toy that copies strings": Grid(head, [rows], (), notes)}


def findings(scored: Scored, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    r2 = tables["toy"]["r2"]
    yield (
        f"In the toy, one cell follows length with R² of {r2.min():.3f} to {r2.max():.3f}, over "
        f"{len(r2)} seed(s)."
    )
