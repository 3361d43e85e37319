"""Measures where models stop on test, and gives the tables, figures and findings on it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from shortmt.analyses.base import is_about_length
from shortmt.analyses.stopping import StoppingJob
from shortmt.metrics.sums import mean_of
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Row, Scored
from shortmt.study.place import Place
from shortmt.study.tables.analyses import (
    Measurements,
    by_system,
    rows_by_seed,
)
from shortmt.study.tables.evidence import Evidence
from shortmt.systems.candidates import read_chosen
from shortmt.tsv import rows_where, write_table

if TYPE_CHECKING:
    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter

STOPPING = {name: mean_of(name, 100) for name in ("p_end", "p_early", "runs_past", "stops_short")}
MEASURED = Measurements.on_test("stopping", lambda run: run.stopping)
TITLES = {
    "p_end": "P(end) where the reference ends",
    "p_early": "P(end) anywhere before that",
    "runs_past": "outputs that run past it",
    "stops_short": "outputs that stop short",
}


def measure(job: StoppingJob, place: Place) -> None:
    model, files = place.model(job), place.run(job)
    inputs, references = model.inputs("test").subwords, model.references("test")
    wanted = np.array([len(reference) for reference in references])
    engine = model.engine()
    ends = list(map(np.exp, engine.score(inputs, references, of_the_end=True)))
    engine.note_usage()
    at_end = [own[-1] for own in ends]
    log_going_on = [np.log(np.maximum(1 - own[:-1], 1e-300)).sum() for own in ends]
    written = np.array([len(one.subwords) for one in read_chosen(files.tokens("test"))])
    records = pd.DataFrame({"line": np.arange(len(inputs)) + 1, "p_end": at_end})
    records["p_early"] = -np.expm1(log_going_on)
    records["runs_past"], records["stops_short"] = (written > wanted) * 1, (written < wanted) * 1
    # A blank source is never given to the model.
    write_table(files.stopping, records[[bool(text) for text in inputs]])


@by_system("stopping", f"system seed bucket segments {' '.join(STOPPING)} note")
def stopping(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    return rows_by_seed(evidence, system, MEASURED.counts(evidence, system), STOPPING)


def estimates(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    return MEASURED.estimates(evidence, system, "test", [(*one, {}) for one in STOPPING.items()])


def figures(painter: Painter) -> Iterator[Drawing]:
    from shortmt.report.drawing import Drawing

    rows = painter.rows("summary", split="test", metric="length_ratio")
    if is_about_length(painter.scored.pair) and not rows.empty:
        figure = painter.by_bucket(rows, "metric", {"length_ratio": ""}, "percent of the reference")
        figure.axes[0].axhspan(95, 105, color="0.9", zorder=0.1)
        caption = "On test, in words. The band is within 5% of the reference."
        yield Drawing("length-ratio", "Length of the output", caption, figure)

    rows = painter.rows("analyses", analysis="stopping").dropna(subset="mean")
    if not rows.empty:
        figure = painter.by_bucket(rows, "metric", TITLES, "percent")
        for axes in figure.axes:
            axes.set_ylim(0, 100)
        caption = (
            "On test. For P(end) the model is fed the reference, and otherwise it writes freely."
        )
        yield Drawing("stopping", "Where models stop", caption, figure)


def findings(scored: Scored, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    short = rows_where(tables["analyses"], analysis="stopping", bucket=scored.buckets.labels[0])
    baseline = scored.pair.baseline.name
    for name, rows in short.dropna(subset="mean").groupby("system", sort=False):
        own = rows.set_index("metric")
        end, past, early = (own["mean"][key] for key in ("p_end", "runs_past", "stops_short"))
        text = (
            f"Where a short reference ends, {name} gives the end a probability of {end:.0f}%. Its "
            f"output runs past that place on {past:.0f}%, and stops short on {early:.0f}%."
        )
        if "p_end_change" in own.index and pd.notna(own["low"]["p_end_change"]):
            mean, low, high = (own[key]["p_end_change"] for key in ("mean", "low", "high"))
            text += (
                f" That probability is {mean:+.1f} points from {baseline}'s (95% interval "
                f"{low:+.1f} to {high:+.1f})."
            )
        yield text
