"""The analysis `remaining`: a linear probe that predicts the remaining output length."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.analyses.base import BuiltInAnalysis
from shortmt.formats.prepared import HELD_OUT
from shortmt.study.jobs import ModelJob
from shortmt.study.layout import RunFiles
from shortmt.study.stages.stage import Stage
from shortmt.text.buckets import Buckets

if TYPE_CHECKING:
    from shortmt.study.place import Place
    from shortmt.study.schema.study import Study


class RemainingJob(ModelJob):
    version = 1
    buckets: Buckets

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return super().settings(study, wildcards) | {"buckets": study.buckets}


def _measure(job: RemainingJob, place: Place) -> None:
    from shortmt.analyses.remaining.work import measure

    measure(place.model(job), place.run(job), job.buckets)


class RemainingLength(BuiltInAnalysis):
    needs = ("states",)
    of_the_model = True
    drawn_from = ("analyses",)

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        return {
            "remaining": cls.stage_for_each_run(
                RemainingJob,
                _measure,
                runs_on="gpu",
                inputs=lambda files: [*files.held_out_inputs, *map(files.run.tokens, HELD_OUT)],
            )
        }

    @classmethod
    def records(cls, run: RunFiles) -> list[Path]:
        return [run.remaining]
