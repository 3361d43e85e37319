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
from shortmt.text.buckets import Buckets

if TYPE_CHECKING:
    from shortmt.remedies.mix import Indices


class Candidates(Section):
    """The n-best list that the remedies `length_reward` and `mbr` rerank."""

    beam: Count = 12
    """The beam size for the n-best list. The output of plain decoding is added to the list."""
    sharpness: float = Field(default=1, ge=0)
    """`mbr` weights each candidate by its probability to this power. At 0 the weights are equal."""


class Reranker:
    """A system's remedies for n-best lists. At most one of them has the hook `fit`."""

    def __init__(self, remedies: Sequence[Remedy], language: str) -> None:
        self._remedies, self._language = remedies, language
        self._fitter = next((one for one in remedies if "fit" in one.hooks), None)

    def best(self, fitted: Remedy | None, candidates: Sequence[Candidate]) -> Indices:
        """The best candidate's index for each row of the final scores. The earliest wins a tie.

        `fitted` takes the place of the fitter.
        """
        import numpy as np

        scores = np.array([[one.log_prob for one in candidates]])
        for remedy in self._remedies:
            acting = fitted if fitted and remedy is self._fitter else remedy
            scores = acting.rescore(scores, candidates, self._language)
        return np.asarray(scores.argmax(axis=1))

    def fit(self, data: DataFiles, lists: Pools, buckets: Buckets, case_sensitive: bool) -> Any:
        """What the fitter learns from dev's n-best lists."""
        assert self._fitter
        dev = Dev(
            sources=read_lines(data.raw("dev", "src")),
            references=read_references(data, "dev"),
            lists=lists,
            segments=read_segments(data, "dev"),
            language=self._language,
            buckets=buckets,
            case_sensitive=case_sensitive,
            best=self.best,
        )
        return self._fitter.fit(dev)

    def chosen(
        self, lists: Pools, fitted: Path, sources: Callable[[], Iterable[Source]]
    ) -> list[Candidate]:
        """`fitted` holds the result of `fit`. It and `sources` are read only for a fitter."""
        ranked = counted(lists, "segments ranked", len(lists))
        if not self._fitter:
            return [pool[self.best(None, pool)[0]] for pool in ranked]
        found = read_json(fitted)
        remedies = (self._fitter.fitted(found, source) for source in sources())
        both = zip(ranked, remedies, strict=True)
        return [pool[self.best(remedy, pool)[0] if remedy else 0] for pool, remedy in both]
