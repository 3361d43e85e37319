"""The remedy `guard`: replaces an output that raises a flag (after Dale et al. 2023)."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, compress, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from shortmt.errors import UserError
from shortmt.progress import log
from shortmt.remedies.base import Listed, Remedy, translated
from shortmt.remedies.mbr import agreements
from shortmt.remedies.normalise import Forms, in_forms
from shortmt.remedies.omission import omits
from shortmt.sections import Distinct, Section
from shortmt.systems.translator import Ranked, Sampled, Search, Segment, Translator
from shortmt.text.languages import codes_of, labels_of, languages_of

if TYPE_CHECKING:
    from shortmt.metrics.semantic.embedding import Embedder
    from shortmt.metrics.semantic.encoders import Encoder
    from shortmt.systems.exported import Extra


Flag = Literal[
    "empty", "repetition", "runaway", "copy", "number", "placeholder",
    "unrelated", "garbled", "punctuation", "chatter",
    "hallucination", "addition", "omission", "wrong_language",
]  # fmt: skip
Pairs = Sequence[tuple[Segment, str]]
# A candidate with one of these faults is still of some use, and one with any other is not.
MILD = frozenset(["copy", "punctuation"])


class Guarding(Section):
    """The remedy `guard`."""

    flags: Annotated[tuple[Flag, ...], Listed, Distinct] = Field(
        default=(
            *("empty", "repetition", "runaway", "copy", "number", "placeholder"),
            *("unrelated", "garbled", "punctuation", "chatter"),
        ),
        min_length=1,
    )
    """The flags that call for other candidates. A semantic flag runs the encoder on every line."""
    forms: Forms = ("plain", "lower", "sentence", "item")
    """The forms of the input, as in `normalise`, that give candidates."""
    beam: int = Field(default=12, ge=0, le=100)
    """The size of the wider beam whose hypotheses are candidates, or 0 for none."""
    samples: int = Field(default=4, ge=0, le=100)
    """The number of sampled candidates."""
    encoder: Literal["labse", "small", "none"] = "none"
    """The encoder that compares meanings. With `none`, the candidates vote, and no model loads."""
    encoder_folder: Path | None = None
    """A folder with a copy of the `encoder`, for a machine that cannot reach the Hub."""

    @property
    def model(self) -> Encoder | None:
        from shortmt.metrics.semantic.encoders import ENCODERS

        copy = self.encoder_folder and self.encoder_folder.expanduser()
        return None if self.encoder == "none" else ENCODERS[self.encoder]._replace(copy=copy)


class Judge:
    """Says which flags an output raises, and how well it keeps its source's meaning."""

    def __init__(self, settings: Guarding, pair: str) -> None:
        from shortmt.metrics.flags import FLAGS

        self._settings, self._codes, self._languages = settings, codes_of(pair), languages_of(pair)
        self._semantic = [flag for flag in settings.flags if flag not in FLAGS]

    def require_encoder(self) -> None:
        from shortmt.metrics.semantic.encoders import folder_of, require_languages

        if not (model := self._settings.model):
            cure = "Set its `encoder` to labse or small."
            if self._semantic:
                raise UserError(
                    f"`guard` needs an `encoder` for the flag {self._semantic[0]}. {cure}"
                )
            if self._settings.encoder_folder:
                raise UserError(f"`guard` has an `encoder_folder`, but no `encoder`. {cure}")
            return
        require_languages(
            self._settings.encoder, self._codes, "Set the `encoder` of `guard` to none."
        )
        if "wrong_language" in self._semantic and not labels_of(self._languages.target):
            raise UserError(
                f"The language identifier does not know {self._languages.target}. Take "
                "`wrong_language` out of the `flags` of `guard`."
            )
        try:
            folder_of(model)
        except UserError as error:
            raise UserError(f"{error} Or set the `encoder` of `guard` to none.") from None

    @property
    def _embedder(self) -> Embedder:
        from shortmt.metrics.semantic.embedding import embedder_of

        assert self._settings.model
        return embedder_of(self._settings.model, "full")  # So any processor chooses alike.

    def _semantic_flags(self, pairs: Pairs) -> list[set[str]]:
        from shortmt.metrics.semantic.detectors import record
        from shortmt.metrics.semantic.signals import measure, wording

        lines = [[wording(text, one.syntax) for text in (one.text, out)] for one, out in pairs]
        measured = measure(self._embedder, lines)
        rows = (record(one, self._settings.encoder, self._languages) for one in measured)
        return [{flag for flag in self._semantic if row.get(f"{flag}_flag")} for row in rows]

    def flags(self, pairs: Pairs) -> list[set[str]]:
        from shortmt.metrics.flags import Context, flags_of

        raised = (flags_of(one.text, out, Context(one.syntax, *self._codes)) for one, out in pairs)
        found: list[set[str]] = [{f for f in self._settings.flags if own.get(f)} for own in raised]
        if self._semantic:
            return list(map(set.union, found, self._semantic_flags(pairs)))
        return found

    def meanings(self, lists: Sequence[tuple[Segment, Sequence[str]]]) -> list[list[float]]:
        """For each list of candidates, a score of each. The higher, the closer in meaning."""
        if self._settings.encoder == "none":
            return [agreements(texts, self._languages.target) for _, texts in lists]
        from shortmt.metrics.semantic.signals import wording

        worded = [[wording(t, one.syntax) for t in (one.text, *texts)] for one, texts in lists]
        embedded = self._embedder.embed(text for texts in worded for text in texts)
        vectors = [[embedded[text].sentence.astype(float) for text in texts] for texts in worded]
        return [[float(source @ one) for one in others] for source, *others in vectors]


