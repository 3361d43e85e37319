import numpy as np

from shortmt.training.thot import optimise

GOOD, BAD = [6, 6, 6, 5, 4, 3, 6, 5, 4, 3], [6, 6, 1, 0, 0, 0, 6, 5, 4, 3]


def test_it_finds_weights_that_choose_the_better_candidate_within_their_bounds():
    # The good candidate wins only if the second weight is over twice the first.
    lists = [(np.array([[2.0, 0], [0, 1]]), np.array([BAD, GOOD]))] * 3
    low, high = np.array([0.5, 0]), np.array([9.0, 9])
    weights = optimise(lists, np.ones(2), low, high, np.random.default_rng(1))
    assert weights[1] > 2 * weights[0] >= 1
