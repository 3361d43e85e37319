"""The base classes of analyses.

The schema imports every analysis, so the code that needs pandas, Matplotlib or torch is imported
only when it is called.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from shortmt.extensions import Ability, Configured, Extension
from shortmt.formats.prepared import HELD_OUT, SIDES, HeldOut
from shortmt.study.analyses import ANALYSES
from shortmt.study.jobs import ModelJob
from shortmt.study.layout import Layout, RunFiles
from shortmt.study.stages.registry import Stage

if TYPE_CHECKING:
    import pandas as pd

    from shortmt.analyses.per_segment import Run
    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter
    from shortmt.report.grid import Grid
    from shortmt.statistics.intervals import Estimate
    from shortmt.statistics.plans import PairPlan, SystemPlan
    from shortmt.statistics.scored import Row, Scored, Table
    from shortmt.study.job_files import JobFiles
    from shortmt.study.schema import Study
    from shortmt.study.systems import System
    from shortmt.study.tables.effects import Claim, Effects
    from shortmt.study.tables.evidence import Evidence


class AnalysisJob(ModelJob):
    """The job of an analysis that only defines `measure`."""

    analysis: Configured
    owner: str

    def local_files(self) -> list[Path]:
        return self.analysis.load(ANALYSES).local_files()


class Analysis(Extension):
    """Something to measure on each run, which a study switches on under `analyses`.

    Define `measure`, and you get a job, a table by bucket with confidence intervals, and a figure.
    """

    needs: ClassVar[tuple[Ability, ...]] = ()
    """The analysis is skipped for a system whose back end lacks any of these abilities."""
    of_the_model: ClassVar[bool] = False
    """Whether the analysis describes the model. If so, it skips systems that reuse another's."""
    figure_names: ClassVar[tuple[str, ...]] = ()
    """The names of its figures, if it has others than one under its own name."""
    drawn_from: ClassVar[tuple[str, ...]] = ()
    """The tables that its figures read, if those are not its own."""
    drawn_on: ClassVar[tuple[HeldOut, ...]] = HELD_OUT
    """The splits whose scores its figures read, if they read any."""

    def measure(self, run: Run) -> Mapping[str, Sequence[float]]:
        """Map each column name to one number per test segment. Segments with NaN are dropped."""
        raise NotImplementedError

    @classmethod
    def claims(cls) -> dict[str, Claim]:
        """Return the claims that this analysis tests, by name."""
        return {}

    @classmethod
    def short_minus_long(cls, effects: Effects, column: str) -> Estimate:
        """An effect for a claim: the baseline's mean on short texts, minus that on the rest."""
        from shortmt.analyses import per_segment

        return per_segment.short_minus_long(cls, effects, column)

    @classmethod
    def obstacle(cls, system: System) -> str | None:
        """Return why this analysis is skipped for `system`, or None if it runs."""
        if lack := system.lacks(cls.needs):
            return lack
        if set(cls.needs) - {"text"} and system.translates_text:
            return "its back end or remedies keep no subwords"
        if cls.of_the_model and system.borrows:
            return f"it uses the model of '{system.parent}', which is analysed there"
        return None

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        class Job(AnalysisJob):
            version = cls.version

            @classmethod
            def settings(job, study: Study, wildcards: Any) -> dict[str, Any]:
                own = {
                    "analysis": cls.of(study).configured(),
                    "owner": study.owner(wildcards.system).name,
                }
                return super().settings(study, wildcards) | own

        runs_model = bool(set(cls.needs) - {"text", "probabilities"})

        def inputs(files: JobFiles) -> list[Path]:
            texts = [files.run.hypotheses("test"), *(files.data.raw("test", s) for s in SIDES)]
            texts.append(files.data.collected)  # It stands for any further references.
            texts += [files.run.tokens("test")] * ("probabilities" in cls.needs)
            return texts + (files.model_inputs("test") if runs_model else [])

        stage = Stage(
            Job,
            "analyses.per_segment:run",
            runs_on="gpu" if runs_model else "cpu",
            batched=True,
            inputs=inputs,
            outputs=lambda files: cls.records(files.run),
        )
        return {cls.name: stage}

    @classmethod
    def records(cls, run: RunFiles) -> list[Path]:
        """Return the files of one run from which this analysis's tables are built."""
        return [run.folder / f"test.{cls.name}.tsv"]

    @classmethod
    def table_inputs(cls, layout: Layout, pair: PairPlan) -> list[Path]:
        return [file for run in cls._runs(layout, pair) for file in cls.records(run)]

    @classmethod
    def estimate_inputs(cls, layout: Layout, pair: PairPlan) -> list[Path]:
        """Return the files from which its rows of the table `analyses` are built."""
        return cls.table_inputs(layout, pair)

    @classmethod
    def report_inputs(cls, layout: Layout, pair: PairPlan) -> list[Path]:
        """Return the files that this analysis's figures read, besides the tables."""
        return []

    @classmethod
    def _runs(cls, layout: Layout, pair: PairPlan) -> list[RunFiles]:
        systems = (system for system in pair.systems if cls.name in system.analyses)
        return [layout.run(pair.name, one.name, seed) for one in systems for seed in one.seeds]

    @classmethod
    def table_names(cls) -> tuple[str, ...]:
        return (cls.name,)

    @classmethod
    def tables(cls) -> dict[str, Table]:
        from shortmt.analyses import per_segment

        return {cls.name: per_segment.table(cls)}

    @classmethod
    def estimates(cls, evidence: Evidence, system: SystemPlan) -> Iterable[Row]:
        """Return this analysis's rows for the table `analyses`."""
        return ()

    @classmethod
    def figure_tables(cls, study: Study, pair: PairPlan) -> dict[str, tuple[str, ...]]:
        """Name each figure that `figures` draws for this pair, with the tables that it reads.

        Only these figures can be asked for by their paths.
        """
        names = cls.figure_names or (cls.name,)
        is_run = any(cls.name in system.analyses for system in pair.systems)
        return dict.fromkeys(names * is_run, cls.drawn_from or cls.table_names())

    @classmethod
    def figure_systems(cls, pair: PairPlan, figure: str) -> list[str] | None:
        """The systems that a figure shows, or None for all that have rows in its tables."""
        return None

    @classmethod
    def figures(cls, painter: Painter) -> Iterable[Drawing]:
        from shortmt.analyses import per_segment

        return per_segment.figures(cls, painter)

    @classmethod
    def findings(cls, scored: Scored, tables: Mapping[str, pd.DataFrame]) -> Iterable[str]:
        """Sentences for the top of the report."""
        return ()

    @classmethod
    def grids(cls, tables: Mapping[str, pd.DataFrame]) -> dict[str, Grid]:
        """Tables for the report, by title."""
        return {}


