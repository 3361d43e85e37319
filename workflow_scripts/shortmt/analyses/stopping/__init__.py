"""The analysis `stopping`: whether a model ends its output where the reference ends."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from shortmt.analyses.base import BuiltInAnalysis, is_about_length
from shortmt.statistics.plans import PairPlan
from shortmt.study.jobs import ModelJob
from shortmt.study.stages.stage import JobFiles, Stage

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study


class StoppingJob(ModelJob):
    version = 1


class Stopping(BuiltInAnalysis):
    needs = ("probabilities",)
    of_the_model = True
    drawn_from = ("analyses",)
    drawn_on = ("test",)

    @classmethod
    def figure_tables(cls, study: Study, pair: PairPlan) -> dict[str, tuple[str, ...]]:
        ratio = {"length-ratio": ("summary",)} if is_about_length(pair) else {}
        return super().figure_tables(study, pair) | ratio

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        def inputs(files: JobFiles) -> list[Path]:
            return [*files.held_out_inputs, files.run.tokens("test")]

        return {"stopping": cls.stage(StoppingJob, inputs, runs_on="gpu")}
