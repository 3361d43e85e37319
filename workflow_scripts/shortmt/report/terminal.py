"""A diagnosis's tables and findings as text for a terminal."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from shortmt.report.grid import (
    SCORES_LEGEND,
    Grid,
    flag_headings,
    flags_legend,
    grid,
    score_headings,
)
from shortmt.report.plain_text import paragraph, wrapped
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


def with_legend(table: Grid, legend: str) -> list[str]:
    return [*table.lines(), "", *map(wrapped, (legend, *table.notes))]


def flag_tables(summary: pd.DataFrame) -> Iterator[str]:
    """The rates of the flags that are raised on the test set, and the names of the others."""
    flags = flag_headings(summary)
    on_test = summary[(summary["split"] == "test") & summary["metric"].isin(list(flags))]
    seen = on_test[on_test["mean"] > 0]
    raised = [item for item in flags.items() if item[0] in set(seen["metric"])]
    never = [flag for name, flag in flags.items() if (name, flag) not in raised]
    for start in range(0, len(raised), MOST_FLAGS):
        some = dict(raised[start : start + MOST_FLAGS])
        yield from (*_shortened(grid(summary, "test", some)).lines(), "")
    said = [flags_legend(seen)] if raised else []
    said += [f"Never raised: {', '.join(never)}."] if never else []
    yield wrapped(" ".join(said))


def diagnosis_text(tables: Mapping[str, pd.DataFrame], findings: Iterable[str]) -> str:
    summary, lines = tables["summary"], list[str]()
    if scores := score_headings(summary):
        table = _shortened(grid(summary, "test", scores))
        lines += [*with_legend(table, SCORES_LEGEND if "ter" in scores else MEANS_LEGEND), ""]
    lines += [*flag_tables(summary), ""]
    if len(raters := tables.get("raters", pd.DataFrame())):
        lines.append(f"What people found in {overall(raters)}:")
        lines += [*with_legend(rater_grids(raters)[overall(raters)], raters_legend(raters)), ""]
    lines += (wrapped(text, "- ") for text in findings)
    lines += paragraph(review_text(tables["review"]))
    lines += paragraph(to_try_text(to_try(summary)))
    return "\n".join(lines)
