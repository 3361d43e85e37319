"""Picks the main figures of the agreement table, and lays them out for the terminal and page."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shortmt.report.folder import Page
from shortmt.report.plain_text import aligned, wrapped
from shortmt.text.buckets import ALL
from shortmt.tsv import rows_where

PAGE, FIGURE = "agreement.html", "agreement.svg"
HEADINGS = {
    "kendall_tau": "Kendall's tau",
    "pairwise_accuracy": "pairs of systems",
    "auc": "AUC",
    "recall_at_10": "recall at 10%",
    "recall": "recall",
    "precision": "precision",
    "false_alarms": "false alarms",
}
# The statistics that are shown for each kind of measure, against a score and against a label.
RANKING: dict[str, tuple[str, ...]] = {"score": ("kendall_tau", "pairwise_accuracy")}
DETECTION = {"score": ("auc", "recall_at_10"), "flag": ("recall", "precision", "false_alarms")}
NAMES = {"score": "scores", "errors": "any error", "severe": "severe error"}
LEGEND = (
    "1 is full agreement with people, and brackets hold 95% intervals. By chance, AUC and the "
    "share of pairs of systems in the right order are 0.5, and Kendall's tau is 0. Recall at 10% "
    "is the share of errors caught while at most a tenth of the correct translations are flagged. "
    "False alarms are the share of correct translations that raise a flag."
)
MOST_SHOWN = 3
CHANCE = {"kendall_tau": 0, "pairwise_accuracy": 0.5, "auc": 0.5}
ACROSS = 4


class Overview(NamedTuple):
    title: str
    tables: list[list[list[str]]]
    """Each table's rows, of which the first is its heading. The best metric comes first."""


def _name_of(label: str) -> str:
    return NAMES.get(label, label.replace("_", " "))


def _cell(row: Any) -> str:
    if pd.isna(row["value"]):
        return ""
    interval = "" if pd.isna(row["low"]) else f" [{row['low']:.2f}, {row['high']:.2f}]"
    return f"{row['value']:.2f}{interval}"


def _table(rows: pd.DataFrame, kind: str, statistics: tuple[str, ...]) -> list[list[str]]:
    own = rows[(rows["kind"] == kind) & rows["statistic"].isin(statistics)]
    cells = {(row["metric"], row["statistic"]): _cell(row) for row in own.to_dict("records")}
    # A flag's recall alone would favour one that is always raised.
    by = rows_where(rows, kind=kind, statistic="auc" if kind == "flag" else statistics[0])
    order = by.sort_values("value", ascending=False, kind="stable")["metric"]
    # A flag that is never raised has no precision, and nothing to show.
    names = [name for name in order if name == "any_flag" or cells.get((name, "precision"), "-")]
    body = [[name, *(cells.get((name, one), "") for one in statistics)] for name in names]
    head = ["flag" if kind == "flag" else "metric", *(HEADINGS[one] for one in statistics)]
    body = [row for row in body if any(row[1:])]
    return [head, *body] if body else []


def _overviews(rows: pd.DataFrame) -> Iterator[Overview]:
    """The tables of one bucket, for people's scores and then for each kind of error."""
    alarms = rows[rows["statistic"] == "false_alarms"]
    for label in sorted(rows["label"].unique(), key=lambda label: label != "score"):
        own = rows[(rows["label"] == label) & (rows["statistic"] != "false_alarms")]
        size, cases = own["translations"].max(), own[own["statistic"] == "auc"]["cases"].max()
        if label == "score":
            title, shown = f"People's scores of {size:,} translations", RANKING
        else:
            title = f"{_name_of(label).capitalize()}: in {cases:,} of {size:,} translations"
            shown = DETECTION if cases else {}
        tables = (_table(pd.concat([own, alarms]), *one) for one in shown.items())
        yield Overview(title, list(filter(None, tables)))


def _bucket_title(bucket: object) -> str:
    return "Sources of all lengths" if bucket == ALL else f"Sources of {bucket} words"


def _main_buckets(agreement: pd.DataFrame) -> list[str]:
    """The shortest bucket, and the whole unless that is the same."""
    shortest, *others = agreement["bucket"].unique()
    return [shortest, ALL] if len(others) > 1 else [shortest]


def terminal_text(agreement: pd.DataFrame) -> str:
    """The shortest bucket's ranking and best detectors, and the ranking at all lengths."""
    lines = []
    for place, bucket in enumerate(_main_buckets(agreement)):
        rows = agreement[agreement["bucket"] == bucket]
        scores = rows[rows["label"] == "score"]
        lines += [_bucket_title(bucket), "=" * len(_bucket_title(bucket)), ""]
        for title, tables in _overviews(scores if place and len(scores) else rows):
            lines.append(title)
            for head, *body in tables:
                is_whole = head[1] == HEADINGS["kendall_tau"]
                kept = [
                    row
                    for rank, row in enumerate(body)
                    if is_whole or rank < MOST_SHOWN or row[0] == "any_flag"
                ]
                lines += [f"  {line}" for line in aligned([head, *kept], range(len(head)))]
            lines.append("")
    said = "Only the best detectors are shown. --out and --json give every metric and bucket."
    return "\n".join([*lines, wrapped(f"{LEGEND} {said}")])


def _draw(agreement: pd.DataFrame) -> str:
    """An SVG with a panel for each label, which sets the shortest bucket against the whole."""
    from matplotlib import rc_context  # It is slow to import.
    from matplotlib.figure import Figure

    from shortmt.report.drawing import COLOURS, MARKERS

    buckets = _main_buckets(agreement)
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
            (legend[_bucket_title(bucket)],) = axes.plot(
                some["value"], heights, marker, color=colour, markersize=3.5
            )
        axes.set_title(f"{_name_of(str(label))}: {HEADINGS[str(statistic)]}", fontsize=9)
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
        "buckets": {_bucket_title(name): list(_overviews(rows)) for name, rows in by_bucket},
    }
    return Page("evaluation/meta_evaluation/page.html", values, {FIGURE: f"{figure}\n".encode()})
