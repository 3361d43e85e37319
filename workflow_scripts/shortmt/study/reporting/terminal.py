"""A finished study's results as text for a terminal, which `shortmt show` prints."""

from collections.abc import Iterator

import pandas as pd

from shortmt.errors import UserError
from shortmt.files import read_json
from shortmt.metrics.bleu import TOKENIZED_BLEU
from shortmt.report.findings import against_the_baseline, against_the_rest
from shortmt.report.grid import (
    SCORES_LEGEND,
    grid,
    score_headings,
)
from shortmt.report.plain_text import paragraph, wrapped
from shortmt.report.review import review_text
from shortmt.report.terminal import flag_tables, with_legend
from shortmt.report.what_to_try import to_try, to_try_text
from shortmt.statistics.plans import READS_REFERENCES
from shortmt.study.layout import Layout
from shortmt.study.papers.likeness import beside_the_paper
from shortmt.study.reporting.advice import advice_text, points_text
from shortmt.study.reporting.before_after import before_and_after
from shortmt.text.buckets import ALL, Buckets
from shortmt.tsv import read_table, rows_where


def _verdicts(claims: pd.DataFrame) -> Iterator[str]:
    for verdict in ("holds", "contradicted", "undecided", "not-run"):
        if names := ", ".join(claims[claims["verdict"] == verdict]["claim"]):
            yield wrapped(names, f"{verdict:<14}")


def _of_pair(layout: Layout, name: str, pair: str) -> pd.DataFrame | None:
    """A pair's rows of a table, or None if the results lack it, as most lack `grid`."""
    if not layout.table(name).exists():
        return None
    table = read_table(layout.table(name))
    return table[table["pair"] == pair]


def _differences(layout: Layout, pair: str, buckets: Buckets) -> Iterator[str]:
    gaps, comparisons = (_of_pair(layout, name, pair) for name in ("gaps", "comparisons"))
    if gaps is not None:
        yield from against_the_rest(gaps, None, f"{buckets.edges[0]} {buckets.unit}")
    if comparisons is not None:
        reading = comparisons[comparisons["note"].fillna("").str.contains(READS_REFERENCES)]
        caveats = dict.fromkeys(reading["system"], READS_REFERENCES)
        yield from against_the_baseline(comparisons, buckets.labels[0], caveats)


def _points(layout: Layout, pair: str, systems: set[str]) -> pd.DataFrame:
    """The rows of the table `grid` for those of `systems` that are grids. It may outlive them."""
    if (points := _of_pair(layout, "grid", pair)) is None:
        return pd.DataFrame(columns=["grid", "system", "chosen"])
    return points[points["grid"].isin(systems)]


def study_text(layout: Layout) -> str:
    paths = [layout.table(name) for name in ("corpus", "summary", "claims")]
    for path in (*paths, layout.provenance, layout.report):
        if not path.exists():
            raise UserError(f"{path} does not exist yet. Finish the study with `shortmt run`.")
    provenance, tables = read_json(layout.provenance), [read_table(path) for path in paths]
    study, lines, ending = provenance["study"], [], []
    buckets = Buckets(**study["buckets"])
    for pair in provenance["pairs"]:
        corpus, summary, claims = (table[table["pair"] == pair] for table in tables)
        (copying,) = rows_where(corpus, split="test", bucket=ALL)["copy_chrf"]
        legend = f"{SCORES_LEGEND} Copying the source would get chrF {copying:.1f}."
        unit = study["buckets"]["unit"]
        lines += ["", f"{study['name']}, {pair}: the test set, by source length in {unit}", ""]
        # A terminal is narrow, so the paper's BLEU has a column only if the study asks for it.
        is_asked = TOKENIZED_BLEU in study.get("scoring", {}).get("metrics", ())
        shown = summary if is_asked else summary[summary["metric"] != TOKENIZED_BLEU]
        lines += with_legend(grid(shown, "test", score_headings(shown), corpus), legend)
        lines += paragraph(map(wrapped, beside_the_paper(summary, corpus)))
        lines += paragraph(flag_tables(summary))
        differences = _differences(layout, pair, buckets)
        lines += paragraph(wrapped(text, "- ") for text in differences)
        if (review := _of_pair(layout, "review", pair)) is not None:
            lines += paragraph(review_text(review))
        lines += paragraph(to_try_text(to_try(summary)))
        lines += ["", "The papers' claims:", *_verdicts(claims)]
        if (advice := _of_pair(layout, "advice", pair)) is not None:
            points = _points(layout, pair, set(advice["system"]))
            lines += paragraph(map(wrapped, points_text(points)))
            said = " ".join(advice_text(advice))
            lines += ["", wrapped(said, "Advice: ")] if said else []
            chosen = dict(points[points["chosen"] == 1][["grid", "system"]].to_numpy())
            how = buckets, study["seeds"][0], chosen
            ending += paragraph(before_and_after(layout, advice, summary, *how))
    lines += ["", *(wrapped(text, "Warning: ") for text in provenance["warnings"])]
    lines += ["", wrapped(study["description"])] if study["description"] else []
    return "\n".join(
        [*lines, *ending, "", f"Tables: {paths[0].parent}", f"Report: {layout.report}"]
    )
