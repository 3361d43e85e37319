"""Intervals of events that are rare, or never seen."""

import numpy as np
import pytest
from scipy import stats

from made_up import MadeUp
from shortmt.statistics.counts import Counts
from simulation import KINDS, Simulated, counts_of, rare_coverage

# With no event in 100 trials, (1 - p)^100 = 0.025. With none in 800 words, exp(-800 r) = 0.025.
OF_SEGMENTS, OF_WORDS = 3.62167, 0.461110


def first(count, of=100):
    return counts_of(np.arange(of) < count)


def bounds(metric, *counts, documents=range(100)):
    found = Simulated(documents).rare(metric, *counts)
    return found.low, found.high


@pytest.mark.parametrize(
    ("metric", "counts", "expected"),
    [
        ("copy_rate", [0], (0, OF_SEGMENTS)),
        ("copy_rate", [100], (100 - OF_SEGMENTS, 100)),
        ("copy_rate", [0, 0], (-OF_SEGMENTS, OF_SEGMENTS)),
        ("copy_rate", [40, 40], (-OF_SEGMENTS, OF_SEGMENTS)),
        ("copy_rate", [0, 100], (-100, OF_SEGMENTS - 100)),
        ("over_ratio", [0], (0, OF_WORDS)),
        ("over_ratio", [0, 0], (-OF_WORDS, OF_WORDS)),
    ],
)
def test_cases_worked_on_paper(metric, counts, expected):
    assert bounds(metric, *map(first, counts)) == pytest.approx(expected, abs=1e-5)


def test_the_upper_bound_is_scipys_exact_one_and_rises_with_the_count():
    scored = Simulated(range(100), resamples=10_000)
    highs = [scored.rare("copy_rate", first(count)).high for count in range(6)]
    exact = [100 * stats.binomtest(count, 100).proportion_ci().high for count in range(6)]
    assert highs == sorted(highs)
    assert highs == pytest.approx(exact, rel=0.03)  # Resampling estimates the variance.


def test_many_events_keep_the_t_interval():
    scored, counts = Simulated(range(400)), first(200, of=400)
    sums = scored.draws.sums(counts)
    assert scored.rare("copy_rate", counts) == scored.draws.estimate(100 * sums["events"] / 400)


def test_where_documents_are_resampled_each_is_one_trial():
    found = bounds("copy_rate", first(0, of=400), documents=np.arange(400) // 4)
    assert found == pytest.approx((0, OF_SEGMENTS), abs=1e-5)


@pytest.mark.parametrize("scale", [0.001, 1000])
def test_lines_of_no_weight_are_no_evidence_and_the_scale_of_weights_is_none(scale):
    weights = scale * (np.arange(300) < 100)
    plain = counts_of(np.zeros(300), 8 * weights)
    counts = Counts([*plain.columns, "weight"], np.dstack([plain.values, weights[:, None]]))
    highs = [bounds(m, counts, documents=range(300))[1] for m in ("copy_rate", "over_ratio")]
    assert highs == pytest.approx([OF_SEGMENTS, OF_WORDS], abs=1e-5)


@pytest.mark.parametrize("count", range(8))
def test_an_interval_rules_out_0_just_where_the_p_value_does(count):
    found = Simulated(range(100)).rare("copy_rate", first(count), first(0))
    assert (found.low > 0) == (found.p < 0.05)


@pytest.mark.parametrize("expected", [1, 3, 5])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if "bursts" not in kind])
def test_rare_events_are_covered(kind, expected):
    assert rare_coverage(200, kind, expected, segments=120) >= 93


def test_no_table_has_an_interval_of_no_width(tmp_path):
    def plant(what, **_):  # No output has a word too many, and every token is right.
        return {"over": -0.2, "gap": -1}.get(what, 0)

    analyses = ["sweep", "calibration", "toy"]
    space = MadeUp(tmp_path, plant, systems=["baseline", "upsample"], analyses=analyses, seeds=[1])
    for name in ("summary", "comparisons", "analyses", "claims", "advice"):
        table = space.built(name)
        for low in table.columns[table.columns.str.endswith("low")]:
            assert not (table[low] >= table[low.replace("low", "high")]).any(), (name, low)
    short = "split == 'test' and bucket == '[1,10]' and metric == 'over_ratio'"
    for name in ("summary", "comparisons", "analyses"):  # 3.689 edits in 640 words.
        assert space.table(name).query(short)["high"].iloc[0] == pytest.approx(0.576387)
    accuracy = space.table("analyses").query("metric == 'accuracy'").dropna(subset="mean")
    assert set(accuracy["high"]) == {100} and accuracy["low"].between(95, 99.9).all()
