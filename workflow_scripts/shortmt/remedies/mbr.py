"""The remedy `mbr`: minimum Bayes risk decoding over an n-best list."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from shortmt.remedies.base import Remedy
from shortmt.sections import Section
from shortmt.text.tokens import remembering_tokens

if TYPE_CHECKING:
    from shortmt.metrics.sums import Values
    from shortmt.systems.candidates import Candidate


Utility = Literal["chrf", "ter", "both"]


class Choice(Section):
    """The settings for reranking an n-best list, apart from the length reward."""

    mbr: Utility | None = None
    """The utility metric for MBR decoding. If None, the candidate with the highest score wins."""
    sharpness: float = 1
    """As in `candidates`."""
    case_sensitive: bool = False
    """As in `scoring`."""


def utilities(texts: Sequence[str], utility: Utility, language: str, keep_case: bool) -> Values:
    """Return a (candidate, pseudo-reference) matrix of chrF, -TER or their sum, in percent."""
    import numpy as np

    from shortmt.metrics.base import Lines
    from shortmt.metrics.ngrams import CHRF_ORDERS, SharedNgrams, chrf_against_each
    from shortmt.metrics.ter import Alignments
    from shortmt.ragged import Numbering, Ragged

    count = len(texts)
    found = np.zeros((count, count))
    if utility != "ter":
        characters = Ragged.of_characters(["".join(text.split()) for text in texts] * 2)
        lines = Lines(np.array([0, 2 * count]), count)
        found += chrf_against_each(SharedNgrams.of(characters, lines, CHRF_ORDERS))[0]
    if utility != "chrf":
        tokens = [remembering_tokens(language)(text).compared for text in texts]
        words = Ragged.of_words(tokens, Numbering(keep_case))
        own, theirs = np.divmod(np.arange(count * count), count)
        edits = Alignments(words, own, theirs).counts.sum(axis=1).reshape(count, count)
        # Against an empty reference, sacrebleu's TER is 0 for an empty output and otherwise 100.
        found -= 100 * np.where(words.lengths, edits / np.maximum(1, words.lengths), edits > 0)
    return found


def agreements(texts: Sequence[str], language: str) -> list[float]:
    """Each text's mean utility against all of them, as in minimum Bayes risk decoding."""
    return list(map(float, utilities(list(texts), "both", language, False).mean(axis=1)))


class MinimumBayesRisk(Remedy):
    keeps_subwords = True
    section = ""
    systems: ClassVar[dict[str, dict[str, Any]]] = {"mbr": {"mbr": "chrf"}}

    mbr: Utility | None = None
    """Use minimum Bayes risk decoding, with `chrf`, `ter` or `both` as the utility."""
    settings: Choice = Choice()
    """Taken from the study's `candidates` and `scoring`, so it has no section of its own."""

    def rescore(self, scores: Values, candidates: Sequence[Candidate], language: str) -> Values:
        import numpy as np

        assert self.mbr
        texts = [str(one.text) for one in candidates]
        weights = np.exp(self.settings.sharpness * (scores - scores.max(axis=-1, keepdims=True)))
        expected: Values = (
            weights @ utilities(texts, self.mbr, language, self.settings.case_sensitive).T
        )
        return expected
