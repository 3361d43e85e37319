"""Figures 1 to 7 of Wan et al. (2022). The paper prints none of their values, so none is shown."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from shortmt.report.drawing import (
    COLOURS,
    Drawing,
    intervals,
    panels_of,
    series,
    style_of,
    tick_labels,
)
from shortmt.study.figures import plotted_split
from shortmt.study.papers.results import MARKS_LEGEND, WAN, Results, arrowed
from shortmt.text.buckets import ALL
from shortmt.tsv import rows_where

WIDTH = 7  # Inches: narrow enough for the text to stay legible on a paper's page.
NOTE_WIDTH = 130  # Characters.
ERRORS = {
    "over_ratio": "Over.",
    "under_ratio": "Under.",
    "mistranslation_ratio": "Mistr.",
    "misorder_ratio": "Misor.",
}
ERRORS_LEGEND = (
    "Over., Under., Mistr. and Misor. are TER's extra, missing, replaced and moved words."
)
RATIO = "error ratio (%)"
SITES = {"enc-san": "enc-SAN", "dec-san": "dec-SAN", "can": "CAN"}
Styled = dict[str, tuple[pd.DataFrame, dict[str, Any]]]


def _panels(count: int = 1, wide: int = 1, height: float = 2.9) -> tuple[Figure, list[Any]]:
    return panels_of(count, wide, height, WIDTH, margin=0)


def _lines(axes: Any, lines: Styled, x: str, ticks: Sequence[Any]) -> None:
    """A labelled line for each entry that has any figure."""
    lines = {label: line for label, line in lines.items() if line[0]["mean"].notna().any()}
    for index, (label, (rows, style)) in enumerate(lines.items()):
        places = np.arange(len(ticks)) + (index - (len(lines) - 1) / 2) * 0.05
        series(axes, places, rows.set_index(x).reindex(list(ticks)), label=label, **style)
    axes.set_xticks(range(len(ticks)), tick_labels(list(ticks)))


def _by_length(results: Results, axes: Any, lines: Styled, unit: str) -> None:
    _lines(axes, lines, "bucket", results.buckets.labels)
    axes.set(xlabel=f"source length in {results.buckets.unit}", ylabel=unit)


def _by(rows: pd.DataFrame, column: str, labels: Mapping[str, str], **style: str) -> Styled:
    """A line for each value of `column` that has a label."""
    named = enumerate(labels.items())
    return {label: (rows[rows[column] == key], style_of(n) | style) for n, (key, label) in named}


def _finished(number: int, title: str, text: str, figure: Figure, notes: Iterable[str]) -> Drawing:
    """Add the legend, and the notes, which must stay with the picture wherever it goes."""
    keys: dict[str, Any] = {}
    for handles, labels in (axes.get_legend_handles_labels() for axes in figure.axes):
        keys |= dict(zip(labels, handles, strict=True))
    if keys:
        columns = len(keys) if len(keys) < 5 else 3
        figure.legend(keys.values(), keys.keys(), loc="outside upper center", ncols=columns)
    if lines := textwrap.wrap(" ".join(notes), NOTE_WIDTH):
        figure.set_figheight(figure.get_figheight() + 0.14 * len(lines))
        figure.supxlabel("\n".join(lines), fontsize=7, color="0.3")
    source = f"After figure {number} of {WAN}, who only plot their values."
    caption = f"{text} Error bars are 95% intervals. {source}"
    return Drawing(f"wan-figure{number}", title, caption, figure)


def _ter_on_dev(results: Results, pair: str, other: str) -> tuple[pd.DataFrame, str]:
    split = plotted_split(results.evidence(pair).pair, other)
    return results.rows("summary", pair=pair, split=split, metric="ter"), split


def neural_and_phrase_based(results: Results, pair: str) -> Drawing:
    baseline = results.evidence(pair).pair.baseline
    labels = {baseline.name: "NMT" if baseline.kind == "neural" else "Baseline", "pbsmt": "PBSMT"}
    (rows, split), (figure, (axes,)) = _ter_on_dev(results, pair, "pbsmt"), _panels()
    _by_length(results, axes, _by(rows, "system", labels), "TER (%)")
    text = f"TER by length on {arrowed(pair)} {split}, for the baseline and phrase-based MT."
    notes = results.caveats(pair, "pbsmt", is_remedy=False)
    return _finished(1, "Neural and phrase-based", text, figure, notes)


def beam_and_alpha(results: Results, pair: str) -> Drawing:
    plan = results.evidence(pair).pair
    rows = results.rows("analyses", pair=pair, analysis="sweep", system=plan.baseline.name)
    beam, alpha = plan.default_cell(plan.baseline)
    figure, panels = _panels(2, 2)
    for axes, x, own, label in (
        (panels[0], "beam", rows[rows["alpha"] == alpha], f"(a) beam size, at alpha {alpha:g}"),
        (panels[1], "alpha", rows[rows["beam"] == beam], f"(b) alpha, at beam size {beam}"),
    ):
        _lines(axes, _by(own, "metric", ERRORS), x, sorted(own[x].unique()))
        axes.set(xlabel=label, ylabel=RATIO)
        axes.tick_params("x", labelrotation=90 if own[x].nunique() > 7 else 0)
    text = f"The baseline's errors on {arrowed(pair)} short test texts. {ERRORS_LEGEND}"
    return _finished(2, "Beam size and alpha", text, figure, [])


def errors_by_length(results: Results, pair: str) -> Drawing:
    rows = results.rows("summary", pair=pair, split="test", system=results.baseline(pair))
    figure, (axes,) = _panels()
    _by_length(results, axes, _by(rows, "metric", ERRORS), RATIO)
    text = f"The baseline's errors by length on {arrowed(pair)} test. {ERRORS_LEGEND}"
    return _finished(3, "Errors by length", text, figure, results.caveats(pair))


def _unanalysed(results: Results, pair: str, analysis: str, names: Iterable[str]) -> list[str]:
    systems = filter(None, map(results.evidence(pair).pair.system, names))
    lacking = [system.name for system in systems if analysis not in system.analyses]
    return [f"The analysis {analysis} was not run for {' or '.join(lacking)}."] if lacking else []


def calibration(results: Results, pair: str) -> Drawing:
    labels = {results.baseline(pair): "Baseline", "upsample": "Upsampling"}
    rows, split = _ter_on_dev(results, pair, "upsample")
    figure, (left, right) = _panels(2, 2, 3.2)
    _by_length(results, left, _by(rows, "system", labels), "(a) TER (%)")
    train = results.rows("corpus", pair=pair, split="train")
    if len(shares := train[train["bucket"] != ALL]["share"]):
        behind = left.twinx()
        behind.bar(range(len(shares)), shares, color="0.88", label="Dist.Sent")
        behind.set_ylabel("training pairs (%)")
        behind.grid(visible=False)
        behind.spines["right"].set_visible(True)
        left.set_zorder(behind.get_zorder() + 1)
        left.patch.set_visible(False)
    lines: Styled = {}
    if "calibration" in results.evidence(pair).pair.baseline.analyses:
        lines = _by(results.rows("analyses", pair=pair, metric="inf_ece"), "system", labels)
    _by_length(results, right, lines, "(b) Inf-ECE (%)")
    if not lines:
        right.set_yticks([])
    for axes in (left, right):
        axes.tick_params("x", labelrotation=45)
    text = (
        f"{arrowed(pair)}: (a) TER on {split}, with each length's share of the training pairs "
        "(Dist.Sent); (b) Inf-ECE on dev, which is biased upward in small buckets."
    )
    notes = [*results.caveats(pair, "upsample"), *_unanalysed(results, pair, "calibration", labels)]
    return _finished(4, "Upsampling and calibration", text, figure, notes)


def uncertainty(results: Results, pair: str) -> Drawing:
    rows, baseline = results.rows("analyses", pair=pair), results.baseline(pair)

    def lines(system: str, metric: str, label: str, **style: str) -> Styled:
        labels = {site: label.format(name) for site, name in SITES.items()}
        return _by(rows_where(rows, system=system, metric=metric), "site", labels, **style)

    dashed = {"linestyle": "--", "markerfacecolor": "white"}
    both = lines(baseline, "uncertainty", "{}") | lines("tm", "uncertainty", "{}, TM", **dashed)
    changes = lines("tm", "uncertainty_change", "_{}", **dashed)  # `_` keeps it from the legend.
    is_compared = any(len(own) for own, _ in changes.values())
    figure, panels = _panels(2, 1, 2.6) if is_compared else _panels()
    _by_length(results, panels[0], dict(sorted(both.items())), "uncertainty")
    text = f"Uncertainty on {arrowed(pair)} dev, with dropout at one attention site."
    if is_compared:
        panels[1].axhline(0, color="0.3", linewidth=0.8)
        _by_length(results, panels[1], changes, "TM minus baseline")
        text += " Solid lines are the baseline's, and dashed ones have translation memory (TM)."
    notes = [*results.caveats(pair, "tm"), *_unanalysed(results, pair, "uncertainty", ["tm"])]
    return _finished(6, "Uncertainty", text, figure, notes)


def _errors_of_remedy(results: Results, number: int, system: str, label: str) -> Drawing:
    figure, panels = _panels(len(results.names), min(2, len(results.names)))
    for axes, pair in zip(panels, results.names, strict=True):
        rows = results.rows("summary", pair=pair, split="test", bucket=results.short)
        for index, name in enumerate((results.baseline(pair), system)):
            own = rows[rows["system"] == name].set_index("metric").reindex(list(ERRORS))
            own, places = own[["mean", "low", "high"]], np.arange(len(ERRORS)) + 0.38 * index - 0.19
            look = {"label": label, "hatch": "//"} if index else {"label": "Baseline", "hatch": ""}
            axes.bar(places, own["mean"], 0.38, color=COLOURS[index], edgecolor="white", **look)
            intervals(axes, places, own, "black")
            known = own.dropna(subset="mean").iterrows()
            for place, (metric, row) in zip(places, known, strict=False):
                mark = "*" if (pair, name, metric) in results.clear else ""
                value = f"{row['mean']:.1f}{mark}"
                axes.text(place, row.max(), value, ha="center", va="bottom", fontsize=8)
        axes.set_xticks(range(len(ERRORS)), ERRORS.values())
        axes.set(title=arrowed(pair), ylabel=RATIO)
        axes.margins(y=0.1)
        axes.grid(visible=False, axis="x")
    text = f"Errors on short test texts. {ERRORS_LEGEND} {MARKS_LEGEND}"
    notes = (note for pair in results.names for note in results.caveats(pair, system))
    return _finished(number, f"Errors with and without {system}", text, figure, notes)


upsampling = partial(_errors_of_remedy, number=5, system="upsample", label="Upsampling")
memory = partial(_errors_of_remedy, number=7, system="tm", label="TM")
