"""The base class of remedies, and what its hooks are given."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BeforeValidator

from shortmt.extensions import Ability, Extension, Keys
from shortmt.files import LinesOnDisk
from shortmt.sections import Section
from shortmt.text.cleaning import one_line

if TYPE_CHECKING:
    from pathlib import Path

    from pandas import DataFrame
    from torch import Tensor

    from shortmt.formats.pieces import Piece
    from shortmt.formats.prepared import DataFiles
    from shortmt.metrics.sums import Values
    from shortmt.remedies.mix import Indices, Mix
    from shortmt.systems.candidates import Candidate, Pools
    from shortmt.systems.exported import Extra
    from shortmt.systems.translator import Segment, Translator
    from shortmt.text.buckets import Buckets


Hook = Literal[
    "data", "sampling", "start", "training", "prefix", "around", "input", "fit", "choice", "output"
]
# For each hook: the methods that implement it, and the ability that it needs of a back end.
_HOOKS: dict[Hook, tuple[list[str], Ability]] = {
    "data": (["added_pairs", "added_to", "pieces"], "training"),
    "sampling": (["drawn"], "training"),
    "start": (["first_weights"], "training"),
    "training": (["training_options", "updates"], "training"),
    "prefix": (["prefixes"], "training"),
    "around": (["translations"], "text"),
    "input": (["rewrite_source"], "text"),
    "fit": (["fit"], "n-best"),
    "choice": (["rescore", "fit"], "n-best"),
    "output": (["rewrite_output"], "text"),
}
IN_TRAINING: set[Hook] = {"data", "sampling", "start", "training"}
ON_TEXT: set[Hook] = {"around", "input", "output"}

# A list of names may be written as one text with commas, as a command line has it.
Listed = BeforeValidator(
    lambda given: given.replace(",", " ").split() if isinstance(given, str) else given
)


Texts = LinesOnDisk | list[str]


class Sources(NamedTuple):
    """The texts that the hook `prefix` is given: a split of the prepared corpus, or new text."""

    words: Texts
    """Each source's words, with spaces between them."""
    subwords: Texts
    data: DataFiles
    max_tokens: int
    """The most subwords that a prefix and its source should have together."""
    threads: int
    split: str | None = None
    """None for new text."""
    table: Path | None = None
    """For a split, a file in which the remedy may record what it did."""


class Dev(NamedTuple):
    """What the hook `fit` is given."""

    sources: list[str]
    references: list[list[str]]
    """The sources' first references, and then any further set."""
    lists: Pools
    """Each source's n-best list, with the output of plain decoding first."""
    segments: DataFrame
    """Each source's `line`, `document`, `words` and `subwords`."""
    language: str
    buckets: Buckets
    case_sensitive: bool
    best: Callable[[Remedy, Sequence[Candidate]], Indices]
    """What the system would choose with the given remedy in this one's place.

    It is the index of a candidate for each row of the scores that the remedy gives.
    """


class Source(NamedTuple):
    """What `fitted` is told of the source whose n-best list is to be reranked."""

    words: int
    subwords: int
    dev_row: int | None = None
    """Its place in `Dev`, if it is one of those that were fitted on."""


def translated(segments: Iterable[Segment], inner: Translator) -> dict[Segment, str]:
    """The translation of each distinct segment, from one call."""
    distinct = list(dict.fromkeys(segments))
    return dict(zip(distinct, inner.translations(distinct), strict=True))


