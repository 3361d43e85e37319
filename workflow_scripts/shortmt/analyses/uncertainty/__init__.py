"""The analysis `uncertainty`: the variance of a model's scores under attention dropout."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from shortmt.analyses.base import BuiltInAnalysis
from shortmt.sections import Fraction, Name, Section
from shortmt.statistics.plans import PairPlan
from shortmt.study.jobs import ModelJob
from shortmt.study.stages.stage import JobFiles, Stage

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study

ATTENTION_SITES = 3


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


def _settings(study: Study) -> Uncertainty:
    return DropoutUncertainty.of(study).settings


class UncertaintyJob(ModelJob):
    version = 1
    uncertainty: Uncertainty

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        uncertainty = _settings(study).model_copy(update={"systems": None})
        return super().settings(study, wildcards) | {"uncertainty": uncertainty}


def _inputs(files: JobFiles) -> list[Path]:
    outputs = [files.run.tokens("dev")] if _settings(files.study).text == "output" else []
    return files.model_inputs("dev") + outputs


class DropoutUncertainty(BuiltInAnalysis):
    needs = ("dropout",)
    of_the_model = True
    drawn_from = ("analyses",)

    settings: Uncertainty = Uncertainty()
    """The uncertainty analysis."""

    @classmethod
    def figure_tables(cls, study: Study, pair: PairPlan) -> dict[str, tuple[str, ...]]:
        analysed = [system for system in pair.systems if cls.name in system.analyses]
        is_compared = len(analysed) > 1 and pair.baseline in analysed
        change = {"uncertainty-change": cls.drawn_from} if is_compared else {}
        return super().figure_tables(study, pair) | change

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        def passes(study: Study) -> int:
            return ATTENTION_SITES * _settings(study).passes

        return {"uncertainty": cls.stage(UncertaintyJob, _inputs, runs_on="gpu", passes=passes)}
