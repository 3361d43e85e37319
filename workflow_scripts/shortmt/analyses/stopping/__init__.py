"""The analysis `stopping`: whether a model ends its output where the reference ends."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from shortmt.analyses.base import BuiltInAnalysis, is_about_length
from shortmt.study.jobs import ModelJob
from shortmt.study.layout import RunFiles
from shortmt.study.stages.stage import Stage

if TYPE_CHECKING:
    from shortmt.statistics.plans import PairPlan
    from shortmt.study.place import Place
    from shortmt.study.schema.study import Study


class StoppingJob(ModelJob):
    version = 1


def _measure(job: StoppingJob, place: Place) -> None:
    from shortmt.analyses.stopping.work import measure

    measure(place.model(job), place.run(job))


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
        return {
            "stopping": cls.stage_for_each_run(
                StoppingJob,
                _measure,
                runs_on="gpu",
                inputs=lambda files: [*files.held_out_inputs, files.run.tokens("test")],
            )
        }

    @classmethod
    def records(cls, run: RunFiles) -> list[Path]:
        return [run.stopping]
