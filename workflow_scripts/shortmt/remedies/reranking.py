"""Chooses one candidate of each n-best list, by the hooks `choice` and `fit` of some remedies."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from shortmt.files import read_json, read_lines
from shortmt.formats.prepared import DataFiles, read_references, read_segments
from shortmt.progress import counted
from shortmt.remedies.base import Dev, Remedy, Source
from shortmt.sections import Count, Section
from shortmt.systems.candidates import Candidate, Pools
from shortmt.systems.translator import Answer, Segment, Translator, Wrapper, split_searches
from shortmt.text.buckets import Buckets

if TYPE_CHECKING:
    from shortmt.remedies.mix import Indices

Encode = Callable[[Sequence[str]], tuple[list[list[str]], list[list[str]]]]
"""Gives the words and the subwords of some texts, as a study would prepare them."""


class Candidates(Section):
    """The n-best list that the remedies `length_reward` and `mbr` rerank."""

    beam: Count = 12
    """The beam size for the n-best list. The output of plain decoding is added to the list."""
    sharpness: float = Field(default=1, ge=0)
    """`mbr` weights each candidate by its probability to this power. At 0 the weights are equal."""


def best(candidates: Sequence[Candidate], remedies: Iterable[Remedy], language: str) -> Indices:
    """The best candidate's index for each row of the final scores. The earliest wins a tie."""
    import numpy as np

    scores = np.array([[one.log_prob for one in candidates]])
    for remedy in remedies:
        scores = remedy.rescore(scores, candidates, language)
    return np.asarray(scores.argmax(axis=1))


class Reranker:
    """A system's remedies for n-best lists. At most one of them has the hook `fit`."""

    def __init__(self, remedies: Sequence[Remedy], language: str) -> None:
        self._remedies, self._language = remedies, language
        self.fitter = next((one for one in remedies if "fit" in one.hooks), None)

    def _best_with(self, fitted: Remedy, candidates: Sequence[Candidate]) -> Indices:
        remedies = (fitted if one is self.fitter else one for one in self._remedies)
        return best(candidates, remedies, self._language)

    def fit(self, data: DataFiles, lists: Pools, buckets: Buckets, case_sensitive: bool) -> Any:
        """What the fitter learns from dev's n-best lists."""
        assert self.fitter
        dev = Dev(
            sources=read_lines(data.raw("dev", "src")),
            references=read_references(data, "dev"),
            lists=lists,
            segments=read_segments(data, "dev"),
            language=self._language,
            buckets=buckets,
            case_sensitive=case_sensitive,
            best=self._best_with,
        )
        return self.fitter.fit(dev)

    def chosen(
        self, lists: Pools, fitted: Path, sources: Callable[[], Iterable[Source]]
    ) -> list[Candidate]:
        """`fitted` holds the result of `fit`. It and `sources` are read only for a fitter."""
        ranked = counted(lists, "segments ranked", len(lists))
        if not self.fitter:
            return [pool[best(pool, self._remedies, self._language)[0]] for pool in ranked]
        found = read_json(fitted)
        remedies = (self.fitter.fitted(found, source) for source in sources())
        both = zip(ranked, remedies, strict=True)
        return [pool[self._best_with(remedy, pool)[0] if remedy else 0] for pool, remedy in both]


class Reranked(Wrapper):
    """A translator that answers with what remedies choose from n-best lists of `size`."""

    def __init__(
        self, inner: Translator, remedies: Sequence[Remedy], size: int, fitted: Path, encode: Encode
    ) -> None:
        super().__init__(inner)
        self._reranker = Reranker(remedies, inner.languages.target)
        self._size, self._fitted, self._encode = size, fitted, encode

    def _chosen(self, segments: Sequence[Segment]) -> list[Answer]:
        def sources() -> Iterable[Source]:
            words, subwords = self._encode([one.text for one in segments])
            return map(Source, map(len, words), map(len, subwords))

        lists = self.inner.n_best(segments, self._size)
        chosen = self._reranker.chosen(lists, self._fitted, sources)
        return [Answer(str(one.text), not one.at_limit) for one in chosen]

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return split_searches(segments, self._chosen, self.inner.answers)
