"""Feeds a model the subwords that a remedy's hook `prefix` puts before each source."""

from collections.abc import Sequence

from shortmt.remedies.base import Remedy, Sources
from shortmt.remedies.reranking import Encode
from shortmt.systems.base import Task
from shortmt.systems.candidates import Pools
from shortmt.systems.translator import Answer, Segment, Translator, Wrapper


class Prefixed(Wrapper):
    """A translator that gives each segment its prefix, as its model was trained."""

    def __init__(
        self, inner: Translator, remedy: Remedy, task: Task, encode: Encode, max_tokens: int
    ) -> None:
        super().__init__(inner)
        self._remedy, self._task, self._encode, self._max_tokens = remedy, task, encode, max_tokens

    def _prefixed(self, segments: Sequence[Segment]) -> list[Segment]:
        encoded = self._encode([one.text for one in segments])
        words, subwords = (list(map(" ".join, texts)) for texts in encoded)
        sources = Sources(words, subwords, self._task.data, self._max_tokens, self._task.threads)
        both = zip(segments, self._remedy.prefixes(sources), strict=True)
        return [one._replace(match=tuple(prefix)) for one, prefix in both]

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return self.inner.answers(self._prefixed(segments))

    def n_best(self, segments: Sequence[Segment], size: int) -> Pools:
        return self.inner.n_best(self._prefixed(segments), size)
