"""Tables on how systems were trained and tuned: `training`, `sampling` and `rewards`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shortmt.files import read_json
from shortmt.remedies.length_reward import FEWEST_TO_FIT
from shortmt.statistics.scored import Row, notes, with_columns
from shortmt.study.tables.corpus import by_length
from shortmt.study.tables.evidence import Evidence
from shortmt.training.convergence import curve_of, has_converged, late_fall

RECORDED = ("train_pairs", "tune_pairs", "updates", "best_update", "dev_loss", "seconds", "device")
ANSWERS = {True: "yes", False: "no", None: None}
NO_REWARD = "none: no reward beats plain decoding on dev"
TOO_FEW = "too few dev segments: fitted on all of dev"


def _ending(record: dict[str, Any]) -> Row:
    """How a run ended. A phrase-based run has no dev losses, and gets empty cells."""
    curve = curve_of(record)
    return {
        "converged": ANSWERS[has_converged(curve)],
        "late_fall": late_fall(curve),
        "stopped_early": ANSWERS[record.get("stopped_early", False) if curve else None],
        "averaged": " ".join(map(str, record.get("averaged", []))),
        "averaged_dev_loss": record.get("averaged_dev_loss"),
    }


@with_columns(
    "system seed train_pairs tune_pairs updates source_tokens_per_update target_tokens_per_update "
    "best_update dev_loss seconds device note converged late_fall stopped_early averaged "
    "averaged_dev_loss"
)
def training(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.pair.systems:
        for seed, record in evidence.training(system).items():
            row = {"system": system.name, "seed": seed} | {key: record.get(key) for key in RECORDED}
            if system.kind == "neural":
                for side in ("source", "target"):
                    row[f"{side}_tokens_per_update"] = record[f"{side}_tokens"] / record["updates"]
            yield row | _ending(record) | {"note": evidence.note(system)}


@with_columns("system seed bucket segments tokens share note")
def sampling(evidence: Evidence) -> Iterator[Row]:
    for system in filter(lambda system: system.kind == "neural", evidence.pair.systems):
        for seed, record in evidence.training(system).items():
            drawn = np.array(record["drawn"][evidence.buckets.unit])  # Pairs, by source length.
            lengths = np.arange(len(drawn))
            for bucket, rows in by_length(lengths, evidence.buckets):
                yield {
                    "system": system.name,
                    "seed": seed,
                    "bucket": bucket,
                    "segments": drawn[rows].sum(),
                    "tokens": drawn[rows] @ lengths[rows],
                    "share": 100 * drawn[rows].sum() / drawn.sum(),
                    "note": notes(evidence.note(system), *record["warnings"]),
                }


@with_columns("system seed bucket reward segments note")
def rewards(evidence: Evidence) -> Iterator[Row]:
    buckets = evidence.buckets
    sizes = np.bincount(evidence.bucket[evidence.splits["dev"]], minlength=len(buckets.labels))
    for system in filter(lambda system: system.rewarded, evidence.pair.systems):
        for seed, run in evidence.runs(system).items():
            fitted = read_json(run.rewards)["rewards"]
            for bucket, size, reward in zip(buckets.labels, sizes.tolist(), fitted, strict=True):
                note = notes(
                    NO_REWARD if reward is None else "", TOO_FEW if size < FEWEST_TO_FIT else ""
                )
                where = {"system": system.name, "seed": seed, "bucket": bucket}
                yield where | {"reward": reward, "segments": size, "note": note}
