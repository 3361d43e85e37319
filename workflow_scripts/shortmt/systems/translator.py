"""The one interface to a system: segments go in, and one text for each comes out.

A command, a server, a function, a language model, a neural model, Thot and a plug-in's back end
are each a `Translator`. So is any of them with a remedy around it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from shortmt import progress
from shortmt.formats.rows import Identity
from shortmt.systems.candidates import Candidate
from shortmt.text.cleaning import clean, visible
from shortmt.text.languages import Languages, languages_of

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
    match: tuple[str, ...] = ()
    """Subwords from a translation memory, and their separator, to feed before the text's own."""

    @property
    def is_spare(self) -> bool:
        """Whether it asks for one candidate among many, which may be left empty."""
        return isinstance(self.search, Ranked | Sampled)

    def saying(self, text: str) -> Segment:
        return self._replace(text=text)


class Answer(NamedTuple):
    """What a system gave for a segment, as it stands."""

    text: str
    whole: bool = True
    """False if a length limit cut the answer off, or the server says that it was refused."""

    @property
    def is_blank(self) -> bool:
        """Whether the system gave nothing, and no reason."""
        return self.whole and not visible(self.text).strip()

    @property
    def is_usable(self) -> bool:
        return self.whole and not self.is_blank


class Translator(ABC):
    """A subclass sets `pair` and defines `answers`. Its callers mostly want `translations`."""

    pair: str
    searches = False
    """Whether it runs a model itself, and so can serve a segment's `search`."""

    @cached_property
    def languages(self) -> Languages:
        return languages_of(self.pair)

    @abstractmethod
    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        """One answer for each segment, even if it was cut off."""

    def translations(self, segments: Sequence[Segment]) -> list[str]:
        """One text for each segment. It is empty where the system has none that is fit to use."""
        return self.translations_in(self.answers(segments), segments)

    def translations_in(self, answers: Sequence[Answer], segments: Sequence[Segment]) -> list[str]:
        """The translation that each answer holds, or an empty string."""
        both = zip(segments, answers, strict=True)
        if cut := [one.text for one, answer in both if not answer.whole]:
            self.warn(
                f"{len(cut):,} output(s) reached the length limit, and are not used. The first is "
                f"that of {cut[0][:80]!r}."
            )
        return [answer.text if answer.whole else "" for answer in answers]

    def n_best(self, segments: Sequence[Segment], size: int) -> list[list[Candidate]]:
        """About `size` candidates for each segment, with their texts, and the usual one first."""
        raise NotImplementedError

    @cached_property
    def warnings(self) -> list[str]:
        """What it has logged, such as lost characters and answers that were cut off."""
        return []

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            progress.warn(message)

    def name_unwritable_letters(self) -> None:  # noqa: B027
        """Warn of target letters that the vocabulary lacks. Only a text for use gets them back."""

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
    usual: Callable[[Sequence[Segment]], Sequence[Answer]],
    searched: Callable[[Sequence[Segment]], Sequence[Answer]],
) -> list[Answer]:
    """Give the segments that ask for a search to `searched`, and the others to `usual`."""
    plain = [one for one in segments if not one.search]
    special = [one for one in segments if one.search]
    outputs, found = iter(usual(plain) if plain else ()), iter(searched(special) if special else ())
    return [next(found if one.search else outputs) for one in segments]


class Wrapper(Translator):
    """A translator that changes how another is called, and leaves the rest to that one."""

    def __init__(self, inner: Translator) -> None:
        self.inner, self.pair, self.searches = inner, inner.pair, inner.searches
        self.warnings = inner.warnings

    def n_best(self, segments: Sequence[Segment], size: int) -> list[list[Candidate]]:
        return self.inner.n_best(segments, size)

    def name_unwritable_letters(self) -> None:
        self.inner.name_unwritable_letters()

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return self.inner.lacking(characters, side)

    def word_starts(self) -> list[str]:
        return self.inner.word_starts()

    def training_pairs(self) -> Iterable[tuple[str, str]] | None:
        return self.inner.training_pairs()


def as_lines(translator: Translator, segments: Sequence[Segment]) -> list[str]:
    """One line for each segment. A line break inside an output would misalign all later lines."""
    outputs = translator.translations(segments)
    return [one.text and clean(text) for one, text in zip(segments, outputs, strict=True)]
