"""A check's results for a reader: its tables, its worst strings, its findings and its figures."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shortmt.evaluation.checking.tables import (
    CHANGE,
    CONSISTENCY,
    FAILURE,
    ScoredVariants,
    reason,
    share,
)
from shortmt.evaluation.checking.variants import ORIGINAL, VARIANTS
from shortmt.report.grid import FALSE_ALARMS, Grid, flag_headings, headed
from shortmt.report.names import listed, with_interval
from shortmt.report.plain_text import WIDTH, wrapped
from shortmt.statistics.intervals import are_clear
from shortmt.text.buckets import ALL
from shortmt.tsv import rows_where

if TYPE_CHECKING:
    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter

STRINGS_IN_TERMINAL, VARIANTS_SHOWN = 5, 3
FEWEST_TO_NAME, MOST_NAMED = 10, 3
HEADINGS = {FAILURE: "failure rate", CHANGE: "against original", CONSISTENCY: "consistency"}
LENGTH_LEGEND = "Lengths are those of the strings as written, in words."
LEGEND = (
    "In percent, with 95% intervals that resample strings. A text fails if it raises a flag or is "
    "cut off. Against original is the change in that rate from the same strings as written. A "
    "variant is consistent if its translation is the original's, apart from the variant's own "
    f"change. {LENGTH_LEGEND}"
)


def _cell(row: Mapping[Any, Any]) -> str:
    form = "+.1f" if row["metric"] == CHANGE else ".1f"
    return with_interval(row["mean"], row["low"], row["high"], form)


def _grid(rows: pd.DataFrame, key: str, columns: Mapping[tuple[str, str], str]) -> Grid:
    """A row for each value of `key`. `columns` names the figures by metric and variant."""
    several, groups = rows["system"].nunique() > 1, []
    for value, some in rows.groupby(key, sort=False):
        strings, group = int(some["strings"].max()), list[list[str]]()
        for system, own in some.groupby("system", sort=False) if strings else ():
            cells = {
                (row["metric"], row["variant"] if key == "bucket" else ""): _cell(row)
                for row in own.to_dict("records")
            }
            group.append([*([str(system)] if several else []), *(cells[one] for one in columns)])
        groups += [headed([str(value), f"{strings:,}"], group)] if group else []
    head = ["length" if key == "bucket" else key, "strings"]
    head += ["system"] if several else []
    return Grid([*head, *columns.values()], groups, (0, 2) if several else (0,))


def grids(summary: pd.DataFrame) -> dict[str, Grid]:
    rows = summary[summary["metric"].isin(list(HEADINGS))]
    whole = rows[rows["bucket"] == ALL].sort_values(
        "variant", key=lambda v: v == ALL, kind="stable"
    )
    by_length = {
        (FAILURE, ORIGINAL): "failure rate, as written",
        (FAILURE, ALL): "with all variants",
        (CONSISTENCY, ALL): "consistency",
    }
    return {
        "By variant": _grid(whole, "variant", {(m, ""): text for m, text in HEADINGS.items()}),
        "By length": _grid(rows[rows["variant"].isin([ORIGINAL, ALL])], "bucket", by_length),
    }


def crossed_grids(summary: pd.DataFrame) -> dict[str, Grid]:
    """The table by length, for each variant."""
    rows = summary[summary["metric"].isin(list(HEADINGS)) & (summary["variant"] != ALL)]
    return {
        f"{name}: {VARIANTS[str(name)]}": _grid(
            own, "bucket", {(metric, str(name)): text for metric, text in HEADINGS.items()}
        )
        for name, own in rows.groupby("variant", sort=False)
        if name != ORIGINAL
    }


def worst_strings(segments: pd.DataFrame, review: pd.DataFrame, most: int) -> list[list[Any]]:
    """For each of the worst strings, the original's row and then those of its worst variants."""
    found, originals = [], segments[segments["variant"] == ORIGINAL].set_index(["system", "string"])
    # Each set of flags takes its turn, or the commonest failure would fill the list.
    worst = review.drop_duplicates(["system", "string"])
    worst = worst.assign(turn=worst.groupby("flags").cumcount()).sort_values(["turn", "rank"])
    for system, string in worst[["system", "string"]][:most].to_numpy():
        own = rows_where(review, system=system, string=string)
        first: Any = originals.loc[[(system, string)]].reset_index().to_dict("records")[0]
        others = own[own["variant"] != ORIGINAL][:VARIANTS_SHOWN].to_dict("records")
        found.append([first | {"reason": reason(first)}, *others])
    return found


def _cut(text: str) -> str:
    half = WIDTH * 2 // 5
    return f'"{text}"' if len(text) <= half else f'"{text[: half - 1]}…"'


def _examples(worst: Sequence[Sequence[Any]], several: bool) -> Iterator[str]:
    for first, *others in worst:
        place = f"  {first['file']}:{first['line']}"
        yield f"{place}, {first['system']}" if several else place
        for row in (first, *others[:2]):
            reason = f"  [{row['reason']}]" if row["reason"] else ""
            yield f"    {row['variant']:<11} {_cut(row['source'])} -> {_cut(row['output'])}{reason}"


def terminal_lines(
    summary: pd.DataFrame, findings: Sequence[str], segments: pd.DataFrame, review: pd.DataFrame
) -> list[str]:
    lines: list[str] = []
    for table in grids(summary).values():
        lines += [*table.lines(), ""]
    lines += [wrapped(LEGEND), "", *(wrapped(text, "- ") for text in findings)]
    if worst := worst_strings(segments, review, STRINGS_IN_TERMINAL):
        lines += ["", "The worst strings:", *_examples(worst, summary["system"].nunique() > 1)]
    return lines


