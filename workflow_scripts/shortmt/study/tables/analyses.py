"""The rows from which analyses build their tables."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from shortmt.metrics.sums import Statistic, Values, mean_of
from shortmt.statistics.counts import Counts
from shortmt.statistics.intervals import Estimate
from shortmt.statistics.plans import BASELINE, SystemPlan
from shortmt.statistics.scored import Row, Table, Term
from shortmt.study.layout import RunFiles
from shortmt.study.tables.effects import Effects
from shortmt.study.tables.evidence import Evidence
from shortmt.tsv import read_table

Records = Callable[[RunFiles], list[Path]]
ReadCounts = Callable[[Evidence, SystemPlan], Counts]


def signed_row(metric: str, found: Estimate) -> Row:
    return {"metric": metric, **found.cells("mean")}


def unsigned_row(metric: str, found: Estimate) -> Row:
    """Return a table row for a non-negative metric, with its confidence interval clipped at 0."""
    return signed_row(metric, found) | {"low": np.maximum(found.low, 0)}


def rows_by_seed(
    evidence: Evidence, system: SystemPlan, counts: Counts, metrics: dict[str, Statistic]
) -> Iterator[Row]:
    for bucket, rows in evidence.by_bucket("test"):
        sums = counts.sums(rows)
        figures: dict[str, Values] = {
            name: sums[name] for name in ("segments", "tokens") if name in sums
        }
        figures |= {name: metric(sums) for name, metric in metrics.items()}
        for index, seed in enumerate(system.seeds):
            where = {"system": system.name, "seed": seed, "bucket": bucket}
            yield (
                where | {k: v[index] for k, v in figures.items()} | {"note": evidence.note(system)}
            )


def baseline_counts(
    evidence: Evidence, system: SystemPlan, analysis: str, read: ReadCounts
) -> Counts | None:
    """The counts to compare a system's with, if the analysis has run on the baseline too."""
    baseline = evidence.pair.baseline
    is_compared = system != baseline and analysis in baseline.analyses
    return read(evidence, baseline) if is_compared else None


def change_on_short_dev(
    effects: Effects, system: str, analysis: str, read: ReadCounts, name: str, metric: Statistic
) -> Estimate:
    """A built-in system's `metric` on short dev texts, minus the baseline's."""
    effects.as_built_in(system)
    plans = (effects.system(one, analysis) for one in (system, BASELINE))
    both = zip(plans, (1, -1), strict=True)
    terms = [Term(plan, read(effects.evidence, plan), sign) for plan, sign in both]
    return effects.on_short("dev", name, metric, *terms)


def _counts(records: Records, evidence: Evidence, system: SystemPlan) -> Counts:
    runs = evidence.runs(system).values()
    return evidence.on_test(read_table(records(one)[0]) for one in runs)


def by_bucket(analysis: str, records: Records) -> Table:
    """The table of an analysis that only defines `measure`."""

    def rows(evidence: Evidence) -> Iterator[Row]:
        for system in evidence.systems_with(analysis):
            counts = _counts(records, evidence, system)
            for bucket, segments in evidence.by_bucket("test"):
                bootstrap = evidence.bootstrap(segments)
                sums = bootstrap.sums(counts)
                where = {"system": system.name, "split": "test", "bucket": bucket}
                about = {"segments": sums["segments"][0].mean(), "note": evidence.note(system)}
                for column in counts.columns[1:]:
                    found = bootstrap.estimate(mean_of(column)(sums))
                    yield where | signed_row(column, found) | about

    return Table(rows, "system split bucket metric mean low high segments note")


def short_minus_long(analysis: str, records: Records, effects: Effects, column: str) -> Estimate:
    system = effects.system(BASELINE, analysis)
    term = Term(system, _counts(records, effects.evidence, system))
    gap = effects.evidence.gaps(effects.rows("test", 0), effects.rows("test", None), term)
    return gap(column, mean_of(column))
