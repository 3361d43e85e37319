"""Picks the main figures of the agreement table, and lays them out for the terminal or the page."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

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


class Overview(NamedTuple):
    title: str
    tables: list[list[list[str]]]
    """Each table's rows, of which the first is its heading. The best metric comes first."""


def name_of(label: str) -> str:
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


def overviews(rows: pd.DataFrame) -> Iterator[Overview]:
    """The tables of one bucket, for people's scores and then for each kind of error."""
    alarms = rows[rows["statistic"] == "false_alarms"]
    for label in sorted(rows["label"].unique(), key=lambda label: label != "score"):
        own = rows[(rows["label"] == label) & (rows["statistic"] != "false_alarms")]
        size, cases = own["translations"].max(), own[own["statistic"] == "auc"]["cases"].max()
        if label == "score":
            title, shown = f"People's scores of {size:,} translations", RANKING
        else:
            title = f"{name_of(label).capitalize()}: in {cases:,} of {size:,} translations"
            shown = DETECTION if cases else {}
        tables = (_table(pd.concat([own, alarms]), *one) for one in shown.items())
        yield Overview(title, list(filter(None, tables)))


def bucket_title(bucket: object) -> str:
    return "Sources of all lengths" if bucket == ALL else f"Sources of {bucket} words"


def main_buckets(agreement: pd.DataFrame) -> list[str]:
    """The shortest bucket, and the whole unless that is the same."""
    shortest, *others = agreement["bucket"].unique()
    return [shortest, ALL] if len(others) > 1 else [shortest]


def terminal_text(agreement: pd.DataFrame) -> str:
    """The shortest bucket's ranking and best detectors, and the ranking at all lengths."""
    lines = []
    for place, bucket in enumerate(main_buckets(agreement)):
        rows = agreement[agreement["bucket"] == bucket]
        scores = rows[rows["label"] == "score"]
        lines += [bucket_title(bucket), "=" * len(bucket_title(bucket)), ""]
        for title, tables in overviews(scores if place and len(scores) else rows):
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
