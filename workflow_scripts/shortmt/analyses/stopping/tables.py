"""The table rows on where models stop."""

from collections.abc import Iterator

from shortmt.analyses.per_segment import rows_by_seed
from shortmt.metrics.sums import mean_of
from shortmt.statistics.counts import Counts
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Row, Table
from shortmt.study.tables.analyses import signed_row, unsigned_row
from shortmt.study.tables.evidence import Evidence
from shortmt.tsv import read_table

STOPPING = {name: mean_of(name, 100) for name in ("p_end", "p_early", "runs_past", "stops_short")}


def read_counts(evidence: Evidence, system: SystemPlan) -> Counts:
    return evidence.on_test(read_table(run.stopping) for run in evidence.runs(system).values())


def stopping(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.systems_with("stopping"):
        yield from rows_by_seed(evidence, system, read_counts(evidence, system), STOPPING)


def estimates(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    counts, baseline = read_counts(evidence, system), evidence.pair.baseline
    compared = system != baseline and "stopping" in baseline.analyses
    before = read_counts(evidence, baseline) if compared else None
    for bucket, rows in evidence.by_bucket("test"):
        bootstrap, where = evidence.bootstrap(rows), {"split": "test", "bucket": bucket}
        exposures = bootstrap.exposures(counts)
        for name, metric in STOPPING.items():
            values, exposure = metric(bootstrap.sums(counts)), exposures.get(name)
            yield where | unsigned_row(name, bootstrap.estimate(values, exposure=exposure))
            if before:
                earlier = metric(bootstrap.sums(before))
                change = evidence.change(bootstrap, system, values, earlier, exposure)
                yield where | signed_row(f"{name}_change", change)


TABLES = {
    "stopping": Table(stopping, f"system seed bucket segments {' '.join(STOPPING)} note"),
}
