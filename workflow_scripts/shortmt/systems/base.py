"""The base class of back ends. A back end is the keys that choose a system, and opens it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from shortmt.errors import UserError
from shortmt.extensions import Ability, Extension, Keys, Kind
from shortmt.formats.prepared import DataFiles
from shortmt.systems.candidates import Candidate
from shortmt.systems.settings import Decoding
from shortmt.systems.translator import Answer, Segment, Translator
from shortmt.text.languages import Languages, languages_of


class _CutOff(str):
    """An output that is not whole. The mark stays with it, also in a plug-in's own cache."""


@dataclass(frozen=True)
class Task:
    """What a back end is told beside the text: the languages, and settings and paths."""

    pair: str
    view: str
    pretrained: bool
    decoding: Decoding
    candidates: int
    """The size of an n-best list."""
    joint: bool | None
    data: DataFiles
    """The prepared corpus."""
    folder: Path
    """The folder that holds the model."""
    threads: int
    exported: bool = False
    """Whether `data` and `folder` are parts of an exported folder, which is only read."""
    where: object = "The input"
    """Names the text in an error message."""
    cut_off: set[str] = field(default_factory=set, repr=False, compare=False)
    """The sources whose outputs have reached a length limit."""

    @property
    def languages(self) -> Languages:
        return languages_of(self.pair)

    def output(self, source: str, text: str, whole: bool) -> str:
        """An output that was cut off is scored as it stands, but it is no translation to use."""
        return text if whole else _CutOff(text)


class Backend(Extension):
    """One way to turn source text into a translation. A system chooses it by setting its keys."""

    abilities: ClassVar[tuple[Ability, ...]] = ("text",)
    """What the back end can do. Analyses that need more are skipped; such remedies are refused."""
    kind: ClassVar[Kind] = "external"
    """An `external` back end has one seed, and gives only text or n-best lists."""

    @classmethod
    def serves(cls, system: Keys, pair: str | None) -> bool:
        """Whether this back end translates `pair` for `system`. None stands for any pair."""
        return cls.is_chosen_by(system)

    @classmethod
    def abilities_for(cls, system: Keys) -> set[Ability]:
        return set(cls.abilities)

    def open(self, task: Task) -> Translator:
        """The bare system. By default, one that calls `translate` and `n_best`."""
        return _PlugIn(self, task)

    def translate(self, sources: Sequence[str], task: Task) -> list[str]:
        """One translation for each source, in order."""
        raise NotImplementedError

    def n_best(self, sources: Sequence[str], task: Task) -> list[list[Candidate]]:
        """Return about `task.candidates` translations of each source, the 1-best first."""
        raise NotImplementedError


class _PlugIn(Translator):
    """The system of a back end that defines `translate`, and perhaps `n_best`."""

    def __init__(self, backend: Backend, task: Task) -> None:
        self._backend, self._task, self.pair = backend, task, task.pair

    def _require_one_each(self, found: Sequence[object], sources: Sequence[str]) -> None:
        if len(found) != len(sources):
            raise UserError(
                f"The back end `{self._backend.name}` gave {len(found):,} answers for the "
                f"{len(sources):,} lines of {self._task.where}. It must give one for each."
            )

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        sources = [one.text for one in segments]
        outputs = self._backend.translate(sources, self._task)
        self._require_one_each(outputs, sources)
        return [Answer(output, not isinstance(output, _CutOff)) for output in outputs]

    def n_best(self, segments: Sequence[Segment], size: int) -> list[list[Candidate]]:
        sources = [one.text for one in segments]
        lists = self._backend.n_best(sources, self._task)
        self._require_one_each(lists, sources)
        return lists
