"""What a training job is told, if it fine-tunes a pretrained model."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from shortmt.extensions import Configured
from shortmt.formats.prepared import SIDES
from shortmt.remedies.finetune import PretrainedTuning
from shortmt.study.layout import Layout
from shortmt.training.settings import TuningSettings

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study
    from shortmt.study.schema.systems import System


class Tuning(TuningSettings):
    """The fine-tuning of a pretrained model, as its job stores it."""

    base_seed: int = 1
    """A pretrained base has one seed. A base that is itself fine-tuned has this run's."""
    fragments: bool = False
    """Whether the pair's fragments are added."""
    variant: str = ""
    """Which of the pair's sets of fragments."""
    adding: tuple[Configured, ...] = ()
    """The remedies that add pairs through `added_pairs`."""
    presenting: tuple[Configured, ...] = ()
    """The remedies that change what the model is given, the outermost first."""

    def inputs(self, layout: Layout, pair: str, base: str) -> list[Path]:
        """The result files that the training reads."""
        data = layout.data(pair).with_variant(self.variant)
        files = [layout.run(pair, base, self.base_seed).pretrained, data.segments("train")]
        files += [data.raw(split, side) for split in ("train", "dev") for side in SIDES]
        files += [data.fragments(side) for side in (*SIDES, "tsv") if self.fragments]
        return files + [data.learned] * bool(self.adding)

    @classmethod
    def of(cls, study: Study, system: System, seed: Any) -> Self:
        listed = [one for one in system.remedies if one.name != "fragments"]
        unused = "learning_rate" if system.lora else "lora_learning_rate"
        return cls(
            settings=PretrainedTuning(**study.finetune.pretrained.model_dump(exclude={unused})),
            lora=system.lora,
            base_seed=seed if study.system(str(system.base)).finetune else 1,
            fragments=system.fragments,
            variant=system.variant("fragments"),
            adding=tuple(
                r.of(study.for_system(system.name), system).configured()
                for r in listed
                if "data" in r.hooks
            ),
            presenting=tuple(
                r.of(study.for_system(system.name), system).configured()
                for r in listed
                if r.presents()
            ),
        )
