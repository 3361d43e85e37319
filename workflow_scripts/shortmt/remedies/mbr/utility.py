"""The utility matrix of minimum Bayes risk decoding: each candidate scored against every other."""

from collections.abc import Sequence

import numpy as np

from shortmt.metrics.base import Lines
from shortmt.metrics.ngrams import chrf_against_each
from shortmt.metrics.sums import Values
from shortmt.metrics.ter import Alignments
from shortmt.ragged import Numbering, Ragged
from shortmt.remedies.settings import Utility
from shortmt.text.words import remembering_tokens


def utilities(texts: Sequence[str], utility: Utility, language: str, keep_case: bool) -> Values:
    """Return a (candidate, pseudo-reference) matrix of chrF, -TER or their sum, in percent."""
    count = len(texts)
    found = np.zeros((count, count))
    if utility != "ter":
        characters = Ragged.of_characters(["".join(text.split()) for text in texts] * 2)
        found += chrf_against_each(characters, Lines(np.array([0, 2 * count]), count))[0]
    if utility != "chrf":
        tokens = [remembering_tokens(language)(text).compared for text in texts]
        words = Ragged.of_words(tokens, Numbering(keep_case))
        own, theirs = np.divmod(np.arange(count * count), count)
        edits = Alignments(words, own, theirs).counts.sum(axis=1).reshape(count, count)
        # Against an empty reference, sacrebleu's TER is 0 for an empty output and otherwise 100.
        found -= 100 * np.where(words.lengths, edits / np.maximum(1, words.lengths), edits > 0)
    return found
