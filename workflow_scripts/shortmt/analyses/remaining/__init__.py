"""The analysis `remaining`: a linear probe that predicts the remaining output length."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.analyses.base import PackagedAnalysis
from shortmt.formats.prepared import HELD_OUT
from shortmt.study.jobs import ModelJob
from shortmt.study.layout import RunFiles
from shortmt.study.stages.registry import Stage
from shortmt.text.buckets import Buckets

if TYPE_CHECKING:
    from shortmt.study.schema import Study


class RemainingJob(ModelJob):
    version = 1
    buckets: Buckets

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return super().settings(study, wildcards) | {"buckets": study.buckets}


class RemainingLength(PackagedAnalysis):
    needs = ("states",)
    of_the_model = True
    drawn_from = ("analyses",)

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        stage = Stage(
            RemainingJob,
            "analyses.remaining.records:remaining",
            runs_on="gpu",
            batched=True,
            inputs=lambda files: [*files.held_out_inputs, *map(files.run.tokens, HELD_OUT)],
            outputs=lambda files: cls.records(files.run),
        )
        return {"remaining": stage}

    @classmethod
    def records(cls, run: RunFiles) -> list[Path]:
        return [run.remaining]
