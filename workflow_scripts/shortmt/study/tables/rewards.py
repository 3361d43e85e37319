"""The table `rewards`: the length reward that was tuned for each bucket."""

from collections.abc import Iterator

import numpy as np

from shortmt.files import read_json
from shortmt.remedies.length_reward.fit import FEWEST_TO_FIT
from shortmt.statistics.scored import Row, notes
from shortmt.study.tables.evidence import Evidence

NO_REWARD = "none: no reward beats plain decoding on dev"
TOO_FEW = "too few dev segments: fitted on all of dev"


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