def _percent(row: Any) -> str:
    return with_interval(row["mean"], row["low"], row["high"], ".1f", "%")


def _failures(name: str, summary: pd.DataFrame) -> Iterator[str]:
    whole = summary[summary["bucket"] == ALL]
    as_written, every = (whole[whole["variant"] == v].set_index("metric") for v in (ORIGINAL, ALL))
    first, every_text = as_written.loc[FAILURE], every.loc[FAILURE]
    text = f"{name} fails on {_percent(first)} of {first['strings']:,} string(s) as written"
    if every_text["segments"] > first["segments"]:
        text += f", and on {_percent(every_text)} of {every_text['segments']:,} with their variants"
    yield f"{text}."
    rates = {flag: every["mean"][metric] for metric, flag in flag_headings(summary).items()}
    if raised := sorted((flag for flag in rates if rates[flag]), key=lambda flag: -rates[flag]):
        parts = [f"{flag} on {rates[flag]:.{1 if rates[flag] >= 0.1 else 2}f}%" for flag in raised]
        yield f"Its flags, over all variants: {listed(parts)}."


def _consistency(summary: pd.DataFrame) -> Iterator[str]:
    rows = rows_where(summary, metric=CONSISTENCY, bucket=ALL)
    rows = rows.dropna(subset="mean").set_index("variant")
    if ALL not in rows.index:
        return
    text = f"{_percent(rows.loc[ALL])} of the variants keep the original's translation."
    others = rows.drop(ALL).query(f"mean < 100 and strings >= {FEWEST_TO_NAME}")
    least = others.nsmallest(MOST_NAMED, "mean")["mean"]
    parts = [f"{VARIANTS[str(variant)]} ({mean:.1f}%)" for variant, mean in least.items()]
    yield f"{text} Fewest do so {listed(parts)}." if len(others) > 1 else text


def _harmful_variants(scored: ScoredVariants, name: str) -> Iterator[str]:
    own = scored.outcomes[name]
    changes = {
        variant: share(
            scored, scored.splits[f"test:{variant}"], own["failed"], own["original_failed"]
        )
        for variant in VARIANTS
        if variant != ORIGINAL and f"test:{variant}" in scored.splits
    }
    clear = compress(changes, are_clear(change.p for change in changes.values()))
    rises = sorted((v for v in clear if changes[v].effect > 0), key=lambda v: -changes[v].effect)
    if parts := [f"{VARIANTS[variant]} ({changes[variant].effect:+.1f})" for variant in rises]:
        yield f"The same strings fail more often, in percentage points, {listed(parts)}."


def _against_baseline(comparisons: pd.DataFrame) -> Iterator[str]:
    rows = rows_where(comparisons, variant=ALL, bucket=ALL)
    rows = rows[rows["metric"].isin([FAILURE, CONSISTENCY])].dropna(subset="delta")
    for row, is_clear in zip(rows.to_dict("records"), are_clear(rows["p"]), strict=True):
        change = with_interval(row["delta"], row["low"], row["high"], "+.1f", " points")
        is_better = (row["delta"] > 0) == (row["metric"] == CONSISTENCY)
        verdict = ("better" if is_better else "worse") if is_clear else "no clear difference"
        yield (
            f"{row['system']} against {row['baseline']}, {row['metric'].replace('_', ' ')}: "
            f"{change}, which is {verdict}."
        )


def findings(scored: ScoredVariants, summary: pd.DataFrame, comparisons: pd.DataFrame) -> list[str]:
    found: list[str] = []
    for name in scored.outcomes:
        own = summary[summary["system"] == name]
        found += [*_failures(name, own), *_harmful_variants(scored, name), *_consistency(own)]
    found += _against_baseline(comparisons)
    return [*found, FALSE_ALARMS] if scored.scoring.semantic else found


def drawings(painter: "Painter") -> Iterator["Drawing"]:
    from shortmt.report.drawing import Drawing, error_bars  # Matplotlib is slow to import.

    titles = {
        FAILURE: "failure rate (lower is better)",
        CONSISTENCY: "consistency (higher is better)",
    }
    rows = painter.rows("summary", bucket=ALL)
    names = [name for name in VARIANTS if name in set(rows["variant"])]
    figure, panels = painter.panels(1, 2, height=1 + 0.22 * len(names))
    for axes, (metric, title) in zip(panels, titles.items(), strict=True):
        for index, system in enumerate(painter.systems):
            own = rows_where(rows, metric=metric, system=system)
            own = own.set_index("variant").loc[names]
            places = np.arange(len(names)) + 0.6 * ((index + 0.5) / len(painter.systems) - 0.5)
            axes.errorbar(own["mean"], places, xerr=error_bars(own), ls="", **painter.style(system))
        axes.set(title=title, xlim=(-2, 102), ylim=(len(names) - 0.5, -0.5), xlabel="percent")
        axes.set_yticks(range(len(names)), names)
    caption = "Each variant is made only of the strings that it applies to."
    yield Drawing("by-variant", "By variant", caption, painter.finish(figure, rows))
    figure = painter.by_bucket(painter.rows("summary", variant=ALL), "metric", titles, "percent")
    yield Drawing("by-length", "By length", f"Over all variants. {LENGTH_LEGEND}", figure)
    yield from painter.on_scores()
