"""What remedies see of any back end: segments go in, and one text for each comes out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from shortmt.formats.identity import Identity
from shortmt.formats.text import clean
from shortmt.text.languages import Languages, languages_of

if TYPE_CHECKING:
    from shortmt.remedies.base import Remedy

Side = Literal["source", "target"]


class Ranked(NamedTuple):
    """Asks for one hypothesis of a beam search, where rank 0 is the best."""

    beam: int
    rank: int


class Sampled(NamedTuple):
    """Asks for a sample. The same text and number always give the same one."""

    number: int


class Contrasted(NamedTuple):
    """Asks for an output that is likely for the segment, and unlikely for another source."""

    source: str
    weight: float


class Respelled(NamedTuple):
    """Asks for an output again, with the letters that the model's vocabulary lacks put back."""

    output: str


Search = Ranked | Sampled | Contrasted | Respelled


class Segment(NamedTuple):
    """A text to translate, and what is known about it."""

    text: str
    context: str = ""
    """A title's body, or a message's comment."""
    syntax: str = ""
    """The format flags that its catalogue gives it, such as `c-format`."""
    search: Search | None = None
    """None asks for the system's usual output."""
    form: str | None = None
    """The form in which `normalise` must present it, in place of the usual one."""
    stays_whole: bool = False
    """Whether a remedy has joined its sentences on purpose, so that they must not be cut apart."""
    identity: Identity | None = None
    """What tells it from other messages with its text, if it comes from a catalogue."""

    @property
    def is_spare(self) -> bool:
        """Whether it asks for one candidate among many, which may be left empty."""
        return isinstance(self.search, Ranked | Sampled)

    def saying(self, text: str) -> Segment:
        return self._replace(text=text)


class Translator(ABC):
    pair: str
    searches = False
    """Whether it runs a model itself, and so can serve a segment's `search`."""

    @cached_property
    def languages(self) -> Languages:
        return languages_of(self.pair)

    @abstractmethod
    def translations(self, segments: Sequence[Segment]) -> list[str]:
        """One text for each segment. It is empty where the system has none to give."""

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        """Those of the `characters` that one side's vocabulary cannot spell, if that is known."""
        return []

    def word_starts(self) -> list[str]:
        """The target vocabulary's subwords that begin a word, if they are known."""
        return []

    def training_pairs(self) -> Iterable[tuple[str, str]] | None:
        """The study's raw training pairs, or None if there are none."""
        return None

    def stored(self, segment: Segment) -> str | None:
        """A person's translation of the segment, if a remedy has one."""
        return None

    def local_files(self) -> list[Path]:
        """The user's files that its remedies read."""
        return []

    def uses(self, remedy: str) -> bool:
        return False


def split_searches(
    segments: Sequence[Segment],
    usual: Callable[[Sequence[str]], Sequence[str]],
    searched: Callable[[Sequence[Segment]], Sequence[str]],
) -> list[str]:
    """Give the segments that ask for a search to `searched`, and the others' texts to `usual`."""
    texts = [one.text for one in segments if not one.search]
    special = [one for one in segments if one.search]
    outputs, found = iter(usual(texts) if texts else ()), iter(searched(special) if special else ())
    return [next(found if one.search else outputs) for one in segments]


class Wrapper(Translator):
    """A translator that changes how another is called."""

    def __init__(self, inner: Translator) -> None:
        self.inner, self.pair, self.searches = inner, inner.pair, inner.searches

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return self.inner.lacking(characters, side)

    def word_starts(self) -> list[str]:
        return self.inner.word_starts()

    def training_pairs(self) -> Iterable[tuple[str, str]] | None:
        return self.inner.training_pairs()


class Remedied(Wrapper):
    """A translator with one remedy around it."""

    def __init__(self, remedy: Remedy, inner: Translator) -> None:
        super().__init__(inner)
        self.remedy = remedy
        remedy.prepare(inner)

    def translations(self, segments: Sequence[Segment]) -> list[str]:
        return self.remedy.translations(segments, self.inner) if segments else []

    def stored(self, segment: Segment) -> str | None:
        return self.remedy.stored(segment) or self.inner.stored(segment)

    def local_files(self) -> list[Path]:
        return [*self.remedy.local_files(), *self.inner.local_files()]

    def uses(self, remedy: str) -> bool:
        return self.remedy.name == remedy or self.inner.uses(remedy)


def remedied(translator: Translator, remedies: Sequence[Remedy]) -> Translator:
    """Put `remedies` around a translator, the first outermost."""
    for remedy in reversed(remedies):
        translator = Remedied(remedy, translator)
    return translator


def as_lines(translator: Translator, segments: Sequence[Segment]) -> list[str]:
    """One line for each segment. A line break inside an output would misalign all later lines."""
    outputs = translator.translations(segments)
    return [one.text and clean(text) for one, text in zip(segments, outputs, strict=True)]