class Remedy(Extension):
    """A change to a system. A system switches a remedy on by setting the remedy's keys.

    A subclass overrides one method for each hook that it uses.
    """

    systems: ClassVar[dict[str, dict[str, Any]]] = {}
    """Predefined systems, which a study can name without listing their keys."""
    hooks: ClassVar[set[Hook]] = set()
    """The hooks that the remedy uses. Those whose methods it overrides are added automatically."""
    needs: ClassVar[set[Ability]] = set()
    """The abilities that the back end must have. Those of the hooks are added automatically."""
    reads_contexts: ClassVar[bool] = False
    """Whether a study must give the segments of dev and test their `context`."""
    reads_flags: ClassVar[bool] = False
    """Whether it chooses outputs by the flags, so that `check` cannot judge it by them."""
    keeps_order: ClassVar[bool] = False
    """Whether `translations` hands its segments on in their order, each with its neighbours."""
    keeps_subwords: ClassVar[bool] = False
    """Whether `rescore` may be given a study's stored n-best lists, which analyses can follow."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        super().__pydantic_init_subclass__(**options)
        used = {hook for hook, (methods, _) in _HOOKS.items() if cls.overrides(*methods)}
        cls.hooks = cls.hooks | used
        cls.needs = cls.needs | {_HOOKS[hook][1] for hook in cls.hooks}

    @classmethod
    def overrides(cls, *methods: str) -> bool:
        return any(getattr(cls, method) is not getattr(Remedy, method) for method in methods)

    @classmethod
    def presents(cls) -> bool:
        """Whether it changes what the model is given, and so the pairs that one is tuned on."""
        return cls.overrides("presented", "rewrite_source")

    @classmethod
    def works_on_text(cls) -> bool:
        """Whether a study must translate raw text with it, and so keeps no subwords to analyse."""
        reranks_anew = "choice" in cls.hooks and not (cls.keeps_subwords or "fit" in cls.hooks)
        return reranks_anew or bool(cls.hooks & ON_TEXT)

    def added_pairs(self, pairs: Iterable[tuple[str, str]]) -> Iterable[tuple[str, str]]:
        """Hook `data`: given the raw corpus, return extra (source, target) training pairs."""
        return ()

    def added_to(self, pair: str, pairs: Iterable[tuple[str, str]]) -> Iterable[tuple[str, str]]:
        """`added_pairs`, for a remedy that must know the language pair."""
        return self.added_pairs(pairs)

    def pieces(self, data: DataFiles) -> Iterable[Piece]:
        """Hook `data`: extra pairs that are parts of the prepared corpus, in its subwords."""
        return ()

    def drawn(self, mix: Mix) -> Mix:
        """Hook `sampling`: which training pairs an epoch draws, and how often."""
        return mix

    def first_weights(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """Hook `start`: the weights that training starts from, given those of the system `base`."""
        return weights

    def updates(self, usual: int) -> int:
        """Hook `training`: the number of updates."""
        return usual

    def training_options(self, options: dict[str, Any], job: Section) -> dict[str, Any]:
        """Hook `training`: the options of `fairseq-train` to use, named without their dashes."""
        return options

    def prefixes(self, sources: Sources) -> Iterable[Sequence[str]]:
        """Hook `prefix`: for each source, subwords that the model reads first, in training too."""
        return [()] * len(sources.words)

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        """Hook `around`: one translation for each segment, from any number of calls to `inner`.

        `inner` is the back end, with the remedies that come after this one around it.
        """
        rewritten = [
            one.saying(one.text and one_line(self.rewrite_source(one.text))) for one in segments
        ]
        outputs = inner.translations(rewritten if "input" in self.hooks else segments)
        return list(map(self.rewrite_output, outputs, (one.text for one in segments)))

    @property
    def needs_torch(self) -> bool:
        """Whether it asks for a search that CTranslate2 cannot do."""
        return False

    @property
    def reads_neighbours(self) -> bool:
        """Whether a segment's output depends on the other segments that are translated with it."""
        return False

    def for_document(self, size: int) -> Self:
        """The remedy for calls that each hold one whole document, of at most `size` segments."""
        return self

    @classmethod
    def why_not_exported(cls, system: Keys) -> str | None:
        """Why no folder could translate as `system` was scored, in words that follow "it"."""
        return None

    def for_export(self) -> Self:
        """The remedy as an exported folder stores it. Its `local_files` are copied there."""
        return self

    @property
    def extras(self) -> list[Extra]:
        """The extras of shortmt that an exported folder needs for it."""
        return []

    @property
    def card_notes(self) -> list[str]:
        """What an exported folder's model card should tell its users."""
        return []

    def with_settings(self, **changes: Any) -> Self:
        settings = vars(self)["settings"].model_copy(update=changes)
        return self.model_copy(update={"settings": settings})

    def amending(self, stored: Self) -> Self:
        """The remedy that results if a user names this one for a system that has it already."""
        if (own := getattr(self, "settings", None)) is None:
            return self
        kept = {k: one for k, one in vars(stored)["settings"] if k not in own.model_fields_set}
        return self.with_settings(**kept)

    def fetch(self) -> None:
        """Download what the remedy needs, for `shortmt fetch`. A study's jobs may be offline."""

    def prepare(self, inner: Translator) -> None:
        """Before anything is translated, read any files, or raise `UserError`."""

    def needed_files(self, data: DataFiles, has_training_text: bool) -> list[Path]:
        """The result files that it needs before it can translate. An export copies them."""
        return []

    def stored(self, segment: Segment) -> str | None:
        """A person's translation of a whole message, if the remedy has one."""
        return None

    def presented(
        self, pairs: Iterable[tuple[str, str]], model: Translator
    ) -> Iterable[tuple[str, str]]:
        """Raw pairs as the model meets them under this remedy, so that it can be tuned on them.

        One pair comes back for each, empty if it is unfit. `model` needs only `pair` and `lacking`.
        """
        return pairs

    def rewrite_source(self, source: str) -> str:
        """Hook `input`: the text to translate in place of `source`."""
        return source

    def fit(self, dev: Dev) -> dict[str, Any]:
        """Hook `fit`: learn from dev's n-best lists. The result is stored as JSON, for `fitted`.

        An exported folder leaves out its key `dev`, which is for what serves dev alone.
        """
        return {}

    def fitted(self, found: dict[str, Any], source: Source) -> Remedy | None:
        """The remedy whose `rescore` serves a source, or None to keep the plain output.

        By default, what `fit` has found replaces the values of this remedy's keys.
        """
        return self.model_copy(update=found)

    def rescore(self, scores: Values, candidates: Sequence[Candidate], language: str) -> Values:
        """Hook `choice`: return new scores for one segment's n-best list. The highest score wins.

        The last axis of `scores` runs over the candidates. Scores start as log probabilities.
        """
        return scores

    def rewrite_output(self, output: str, source: str) -> str:
        """Hook `output`: the text to write in place of `output`.

        `source` is the text that this remedy's `rewrite_source` was given.
        """
        return output
