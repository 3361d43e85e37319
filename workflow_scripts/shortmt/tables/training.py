"""Tables on how systems were trained: `training` and `sampling`."""

from collections.abc import Iterator

import numpy as np

from shortmt.tables.corpus import by_length
from shortmt.tables.evidence import Evidence
from shortmt.tables.scored import Row, notes

RECORDED = ("train_pairs", "tune_pairs", "updates", "best_update", "dev_loss", "seconds", "device")


def training(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.pair.systems:
        for seed, record in evidence.training(system).items():
            row = {
                "system": system.name,
                "seed": seed,
                **{key: record.get(key) for key in RECORDED},
            }
            if system.kind == "neural":
                for side in ("source", "target"):
                    row[f"{side}_tokens_per_update"] = record[f"{side}_tokens"] / record["updates"]
            yield row | {"note": evidence.note(system)}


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
