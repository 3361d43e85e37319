"""The analysis `calibration`: how far a model's confidence is from its accuracy (Inf-ECE)."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.analyses.base import BuiltInAnalysis
from shortmt.study.jobs import ModelJob
from shortmt.study.stages.stage import JobFiles, Stage

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study


class CalibrateJob(ModelJob):
    version = 3
    view: str = "plain"
    joint: bool = True
    owner: str | None = None
    """The system that holds the pretrained model, whose tokeniser splits the references."""

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        owner = study.owner(wildcards.system)
        if owner.pretrained:
            return {"pretrained": True, "owner": owner.name}
        return {"joint": study.pair(wildcards.pair).prepare.joint}


def _inputs(files: JobFiles) -> list[Path]:
    tokeniser = [files.model] if files.owner.pretrained else []
    return [files.run.tokens("dev"), files.data.prepared, *tokeniser]


class Calibration(BuiltInAnalysis):
    needs = ("probabilities",)
    figure_names = ("calibration", "reliability")
    drawn_from = ("analyses", "calibration", "sampling", "corpus")

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        return {"calibrate": cls.stage(CalibrateJob, _inputs)}

    @classmethod
    def table_names(cls) -> tuple[str, ...]:
        return ("calibration", "reliability")
