"""Makes remedies from the fields in which jobs and exported folders store three built-in ones.

Those fields cannot change, since users' results and exports hold them. So this module knows the
remedies by name, as `study/jobs.py` does for training. Other code asks the objects that they make.
"""

from collections.abc import Iterable
from typing import Any

from shortmt.extensions import Configured
from shortmt.files import LinesOnDisk, iter_lines, write_lines
from shortmt.formats.prepared import DataFiles
from shortmt.remedies.base import Remedy, Sources
from shortmt.remedies.length_reward import LengthReward
from shortmt.remedies.mbr import Choice, MinimumBayesRisk
from shortmt.remedies.memory import Context, Memory, TranslationMemory
from shortmt.remedies.registry import REMEDIES
from shortmt.sections import Section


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


def rerankers(choice: Choice, rewarded: bool, others: Iterable[Remedy]) -> list[Remedy]:
    """The remedies that rerank, from the form in which jobs and exported folders store them.

    `mbr` comes last, since it takes its expectation under the scores that the others have adjusted.
    """
    found: list[Remedy] = [LengthReward()] if rewarded else []
    found += (one for one in others if "choice" in one.hooks)
    return [*found, MinimumBayesRisk(mbr=choice.mbr, settings=choice)] if choice.mbr else found
