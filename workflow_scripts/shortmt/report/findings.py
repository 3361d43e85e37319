"""A few plain sentences on what the figures show. Every number in them comes from the records."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shortmt.metrics.measures import FLAG_RATES, METRICS, SEMANTIC_FLAGS, flag_columns, metrics_for
from shortmt.metrics.sums import Statistic, mean_of, total_weight
from shortmt.report.differences import against_the_baseline, against_the_rest
from shortmt.report.grid import FALSE_ALARMS
from shortmt.report.names import MOST_NAMED as MOST_NAMED
from shortmt.report.names import PAPERS_NAMES, listed
from shortmt.statistics.counts import Mask
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Scored
from shortmt.statistics.tables import build

ERRORS = PAPERS_NAMES


def _mean(scored: Scored, system: SystemPlan, metric: Statistic, rows: Mask) -> float:
    return float(metric(scored.quality(system.name).sums(rows)).mean())


def _only_short(scored: Scored, limit: str) -> Iterator[str]:
    system, short = scored.pair.baseline, scored.short_test
    if scored.test_set.references and not (scored.splits["test"] & ~short).any():
        chrf, ter = (_mean(scored, system, METRICS[name], short) for name in ("chrf", "ter"))
        if not np.isnan(ter):
            yield (
                f"There are only short texts (up to {limit}): {system.name} has chrF {chrf:.1f} "
                f"and TER {ter:.1f}."
            )


def _flags(scored: Scored) -> Iterator[str]:
    short, found = scored.short_test, []
    for system in scored.pair.systems:
        columns = flag_columns(scored.quality(system.name).columns)
        rates = {f: _mean(scored, system, mean_of(c, 100), short) for f, c in columns.items()}
        raised = sorted((flag for flag in rates if rates[flag] > 0), key=lambda flag: -rates[flag])
        if raised:
            parts = [f"{flag} on {rates[flag]:.2g}%".replace("1e+02", "100") for flag in raised]
            text = f"Flags on {system.name}'s short texts: {listed(parts)}."
            found.append((sum(rates.values()), system, text))
    if not found:
        yield "No flag is raised on any short text."
        return
    # Report only the baseline, and the system with the most flags.
    worst = max(found, key=lambda one: one[0])[1]
    yield from (text for _, system, text in found if system in (scored.pair.baseline, worst))
    if columns.keys() & set(SEMANTIC_FLAGS):
        yield FALSE_ALARMS


def findings(
    scored: Scored, comparisons: pd.DataFrame, gaps: pd.DataFrame | None = None
) -> list[str]:
    """`gaps` is the table of that name, which is built if it is not given."""
    limit = f"{scored.buckets.edges[0]} {scored.buckets.unit}"
    if not scored.short_test.any():
        return [f"No source has {limit} or fewer, so there is nothing to say of short texts."]
    baseline = scored.quality(scored.pair.baseline.name)
    if not total_weight(baseline.sums(scored.short_test)).any():
        return ["Every short text has the weight 0, so there is nothing to say of them."]
    gaps = build("gaps", [scored]) if gaps is None else gaps
    caveats = {system.name: scored.note(system) for system in scored.pair.systems}
    said = [
        *_only_short(scored, limit),
        *against_the_rest(gaps, scored.pair.baseline.name, limit),
        *against_the_baseline(comparisons, scored.buckets.labels[0], caveats),
    ]
    if not scored.test_set.references:
        scores = metrics_for(baseline.columns).keys() - FLAG_RATES.keys()
        lacking = "there is no chrF, BLEU or TER" if scores else "only the flags are counted"
        said.insert(0, f"There is no reference, so {lacking}.")
    return [*said, *_flags(scored)]


def human_floor(against_first: Scored) -> list[str]:
    """Return a sentence that compares the second reference's TER with the systems' TER.

    `against_first` is scored on the first reference alone, with the second as its baseline system.
    """
    ter = {
        system.name: _mean(against_first, system, METRICS["ter"], against_first.short_test)
        for system in against_first.pair.systems
    }
    human = ter.pop(against_first.pair.baseline.name)
    if np.isnan(human):
        return []
    low, high = min(ter.values()), max(ter.values())
    systems = (
        f"the systems get {low:.1f} to {high:.1f}" if len(ter) > 1 else f"the system gets {low:.1f}"
    )
    return [
        f"Against the first reference alone, the second gets TER {human:.1f} on short texts, and "
        f"{systems}: TER counts a fair paraphrase as an error."
    ]
