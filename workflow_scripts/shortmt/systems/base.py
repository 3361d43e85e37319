"""The base class of back ends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from shortmt.errors import UserError
from shortmt.extensions import Ability, Extension, Kind
from shortmt.systems.translator import Answer, Segment, Side, Translator, split_searches
from shortmt.text.languages import Languages, languages_of

if TYPE_CHECKING:
    from shortmt.formats.prepared import DataFiles
    from shortmt.study.jobs import TranslateJob
    from shortmt.study.place import Place
    from shortmt.study.schema.systems import System
    from shortmt.systems.candidates import Candidate
    from shortmt.systems.settings import Decoding


@dataclass(frozen=True)
class Task:
    """What a back end is told beside the text: the languages, and settings and paths."""

    job: TranslateJob
    place: Place
    where: object = "The input"
    """Names the text in an error message."""
    opened: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """A back end may keep its model here, since remedies call it several times."""
    scored: bool = False
    """Whether the outputs are to be measured, and not used. Each segment is then decoded whole."""
    cut_off: set[str] = field(default_factory=set, repr=False, compare=False)
    """The sources whose outputs have reached a length limit."""
    exported: bool = False
    """Whether `folder` is part of an exported folder, which is only read."""

    def output(self, source: str, text: str, whole: bool) -> str:
        """An output that was cut off is scored as it stands, but it is no translation to use."""
        if not whole:
            self.cut_off.add(source)
        return text

    @property
    def languages(self) -> Languages:
        return languages_of(self.pair)

    @property
    def pair(self) -> str:
        return self.job.pair

    @property
    def threads(self) -> int:
        return self.place.threads

    @property
    def decoding(self) -> Decoding:
        return self.job.decoding

    @property
    def view(self) -> str:
        return self.job.view

    @property
    def joint(self) -> bool | None:
        return self.job.joint

    @property
    def pretrained(self) -> bool:
        return self.job.pretrained

    @property
    def data(self) -> DataFiles:
        return self.place.data(self.job)

    @property
    def folder(self) -> Path:
        return self.place.layout.run(self.pair, self.job.owner, self.job.seed).folder


class Backend(Extension):
    """One way to turn source text into a translation. A system chooses it by setting its keys."""

    abilities: ClassVar[tuple[Ability, ...]] = ("text",)
    """What the back end can do. Analyses that need more are skipped; such remedies are refused."""
    kind: ClassVar[Kind] = "external"
    """An `external` back end has one seed, and is used only through `translate` and `n_best`."""

    @classmethod
    def serves(cls, system: System, pair: str | None) -> bool:
        """Whether this back end translates `pair` for `system`. None stands for any pair."""
        return cls.is_chosen_by(system)

    @classmethod
    def abilities_for(cls, system: System) -> set[Ability]:
        return set(cls.abilities)

    def open(self, task: Task) -> Translator:
        """The bare system. By default, one that calls `translate` and `n_best`."""
        return _PlugIn(self, task)

    def translate(self, sources: Sequence[str], task: Task) -> list[str]:
        """One translation for each source, in order."""
        raise NotImplementedError

    def n_best(self, sources: Sequence[str], task: Task) -> list[list[Candidate]]:
        """Return about `task.job.candidates` translations of each source, the 1-best first."""
        raise NotImplementedError

    def lacking(self, characters: Sequence[str], side: Side, task: Task) -> list[str]:
        """Those of the `characters` that one side's vocabulary cannot spell, if that is known."""
        return []

    def word_starts(self, task: Task) -> list[str]:
        """The target vocabulary's subwords that begin a word, if they are known."""
        return []

    def searched(self, segments: Sequence[Segment], task: Task) -> list[str]:
        """What each segment's `search` finds. A back end that cannot search gives empty texts."""
        return [""] * len(segments)


class _PlugIn(Translator):
    """The system of a back end that defines `translate`, and perhaps `n_best`."""

    def __init__(self, backend: Backend, task: Task) -> None:
        self._backend, self._task, self.pair = backend, task, task.pair
        self.searches = backend.kind == "neural"

    def _require_one_each(self, found: Sequence[object], sources: Sequence[str]) -> None:
        if len(found) != len(sources):
            raise UserError(
                f"The back end `{self._backend.name}` gave {len(found):,} answers for the "
                f"{len(sources):,} lines of {self._task.where}. It must give one for each."
            )

    def _usual(self, segments: Sequence[Segment]) -> list[Answer]:
        sources = [one.text for one in segments]
        outputs = self._backend.translate(sources, self._task)
        self._require_one_each(outputs, sources)
        both = zip(sources, outputs, strict=True)
        return [Answer(output, source not in self._task.cut_off) for source, output in both]

    def _searched(self, segments: Sequence[Segment]) -> list[Answer]:
        self._task.cut_off.clear()
        both = zip(segments, self._backend.searched(segments, self._task), strict=True)
        return [Answer(output, one.text not in self._task.cut_off) for one, output in both]

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return split_searches(segments, self._usual, self._searched)

    def n_best(self, segments: Sequence[Segment], size: int) -> list[list[Candidate]]:
        sources = [one.text for one in segments]
        lists = self._backend.n_best(sources, self._task)
        self._require_one_each(lists, sources)
        return lists

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return self._backend.lacking(characters, side, self._task)

    def word_starts(self) -> list[str]:
        return self._backend.word_starts(self._task)
