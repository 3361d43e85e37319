"""The wrappers that lie next to a model: the memory's matches, and reranking."""

from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from shortmt.formats.prepared import DataFiles
from shortmt.remedies.base import Remedy
from shortmt.remedies.settings import Choice, Context, Memory
from shortmt.sections import Section
from shortmt.systems.candidates import Candidate
from shortmt.systems.translator import Answer, Segment, Translator, Wrapper, split_searches

Encode = Callable[[Sequence[str]], tuple[list[list[str]], list[list[str]]]]
Rerankers = tuple[Choice, bool, Sequence[Remedy]]


class Retrieval(Section):
    pair: str
    view: str
    split: str
    context: Context
    random: bool
    memory: Memory
    max_tokens: int

    def unused(self) -> dict[str, Any]:
        return {"memory": {"window" if self.context == "train" else "max_entries"}}


class Prefixed(Wrapper):
    def __init__(
        self, inner: Translator, retrieval: Retrieval, data: DataFiles, encode: Encode, threads: int
    ) -> None:
        super().__init__(inner)
        self._retrieval: Any = retrieval
        self._place: Any = SimpleNamespace(data=lambda _: data, threads=threads)
        self._encode = encode

    def _prefixed(self, segments: Sequence[Segment]) -> list[Segment]:
        from shortmt.remedies.memory.retrieval import with_contexts

        words, subwords = self._encode([one.text for one in segments])
        fed = with_contexts(self._retrieval, self._place, words, subwords)
        rows = zip(segments, subwords, fed, strict=True)
        return [one._replace(match=tuple(all[: len(all) - len(own)])) for one, own, all in rows]

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return self.inner.answers(self._prefixed(segments))

    def n_best(self, segments: Sequence[Segment], size: int) -> list[list[Candidate]]:
        return self.inner.n_best(self._prefixed(segments), size)


def rerankers(choice: Choice, rewarded: bool, others: Sequence[Remedy]) -> Rerankers:
    return choice, rewarded, others


class Reranked(Wrapper):
    def __init__(
        self, inner: Translator, remedies: Rerankers, size: int, fitted: Path, encode: Encode
    ) -> None:
        super().__init__(inner)
        self._remedies, self._size, self._fitted, self._encode = remedies, size, fitted, encode

    def _chosen(self, segments: Sequence[Segment]) -> list[Answer]:
        from shortmt.study.stages.rerank import chosen_from, rewards_for

        (choice, rewarded, others), rewards = self._remedies, None
        lists = self.inner.n_best(segments, self._size)
        if rewarded:
            encoded = self._encode([one.text for one in segments])
            both = zip(("words", "subwords"), encoded, strict=True)
            rewards = rewards_for(self._fitted, {u: list(map(len, texts)) for u, texts in both})
        chosen = chosen_from(lists, choice, self.pair, rewards, others)
        return [Answer(str(one.text), not one.at_limit) for one in chosen]

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return split_searches(segments, self._chosen, self.inner.answers)
