"""The analysis `calibration`: how far a model's confidence is from its accuracy (Inf-ECE)."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.analyses.base import PackagedAnalysis
from shortmt.stages import Stage
from shortmt.study.jobs import RunJob
from shortmt.study.layout import RunFiles

if TYPE_CHECKING:
    from shortmt.study.schema import Study


class CalibrateJob(RunJob):
    version = 1
    case_sensitive: bool

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {"case_sensitive": study.scoring.case_sensitive}


class Calibration(PackagedAnalysis):
    needs = ("probabilities",)
    figure_names = ("calibration", "reliability")
    drawn_from = ("analyses", "calibration", "sampling", "corpus")

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        stage = Stage(
            CalibrateJob,
            "analyses.calibration.records:run",
            batched=True,
            inputs=lambda files: [files.run.tokens("dev"), files.data.prepared],
            outputs=lambda files: cls.records(files.run),
        )
        return {"calibrate": stage}

    @classmethod
    def records(cls, run: RunFiles) -> list[Path]:
        return [run.calibration]

    @classmethod
    def table_names(cls) -> tuple[str, ...]:
        return ("calibration", "reliability")
