"""The base class of analyses, and the run that one is given to measure.

The schema imports every analysis, so the code that needs pandas, Matplotlib or torch is imported
only when it is called.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, cast

from shortmt.errors import UserError
from shortmt.extensions import Configured
from shortmt.files import read_lines
from shortmt.formats.prepared import HELD_OUT, SIDES, HeldOut, references_by_line
from shortmt.registry import Registry
from shortmt.study.analyses import DECLARED, DeclaredAnalysis
from shortmt.study.jobs import ModelJob
from shortmt.study.layout import Layout, RunFiles
from shortmt.study.place import Place
from shortmt.study.stages.stage import JobFiles, Stage
from shortmt.systems.candidates import Candidate, read_chosen

if TYPE_CHECKING:
    import pandas as pd

    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter
    from shortmt.report.grid import Grid
    from shortmt.statistics.intervals import Estimate
    from shortmt.statistics.plans import PairPlan, SystemPlan
    from shortmt.statistics.scored import Row, Scored, Table
    from shortmt.study.schema.study import Study
    from shortmt.study.tables.analyses import Measurements
    from shortmt.study.tables.effects import Claim, Effects
    from shortmt.study.tables.evidence import Evidence
    from shortmt.systems.neural.model import TranslationModel


class AnalysisJob(ModelJob):
    """The job of an analysis that only defines `measure`."""

    analysis: Configured
    owner: str

    def local_files(self) -> list[Path]:
        return self.analysis.load(ANALYSES).local_files()


@dataclass(frozen=True)
class Run:
    """One system's translation of the test set, for one pair and seed."""

    job: AnalysisJob
    place: Place

    @cached_property
    def sources(self) -> list[str]:
        return read_lines(self.place.data(self.job).raw("test", "src"))

    @cached_property
    def references(self) -> list[str]:
        """Each segment's first reference."""
        return read_lines(self.place.data(self.job).raw("test", "tgt"))

    @cached_property
    def all_references(self) -> list[tuple[str, ...]]:
        """Each segment's references, if the test set has several."""
        return references_by_line(self.place.data(self.job), "test")

    @cached_property
    def outputs(self) -> list[str]:
        return read_lines(self.place.run(self.job).hypotheses("test"))

    def hypotheses(self) -> list[Candidate]:
        """The outputs' subwords and log probabilities, if the analysis needs `probabilities`."""
        return read_chosen(self.place.run(self.job).tokens("test"))

    def model(self) -> TranslationModel:
        """The model, if the analysis is `of_the_model` and needs an ability that runs it."""
        return self.place.model(self.job, self.job.owner)


def _measure(job: AnalysisJob, place: Place) -> None:
    import numpy as np
    import pandas as pd

    from shortmt.metrics.scorer import NOT_COUNTS
    from shortmt.tsv import write_table

    analysis, translated = job.analysis.load(ANALYSES), Run(job, place)
    columns, size = analysis.measure(translated), len(translated.sources)
    if not columns or any(len(values) != size for values in columns.values()):
        raise UserError(
            f"The analysis `{analysis.name}` must give {size:,} numbers in each column."
        )
    for name in columns.keys() & {"segments", *NOT_COUNTS}:
        raise UserError(
            f"The analysis `{analysis.name}` must give its column '{name}' another name."
        )
    records = pd.DataFrame({"line": range(1, size + 1)}).join(
        pd.DataFrame({name: np.asarray(values, float) for name, values in columns.items()})
    )
    (file,) = analysis.records(place.run(job))
    write_table(file, records.dropna())


class Analysis(DeclaredAnalysis):
    """Something to measure on each run, which a study switches on under `analyses`.

    Define `measure`, and you get a job, a table by bucket with confidence intervals, and a figure.
    """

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
        from shortmt.metrics.sums import mean_of

        return effects.gaps("test", cls._measurements().term(effects))(column, mean_of(column))

    @classmethod
    def _measurements(cls) -> Measurements:
        from shortmt.study.tables.analyses import Measurements

        return Measurements.on_test(cls.name, lambda run: cls.records(run)[0])

    @classmethod
    def stages(cls) -> dict[str, Stage]:
        class OwnJob(AnalysisJob):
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
            if "probabilities" in cls.needs:
                texts.append(files.run.tokens("test"))
            return texts + (files.model_inputs("test") if runs_model else [])

        stage = Stage(
            OwnJob,
            _measure,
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
        return {cls.name: cls._measurements().means()}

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
        return dict.fromkeys(names, cls.drawn_from or cls.table_names()) if is_run else {}

    @classmethod
    def figure_systems(cls, pair: PairPlan, figure: str) -> list[str] | None:
        """The systems that a figure shows, or None for all that have rows in its tables."""
        return None

    @classmethod
    def figures(cls, painter: Painter) -> Iterable[Drawing]:
        from shortmt.report.drawing import Drawing

        rows = painter.rows(cls.name).dropna(subset="mean")
        if not rows.empty:
            titles = {column: column for column in rows["metric"].unique()}
            figure = painter.by_bucket(rows, "metric", titles, "mean over segments")
            yield Drawing(cls.name, f"{cls.name} by length", "On test.", figure)

    @classmethod
    def findings(cls, scored: Scored, tables: Mapping[str, pd.DataFrame]) -> Iterable[str]:
        """Sentences for the top of the report."""
        return ()

    @classmethod
    def grids(cls, tables: Mapping[str, pd.DataFrame]) -> dict[str, Grid]:
        """Tables for the report, by title."""
        return {}


ANALYSES = cast("Registry[Analysis]", DECLARED)
"""The same registry as the schema reads, for the code that runs the analyses."""
