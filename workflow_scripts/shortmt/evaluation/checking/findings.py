"""A few plain sentences on what a check's tables show."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from shortmt.evaluation.checking.scored import ScoredVariants
from shortmt.evaluation.checking.tables import CONSISTENCY, FAILURE, share
from shortmt.evaluation.checking.variants import ORIGINAL, VARIANTS
from shortmt.report.grid import FALSE_ALARMS, flag_headings
from shortmt.report.names import listed
from shortmt.statistics.intervals import holm
from shortmt.statistics.rare import LEVEL
from shortmt.text.buckets import ALL

FEWEST_TO_NAME, MOST_NAMED = 10, 3


def _percent(row: Any) -> str:
    bounds = "" if pd.isna(row["low"]) else f" ({row['low']:.1f} to {row['high']:.1f})"
    return f"{row['mean']:.1f}%{bounds}"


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
    rows = summary[(summary["metric"] == CONSISTENCY) & (summary["bucket"] == ALL)]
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
    p_values = holm([change.p for change in changes.values()])
    clear = [v for v, p in zip(changes, p_values, strict=True) if p < 1 - LEVEL]
    rises = sorted((v for v in clear if changes[v].effect > 0), key=lambda v: -changes[v].effect)
    if parts := [f"{VARIANTS[variant]} ({changes[variant].effect:+.1f})" for variant in rises]:
        yield f"The same strings fail more often, in percentage points, {listed(parts)}."


def _against_baseline(comparisons: pd.DataFrame) -> Iterator[str]:
    rows = comparisons[(comparisons["variant"] == ALL) & (comparisons["bucket"] == ALL)]
    rows = rows[rows["metric"].isin([FAILURE, CONSISTENCY])].dropna(subset="delta")
    for row, p in zip(rows.to_dict("records"), holm(list(rows["p"])), strict=True):
        bounds = "" if pd.isna(row["low"]) else f" ({row['low']:+.1f} to {row['high']:+.1f})"
        is_better = (row["delta"] > 0) == (row["metric"] == CONSISTENCY)
        verdict = ("better" if is_better else "worse") if p < 1 - LEVEL else "no clear difference"
        yield (
            f"{row['system']} against {row['baseline']}, {row['metric'].replace('_', ' ')}: "
            f"{row['delta']:+.1f} points{bounds}, which is {verdict}."
        )


def findings(scored: ScoredVariants, summary: pd.DataFrame, comparisons: pd.DataFrame) -> list[str]:
    found: list[str] = []
    for name in scored.outcomes:
        own = summary[summary["system"] == name]
        found += [*_failures(name, own), *_harmful_variants(scored, name), *_consistency(own)]
    found += _against_baseline(comparisons)
    return found + [FALSE_ALARMS] * bool(scored.scoring.semantic)
