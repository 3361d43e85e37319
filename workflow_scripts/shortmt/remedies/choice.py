"""Reranks an n-best list with a system's remedies, and chooses one candidate."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shortmt.remedies.base import Remedy
from shortmt.remedies.mbr import MinimumBayesRisk
from shortmt.remedies.settings import Choice
from shortmt.systems.candidates import Candidate
from shortmt.text.words import remembering_split


def choose(
    candidates: Sequence[Candidate],
    choice: Choice,
    language: str,
    rewards: ArrayLike,
    remedies: Sequence[Remedy] = (),
) -> NDArray[np.intp]:
    """Return the index of the best candidate for each of `rewards`. The earliest wins a tie.

    The length reward and `remedies` adjust the model's log probabilities, in that order. Minimum
    Bayes risk decoding then takes its expectation under the adjusted probabilities.
    """
    texts = [str(one.text) for one in candidates]
    words = [len(remembering_split(language)(text)) for text in texts]
    scores = np.array([one.log_prob for one in candidates]) + np.outer(
        np.asarray(rewards), np.array(words)
    )
    mbr = [MinimumBayesRisk(mbr=choice.mbr, settings=choice)] if choice.mbr else []
    for remedy in (*remedies, *mbr):
        scores = remedy.rescore(scores, candidates, language)
    return np.asarray(scores.argmax(axis=1))
