"""The table rows and claims on calibration."""

from collections.abc import Iterator

import numpy as np

from shortmt.analyses.calibration.ece import BINS, bin_counts, inf_ece, inf_ece_floor
from shortmt.formats.prepared import bucket_indices
from shortmt.metrics.sums import Values, ratio
from shortmt.statistics.counts import Counts, Mask
from shortmt.statistics.intervals import TOO_FEW, Estimate
from shortmt.statistics.plans import BASELINE, SystemPlan
from shortmt.statistics.rare import Exposure
from shortmt.statistics.scored import Row, Table, Term
from shortmt.study.tables.analyses import unsigned_row
from shortmt.study.tables.effects import ABOVE, BELOW, Claim, Effects, NotRun, noted
from shortmt.study.tables.evidence import Evidence
from shortmt.tsv import read_table

# Buckets with fewer tokens are left out of the equal-size comparison, or they would shrink it.
FEWEST_EQUAL_TOKENS = 300


def tokens_in(counts: Counts, rows: Mask) -> float:
    """The output tokens of some segments, as a mean over seeds."""
    sums = counts.sums(rows)
    return float(np.mean(sum(sums[f"tokens{n}"] for n in range(BINS))))


def thinned_ece(
    counts: Counts, rows: Mask, tokens: float, weights: Values, random: np.random.Generator
) -> Values:
    """Return Inf-ECE by resample and seed, after subsampling segments down to about `tokens`."""
    kept = random.random(weights.shape) < tokens / tokens_in(counts, rows)
    kept[~kept.any(axis=1)] = True
    values = inf_ece(counts.sums(rows, weights * kept))
    # Resample 0 is the point estimate, so average it over all the subsamples.
    values[0] = np.nanmean(inf_ece(counts.sums(rows, kept.astype(float))), axis=0)
    return values


def calibration(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.systems_with("calibration"):
        counts = read_counts(evidence, system)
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
        counts = read_counts(evidence, system)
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


def read_counts(evidence: Evidence, system: SystemPlan) -> Counts:
    tokens = (read_table(run.calibration) for run in evidence.runs(system).values())
    return evidence.counts([bin_counts(t[t["end"] == 0], evidence.sizes["dev"]) for t in tokens])


def estimates(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    counts = read_counts(evidence, system)
    for bucket, rows in evidence.by_bucket("dev"):
        bootstrap, where = evidence.bootstrap(rows), {"split": "dev", "bucket": bucket}
        sums = bootstrap.sums(counts)
        yield where | unsigned_row("inf_ece", bootstrap.estimate(inf_ece(sums)))
        for n in range(BINS):
            tokens = sums[f"tokens{n}"]
            for name, count, exposure in (
                ("accuracy", "right", Exposure(tokens[0].mean(), is_share=True)),
                ("confidence", "confidence", None),
            ):
                values = 100 * ratio(sums[f"{count}{n}"], tokens)
                found = bootstrap.estimate(values, exposure=exposure)
                yield where | {"bin": n + 1} | unsigned_row(name, found)


def short_miscalibration(effects: Effects) -> Estimate:
    evidence = effects.evidence
    counts = read_counts(evidence, effects.system(BASELINE, "calibration"))
    if not len(evidence.training_lengths) or effects.system(BASELINE).pretrained:
        raise NotRun("the baseline's training data is not known")
    largest = int(np.bincount(bucket_indices(evidence.training_lengths, evidence.buckets)).argmax())
    if largest == 0:
        raise NotRun("the short bucket is itself the one with most training data")
    both = effects.rows("dev", 0), effects.rows("dev", largest)
    tokens = min(tokens_in(counts, rows) for rows in both)
    if not tokens:
        raise NotRun("the output for one of the buckets has no tokens")
    draws = evidence.bootstrap(both[0] | both[1])
    short, other = (thinned_ece(counts, r, tokens, draws.weights(r), draws.random) for r in both)
    found = draws.estimate(short - other)
    if min(draws.within(rows).units for rows in both) < 2:
        found = Estimate(found.effect, np.nan, np.nan, np.nan, TOO_FEW)
    label = evidence.buckets.labels[largest]
    return noted(found, f"against {label}, at {tokens:,.0f} tokens each")


def _term(effects: Effects, name: str, sign: int = 1) -> Term:
    system = effects.system(name, "calibration")
    return Term(system, read_counts(effects.evidence, system), sign)


def calibration_change(effects: Effects, system: str) -> Estimate:
    effects.as_built_in(system)
    terms = _term(effects, system), _term(effects, BASELINE, -1)
    return effects.on_short("dev", "inf_ece", inf_ece, *terms)


CLAIMS = {
    "short-miscalibrated": Claim(
        "Inf-ECE is higher on short texts than in the bucket with most training data",
        "Wan, figure 4",
        ABOVE,
        short_miscalibration,
    ),
    "upsample-calibrates": Claim(
        "Upsampling lowers Inf-ECE on short texts",
        "Wan, figure 4",
        BELOW,
        lambda e: calibration_change(e, "upsample"),
    ),
}


TABLES = {
    "calibration": Table(
        calibration,
        "system seed bucket tokens accuracy confidence inf_ece inf_ece_floor inf_ece_equal "
        "equal_tokens end_confidence note",
    ),
    "reliability": Table(
        reliability,
        "system seed bucket bin_low bin_high tokens accuracy confidence note",
    ),
}
