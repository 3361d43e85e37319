"""Tables and figures for an analysis that gives some numbers for each test segment."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from shortmt.analyses.base import Analysis, AnalysisJob
from shortmt.errors import UserError
from shortmt.files import read_lines
from shortmt.formats.prepared import references_by_line
from shortmt.metrics.scorer import NOT_COUNTS
from shortmt.metrics.sums import Statistic, Values, mean_of
from shortmt.statistics.counts import Counts
from shortmt.statistics.intervals import Estimate
from shortmt.statistics.plans import BASELINE, SystemPlan
from shortmt.statistics.scored import Row, Table, Term
from shortmt.study.analyses import ANALYSES
from shortmt.study.place import Place
from shortmt.study.tables.analyses import signed_row
from shortmt.study.tables.effects import Effects
from shortmt.study.tables.evidence import Evidence
from shortmt.systems.candidates import Candidate, read_chosen
from shortmt.tsv import read_table, write_table

if TYPE_CHECKING:
    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter
    from shortmt.systems.neural.model import TranslationModel


def rows_by_seed(
    evidence: Evidence, system: SystemPlan, counts: Counts, metrics: dict[str, Statistic]
) -> Iterator[Row]:
    for bucket, rows in evidence.by_bucket("test"):
        sums = counts.sums(rows)
        figures: dict[str, Values] = {
            name: sums[name] for name in ("segments", "tokens") if name in sums
        }
        figures |= {name: metric(sums) for name, metric in metrics.items()}
        for index, seed in enumerate(system.seeds):
            where = {"system": system.name, "seed": seed, "bucket": bucket}
            yield (
                where | {k: v[index] for k, v in figures.items()} | {"note": evidence.note(system)}
            )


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

    def model(self) -> "TranslationModel":
        """The model, if the analysis is `of_the_model` and needs an ability that runs it."""

        return self.place.model(self.job, self.job.owner)


def run(job: AnalysisJob, place: Place) -> None:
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


def _counts(analysis: type[Analysis], evidence: Evidence, system: SystemPlan) -> Counts:
    runs = evidence.runs(system).values()
    return evidence.on_test(read_table(analysis.records(one)[0]) for one in runs)


def table(analysis: type[Analysis]) -> Table:
    def rows(evidence: Evidence) -> Iterator[Row]:
        for system in evidence.systems_with(analysis.name):
            counts = _counts(analysis, evidence, system)
            for bucket, segments in evidence.by_bucket("test"):
                bootstrap = evidence.bootstrap(segments)
                sums = bootstrap.sums(counts)
                where = {"system": system.name, "split": "test", "bucket": bucket}
                about = {"segments": sums["segments"][0].mean(), "note": evidence.note(system)}
                for column in counts.columns[1:]:
                    found = bootstrap.estimate(mean_of(column)(sums))
                    yield where | signed_row(column, found) | about

    return Table(rows, "system split bucket metric mean low high segments note")


def short_minus_long(analysis: type[Analysis], effects: Effects, column: str) -> Estimate:
    system = effects.system(BASELINE, analysis.name)
    term = Term(system, _counts(analysis, effects.evidence, system))
    gap = effects.evidence.gaps(effects.rows("test", 0), effects.rows("test", None), term)
    return gap(column, mean_of(column))


def figures(analysis: type[Analysis], painter: "Painter") -> "Iterator[Drawing]":
    from shortmt.report.drawing import Drawing

    rows = painter.rows(analysis.name).dropna(subset="mean")
    if not rows.empty:
        titles = {column: column for column in rows["metric"].unique()}
        figure = painter.by_bucket(rows, "metric", titles, "mean over segments")
        yield Drawing(analysis.name, f"{analysis.name} by length", "On test.", figure)
