import numpy as np
import pandas as pd
import pytest
from scipy import stats

from shortmt.statistics.intervals import Bootstrap, cannot_be_judged, holm, over_seeds
from shortmt.statistics.settings import Statistics
from simulation import rates


def bootstrap(documents):
    return Bootstrap(np.ones(len(documents), bool), np.array(documents), Statistics(resamples=100))


@pytest.mark.parametrize("seeds", [2, 5])
@pytest.mark.parametrize("seed_sd", [0.2, 3])
def test_about_95_percent_cover_the_truth(seeds, seed_sd):
    covered, _ = rates(500, seeds, seed_sd, segments=200, documents=50, resamples=100)
    assert 91.5 <= covered <= 98


def test_a_gain_of_2_ter_is_found_on_data_of_the_papers_size():
    assert rates(40, seeds=5, seed_sd=0.2)[1] >= 90


def test_with_no_variance_from_the_test_set_it_is_welchs_test():
    a, b = np.array([3.0, 4.5, 4.1]), np.array([1.0, 2.9, 0.3, 1.1, 2.0])
    found = bootstrap(range(30)).estimate(np.tile(a, (101, 1)), -np.tile(b, (101, 1)))
    welch = stats.ttest_ind(a, b, equal_var=False)
    expected = (*welch.confidence_interval(), welch.pvalue)
    assert (found.low, found.high, found.p) == pytest.approx(expected)


def test_documents_are_resampled_whole_unless_they_are_few():
    many, few = bootstrap(np.arange(60) // 2), bootstrap(np.arange(60) // 20)
    assert (many.resampled, few.resampled) == ("documents", "segments")
    for draws, together in ((many, True), (few, False)):
        weights = draws.weights(np.ones(60, bool))
        assert np.array_equal(weights[:, ::2], weights[:, 1::2]) == together


def test_one_segment_gives_no_interval():
    found = bootstrap([1]).estimate(np.full((101, 2), 5.0))
    assert found.effect == 5 and np.isnan([found.low, found.high, found.p]).all()


def test_the_same_difference_everywhere_has_no_interval_and_is_judged_by_the_sign_test():
    found = [
        bootstrap(range(units)).estimate(np.full((101, 1), effect), is_difference=True)
        for units, effect in ((3, 5.0), (8, 5.0), (3, 0.0), (1, 5.0))
    ]
    table = pd.DataFrame(found)
    assert table["p"][:3].tolist() == [0.25, 1 / 128, 1]
    assert table[["low", "high"]].isna().all(axis=None)
    assert cannot_be_judged(table).tolist() == [True, False, False, True]


def test_seeds_that_all_give_the_same_give_no_interval():
    found = over_seeds([0.97] * 3)
    assert found.effect == pytest.approx(0.97) and np.isnan([found.low, found.high]).all()


@pytest.mark.parametrize("on_baseline", [False, True])
def test_the_rule_for_seeds_keeps_its_coverage(on_baseline):
    size = {"segments": 200, "documents": 50, "resamples": 100}
    covered, found = rates(400, 3, seed_sd=3, gain=4, on_baseline=on_baseline, **size)
    assert 91.5 <= covered <= 98
    assert (found > 70) == on_baseline  # Pairing takes out the luck that the two models share.


def test_holm_on_a_case_worked_by_hand():
    assert holm([0.03, 0.01, 0.035, np.nan]) == pytest.approx([0.09, 0.04, 0.09, 1])
