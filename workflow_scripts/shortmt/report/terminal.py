"""Results as text for a terminal."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pandas as pd

from shortmt.report.gate import regressions_text
from shortmt.report.grid import (
    SCORES_LEGEND,
    Grid,
    flag_headings,
    flags_legend,
    grid,
    score_headings,
)
from shortmt.report.plain_text import aligned, wrapped
from shortmt.report.raters import overall, rater_grids, raters_legend
from shortmt.report.review import review_text
from shortmt.report.what_to_try import to_try, to_try_text

MOST_ROWS = 24  # A longer table shows only the short bucket and the whole.
MOST_FLAGS = 6  # In one table, so that it fits the terminal.
MEANS_LEGEND = "Each score is the mean over the segments."


def _shortened(table: Grid) -> Grid:
    if sum(map(len, table.groups)) > MOST_ROWS:
        table.groups = [table.groups[0], table.groups[-1]]
    return table


def _lines(table: Grid, legend: str) -> Iterator[str]:
    rows = [table.head, *(row for group in table.groups for row in group)]
    yield from aligned(rows, table.left)
    yield ""
    yield from map(wrapped, (legend, *table.notes))


def _flag_tables(summary: pd.DataFrame, flags: Mapping[str, str]) -> Iterator[str]:
    """The rates of those `flags` that are raised on the test set, and the names of the others."""
    on_test = summary[(summary["split"] == "test") & summary["metric"].isin(list(flags))]
    seen = on_test[on_test["mean"] > 0]
    raised = [item for item in flags.items() if item[0] in set(seen["metric"])]
    never = [flag for name, flag in flags.items() if (name, flag) not in raised]
    for start in range(0, len(raised), MOST_FLAGS):
        table = _shortened(grid(summary, "test", dict(raised[start : start + MOST_FLAGS])))
        yield from aligned(
            [table.head, *(row for rows in table.groups for row in rows)], table.left
        )
        yield ""
    said = [flags_legend(seen)] if raised else []
    said += [f"Never raised: {', '.join(never)}."] if never else []
    yield wrapped(" ".join(said))


def _paragraph(lines: Iterable[str]) -> list[str]:
    return ["", *found] if (found := list(lines)) else []


def diagnosis_text(
    summary: pd.DataFrame,
    findings: list[str],
    worse: pd.DataFrame | None,
    report: Path | None,
    tables: Mapping[str, pd.DataFrame] | None = None,
) -> str:
    """With a diagnosis's `tables`, its review list and people's labels are shown too."""
    scores, flags, tables = score_headings(summary), flag_headings(summary), tables or {}
    lines = []
    if scores:
        table = _shortened(grid(summary, "test", scores))
        lines += [*_lines(table, SCORES_LEGEND if "ter" in scores else MEANS_LEGEND), ""]
    lines += [*_flag_tables(summary, flags), ""]
    if len(raters := tables.get("raters", pd.DataFrame())):
        table = rater_grids(raters)[overall(raters)]
        lines += [
            f"What people found in {overall(raters)}:",
            *_lines(table, raters_legend(raters)),
            "",
        ]
    lines += (wrapped(text, "- ") for text in findings)
    if "review" in tables:
        lines += _paragraph(review_text(tables["review"]))
    lines += _paragraph(to_try_text(to_try(summary)))
    if worse is not None:
        lines += ["", regressions_text(worse)]
    return "\n".join([*lines, *(["", f"Report: {report}"] if report else [])])
