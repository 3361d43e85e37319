"""What the advised system does to the short test texts: its scores, and some outputs to read."""

from collections.abc import Iterator, Mapping

import pandas as pd

from shortmt.files import read_lines
from shortmt.formats.prepared import SIDES, bucket_indices, read_segments
from shortmt.report.grid import flag_headings
from shortmt.report.plain_text import WIDTH, aligned, wrapped
from shortmt.statistics.lines import line_chrf
from shortmt.study.layout import Layout
from shortmt.text.buckets import Buckets
from shortmt.tsv import read_table, rows_where

SCORES = {"ter": "TER", "chrf": "chrF"}
MOST_SYSTEMS, MOST_FLAGS, BEST_SHOWN = 6, 3, 4


def _scores(summary: pd.DataFrame, short: str, both: tuple[str, str]) -> Iterator[str]:
    """TER, chrF, and the baseline's commonest flags."""
    rows = rows_where(summary, split="test", bucket=short)
    means = rows.pivot_table("mean", "system", "metric", sort=False)
    flags = flag_headings(rows)
    rates = {key: float(means[key][both[0]]) for key in flags if key in means}
    common = sorted((key for key in rates if rates[key] > 0), key=lambda key: -rates[key])
    shown = SCORES | {key: f"{flags[key]} %" for key in common[:MOST_FLAGS]}
    names = list(means.index) if len(means) <= MOST_SYSTEMS else both
    cells = ([name, *(f"{means[key][name]:.1f}" for key in shown)] for name in names)
    return (f"  {line}" for line in aligned([["", *shown.values()], *cells], [0]))


def picked(gains: "pd.Series[float]") -> list[tuple[int, str]]:
    """The rows to show, and why: the greatest gains, and for balance the middle and the worst."""
    order = list(gains.sort_values(ascending=False, kind="stable").index)
    found = {row: "gains most" for row in order[:BEST_SHOWN] if gains[row] > 0}
    found.setdefault(order[len(order) // 2], "the median")
    if gains[order[-1]] < 0:
        found[order[-1]] = "loses most"
    return list(found.items())


def _examples(
    layout: Layout, pair: str, buckets: Buckets, both: list[str], seed: int
) -> Iterator[str]:
    # A system that is not trained has only the seed 1.
    seeds = {name: seed if layout.run(pair, name, seed).folder.exists() else 1 for name in both}
    data, runs = layout.data(pair), [layout.run(pair, name, seeds[name]) for name in both]
    texts = [*(data.raw("test", side) for side in SIDES), *(one.hypotheses("test") for one in runs)]
    records = [one.records("test") for one in runs]
    # The tables may have been copied without the translations.
    if not all(file.exists() for file in (*texts, *records, data.segments("test"))):
        return
    is_short = bucket_indices(read_segments(data, "test")[buckets.unit], buckets) == 0
    before, after = (line_chrf(read_table(file)) for file in records)
    gains, lines = pd.Series(after - before)[is_short].dropna(), list(map(read_lines, texts))
    yield ""
    yield wrapped(
        f"With seed {seed}, chrF rises for {(gains > 0).sum():,} of these {len(gains):,} texts, "
        f"and falls for {(gains < 0).sum():,}. In the order of that change:"
    )
    for row, reason in picked(gains):
        source, reference, *outputs = (own[row] or "(empty)" for own in lines)
        yield f"  {source}   [{reason}; reference: {reference}]"
        for word, output in zip(("before", "after "), outputs, strict=True):
            yield f"    {word}  {output}"[:WIDTH]


def before_and_after(
    layout: Layout,
    advice: pd.DataFrame,
    summary: pd.DataFrame,
    buckets: Buckets,
    seed: int,
    points: Mapping[str, str],
) -> Iterator[str]:
    """Yield nothing unless a system is advised.

    `advice` and `summary` hold one pair's rows. `points` gives the chosen point of each grid.
    """
    for _, row in advice[(advice["verdict"] == "advised") & advice["test_ter"].notna()].iterrows():
        both = row["baseline"], row["system"]
        yield wrapped(
            f"Before ({both[0]}) and after ({both[1]}), on the {row['pair']} test texts of up to "
            f"{buckets.edges[0]} {buckets.unit}:"
        )
        yield from _scores(summary, buckets.labels[0], both)
        yield from _examples(layout, row["pair"], buckets, [points.get(n, n) for n in both], seed)
