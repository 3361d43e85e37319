"""The analysis `uncertainty`: the variance of a model's scores under attention dropout."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from shortmt.analyses.base import PackagedAnalysis
from shortmt.sections import Fraction, Name, Section
from shortmt.study.job_files import JobFiles
from shortmt.study.jobs import ModelJob
from shortmt.study.layout import RunFiles
from shortmt.study.stages.registry import Stage

if TYPE_CHECKING:
    from shortmt.statistics.plans import PairPlan
    from shortmt.study.schema import Study


class Uncertainty(Section):
    """Monte Carlo dropout on attention weights."""

    dropout: Fraction = 0.1
    """The dropout rate on attention weights, regardless of the rate used in training."""
    passes: int = Field(default=5, ge=2)
    """The number of forward passes, each with a different dropout mask."""
    text: Literal["output", "reference"] = "output"
    """Score the model's own `output`, or the `reference`."""
    systems: list[Name] | None = None
    """The systems to analyse; by default, every Transformer that is not reusing another's model."""


class UncertaintyJob(ModelJob):
    version = 1
    uncertainty: Uncertainty

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        uncertainty = study.uncertainty.model_copy(update={"systems": None})
        return super().settings(study, wildcards) | {"uncertainty": uncertainty}


def _inputs(files: JobFiles) -> list[Path]:
    scores_output = files.study.uncertainty.text == "output"
    return files.model_inputs("dev") + [files.run.tokens("dev")] * scores_output


class DropoutUncertainty(PackagedAnalysis):
    needs = ("dropout",)
    of_the_model = True
    drawn_from = ("analyses",)

    settings: Uncertainty = Uncertainty()
    """The uncertainty analysis."""

    @classmethod
    def figure_tables(cls, study: Study, pair: PairPlan) -> dict[str, tuple[str, ...]]:
        analysed = [system for system in pair.systems if cls.name in system.analyses]
        is_compared = len(analysed) > 1 and pair.baseline in analysed
        change = dict.fromkeys(["uncertainty-change"] * is_compared, cls.drawn_from)
        return super().figure_tables(study, pair) | change

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        stage = Stage(
            UncertaintyJob,
            "analyses.uncertainty.records:run",
            runs_on="gpu",
            batched=True,
            inputs=_inputs,
            outputs=lambda files: cls.records(files.run),
        )
        return {"uncertainty": stage}

    @classmethod
    def records(cls, run: RunFiles) -> list[Path]:
        return [run.uncertainty]
