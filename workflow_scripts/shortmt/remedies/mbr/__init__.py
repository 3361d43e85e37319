"""The remedy `mbr`: minimum Bayes risk decoding over an n-best list."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from shortmt.remedies.base import Remedy
from shortmt.remedies.settings import Choice, Utility

if TYPE_CHECKING:
    from shortmt.metrics.sums import Values
    from shortmt.systems.candidates import Candidate


class MinimumBayesRisk(Remedy):
    built_into = "choose"
    section = ""
    systems: ClassVar[dict[str, dict[str, Any]]] = {"mbr": {"mbr": "chrf"}}

    mbr: Utility | None = None
    """Use minimum Bayes risk decoding, with `chrf`, `ter` or `both` as the utility."""
    settings: Choice = Choice()
    """Taken from the study's `candidates` and `scoring`, so it has no section of its own."""

    def rescore(self, scores: Values, candidates: Sequence[Candidate], language: str) -> Values:
        import numpy as np

        from shortmt.remedies.mbr.utility import utilities

        assert self.mbr
        texts = [str(one.text) for one in candidates]
        weights = np.exp(self.settings.sharpness * (scores - scores.max(axis=-1, keepdims=True)))
        expected: Values = (
            weights @ utilities(texts, self.mbr, language, self.settings.case_sensitive).T
        )
        return expected
