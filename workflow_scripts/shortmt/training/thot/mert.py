"""Minimum error rate training (Och 2003): tunes feature weights for BLEU over n-best lists."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shortmt.metrics.bleu import BLEU_COUNTS, bleu
from shortmt.metrics.sums import Values

# The moves tried along each weight, as multiples of the weights' mean size.
STEPS = np.array([sign * 0.02 * 1.5**n for n in range(13) for sign in (1, -1)])
RESTARTS = 4


@dataclass
class CandidateList:
    """One segment's n-best list: each candidate's feature values and BLEU statistics."""

    features: Values
    counts: Values


def corpus_bleu(totals: Values) -> Values:
    return bleu({"segments": 1, **dict(zip(BLEU_COUNTS, totals.T, strict=True))})


def _scores(lists: Sequence[CandidateList], weights: Values) -> Values:
    """BLEU for each row of `weights`."""
    chosen = (one.counts[(one.features @ weights.T).argmax(axis=0)] for one in lists)
    return corpus_bleu(np.sum(list(chosen), axis=0))


def optimise(
    lists: Sequence[CandidateList],
    start: Values,
    lowest: Values,
    highest: Values,
    random: np.random.Generator,
) -> Values:
    """Return the weights with the best BLEU, by coordinate ascent within the given bounds.

    The search begins at `start`, and restarts from random points near it.
    """
    scale = np.abs(start).mean()
    moves = scale * np.concatenate([np.outer(STEPS, axis) for axis in np.eye(len(start))])
    best, best_score = start, float(_scores(lists, start[None])[0])
    for restart in range(1 + RESTARTS):
        weights = start + bool(restart) * random.normal(0, scale / 3, len(start))
        score = -np.inf
        while True:
            trials = np.clip(weights + moves, lowest, highest)
            scores = _scores(lists, trials)
            if scores.max() <= score:
                break
            weights, score = trials[scores.argmax()], float(scores.max())
        if score > best_score:
            best, best_score = weights, score
    return best
