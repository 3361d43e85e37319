"""Studies with a known true effect, to see how often intervals cover it.

python tests/simulation.py            prints the coverage of intervals (docs/results.md)
python tests/simulation.py power      prints the real power of planned designs
"""

import sys
from dataclasses import astuple

import numpy as np

from shortmt.metrics.sums import mean_of, per_reference_token
from shortmt.statistics.counts import Counts
from shortmt.statistics.plans import PairPlan, SystemPlan
from shortmt.statistics.power import Goal, Variances
from shortmt.statistics.scored import Scored
from shortmt.statistics.settings import Statistics
from shortmt.text.buckets import Buckets

TER = per_reference_token("edits")
RARE = {"copy_rate": mean_of("events", 100), "over_ratio": per_reference_token("events")}
BASELINE, APART, ON_BASELINE = (
    SystemPlan(name=name, seeds=[1], splits=["test"], base=base)
    for name, base in (("baseline", None), ("apart", None), ("tuned", "baseline"))
)
PAIR = PairPlan(name="en-de", systems=[BASELINE, APART, ON_BASELINE])


class Simulated(Scored):
    """A test set with no text, for counts that are made up."""

    records = test_text = test_set = None

    def __init__(self, documents, resamples=200):
        self.rows = np.ones(len(documents), bool)
        statistics, splits = Statistics(resamples=resamples), {"test": self.rows}
        super().__init__(PAIR, Buckets(), statistics, self.rows * 1, np.array(documents), splits)
        self.draws = self.bootstrap(self.rows)

    def rare(self, metric, counts, before=None):
        """One system's figure or, given the baseline's counts too, its change."""
        exposure = self.draws.exposures(counts)[metric]
        after = RARE[metric](self.draws.sums(counts))
        if before is None:
            return self.draws.estimate(after, exposure=exposure)
        earlier = RARE[metric](self.draws.sums(before))
        return self.change(self.draws, APART, after, earlier, exposure)


def counts_of(events, words=8):
    """One seed's events in each segment."""
    values = np.stack(np.broadcast_arrays(1.0, events, words), axis=1)
    return Counts(["segments", "events", "ref_tokens"], values[:, None])


def two_systems(
    random, seeds, seed_sd, gain, segments=1273, documents=400, resamples=200, on_baseline=False
):
    """A test set, and the TER by resample and seed of two systems that lie `gain` apart.

    Documents differ in how hard they are and in how much they gain, segments likewise, and each
    trained model has an offset of its own, with `seed_sd` TER, and its own luck on each segment.
    A model that is built `on_baseline` keeps the baseline's offset, and adds a fifth as much.
    """
    document = random.integers(documents, size=segments)
    tokens = random.integers(3, 13, segments)
    hardness = random.normal(0.54, 0.08, documents)[document] + random.normal(0, 0.2, segments)
    change = random.normal(-gain / 100, 0.04, documents)[document] + random.normal(0, 0.1, segments)
    scored, figures = Simulated(document, resamples), []
    offsets = random.normal(0, seed_sd / 100, (2, seeds))
    if on_baseline:
        offsets[0] = offsets[1] + offsets[0] / 5
    for offset, rate in zip(offsets, (hardness + change, hardness), strict=True):
        luck = offset + random.normal(0, 0.06, (segments, seeds))
        lengths = np.repeat(tokens[:, None], seeds, axis=1)
        values = np.stack([(rate[:, None] + luck) * lengths, lengths], axis=2)
        figures.append(TER(scored.draws.sums(Counts(["edits", "ref_tokens"], values))))
    return scored, figures


def simulate(random, seeds, seed_sd, gain, on_baseline=False, **size):
    """One estimate of a change of -`gain` TER, on short texts of the paper's number and length."""
    scored, figures = two_systems(random, seeds, seed_sd, gain, on_baseline=on_baseline, **size)
    return scored.change(scored.draws, ON_BASELINE if on_baseline else APART, *figures)


