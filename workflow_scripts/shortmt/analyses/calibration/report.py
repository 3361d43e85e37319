"""What the report shows of calibration."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from shortmt.report.drawing import Drawing, folded, series, style_of
from shortmt.report.figures import Painter


def figures(painter: Painter) -> Iterator[Drawing]:
    rows = painter.rows("analyses", analysis="calibration", metric="inf_ece").dropna(subset="mean")
    if rows.empty:
        return
    trained = not painter.tables["sampling"].empty
    figure, (left, *right) = painter.line_panels(rows, 1 + trained, 1 + trained)
    buckets = [b for b in painter.scored.buckets.labels if b in set(rows["bucket"])]
    painter.lines(left, rows, "bucket", buckets)
    floors = painter.tables["calibration"].groupby(["system", "bucket"])["inf_ece_floor"].mean()
    present = painter.present(rows)
    for index, name in enumerate(present):
        places, line = np.arange(len(buckets)), ":"
        if painter.is_crowded(rows):
            places, line = painter.places(len(buckets), index, len(present)), "_"
        left.plot(places, floors[name][buckets], line, color=painter.style(name)["color"])
    left.set(title="Inf-ECE on dev", ylim=(0, None))
    for axes in right:
        _training_mix(painter, axes)
    figure.supxlabel(painter.by_length)
    figure.supylabel("percent")
    mark: dict[str, Any] = {"ls": "", "marker": "_"} if painter.is_crowded(rows) else {"ls": ":"}
    floor = Line2D([], [], color="0.3", **mark), "a calibrated model's Inf-ECE"
    marks = "dashes" if painter.is_crowded(rows) else "dotted lines"
    caption = f"The {marks} show Inf-ECE's bias in small buckets. As the paper's figure 4."
    sampled = painter.tables["sampling"][["system"]]  # Not all of them need be analysed.
    figure = painter.finish(figure, pd.concat([rows[["system"]], sampled]), floor)
    title = "Calibration" + " and the training mix" * trained
    yield Drawing("calibration", title, caption, figure)
    yield _reliability(painter, buckets)


def _training_mix(painter: Painter, axes: Any) -> None:
    every = painter.scored.buckets.labels
    natural = painter.rows("corpus", split="train").set_index("bucket")["share"][every]
    axes.bar(range(len(every)), natural, 0.9, color="0.85")
    drawn = painter.tables["sampling"].groupby(["system", "bucket"], as_index=False)["share"].mean()
    painter.lines(axes, drawn.assign(mean=drawn["share"], low=np.nan, high=np.nan), "bucket", every)
    axes.set_title("training pairs: in the data (grey) and drawn")


def _reliability(painter: Painter, buckets: list[str]) -> Drawing:
    """A panel for each bucket or, with many systems, for each system."""
    rows = painter.rows("analyses", analysis="calibration").dropna(subset=["bin", "mean"])
    if is_crowded := painter.is_crowded(rows):
        panel, line, wide = "system", "bucket", 4
        titles = {
            name: folded(painter.labels[name].replace("\n", ""), 24)
            for name in painter.present(rows)
        }
        styles = {bucket: style_of(index) for index, bucket in enumerate(buckets)}
    else:
        panel, line, wide = "bucket", "system", 3
        titles = {bucket: bucket for bucket in buckets}
        styles = {name: painter.style(name) for name in painter.present(rows)}
    figure, panels = painter.panels(-(-len(titles) // wide), wide, height=2.5)
    for axes, (key, title) in zip(panels, titles.items(), strict=False):
        axes.plot([0, 100], [0, 100], color="0.6", linewidth=0.8)
        for name, own in rows[(rows[panel] == key) & rows[line].isin(styles)].groupby(line):
            x, y = (own[own["metric"] == metric] for metric in ("confidence", "accuracy"))
            series(axes, x["mean"], y, markersize=3, **styles[str(name)])
        axes.set(
            title=title, xlim=(0, 100), ylim=(0, 100), xticks=(0, 50, 100), yticks=(0, 50, 100)
        )
    for axes in panels[len(titles) :]:
        axes.remove()
    figure.supxlabel("confidence, percent")
    figure.supylabel("tokens that are right, percent")
    if is_crowded:
        painter.legend(figure, *((Line2D([], [], **own), name) for name, own in styles.items()))
    else:
        painter.finish(figure, rows)
    caption = "On dev, by source length. Below the diagonal a model is overconfident."
    return Drawing("reliability", "Reliability", caption, figure)
