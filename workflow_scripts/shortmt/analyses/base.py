"""What the built-in analyses share. Each is a folder of two modules.

`__init__.py` has its settings, jobs and stages. Every command that reads a study imports it, so it
loads no large library. `work.py` measures a run, and defines the `PRESENTATION`: tables, claims and
figures. Every table job imports it, so it loads torch and Matplotlib late.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from shortmt.study.analysis_base import Analysis
from shortmt.study.jobs import Job
from shortmt.study.stages.stage import Stage

if TYPE_CHECKING:
    import pandas as pd

    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter
    from shortmt.report.grid import Grid
    from shortmt.statistics.plans import PairPlan, SystemPlan
    from shortmt.statistics.scored import Row, Scored, Table
    from shortmt.study.tables.effects import Claim
    from shortmt.study.tables.evidence import Evidence

    Tables = Mapping[str, pd.DataFrame]


def is_about_length(pair: PairPlan) -> bool:
    """Whether the study asks how models decide on their output's length."""
    return "lstm" in pair.names or any({"probe", "stopping"} & {*s.analyses} for s in pair.systems)


@dataclass(frozen=True)
class Presentation:
    """What an analysis makes of its records. `Analysis` describes each."""

    tables: dict[str, Table]
    figures: Callable[[Painter], Iterable[Drawing]]
    claims: dict[str, Claim] = field(default_factory=dict)
    estimates: Callable[[Evidence, SystemPlan], Iterable[Row]] = Analysis.estimates
    findings: Callable[[Scored, Tables], Iterable[str]] = Analysis.findings
    grids: Callable[[Tables], dict[str, Grid]] = Analysis.grids


class BuiltInAnalysis(Analysis):
    @classmethod
    def stage_for_each_run(cls, job: type[Job], run: Callable[..., None], **more: Any) -> Stage:
        """A stage whose short jobs each write one run's `records`."""
        return Stage(job, run, batched=True, outputs=lambda files: cls.records(files.run), **more)

    @classmethod
    def presentation(cls) -> Presentation:
        found: Presentation = import_module(f"{cls.__module__}.work").PRESENTATION
        return found

    @classmethod
    def tables(cls) -> dict[str, Table]:
        return cls.presentation().tables

    @classmethod
    def figures(cls, painter: Painter) -> Iterable[Drawing]:
        return cls.presentation().figures(painter)

    @classmethod
    def claims(cls) -> dict[str, Claim]:
        return cls.presentation().claims

    @classmethod
    def estimates(cls, evidence: Evidence, system: SystemPlan) -> Iterable[Row]:
        return cls.presentation().estimates(evidence, system)

    @classmethod
    def findings(cls, scored: Scored, tables: Tables) -> Iterable[str]:
        return cls.presentation().findings(scored, tables)

    @classmethod
    def grids(cls, tables: Tables) -> dict[str, Grid]:
        return cls.presentation().grids(tables)