def pilot(seeds, seed_sd, trials, segments, on_baseline=False, random=None):
    """The variances of a first study, as the mean over `trials` such studies."""
    random, found = random or np.random.default_rng(2), []
    for _ in range(trials):
        size = {"segments": segments, "documents": segments // 3, "on_baseline": on_baseline}
        scored, (after, before) = two_systems(random, seeds, seed_sd, 0, **size)
        terms = [after - before] if on_baseline else [after, -before]
        found.append(astuple(Variances.of(terms, segments, scored.draws.units)))
    means = np.mean(found, axis=0)
    return Variances(seeds, segments, round(means[2]), *means[3:])


def rates(trials, seeds, seed_sd, gain=2, **size):
    """How often the interval covers the truth, and how often it shows a gain, in percent."""
    random = np.random.default_rng(1)
    found = [simulate(random, seeds, seed_sd, gain, **size) for _ in range(trials)]
    covered = np.mean([one.low <= -gain <= one.high for one in found])
    return 100 * covered, 100 * np.mean([one.high < 0 for one in found])


def planned_power(trials, seed_sd, gain, on_baseline, pilots, random=None):
    """The design that pilots of 3 seeds and 300 segments plan for a gain, and its real power."""
    found = pilot(3, seed_sd, pilots, 300, on_baseline, random)
    seeds, segments = found.joint(Goal(gain))
    size = {"segments": segments, "documents": segments // 3, "on_baseline": on_baseline}
    return seeds, segments, rates(trials, seeds, seed_sd, gain, resamples=100, **size)[1]


# For each kind of rare event: its metric, the segments and the words that one strikes, and whether
# it is a change from a baseline that has a quarter as many.
KINDS = {
    "flag": ("copy_rate", 1, 1, False),
    "flag on whole documents": ("copy_rate", 4, 1, False),
    "change in a flag": ("copy_rate", 1, 1, True),
    "single edits": ("over_ratio", 1, 1, False),
    "change in single edits": ("over_ratio", 1, 1, True),
    "edits in bursts of five": ("over_ratio", 1, 5, False),
}


def rare_coverage(trials, kind, expected, segments=400):
    """How often the interval covers the truth, in percent, if `expected` events strike test."""
    metric, run, burst, is_change = KINDS[kind]
    random, scored = np.random.default_rng(1), Simulated(np.arange(segments) // run)
    chance = expected * run / segments

    def drawn(chance):
        return counts_of(burst * np.repeat(random.random(segments // run) < chance, run))

    truth = 100 * chance * burst * (0.75 if is_change else 1) / (8 if metric == "over_ratio" else 1)
    found = (
        scored.rare(metric, drawn(chance), drawn(chance / 4) if is_change else None)
        for _ in range(trials)
    )
    return 100 * np.mean([one.low <= truth <= one.high for one in found])


def print_power():
    print("seed sd | built on the baseline | planned seeds | segments | real power")
    for seed_sd, paired in ((0, False), (0.5, False), (1, False), (1, True)):
        print(seed_sd, paired, *planned_power(500, seed_sd, 1.5, paired, pilots=100), sep=" | ")
    random = np.random.default_rng(3)
    single = [planned_power(100, 0.5, 1.5, False, 1, random)[2] for _ in range(20)]
    print("from one pilot: least, median, most", *np.percentile(single, (0, 50, 100)))


def print_coverage():
    print("seeds | seed sd | trained apart: covered, found | built on the baseline: likewise")
    for seeds in (2, 5):
        for seed_sd in (0, 0.2, 1, 3):
            both = (rates(2000, seeds, seed_sd, on_baseline=paired) for paired in (False, True))
            print(seeds, seed_sd, *(f"{rate:.1f}%" for two in both for rate in two), sep=" | ")
    expected = (0.5, 1, 2, 3, 5, 10, 20, 40)
    print("expected events", *expected, sep=" | ")
    for kind in KINDS:
        print(kind, *(f"{rare_coverage(2000, kind, n):.1f}" for n in expected), sep=" | ")


if __name__ == "__main__":
    print_power() if sys.argv[1:] == ["power"] else print_coverage()
