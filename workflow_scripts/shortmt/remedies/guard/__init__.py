"""The remedy `guard`: replaces an output that raises a flag (after Dale et al. 2023)."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from shortmt.remedies.base import Listed, Remedy
from shortmt.remedies.normalise import Forms
from shortmt.sections import Distinct, Section

if TYPE_CHECKING:
    from shortmt.metrics.semantic.encoders import Encoder
    from shortmt.systems.translator import Segment, Translator

Flag = Literal[
    "empty", "repetition", "runaway", "copy", "number", "placeholder",
    "unrelated", "garbled", "punctuation", "chatter",
    "hallucination", "addition", "omission", "wrong_language",
]  # fmt: skip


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


class Guard(Remedy):
    version = 2
    systems: ClassVar[dict[str, dict[str, Any]]] = {"guard": {"guard": True}}

    guard: bool = False
    """Where an output raises a flag, get other candidates and choose among them."""
    settings: Guarding = Guarding()
    """The remedy `guard`."""

    @property
    def needs_torch(self) -> bool:
        return self.settings.samples > 0

    def local_files(self) -> list[Path]:
        model = self.settings.model
        return [model.copy / name for name in model.files] if model and model.copy else []

    def amending(self, stored: Self) -> Self:
        settings = super().amending(stored).settings
        if settings.encoder != stored.settings.encoder:  # The stored copy is of another model.
            settings = settings.model_copy(update={"encoder_folder": self.settings.encoder_folder})
        return self.model_copy(update={"settings": settings})

    def prepare(self, inner: Translator) -> None:
        from shortmt.remedies.guard.judging import Judge

        Judge(self.settings, inner.pair).require_encoder()

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        from shortmt.remedies.guard.replacing import translations

        return translations(segments, inner, self.settings)
