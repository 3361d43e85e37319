"""The analysis `remaining`: a linear probe that predicts the remaining output length."""

from pathlib import Path

from shortmt.analyses.base import BuiltInAnalysis
from shortmt.formats.prepared import HELD_OUT
from shortmt.study.jobs import ModelJob
from shortmt.study.stages.stage import JobFiles, Stage
from shortmt.text.buckets import Buckets


class RemainingJob(ModelJob):
    version = 1
    buckets: Buckets


class RemainingLength(BuiltInAnalysis):
    needs = ("states",)
    of_the_model = True
    drawn_from = ("analyses",)

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        def inputs(files: JobFiles) -> list[Path]:
            return [*files.held_out_inputs, *map(files.run.tokens, HELD_OUT)]

        return {"remaining": cls.stage(RemainingJob, inputs, runs_on="gpu")}