class PackagedAnalysis(Analysis):
    """An analysis that is a package, with the modules `tables` and `report`.

    `tables` defines `TABLES`, and may define `estimates` and `CLAIMS`. `report` defines `figures`,
    and may define `findings` and `grids`.
    """

    @classmethod
    def _module(cls, name: str) -> Any:
        return import_module(f"{cls.__module__}.{name}")

    @classmethod
    def tables(cls) -> dict[str, Table]:
        return dict(cls._module("tables").TABLES)

    @classmethod
    def claims(cls) -> dict[str, Claim]:
        return getattr(cls._module("tables"), "CLAIMS", {})

    @classmethod
    def estimates(cls, evidence: Evidence, system: SystemPlan) -> Iterable[Row]:
        return getattr(cls._module("tables"), "estimates", super().estimates)(evidence, system)

    @classmethod
    def figures(cls, painter: Painter) -> Iterable[Drawing]:
        yield from cls._module("report").figures(painter)

    @classmethod
    def findings(cls, scored: Scored, tables: Mapping[str, pd.DataFrame]) -> Iterable[str]:
        return getattr(cls._module("report"), "findings", super().findings)(scored, tables)

    @classmethod
    def grids(cls, tables: Mapping[str, pd.DataFrame]) -> dict[str, Grid]:
        return getattr(cls._module("report"), "grids", super().grids)(tables)
