"""The one interface to a system: segments go in, and one text for each comes out.

A command, a server, a function, a language model, a neural model, Thot and a plug-in's back end
are each a `Translator`. So is any of them with a remedy around it.
"""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

from shortmt import progress
from shortmt.formats.rows import Identity
from shortmt.systems.candidates import Candidate
from shortmt.systems.vocabulary import HasVocabulary, Side
from shortmt.text.cleaning import visible
from shortmt.text.languages import Languages, languages_of
from shortmt.wording import plural

# All that `str.splitlines` breaks at, since the user's command may read its input that way.
LINE_BREAKS = re.compile("([\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+)")
SURROGATE = re.compile("[\ud800-\udfff]")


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


class Spelt(Answer):
    """An answer for which the model is known to have wanted no letter that it lacks."""


@dataclass
class Usage:
    """What a system has been asked for since it was opened."""

    calls: int = 0
    """Requests that were answered, runs of a command, or batches of a model or function."""
    translated: int = 0
    """Distinct strings that the system translated."""
    cache_hits: int = 0
    """Distinct strings whose answers an earlier run had kept."""
    cut_off: int = 0
    """Distinct strings whose answers are not whole."""
    input_tokens: int | None = None
    """None if the system told no numbers of tokens."""
    output_tokens: int | None = None

    def add_tokens(self, taken: int | None, given: int | None) -> None:
        if taken is not None:
            self.input_tokens = (self.input_tokens or 0) + taken
        if given is not None:
            self.output_tokens = (self.output_tokens or 0) + given

    def counts(self) -> dict[str, int]:
        return {name: count for name, count in asdict(self).items() if count is not None}

    def __str__(self) -> str:
        text = f"{plural(self.translated, 'string')} translated in {plural(self.calls, 'call')}"
        if self.input_tokens is not None and self.output_tokens is not None:
            text += f", with {self.input_tokens:,} tokens in and {self.output_tokens:,} out"
        return f"{text}; {self.cache_hits:,} from the cache"


class Translator(HasVocabulary):
    """A subclass sets `pair` and defines `answers`. Its callers mostly want `translations`."""

    searches = False
    """Whether a remedy may ask it for a segment's `search`."""

    @cached_property
    def is_model(self) -> bool:
        """Whether it is a translation model that shortmt runs, which takes single sentences."""
        return self.searches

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

    def run(self) -> AbstractContextManager[None]:
        """Encloses one piece of work, in which remedies may call it many times."""
        return nullcontext()

    # What it tells the user and the remedies.

    @cached_property
    def usage(self) -> Usage:
        return Usage()

    @cached_property
    def warnings(self) -> list[str]:
        """What it has logged, such as lost characters and answers that were cut off."""
        return []

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            progress.warn(message)

    def settings(self) -> dict[str, Any]:
        """Its SPEC, and all else that shapes its answers, as JSON that holds no secret."""
        return {}

    def seems_broken(self) -> bool:
        """Whether it has given a blank for no reason, or has refused every string."""
        return False

    def training_pairs(self) -> Iterable[tuple[str, str]] | None:
        """The raw pairs that it was trained on, or None if they are not at hand."""
        return None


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
    """Passes all on to another translator. A subclass changes what goes in or comes out."""

    def __init__(self, inner: Translator) -> None:
        self.inner, self.pair = inner, inner.pair
        self.searches, self.is_model = inner.searches, inner.is_model
        self.usage, self.warnings = inner.usage, inner.warnings

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return self.inner.answers(segments)

    def translations_in(self, answers: Sequence[Answer], segments: Sequence[Segment]) -> list[str]:
        return self.inner.translations_in(answers, segments)

    def n_best(self, segments: Sequence[Segment], size: int) -> list[list[Candidate]]:
        return self.inner.n_best(segments, size)

    def run(self) -> AbstractContextManager[None]:
        return self.inner.run()

    def name_unwritable_letters(self) -> None:
        self.inner.name_unwritable_letters()

    def settings(self) -> dict[str, Any]:
        return self.inner.settings()

    def seems_broken(self) -> bool:
        return self.inner.seems_broken()

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return self.inner.lacking(characters, side)

    def word_starts(self) -> list[str]:
        return self.inner.word_starts()

    def training_pairs(self) -> Iterable[tuple[str, str]] | None:
        return self.inner.training_pairs()


class Around(Wrapper):
    """A wrapper that works on finished translations. Its answers are those, with nothing to cut."""

    def __init__(self, inner: Translator) -> None:
        super().__init__(inner)
        self.is_model = False

    @abstractmethod
    def translations(self, segments: Sequence[Segment]) -> list[str]: ...

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return list(map(Answer, self.translations(segments)))

    def translations_in(self, answers: Sequence[Answer], segments: Sequence[Segment]) -> list[str]:
        return [answer.text for answer in answers]

    def name_unwritable_letters(self) -> None:
        pass
