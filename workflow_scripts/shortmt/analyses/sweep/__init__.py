"""The analysis `sweep`: the errors on short texts at each beam size and length penalty."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from shortmt.analyses.base import PackagedAnalysis
from shortmt.formats.prepared import HELD_OUT
from shortmt.metrics.registry import Scoring
from shortmt.sections import Count, Distinct, Name, Section
from shortmt.study.job_files import JobFiles
from shortmt.study.jobs import ModelJob, SplitJob, short_bucket
from shortmt.study.layout import Layout, RunFiles
from shortmt.study.stages.registry import RUN, Stage, one_of
from shortmt.systems.settings import Decoding
from shortmt.text.buckets import Buckets

if TYPE_CHECKING:
    from shortmt.statistics.plans import PairPlan
    from shortmt.study.schema import Study
    from shortmt.study.systems import System


class Sweep(Section):
    """The grid of beam sizes and length penalties. Each pair's default values are always added."""

    beams: Annotated[list[Count], Distinct] = Field(default=[1, 4, 5, 10, 25, 100])
    """Beam sizes."""
    alphas: Annotated[list[Annotated[float, Field(ge=-10, le=10)]], Distinct] = Field(
        default=[step / 5 for step in range(-5, 6)]
    )
    """Exponents of the length penalty."""
    systems: list[Name] | None = None
    """The systems to sweep; by default, every neural system whose output is not reranked."""


class ShortTextsJob(SplitJob, ModelJob):
    short: Buckets
    limits: Decoding

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        decoding = study.pair(wildcards.pair).decoding
        return super().settings(study, wildcards) | {
            "short": short_bucket(study),
            "limits": Decoding(
                max_length_ratio=decoding.max_length_ratio,
                max_length_extra=decoding.max_length_extra,
                engine=decoding.engine,
            ),
        }


class SearchJob(ShortTextsJob):
    version = 3
    beam: int

    @property
    def beams(self) -> list[int]:
        return [self.beam]


class SearchAllJob(ShortTextsJob):
    version = 3
    beams: list[int]

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return super().settings(study, wildcards) | {"beams": study.swept_beams}


class SweepJob(SplitJob):
    version = 4
    beams: list[int]
    alphas: list[float]
    decoding: Decoding
    scoring: Scoring
    metric_versions: dict[str, int] = Field(default={})

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        decoding = study.pair(wildcards.pair).decoding
        scoring = study.scoring.without_models()  # They would have to score every cell.
        return {
            "beams": sorted({*study.sweep.beams, decoding.beam}),
            "alphas": sorted({*study.sweep.alphas, decoding.alpha}),
            "decoding": decoding,
            "scoring": scoring,
            "metric_versions": scoring.metric_versions,
        }


def _n_best_lists(files: JobFiles) -> list[Path]:
    beams = SweepJob.of(files.study, files.names).beams
    return [files.run.candidates(files.names.split, beam) for beam in beams]


def _other_beams(study: Study) -> dict[str, str]:
    return {"beam": rf"(?!(?:{one_of(map(str, study.swept_beams))})\.)[1-9]\d*"}


_SEARCH = Stage(
    SearchAllJob,
    "analyses.sweep.records:search",
    "search",
    "gpu",
    batched=True,
    inputs=lambda files: files.model_inputs(files.names.split),
    outputs=lambda files: [files.run.candidates("{split}", n) for n in files.study.swept_beams],
)


class BeamSweep(PackagedAnalysis):
    needs = ("n-best",)
    of_the_model = True
    figure_names = ("sweep-beam", "sweep-alpha")
    drawn_from = ("analyses",)

    settings: Sweep = Sweep()
    """The beam and alpha sweep."""

    @classmethod
    def obstacle(cls, system: System) -> str | None:
        return super().obstacle(system) or (
            "a remedy reranks its output" if system.chooses else None
        )

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        return {
            "search-all": _SEARCH,
            # Runs if an n-best file is requested by path, for a beam size outside the sweep.
            "search": _SEARCH._replace(
                job=SearchJob,
                rule="search_one",
                outputs=lambda files: [files.run.candidates("{split}", "{beam}")],
                log=f"search/{RUN}.{{split}}.beam{{beam}}",
                constraints=_other_beams,
            ),
            "sweep": Stage(
                SweepJob,
                "analyses.sweep.records:sweep",
                batched=True,
                inputs=lambda files: [*_n_best_lists(files), files.data.prepared],
                outputs=lambda files: [files.run.sweep("{split}")],
            ),
        }

    @classmethod
    def records(cls, run: RunFiles) -> list[Path]:
        return list(map(run.sweep, HELD_OUT))

    @classmethod
    def estimate_inputs(cls, layout: Layout, pair: PairPlan) -> list[Path]:
        return [run.sweep("test") for run in cls._runs(layout, pair)]
