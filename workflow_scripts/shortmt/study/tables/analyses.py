"""What the tables, estimates and claims of the analyses share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shortmt.metrics.sums import Statistic, mean_of
from shortmt.statistics.counts import Counts
from shortmt.statistics.intervals import Estimate
from shortmt.statistics.plans import BASELINE, SystemPlan
from shortmt.statistics.scored import Row, Table, Term
from shortmt.study.layout import RunFiles
from shortmt.study.tables.effects import Effects
from shortmt.study.tables.evidence import Evidence
from shortmt.tsv import read_table

SystemRows = Callable[[Evidence, SystemPlan], Iterable[Row]]


def signed_row(metric: str, found: Estimate) -> Row:
    return {"metric": metric, **found.cells("mean")}


def unsigned_row(metric: str, found: Estimate) -> Row:
    """Return a table row for a non-negative metric, with its confidence interval clipped at 0."""
    return signed_row(metric, found) | {"low": np.maximum(found.low, 0)}


def of_each_system(evidence: Evidence, analysis: str, rows: SystemRows) -> Iterator[Row]:
    """The `rows` of each system that has the analysis, with the system's name and note."""
    for system in evidence.systems_with(analysis):
        about = {"system": system.name, "note": evidence.note(system)}
        yield from (about | row for row in rows(evidence, system))


def by_system(analysis: str, columns: str) -> Callable[[SystemRows], Table]:
    """Make an analysis's `Table` of a function that yields one system's rows."""
    return lambda rows: Table(lambda evidence: of_each_system(evidence, analysis, rows), columns)


def rows_by_seed(
    evidence: Evidence, system: SystemPlan, counts: Counts, metrics: dict[str, Statistic]
) -> Iterator[Row]:
    for bucket, rows in evidence.by_bucket("test"):
        sums = counts.sums(rows)
        figures = {name: values for name, values in sums.items() if name in ("segments", "tokens")}
        figures |= {name: metric(sums) for name, metric in metrics.items()}
        for index, seed in enumerate(system.seeds):
            yield {"seed": seed, "bucket": bucket} | {k: v[index] for k, v in figures.items()}


class Measurements(NamedTuple):
    """What an analysis has measured on each system's segments."""

    analysis: str
    counts: Callable[[Evidence, SystemPlan], Counts]

    @classmethod
    def on_test(cls, analysis: str, file: Callable[[RunFiles], Path]) -> "Measurements":
        """Those of an analysis whose `file` has a row of counts for each test segment."""

        def counts(evidence: Evidence, system: SystemPlan) -> Counts:
            return evidence.on_test(read_table(file(run)) for run in evidence.runs(system).values())

        return cls(analysis, counts)

    def means(self) -> Table:
        """The table of an analysis that only defines `measure`: each column's mean on test."""

        @by_system(self.analysis, "system split bucket metric mean low high segments note")
        def table(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
            counts = self.counts(evidence, system)
            for bucket, rows in evidence.by_bucket("test"):
                bootstrap = evidence.bootstrap(rows)
                sums = bootstrap.sums(counts)
                where = {"split": "test", "bucket": bucket, "segments": sums["segments"][0].mean()}
                for column in counts.columns[1:]:
                    yield where | signed_row(column, bootstrap.estimate(mean_of(column)(sums)))

        return table

    def estimates(
        self,
        evidence: Evidence,
        system: SystemPlan,
        split: str,
        metrics: Sequence[tuple[str, Statistic, Row]],
    ) -> Iterator[Row]:
        """Each metric by bucket, and its change if the baseline has the analysis too.

        A metric comes with its name, and with any further cells of its rows.
        """
        baseline, counts = evidence.pair.baseline, self.counts(evidence, system)
        is_compared = system != baseline and self.analysis in baseline.analyses
        theirs = self.counts(evidence, baseline) if is_compared else None
        for bucket, rows in evidence.by_bucket(split):
            draws = evidence.bootstrap(rows)
            sums, exposures = draws.sums(counts), draws.exposures(counts)
            before = draws.sums(theirs) if theirs else None
            for name, metric, cells in metrics:
                where = {"split": split, "bucket": bucket} | cells
                values, exposure = metric(sums), exposures.get(name)
                yield where | unsigned_row(name, draws.estimate(values, exposure=exposure))
                if before:
                    change = evidence.change(draws, system, values, metric(before), exposure)
                    yield where | signed_row(f"{name}_change", change)

    def term(self, effects: Effects, name: str = BASELINE, sign: int = 1) -> Term:
        """One system's counts, for a claim."""
        system = effects.system(name, self.analysis)
        return Term(system, self.counts(effects.evidence, system), sign)

    def change(self, effects: Effects, system: str, name: str, metric: Statistic) -> Estimate:
        """A built-in system's `metric` on short dev texts, minus the baseline's."""
        effects.as_built_in(system)
        terms = self.term(effects, system), self.term(effects, BASELINE, -1)
        return effects.on_short("dev", name, metric, *terms)
