"""The `table` stage, which builds any of a study's tables by its name."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from shortmt.registry import merged
from shortmt.statistics.plans import PairPlan
from shortmt.statistics.scored import Row, tables_in, with_columns
from shortmt.statistics.tables import OF_SCORES
from shortmt.study.analysis_base import ANALYSES
from shortmt.study.figures import FigureJob
from shortmt.study.layout import Layout
from shortmt.study.needs import OF_NO_PAIR, is_about
from shortmt.study.place import Place
from shortmt.study.plan import TableJob
from shortmt.study.tables import advice, claims, corpus, grid, training
from shortmt.study.tables.analyses import of_each_system
from shortmt.study.tables.evidence import Evidence, ToyEvidence
from shortmt.tsv import write_table


@with_columns("analysis system split bucket beam alpha site bin metric mean low high note layer")
def _analyses(evidence: Evidence) -> Iterator[Row]:
    """Each analysis over all seeds, with intervals."""
    for analysis, kind in ANALYSES.items():
        for row in of_each_system(evidence, analysis, kind.estimates):
            yield {"analysis": analysis} | row


_CORE = tables_in(advice, claims, corpus, grid, training) | {"analyses": _analyses}
TABLES = merged("table", [OF_SCORES, _CORE, *(analysis.tables() for analysis in ANALYSES.values())])


def table_of(
    job: TableJob | FigureJob,
    layout: Layout,
    name: str,
    pairs: Iterable[PairPlan],
    choices: Mapping[str, Mapping[str, str]] | None = None,
) -> pd.DataFrame:
    """A study's table, of `pairs` as `shown_in` gives them. `choices` are by pair."""
    table, settings = TABLES[name], (job.buckets, job.statistics, job.advice)
    if name in OF_NO_PAIR:
        rows = table.rows(ToyEvidence(layout, next(iter(pairs)), *settings))
        return pd.DataFrame(list(rows), columns=table.columns.split())
    return table.frame(
        Evidence(layout, pair, *settings, name == "grid", (choices or {}).get(pair.name))
        for pair in pairs
        if is_about(name, pair)
    )


def run(job: TableJob, place: Place) -> None:
    write_table(place.layout.table(job.table), table_of(job, place.layout, job.table, job.shown))
