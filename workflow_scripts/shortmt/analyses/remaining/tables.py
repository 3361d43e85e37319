"""The table rows for the probe of remaining output length."""

from collections.abc import Iterator

from shortmt.analyses.per_segment import rows_by_seed
from shortmt.analyses.regression import r2_of
from shortmt.statistics.counts import Counts
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Row, Table, notes
from shortmt.study.tables.analyses import signed_row
from shortmt.study.tables.evidence import Evidence
from shortmt.tsv import read_table

LEFT_OUT = "outputs cut at the limit, and buckets with too little of dev to fit on"


REMAINING = {
    "r2_held_out": r2_of("error"),
    "r2_control": r2_of("error_control"),
    "r2_with_control": r2_of("error_with_control"),
}


def read_counts(evidence: Evidence, system: SystemPlan) -> dict[int, Counts]:
    """Return a system's counts for each decoder layer."""
    seeds = [read_table(run.remaining).set_index("layer") for run in evidence.runs(system).values()]
    layers = sorted({int(layer) for frame in seeds for layer in frame.index})
    return {n: evidence.on_test(frame[frame.index == n] for frame in seeds) for n in layers}


def remaining(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.systems_with("remaining"):
        for layer, counts in read_counts(evidence, system).items():
            sizes = {bucket: rows.sum() for bucket, rows in evidence.by_bucket("test")}
            for row in rows_by_seed(evidence, system, counts, REMAINING):
                left_out = sizes[row["bucket"]] - round(row["segments"])
                lacking = f"leaves out {left_out} segment(s): {LEFT_OUT}" if left_out else ""
                yield row | {"layer": layer, "note": notes(row["note"], lacking)}


def estimates(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    layers = read_counts(evidence, system)
    for bucket, rows in evidence.by_bucket("test"):
        bootstrap = evidence.bootstrap(rows)
        for layer, counts in layers.items():
            sums = bootstrap.sums(counts)
            partial = (sums["segments"][0] < rows.sum()).any()
            lacking = {
                "note": notes(evidence.note(system), f"leaves out {LEFT_OUT}" * int(partial))
            }
            r2 = {name: metric(sums) for name, metric in REMAINING.items()}
            r2["r2_gain"] = r2["r2_with_control"] - r2["r2_control"]
            for name, values in r2.items():
                figures = signed_row(name, bootstrap.estimate(values))  # R² can be below 0.
                yield {"split": "test", "bucket": bucket, "layer": layer} | figures | lacking


TABLES = {
    "remaining": Table(
        remaining,
        f"system seed layer bucket segments tokens {' '.join(REMAINING)} note",
    ),
}
