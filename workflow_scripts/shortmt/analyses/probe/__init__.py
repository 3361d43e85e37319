"""The analysis `probe`: a linear probe that predicts the length read so far from LSTM cells."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from shortmt.analyses.base import BuiltInAnalysis
from shortmt.sections import Count, Section
from shortmt.statistics.plans import PairPlan
from shortmt.study.jobs import ModelJob
from shortmt.study.layout import Layout, RunFiles
from shortmt.study.stages.stage import Stage
from shortmt.systems.settings import Decoding

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study


class Probe(Section):
    """The linear probe that predicts, from an LSTM's cells, how many source subwords were read."""

    units: int = Field(default=10, ge=10)
    """Find the best subset of cells of each size, from 1 up to this number."""
    beam: Count = 100
    """The beam size of the search for the best subsets of cells."""
    sentences: list[Annotated[str, Field(pattern=r"\S")]] = Field(default=[])
    """Source sentences whose cell states the report plots; by default, a long one from test."""


class ProbeJob(ModelJob):
    version = 3
    probe: Probe
    decoding: Decoding


class LengthProbe(BuiltInAnalysis):
    needs = ("cells",)
    of_the_model = True
    drawn_on = ("test",)

    settings: Probe = Probe()
    """The analysis `probe`."""

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        stage = cls.stage(
            ProbeJob,
            lambda files: files.held_out_inputs,
            runs_on="gpu",
            outputs=lambda files: [*cls.records(files.run), files.run.trajectories],
        )
        return {"probe": stage}

    @classmethod
    def records(cls, run: RunFiles) -> list[Path]:
        return [run.probe, run.probe_records]

    @classmethod
    def estimate_inputs(cls, layout: Layout, pair: PairPlan) -> list[Path]:
        return []

    @classmethod
    def figure_systems(cls, pair: PairPlan, figure: str) -> list[str]:
        kind, _, rest = figure.partition("-")
        return [rest if kind == "probe" else rest.rpartition("-")[0]]

    @classmethod
    def report_inputs(cls, layout: Layout, pair: PairPlan) -> list[Path]:
        runs = cls._runs(layout, pair)  # The records tell which seed is the median.
        return [f for run in runs for f in (run.trajectories, run.records("test"))]

    @classmethod
    def figure_tables(cls, study: Study, pair: PairPlan) -> dict[str, tuple[str, ...]]:
        numbers = range(1, max(len(cls.of(study).settings.sentences), 1) + 1)
        return {
            name: cls.table_names()
            for system in pair.systems
            if cls.name in system.analyses
            for own in [system.listed_as]
            for name in (f"probe-{own}", *(f"trajectory-{own}-{n}" for n in numbers))
        }
