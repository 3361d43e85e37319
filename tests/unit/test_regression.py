"""The probe's least squares, against NumPy's on the whole matrix and an exhaustive search."""

from itertools import combinations

import numpy as np
import pytest

from shortmt.analyses.regression import METHODS, Moments, Regression, predict, validated_fit


def moments_of(states, target):
    moments = Moments(states.shape[1])
    for part in np.array_split(np.arange(len(target)), 3):
        moments.add(states[part], target[part])
    return moments


def direct(states, target, units):
    rows = np.column_stack([np.ones(len(target)), states[:, list(units)]]).astype(float)
    missed = target - rows @ np.linalg.lstsq(rows, target, rcond=1e-10)[0]
    return 1 - missed.var() / target.var()


def made_up(seed, tokens=300, units=8):
    random = np.random.default_rng(seed)
    states = random.normal(3, 1, (tokens, units)) @ random.normal(size=(units, units))
    target = states @ random.normal(size=units) + random.normal(20, 2, tokens)
    return states.astype(np.float32), target


@pytest.mark.parametrize("seed", range(8))
def test_each_search_finds_what_trying_every_set_does(seed):
    states, target = made_up(seed)
    moments = moments_of(states, target)
    regression = Regression(moments)

    def best(sets):
        return max(sets, key=lambda units: direct(states, target, units))

    greedy = ()
    alone = sorted(range(8), key=lambda unit: -direct(states, target, [unit]))
    found = {method: choose(regression, 5, 70) for method, choose in METHODS.items()}
    for k in range(1, 6):
        greedy = best([(*greedy, unit) for unit in range(8) if unit not in greedy])
        assert found["greedy"][k - 1] == greedy and found["single"][k - 1] == tuple(alone[:k])
        assert found["beam"][k - 1] == best(combinations(alone, k))
    for units in (units for sets in found.values() for units in sets):
        assert moments.r2(regression.fit(units)) == pytest.approx(direct(states, target, units))


def test_a_beam_finds_the_pair_that_greed_misses():
    target, loud, quiet = np.random.default_rng(0).normal(size=(3, 500))
    states = np.column_stack([target + quiet, target + 5 * loud, loud])
    regression = Regression(moments_of(states, target))
    assert 0 in regression.beam(2, 1)[1] and set(regression.beam(2, 3)[1]) == {1, 2}


@pytest.mark.parametrize("method", METHODS)
def test_constant_and_duplicate_units_add_nothing_and_break_nothing(method):
    states, target = made_up(1, units=3)
    padded = np.column_stack(
        [np.full(300, 7.3), states, states[:, 0], 2 * states[:, 1], np.zeros(300)]
    )
    moments = moments_of(padded, target)
    regression = Regression(moments)
    sets = METHODS[method](regression, 10, 20)
    assert all(len(set(units)) == len(units) for units in sets) and len(sets[-1]) == 7
    assert moments.r2(regression.fit(sets[-1])) == pytest.approx(direct(states, target, range(3)))
    if method in ("greedy", "beam"):
        assert moments.r2(regression.fit(sets[2])) == pytest.approx(
            direct(states, target, range(3))
        )


def test_held_out_r2_is_that_of_the_predictions_and_exposes_a_fit_to_noise():
    random = np.random.default_rng(2)
    (seen, fresh), (wanted, truth) = random.normal(size=(2, 60, 40)), random.normal(size=(2, 60))
    fitted, held_out = moments_of(seen, wanted), moments_of(fresh, truth)
    weights = Regression(fitted).fit(range(40))
    direct_r2 = 1 - ((predict(weights, fresh) - truth) ** 2).mean() / truth.var()
    assert held_out.r2(weights) == pytest.approx(direct_r2) and direct_r2 < -0.5 < 0.5 < fitted.r2(
        weights
    )
    folds = [moments_of(seen[n::5], wanted[n::5]) for n in range(5)]
    assert held_out.r2(validated_fit(folds, range(40))) > -0.2
