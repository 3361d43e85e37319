"""Tables on how sure a model is: `calibration`, `reliability` and `uncertainty`."""

from collections.abc import Iterator

import numpy as np

from shortmt.records.calibration import BINS, inf_ece, inf_ece_floor
from shortmt.records.metrics import Values, ratio
from shortmt.tables.counts import Counts, Mask
from shortmt.tables.evidence import SITES, Evidence
from shortmt.tables.scored import Row
from shortmt.tsv import read_table

# Buckets with fewer tokens are left out of the comparison at equal size, or they would set it.
FEWEST_EQUAL_TOKENS = 300


def tokens_in(counts: Counts, rows: Mask) -> float:
    """The output tokens of some segments, as a mean over seeds."""
    sums = counts.sums(rows)
    return float(np.mean(sum(sums[f"tokens{n}"] for n in range(BINS))))


def thinned_ece(
    counts: Counts, rows: Mask, tokens: float, weights: Values, random: np.random.Generator
) -> Values:
    """Inf-ECE by draw and seed, with segments left out at random until about `tokens` remain."""
    kept = random.random(weights.shape) < tokens / tokens_in(counts, rows)
    kept[~kept.any(axis=1)] = True
    values = inf_ece(counts.sums(rows, weights * kept))
    # Draw 0 is the estimate itself, which must not hang on one thinning.
    values[0] = np.nanmean(inf_ece(counts.sums(rows, kept.astype(float))), axis=0)
    return values


def calibration(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.systems_with("calibration"):
        counts = evidence.calibration(system)
        random = np.random.default_rng(evidence.statistics.seed)
        records = {seed: read_table(run.calibration) for seed, run in evidence.runs(system).items()}
        sizes = {bucket: tokens_in(counts, rows) for bucket, rows in evidence.by_bucket("dev")}
        equal = min((n for n in sizes.values() if n >= FEWEST_EQUAL_TOKENS), default=np.inf)
        for bucket, rows in evidence.by_bucket("dev"):
            ece, at_equal = inf_ece(counts.sums(rows)), np.full(len(records), np.nan)
            if sizes[bucket] >= equal:
                ones = np.ones((evidence.statistics.resamples, rows.sum()))
                at_equal = thinned_ece(counts, rows, equal, ones, random)[0]
            for index, (seed, every) in enumerate(records.items()):
                own = every[rows[every["line"].to_numpy(np.int64) - 1]]
                tokens, ends = own[own["end"] == 0], own[own["end"] == 1]
                yield {
                    "system": system.name,
                    "seed": seed,
                    "bucket": bucket,
                    "tokens": len(tokens),
                    "accuracy": 100 * tokens["right"].mean(),
                    "confidence": 100 * tokens["confidence"].mean(),
                    "inf_ece": ece[index],
                    "inf_ece_floor": inf_ece_floor(tokens["confidence"].to_numpy(), random),
                    "inf_ece_equal": at_equal[index],
                    "equal_tokens": round(equal) if sizes[bucket] >= equal else np.nan,
                    "end_confidence": 100 * ends["confidence"].mean(),
                    "note": evidence.note(system),
                }


def reliability(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.systems_with("calibration"):
        counts = evidence.calibration(system)
        for bucket, rows in evidence.by_bucket("dev"):
            sums = counts.sums(rows)
            for index, seed in enumerate(system.seeds):
                for n in range(BINS):
                    tokens = sums[f"tokens{n}"][index]
                    yield {
                        "system": system.name,
                        "seed": seed,
                        "bucket": bucket,
                        "bin_low": 100 * n / BINS,
                        "bin_high": 100 * (n + 1) / BINS,
                        "tokens": tokens,
                        "accuracy": 100 * float(ratio(sums[f"right{n}"][index], tokens)),
                        "confidence": 100 * float(ratio(sums[f"confidence{n}"][index], tokens)),
                        "note": evidence.note(system),
                    }


def uncertainty(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.systems_with("uncertainty"):
        counts = evidence.uncertainty(system)
        for index, seed in enumerate(system.seeds):
            for site in SITES:
                for bucket, rows in evidence.by_bucket("dev"):
                    sums = {name: values[index] for name, values in counts.sums(rows).items()}
                    segments = sums["segments"]
                    yield {
                        "system": system.name,
                        "seed": seed,
                        "site": site,
                        "bucket": bucket,
                        "segments": segments,
                        "uncertainty": float(ratio(sums[site], segments)),
                        "uncertainty_x_tokens": float(ratio(sums[f"{site} x tokens"], segments)),
                        "note": evidence.note(system),
                    }
