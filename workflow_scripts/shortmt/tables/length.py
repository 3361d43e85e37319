"""Tables on how a model knows when to stop: `toy`, `copying`, `probe`, `remaining`, `stopping`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shortmt.records.metrics import Metric, Sums, Values, mean_of, ratio
from shortmt.study.plan import SystemPlan
from shortmt.tables.counts import Counts
from shortmt.tables.evidence import Evidence
from shortmt.tables.scored import Row, notes
from shortmt.tsv import read_table


def r2_of(error: str) -> Metric:
    """R² from the tokens, the sum and squares of what is predicted, and a squared error."""

    def r2(sums: Sums) -> Values:
        return 1 - ratio(sums[error], sums["squares"] - ratio(sums["sum"] ** 2, sums["tokens"]))

    return r2


LEFT_OUT = "outputs cut at the limit, and buckets with too little of dev to fit on"
REMAINING = {
    "r2_held_out": r2_of("error"),
    "r2_control": r2_of("error_control"),
    "r2_with_control": r2_of("error_with_control"),
}
STOPPING = {name: mean_of(name, 100) for name in ("p_end", "p_early", "runs_past", "stops_short")}


def _right(rows: list[dict[str, Any]], what: str) -> float:
    """In percent, with every length weighing the same."""
    return float(np.mean([100 * row[what] / row["strings"] for row in rows])) if rows else np.nan


def toy(evidence: Evidence) -> Iterator[Row]:
    for seed, found in evidence.toys.items():
        row = {"seed": seed} | {key: found[key] for key in ("cell", "r2", "step", "copy_of_28")}
        seen = found["trained_up_to"]
        for name, low, high in (("seen", 1, seen), ("beyond", seen + 1, seen + 5)):
            rows = [one for one in found["lengths"] if low <= one["length"] <= high]
            row |= {
                f"{what}_{name}": _right(rows, what) for what in ("content_right", "length_right")
            }
        yield row


def copying(evidence: Evidence) -> Iterator[Row]:
    for seed, found in evidence.toys.items():
        for row in found["lengths"]:
            rates = {what: _right([row], what) for what in ("content_right", "length_right")}
            yield {"seed": seed} | row | rates


def probe(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.systems_with("probe"):
        for seed, run in evidence.runs(system).items():
            for row in read_table(run.probe).to_dict("records"):
                yield {"system": system.name, "seed": seed} | {str(k): v for k, v in row.items()}


def _by_seed(
    evidence: Evidence, system: SystemPlan, counts: Counts, metrics: dict[str, Metric]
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


def remaining(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.systems_with("remaining"):
        for layer, counts in evidence.remaining(system).items():
            sizes = {bucket: rows.sum() for bucket, rows in evidence.by_bucket("test")}
            for row in _by_seed(evidence, system, counts, REMAINING):
                left_out = sizes[row["bucket"]] - round(row["segments"])
                lacking = f"leaves out {left_out} segment(s): {LEFT_OUT}" if left_out else ""
                yield row | {"layer": layer, "note": notes(row["note"], lacking)}


def stopping(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.systems_with("stopping"):
        yield from _by_seed(evidence, system, evidence.stopping(system), STOPPING)
