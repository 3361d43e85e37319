"""The figure and the page of a meta-evaluation."""

import base64
import io
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from shortmt.evaluation.meta_evaluation.overview import (
    FIGURE,
    HEADINGS,
    LEGEND,
    bucket_title,
    main_buckets,
    name_of,
    overviews,
)
from shortmt.report.drawing import COLOURS, MARKERS
from shortmt.report.folder import Page

CHANCE = {"kendall_tau": 0, "pairwise_accuracy": 0.5, "auc": 0.5}
ACROSS = 4


def _draw(agreement: pd.DataFrame) -> str:
    """An SVG with a panel for each label, which sets the shortest bucket against the whole."""
    buckets = main_buckets(agreement)
    rows = agreement[agreement["bucket"].isin(buckets) & agreement["statistic"].isin(list(CHANCE))]
    rows = rows[(rows["kind"] == "score") | (rows["metric"] == "any_flag")].dropna(subset="value")
    names = pd.Index(rows["metric"].unique())
    panels = list(rows.groupby(["statistic", "label"], sort=False))
    down, across = max(1, -(-len(panels) // ACROSS)), min(ACROSS, max(1, len(panels)))
    figure = Figure(figsize=(10, down * (0.22 * len(names) + 0.9) + 0.4), layout="constrained")
    grid = list(figure.subplots(down, across, squeeze=False, sharey=True).flat)
    legend = {}
    for axes, ((statistic, label), own) in zip(grid, panels, strict=False):
        axes.axvline(CHANCE[str(statistic)], color="0.7", linewidth=0.8)
        for place, (bucket, colour, marker) in enumerate(
            zip(buckets, COLOURS, MARKERS, strict=False)
        ):
            some = own[own["bucket"] == bucket]
            heights = names.get_indexer(pd.Index(some["metric"])) + 0.3 * place - 0.15
            axes.hlines(heights, some["low"], some["high"], color=colour, linewidth=1)
            (legend[bucket_title(bucket)],) = axes.plot(
                some["value"], heights, marker, color=colour, markersize=3.5
            )
        axes.set_title(f"{name_of(str(label))}: {HEADINGS[str(statistic)]}", fontsize=9)
        axes.set_yticks(np.arange(len(names)), list(names), parse_math=False)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.tick_params(labelsize=8)
    for axes in grid[len(panels) :]:
        axes.set_axis_off()
    if legend:
        figure.legend(legend.values(), legend, loc="outside upper center", ncols=2, frameon=False)
    else:
        figure.text(0.5, 0.5, "The labels are too few, or too alike, to draw.", ha="center")
    with io.StringIO() as text, rc_context({"svg.hashsalt": "shortmt"}):
        figure.savefig(text, format="svg", metadata={"Date": None})
        return text.getvalue()


def agreement_page(
    agreement: pd.DataFrame, warnings: Sequence[str], signatures: Mapping[str, str]
) -> Page:
    figure, by_bucket = _draw(agreement), agreement.groupby("bucket", sort=False)
    values = {
        "pair": agreement["pair"].iloc[0],
        "image": base64.b64encode(figure.encode()).decode(),
        "legend": LEGEND,
        "warnings": warnings,
        "signatures": signatures,
        "buckets": {bucket_title(name): list(overviews(rows)) for name, rows in by_bucket},
    }
    return Page("evaluation/meta_evaluation/page.html", values, {FIGURE: f"{figure}\n".encode()})
