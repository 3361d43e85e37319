"""The `analyses` table: each analysis over all seeds, with intervals."""

from collections.abc import Iterator

import numpy as np

from shortmt.records.calibration import BINS, inf_ece
from shortmt.records.metrics import METRICS, Values, mean_of, ratio
from shortmt.study.plan import SystemPlan
from shortmt.tables.evidence import SITES, Evidence
from shortmt.tables.intervals import Bootstrap
from shortmt.tables.length import LEFT_OUT, REMAINING, STOPPING
from shortmt.tables.scored import Row, notes


def _figures(bootstrap: Bootstrap, metric: str, *systems: Values) -> Row:
    found = bootstrap.estimate(*systems)
    low = found.low if len(systems) > 1 else np.maximum(found.low, 0)
    return {"metric": metric, "mean": found.effect, "low": low, "high": found.high}


def _sweep(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    """The paper's two lines through the grid: each beam at the default alpha, and the reverse."""
    seeds = [evidence.sweep(run) for run in evidence.runs(system).values()]
    bootstrap = evidence.bootstrap(evidence.short_test)
    for beam, alpha in seeds[0]:
        if beam == evidence.pair.beam or alpha == evidence.pair.alpha:
            sums = bootstrap.sums(evidence.counts([cells[beam, alpha] for cells in seeds]))
            where = {"split": "test", "bucket": evidence.buckets.labels[0]}
            for name, metric in METRICS.items():
                yield (
                    where | {"beam": beam, "alpha": alpha} | _figures(bootstrap, name, metric(sums))
                )


def _calibration(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    counts = evidence.calibration(system)
    for bucket, rows in evidence.by_bucket("dev"):
        bootstrap, where = evidence.bootstrap(rows), {"split": "dev", "bucket": bucket}
        sums = bootstrap.sums(counts)
        yield where | _figures(bootstrap, "inf_ece", inf_ece(sums))
        for n in range(BINS):
            for name, count in (("accuracy", "right"), ("confidence", "confidence")):
                values = 100 * ratio(sums[f"{count}{n}"], sums[f"tokens{n}"])
                yield where | {"bin": n + 1} | _figures(bootstrap, name, values)


def _uncertainty(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    counts, baseline = evidence.uncertainty(system), evidence.pair.baseline
    compared = system != baseline and "uncertainty" in baseline.analyses
    before = evidence.uncertainty(baseline) if compared else None
    for bucket, rows in evidence.by_bucket("dev"):
        bootstrap = evidence.bootstrap(rows)
        for site in SITES:
            where, mean = {"split": "dev", "bucket": bucket, "site": site}, mean_of(site)
            values = mean(bootstrap.sums(counts))
            yield where | _figures(bootstrap, "uncertainty", values)
            if before:
                change = values, -mean(bootstrap.sums(before))
                yield where | _figures(bootstrap, "uncertainty_change", *change)


def _stopping(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    counts, baseline = evidence.stopping(system), evidence.pair.baseline
    compared = system != baseline and "stopping" in baseline.analyses
    before = evidence.stopping(baseline) if compared else None
    for bucket, rows in evidence.by_bucket("test"):
        bootstrap, where = evidence.bootstrap(rows), {"split": "test", "bucket": bucket}
        for name, metric in STOPPING.items():
            values = metric(bootstrap.sums(counts))
            yield where | _figures(bootstrap, name, values)
            if before:
                change = values, -metric(bootstrap.sums(before))
                yield where | _figures(bootstrap, f"{name}_change", *change)


def _remaining(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    layers = evidence.remaining(system)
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
                found = bootstrap.estimate(values)  # R² on new text can be below 0.
                figures = {"mean": found.effect, "low": found.low, "high": found.high}
                yield (
                    {"split": "test", "bucket": bucket, "layer": layer, "metric": name}
                    | figures
                    | lacking
                )


def analyses(evidence: Evidence) -> Iterator[Row]:
    parts = {"sweep": _sweep, "calibration": _calibration, "uncertainty": _uncertainty}
    parts |= {"stopping": _stopping, "remaining": _remaining}
    for analysis, rows in parts.items():
        for system in evidence.systems_with(analysis):
            about = {"analysis": analysis, "system": system.name, "note": evidence.note(system)}
            yield from (about | row for row in rows(evidence, system))
