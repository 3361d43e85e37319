"""A study's tables, and the runs and files that each one needs.

Snakemake plans from these, and the table is built from the same runs. So one that is asked for
alone waits for nothing that it does not show.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from shortmt.formats.prepared import SPLITS
from shortmt.statistics.plans import BASELINE
from shortmt.study.analysis_base import ANALYSES
from shortmt.study.layout import Layout

if TYPE_CHECKING:
    from shortmt.statistics.plans import PairPlan, SystemPlan

# The tables that belong to an analysis.
ANALYSIS_TABLES = {
    table: name for name, analysis in ANALYSES.items() for table in analysis.table_names()
}
DATA_TABLES = ("corpus", "preparation")
TRAINING_TABLES = ("training", "sampling")
# The tables that read the translations as well as their records.
TEXT_TABLES = ("phrases", "word_accuracy", "review")
SCORE_TABLES = (
    "quality",
    "summary",
    "comparisons",
    "gaps",
    "power",
    *TEXT_TABLES,
    "claims",
    "advice",
)
TABLES = (
    *DATA_TABLES,
    *TRAINING_TABLES,
    "memory",
    "rewards",
    *ANALYSIS_TABLES,
    "analyses",
    "grid",
    *SCORE_TABLES,
)
OF_NO_PAIR = ("toy", "copying")
_ON_TEST = ("power", *TEXT_TABLES)
# The systems that the built-in claims are about, each with the analyses that they read of it.
_CLAIMED = {
    BASELINE: ("sweep", "calibration", "uncertainty"),
    "upsample": ("calibration",),
    "tm": ("uncertainty",),
    "lstm": ("probe",),
    **dict.fromkeys(("upsample-tokens", "pbsmt", "thin"), ()),
}


def _has_rows(table: str, system: SystemPlan) -> bool:
    if table in ANALYSIS_TABLES:
        return ANALYSIS_TABLES[table] in system.analyses
    rows = {
        "training": system.trains,
        "sampling": system.trains and system.kind == "neural",
        "memory": system.context,
        "rewards": system.rewarded,
        "analyses": system.analyses,
    }
    return bool(rows.get(table, table in SCORE_TABLES))


def _claimed(pair: PairPlan) -> PairPlan:
    if any(name not in ANALYSES.built_in for one in pair.systems for name in one.analyses):
        return pair  # A plug-in's claim may read anything.
    pair = pair.only(_CLAIMED).on_splits(["test"])
    systems = [one.with_analyses(_CLAIMED[one.listed_as]) for one in pair.systems]
    return pair.model_copy(update={"systems": systems})


def for_choosing(pair: PairPlan, grids: Collection[str]) -> PairPlan:
    """What the choice of these grids' points rests on. It reads nothing of test."""
    controls = (pair.control(point) for grid in grids for point in pair.grids[grid])
    names = {*grids, pair.baseline.listed_as, *(one.listed_as for one in controls if one)}
    return pair.only(names if grids else ()).on_splits(["dev"])


def shown_in(table: str, pair: PairPlan) -> PairPlan:
    """The pair with only the systems, splits and analyses that the table's rows come from."""
    if table == "grid":
        return for_choosing(pair, pair.grids)
    if table == "claims":
        return _claimed(pair)
    pair = pair.only({one.listed_as for one in pair.systems if _has_rows(table, one)})
    return pair.on_splits(["test"]) if table in _ON_TEST else pair


def is_about(table: str, pair: PairPlan) -> bool:
    """Whether the table needs the pair's corpus. `pair` is as `shown_in` gives it."""
    return bool(pair.systems) or table in (*DATA_TABLES, "claims")


def trainings_behind(pair: PairPlan, layout: Layout) -> list[Path]:
    """The training records of the pair's systems and their bases, from which notes are made."""
    trained = (one for system in pair.systems for one in pair.lineage(system) if one.trains)
    return [layout.run(pair.name, one.name, n).training for one in trained for n in one.seeds]


def inputs_of(table: str, pair: PairPlan, layout: Layout) -> Iterator[Path]:
    """The files that the pair's rows are computed from. `pair` is as `shown_in` gives it."""
    data = layout.data(pair.name)
    if is_about(table, pair):
        yield data.prepared
    if table in (*TRAINING_TABLES, *SCORE_TABLES, "grid"):
        yield from trainings_behind(pair, layout)
    for system in pair.systems:
        if table == "memory":
            yield from (data.matches(system.view, split) for split in SPLITS if system.context)
        for run in (layout.run(pair.name, system.name, seed) for seed in system.seeds):
            if table in (*SCORE_TABLES, "grid"):
                yield from map(run.records, system.splits)
            if table in TEXT_TABLES:
                yield run.hypotheses("test")
            if table == "rewards" and system.rewarded:
                yield run.rewards
    for name, analysis in ANALYSES.items():
        if table == "analyses":
            yield from analysis.estimate_inputs(layout, pair)
        elif table == "claims" or ANALYSIS_TABLES.get(table) == name:
            yield from analysis.table_inputs(layout, pair)
