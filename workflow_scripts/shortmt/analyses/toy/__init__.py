"""The analysis `toy`: the small LSTM of Shi et al. (2016) that learns to count as it copies."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from shortmt.analyses.base import BuiltInAnalysis
from shortmt.sections import Count, Distinct, Section
from shortmt.statistics.plans import PairPlan
from shortmt.study.jobs import Job
from shortmt.study.layout import Layout
from shortmt.study.stages.stage import Stage

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study


class Toy(Section):
    """The LSTM that copies strings of `a` and `b`. Defaults are those of Shi et al. (2016)."""

    seeds: Annotated[list[Annotated[int, Field(ge=0)]], Distinct] = Field(
        default=[1, 2, 3, 4, 5], min_length=1
    )
    """The random seeds. One toy model is trained for each."""
    units: Count = 4
    """The number of LSTM units in the encoder, and in the decoder."""
    strings: int = Field(default=2500, ge=20)
    """The number of training strings."""
    longest: int = Field(default=9, ge=2)
    """The maximum length of a training string. Lengths are drawn uniformly."""
    epochs: Count = 100
    """The number of training epochs."""
    batch: Count = 100
    """The batch size, in strings."""
    learning_rate: float = Field(default=0.7, gt=0)
    """The learning rate of SGD."""
    clip_norm: float = Field(default=1, gt=0)
    """Gradients are clipped to this norm."""
    tested_up_to: Count = 30
    """The toy model is tested on strings of every length up to this one."""


class ToyJob(Job):
    version = 1
    seed: int
    toy: Toy

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {"toy": Toy(**CopyingToy.of(study).settings.model_dump(exclude={"seeds"}))}


class CopyingToy(BuiltInAnalysis):
    of_a_system = False

    settings: Toy = Toy()
    """The analysis `toy`."""

    def own_seeds(self) -> list[int]:
        return self.settings.seeds

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        stage = Stage(
            ToyJob,
            "analyses.toy.copier:measure",
            outputs=lambda files: [files.layout.toy("{seed}")],
            log="toy/seed{seed}",
        )
        return {"toy": stage}

    @classmethod
    def table_names(cls) -> tuple[str, ...]:
        return ("toy", "copying")

    @classmethod
    def figure_tables(cls, study: Study, pair: PairPlan) -> dict[str, tuple[str, ...]]:
        if not (pair.toy_seeds and pair.name == next(iter(study.pairs))):
            return {}
        scatter = ["toy-cells"] if cls.of(study).settings.units > 1 else []
        return dict.fromkeys(["toy-steps", "toy-lengths", *scatter], cls.table_names())

    @classmethod
    def table_inputs(cls, layout: Layout, pair: PairPlan) -> list[Path]:
        return list(map(layout.toy, pair.toy_seeds))

    @classmethod
    def estimate_inputs(cls, layout: Layout, pair: PairPlan) -> list[Path]:
        return []

    @classmethod
    def report_inputs(cls, layout: Layout, pair: PairPlan) -> list[Path]:
        return cls.table_inputs(layout, pair)
