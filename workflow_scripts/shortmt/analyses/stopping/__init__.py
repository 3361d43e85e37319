"""The analysis `stopping`: whether a model ends its output where the reference ends."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from shortmt.analyses.base import PackagedAnalysis
from shortmt.study.jobs import ModelJob
from shortmt.study.layout import RunFiles
from shortmt.study.stages.registry import Stage

if TYPE_CHECKING:
    from shortmt.statistics.plans import PairPlan
    from shortmt.study.schema import Study


def is_about_length(pair: PairPlan) -> bool:
    """Whether the study asks how models decide on their output's length."""
    return "lstm" in pair.names or any({"probe", "stopping"} & {*s.analyses} for s in pair.systems)


class StoppingJob(ModelJob):
    version = 1


class Stopping(PackagedAnalysis):
    needs = ("probabilities",)
    of_the_model = True
    drawn_from = ("analyses",)
    drawn_on = ("test",)

    @classmethod
    def figure_tables(cls, study: Study, pair: PairPlan) -> dict[str, tuple[str, ...]]:
        ratio = dict.fromkeys(["length-ratio"] * is_about_length(pair), ("summary",))
        return super().figure_tables(study, pair) | ratio

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        stage = Stage(
            StoppingJob,
            "analyses.stopping.records:stopping",
            runs_on="gpu",
            batched=True,
            inputs=lambda files: [*files.held_out_inputs, files.run.tokens("test")],
            outputs=lambda files: cls.records(files.run),
        )
        return {"stopping": stage}

    @classmethod
    def records(cls, run: RunFiles) -> list[Path]:
        return [run.stopping]
