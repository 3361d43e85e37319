"""The analysis `sweep`: the errors on short texts at each beam size and length penalty."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from shortmt.analyses.base import BuiltInAnalysis
from shortmt.formats.prepared import HELD_OUT, read_lengths
from shortmt.metrics.registry import Scoring
from shortmt.sections import Count, Distinct, Name, Section
from shortmt.statistics.plans import PairPlan
from shortmt.study.jobs import ModelJob, SplitJob, short_bucket
from shortmt.study.layout import Layout, RunFiles
from shortmt.study.place import Place
from shortmt.study.stages.stage import RUN, JobFiles, Stage, one_of
from shortmt.systems import candidates
from shortmt.systems.settings import Decoding
from shortmt.text.buckets import Buckets

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study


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


def _settings(study: Study) -> Sweep:
    return BeamSweep.of(study).settings


def _swept_beams(study: Study) -> list[int]:
    """A system's own beam size is not among them, and is searched by a job of its own."""
    return sorted({*_settings(study).beams, *study.usual_beams})


def _cells(study: Study) -> int:
    return len(_swept_beams(study)) * (len(_settings(study).alphas) + 1)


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
                precision=decoding.precision,
            ),
        }


class SearchJob(ShortTextsJob):
    version = 4
    beam: int

    @property
    def beams(self) -> list[int]:
        return [self.beam]


class SearchAllJob(ShortTextsJob):
    version = 4
    beams: list[int]

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return super().settings(study, wildcards) | {"beams": _swept_beams(study)}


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
            "beams": sorted({*_settings(study).beams, decoding.beam}),
            "alphas": sorted({*_settings(study).alphas, decoding.alpha}),
            "scoring": scoring,
            "metric_versions": scoring.metric_versions,
        }


def _search(job: SearchJob | SearchAllJob, place: Place) -> None:
    translator = place.translator(job, job.limits)
    lengths = read_lengths(place.data(job), job.split, job.short.unit)
    rows = [row for row, length in enumerate(lengths) if job.short.index(length) == 0]
    inputs = translator.model.inputs(job.split).only(rows)
    for beam in job.beams:
        found = translator.search(inputs, beam)
        if job.pretrained:  # Only its own tokeniser can turn its subwords into text.
            found = translator.with_texts(inputs, found)
        by_line = {row + 1: some for row, some in zip(rows, found, strict=True)}
        candidates.write_lists(place.run(job).candidates(job.split, beam), by_line)


def _swept_files(files: JobFiles) -> list[Path]:
    beams = SweepJob.of(files.study, files.names).beams
    return [*(files.run.candidates(files.names.split, beam) for beam in beams), files.data.prepared]


def _other_beams(study: Study) -> dict[str, str]:
    return {"beam": rf"(?!(?:{one_of(map(str, _swept_beams(study)))})\.)[1-9]\d*"}


_SEARCH = Stage(
    SearchAllJob,
    _search,
    rule="search",
    runs_on="gpu",
    batched=True,
    passes=lambda study: sum(_swept_beams(study)),
    inputs=lambda files: files.model_inputs(files.names.split),
    outputs=lambda files: [files.run.candidates("{split}", n) for n in _swept_beams(files.study)],
)


class BeamSweep(BuiltInAnalysis):
    needs = ("n-best",)
    of_the_model = True
    of_the_search = True
    figure_names = ("sweep-beam", "sweep-alpha")
    drawn_from = ("analyses",)

    settings: Sweep = Sweep()
    """The beam and alpha sweep."""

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
            "sweep": cls.stage(
                SweepJob,
                _swept_files,
                passes=_cells,
                outputs=lambda files: [files.run.sweep("{split}")],
            ),
        }

    @classmethod
    def records(cls, run: RunFiles) -> list[Path]:
        return list(map(run.sweep, HELD_OUT))

    @classmethod
    def estimate_inputs(cls, layout: Layout, pair: PairPlan) -> list[Path]:
        return [run.sweep("test") for run in cls._runs(layout, pair)]
