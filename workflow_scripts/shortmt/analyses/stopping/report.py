"""What the report shows of where models stop."""

from collections.abc import Iterator, Mapping

import pandas as pd

from shortmt.analyses.stopping import is_about_length
from shortmt.report.drawing import Drawing
from shortmt.report.figures import Painter
from shortmt.statistics.scored import Scored

TITLES = {
    "p_end": "P(end) where the reference ends",
    "p_early": "P(end) anywhere before that",
    "runs_past": "outputs that run past it",
    "stops_short": "outputs that stop short",
}


def _length_ratio(painter: Painter) -> Iterator[Drawing]:
    rows = painter.rows("summary", split="test", metric="length_ratio")
    if is_about_length(painter.scored.pair) and not rows.empty:
        figure = painter.by_bucket(rows, "metric", {"length_ratio": ""}, "percent of the reference")
        figure.axes[0].axhspan(95, 105, color="0.9", zorder=0.1)
        caption = "On test, in words. The band is within 5% of the reference."
        yield Drawing("length-ratio", "Length of the output", caption, figure)


def _stopping(painter: Painter) -> Iterator[Drawing]:
    rows = painter.rows("analyses", analysis="stopping").dropna(subset="mean")
    if not rows.empty:
        figure = painter.by_bucket(rows, "metric", TITLES, "percent")
        for axes in figure.axes:
            axes.set_ylim(0, 100)
        caption = (
            "On test. For P(end) the model is fed the reference, and otherwise it writes freely."
        )
        yield Drawing("stopping", "Where models stop", caption, figure)


def figures(painter: Painter) -> Iterator[Drawing]:
    yield from _length_ratio(painter)
    yield from _stopping(painter)


def _sentences(scored: Scored, analyses: pd.DataFrame) -> Iterator[str]:
    short = analyses[
        (analyses["analysis"] == "stopping") & (analyses["bucket"] == scored.buckets.labels[0])
    ]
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


def findings(scored: Scored, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    if "stopping" in tables:
        yield from _sentences(scored, tables["analyses"])