def _candidates(
    flagged: Sequence[Segment], inner: Translator, settings: Guarding
) -> dict[Segment, list[str]]:
    searches: list[Search] = []
    if inner.searches:
        searches += (Ranked(settings.beam, rank) for rank in range(settings.beam))
        searches += map(Sampled, range(settings.samples))
    formed = {one: [one._replace(form=form) for form in settings.forms] for one in flagged}
    searched = {one: [one._replace(search=search) for search in searches] for one in flagged}
    outputs = in_forms(chain(*formed.values()), inner)
    outputs |= translated(chain(*searched.values()), inner)
    # Striking out words is the easiest way to be rid of a flag, so such a candidate is void.
    whole = {variant: "" if omits(variant, text) else text for variant, text in outputs.items()}
    return {one: [whole[v] for v in (*formed[one], *searched[one])] for one in flagged}


def _harm(text: str, flags: set[str]) -> tuple[bool, int, int]:
    flags = flags if text else flags | {"empty"}
    return "empty" in flags, len(flags - MILD), len(flags)


def _least_harmful(texts: Sequence[str], flags: Sequence[set[str]], forms: int) -> list[str]:
    """The best of an output's candidates, if they beat it. It comes first, and then its `forms`."""
    copies = ("copy" in own or not text for text, own in zip(texts, flags, strict=True))
    if flags[0] == {"copy"} and all(islice(copies, 1 + forms)):
        return []  # A text that the model copies in every form is taken for a name.
    harms = list(map(_harm, texts, flags))
    return [text for text, harm in zip(texts, harms, strict=True) if harm == min(harms) < harms[0]]


class Guard(Remedy):
    version = 2
    reads_flags = True
    systems: ClassVar[dict[str, dict[str, Any]]] = {"guard": {"guard": True}}

    guard: bool = False
    """Where an output raises a flag, get other candidates and choose among them."""
    settings: Guarding = Guarding()
    """The remedy `guard`."""

    @property
    def needs_torch(self) -> bool:
        return self.settings.samples > 0

    @property
    def extras(self) -> list[Extra]:
        return ["semantic"] if self.settings.model else []

    def fetch(self) -> None:
        from shortmt.metrics.semantic.encoders import folder_of

        if model := self.settings.model:
            folder_of(model)

    def for_export(self) -> Self:
        """Name the encoder's files, which are then copied as any others."""
        from shortmt.metrics.semantic.encoders import folder_of

        model = self.settings.model
        return self.with_settings(encoder_folder=folder_of(model)) if model else self

    def local_files(self) -> list[Path]:
        model = self.settings.model
        return [model.copy / name for name in model.files] if model and model.copy else []

    def amending(self, stored: Self) -> Self:
        both = super().amending(stored)
        if both.settings.encoder == stored.settings.encoder:
            return both
        # The stored copy is of another model.
        return both.with_settings(encoder_folder=self.settings.encoder_folder)

    def prepare(self, inner: Translator) -> None:
        Judge(self.settings, inner.pair).require_encoder()

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        """An output is replaced only by a candidate whose flags are fewer or milder."""
        judge, outputs = Judge(self.settings, inner.pair), translated(segments, inner)
        flagged = list(compress(outputs, judge.flags(list(outputs.items()))))
        if not flagged:
            return [outputs[one] for one in segments]
        others = _candidates(flagged, inner, self.settings)
        lists = {one: [outputs[one], *others[one]] for one in flagged}
        judged = iter(judge.flags([(one, text) for one, texts in lists.items() for text in texts]))
        better = []
        for one, texts in lists.items():
            flags = list(islice(judged, len(texts)))
            if best := _least_harmful(texts, flags, len(self.settings.forms)):
                better.append((one, best))
        for (one, texts), scores in zip(better, judge.meanings(better), strict=True):
            outputs[one] = texts[scores.index(max(scores))]
        log.info(f"`guard` replaced {len(better):,} of {len(flagged):,} flagged outputs")
        return [outputs[one] for one in segments]
