"""A finished study's results as text for a terminal, which `shortmt show` prints."""

from collections.abc import Iterator, Mapping

import pandas as pd

from shortmt.errors import UserError
from shortmt.files import read_json, read_lines
from shortmt.formats.prepared import SIDES, bucket_indices, read_segments
from shortmt.metrics.bleu import TOKENIZED_BLEU
from shortmt.report.findings import against_the_baseline, against_the_rest
from shortmt.report.grid import (
    SCORES_LEGEND,
    flag_headings,
    grid,
    score_headings,
)
from shortmt.report.plain_text import WIDTH, aligned, paragraph, wrapped
from shortmt.report.review import review_text
from shortmt.report.terminal import flag_tables, with_legend
from shortmt.report.what_to_try import to_try, to_try_text
from shortmt.statistics.lines import line_chrf
from shortmt.statistics.plans import READS_REFERENCES
from shortmt.study.layout import Layout
from shortmt.study.papers.likeness import beside_the_paper
from shortmt.study.reporting.advice import advice_text, points_text
from shortmt.study.tables.grid_choice import chosen_in
from shortmt.text.buckets import ALL, Buckets
from shortmt.tsv import read_table, rows_where

NEEDED = ("corpus", "summary", "claims")
OPTIONAL = ("gaps", "comparisons", "review", "advice", "grid")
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


def _picked(gains: "pd.Series[float]") -> list[tuple[int, str]]:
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
    for row, reason in _picked(gains):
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
    """What the advised system, if there is one, does to the short test texts.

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


def _verdicts(claims: pd.DataFrame) -> Iterator[str]:
    for verdict in ("holds", "contradicted", "undecided", "not-run"):
        if names := ", ".join(claims[claims["verdict"] == verdict]["claim"]):
            yield wrapped(names, f"{verdict:<14}")


def _differences(tables: Mapping[str, pd.DataFrame], buckets: Buckets) -> Iterator[str]:
    if "gaps" in tables:
        yield from against_the_rest(tables["gaps"], None, f"{buckets.edges[0]} {buckets.unit}")
    if (comparisons := tables.get("comparisons")) is not None:
        reading = comparisons[comparisons["note"].fillna("").str.contains(READS_REFERENCES)]
        caveats = dict.fromkeys(reading["system"], READS_REFERENCES)
        yield from against_the_baseline(comparisons, buckets.labels[0], caveats)


def study_text(layout: Layout) -> str:
    for path in (*map(layout.table, NEEDED), layout.provenance, layout.report):
        if not path.exists():
            raise UserError(f"{path} does not exist yet. Finish the study with `shortmt run`.")
    files = {name: layout.table(name) for name in (*NEEDED, *OPTIONAL)}
    stored = {name: read_table(file) for name, file in files.items() if file.exists()}
    provenance = read_json(layout.provenance)
    study, lines, ending = provenance["study"], [], []
    buckets = Buckets(**study["buckets"])
    for pair in provenance["pairs"]:
        tables = {name: rows_where(table, pair=pair) for name, table in stored.items()}
        corpus, summary, claims = (tables[name] for name in NEEDED)
        (copying,) = rows_where(corpus, split="test", bucket=ALL)["copy_chrf"]
        legend = f"{SCORES_LEGEND} Copying the source would get chrF {copying:.1f}."
        heading = f"{study['name']}, {pair}: the test set, by source length in {buckets.unit}"
        lines += ["", heading, ""]
        # A terminal is narrow, so the paper's BLEU has a column only if the study asks for it.
        is_asked = TOKENIZED_BLEU in study.get("scoring", {}).get("metrics", ())
        shown = summary if is_asked else summary[summary["metric"] != TOKENIZED_BLEU]
        lines += with_legend(grid(shown, "test", score_headings(shown), corpus), legend)
        lines += paragraph(map(wrapped, beside_the_paper(summary, corpus)))
        lines += paragraph(flag_tables(summary))
        lines += paragraph(wrapped(text, "- ") for text in _differences(tables, buckets))
        if "review" in tables:
            lines += paragraph(review_text(tables["review"]))
        lines += paragraph(to_try_text(to_try(summary)))
        lines += ["", "The papers' claims:", *_verdicts(claims)]
        if (advice := tables.get("advice")) is not None:
            points = tables.get("grid", pd.DataFrame(columns=["pair", "grid", "system", "chosen"]))
            points = points[points["grid"].isin(advice["system"])]  # The table may outlive a grid.
            lines += paragraph(map(wrapped, points_text(points)))
            said = " ".join(advice_text(advice))
            lines += ["", wrapped(said, "Advice: ")] if said else []
            how = buckets, study["seeds"][0], chosen_in(points, pair)
            ending += paragraph(before_and_after(layout, advice, summary, *how))
    lines += ["", *(wrapped(text, "Warning: ") for text in provenance["warnings"])]
    lines += ["", wrapped(study["description"])] if study["description"] else []
    places = f"Tables: {files['summary'].parent}", f"Report: {layout.report}"
    return "\n".join([*lines, *ending, "", *places])
