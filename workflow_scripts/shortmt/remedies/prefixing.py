"""Feeds a model the subwords that a remedy's hook `prefix` puts before each source."""

from collections.abc import Sequence
from typing import Any

from shortmt.extensions import Configured
from shortmt.files import LinesOnDisk, iter_lines, write_lines
from shortmt.formats.prepared import DataFiles
from shortmt.remedies.base import Remedy, Sources
from shortmt.remedies.memory import Context, Memory, TranslationMemory
from shortmt.remedies.registry import REMEDIES
from shortmt.remedies.reranking import Encode
from shortmt.sections import Section
from shortmt.systems.candidates import Pools
from shortmt.systems.translator import Answer, Segment, Translator, Wrapper


class Retrieval(Section):
    """What is put before each source, in the form in which jobs and exported folders store it."""

    pair: str
    """The language pair."""
    view: str
    """The name of the form of input that results."""
    split: str
    """The split of the prepared corpus."""
    context: Context | None
    """The key `context` of the remedy `memory`."""
    random: bool
    """Its key `random_context`."""
    memory: Memory
    """Its settings."""
    max_tokens: int
    """As in `prepare`."""
    plug_in: Configured | None = None
    """Any other remedy with the hook `prefix`."""

    def unused(self) -> dict[str, Any]:
        if self.plug_in:
            return {}
        return {"plug_in": True, "memory": {"window" if self.context == "train" else "max_entries"}}

    def remedy(self) -> Remedy:
        if self.plug_in:
            return self.plug_in.load(REMEDIES)
        return TranslationMemory(
            context=self.context, random_context=self.random, settings=self.memory
        )

    def write_inputs(self, data: DataFiles, threads: int) -> None:
        """Write the model's inputs for a split of the prepared corpus."""
        file, table = data.subwords(self.split, "src"), data.matches(self.view, self.split)
        texts = LinesOnDisk(data.words(self.split, "src")), LinesOnDisk(file)
        sources = Sources(*texts, data, self.max_tokens, threads, self.split, table)
        both = zip(self.remedy().prefixes(sources), iter_lines(file), strict=True)
        inputs = (" ".join([*prefix, *source.split()]) for prefix, source in both)
        write_lines(data.inputs(self.view, self.split), inputs)
        table.touch()  # The remedy need not write it.


class Prefixed(Wrapper):
    """A translator that gives each segment its prefix, as its model was trained."""

    def __init__(
        self, inner: Translator, retrieval: Retrieval, data: DataFiles, encode: Encode, threads: int
    ) -> None:
        super().__init__(inner)
        self._retrieval, self._data, self._encode, self._threads = retrieval, data, encode, threads

    def _prefixed(self, segments: Sequence[Segment]) -> list[Segment]:
        encoded = self._encode([one.text for one in segments])
        words, subwords = (list(map(" ".join, texts)) for texts in encoded)
        sources = Sources(words, subwords, self._data, self._retrieval.max_tokens, self._threads)
        both = zip(segments, self._retrieval.remedy().prefixes(sources), strict=True)
        return [one._replace(match=tuple(prefix)) for one, prefix in both]

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return self.inner.answers(self._prefixed(segments))

    def n_best(self, segments: Sequence[Segment], size: int) -> Pools:
        return self.inner.n_best(self._prefixed(segments), size)
