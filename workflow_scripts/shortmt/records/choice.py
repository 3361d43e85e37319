"""The remedies that need no training: a reward a word, and minimum Bayes risk."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shortmt.corpus.words import remembering_split
from shortmt.hypotheses.candidates import Candidate
from shortmt.records.utility import utilities
from shortmt.study.remedies import Choice


def choose(
    candidates: Sequence[Candidate], choice: Choice, language: str, rewards: ArrayLike
) -> NDArray[np.intp]:
    """For each reward, the index of the candidate to write. The earliest wins a tie.

    The reward corrects the model's log probabilities, and MBR takes its expectation under those.
    """
    texts = [str(one.text) for one in candidates]
    words = [len(remembering_split(language)(text)) for text in texts]
    scores = np.array([one.log_prob for one in candidates]) + np.outer(
        np.asarray(rewards), np.array(words)
    )
    if choice.mbr:
        weights = np.exp(choice.sharpness * (scores - scores.max(axis=1, keepdims=True)))
        scores = weights @ utilities(texts, choice.mbr, language, choice.case_sensitive).T
    return np.asarray(scores.argmax(axis=1))
