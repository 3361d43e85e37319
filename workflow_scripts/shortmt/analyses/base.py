"""What the built-in analyses share. Each is a folder of two modules.

`__init__.py` has its settings, jobs and stages. Every command that reads a study imports it, so it
loads no large library. `work.py` has the rest: `measure`, which takes a job and its `Place`, each
table under its name, and `figures`. It may add `CLAIMS`, `estimates`, `findings` and `grids`, which
`Analysis` describes. Every table job imports it, so it loads torch and Matplotlib late.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.statistics.plans import PairPlan, SystemPlan
from shortmt.study.analysis_base import Analysis
from shortmt.study.jobs import Job
from shortmt.study.layout import RunFiles
from shortmt.study.stages.stage import JobFiles, Stage

if TYPE_CHECKING:
    import pandas as pd

    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter
    from shortmt.report.grid import Grid
    from shortmt.statistics.scored import Row, Scored, Table
    from shortmt.study.tables.effects import Claim
    from shortmt.study.tables.evidence import Evidence


def is_about_length(pair: PairPlan) -> bool:
    """Whether the study asks how models decide on their output's length."""
    return "lstm" in pair.names or any({"probe", "stopping"} & {*s.analyses} for s in pair.systems)


class BuiltInAnalysis(Analysis):
    @classmethod
    def stage(cls, job: type[Job], inputs: Callable[[JobFiles], list[Path]], **more: Any) -> Stage:
        """The stage whose short jobs run `measure`. By default each writes one run's `records`."""
        more.setdefault("outputs", lambda files: cls.records(files.run))
        return Stage(job, f"analyses.{cls.name}.work:measure", batched=True, inputs=inputs, **more)

    @classmethod
    def records(cls, run: RunFiles) -> list[Path]:
        """By default, the file that `RunFiles` has under the analysis's name."""
        return [getattr(run, cls.name)]

    @classmethod
    def _work(cls) -> dict[str, Any]:
        return vars(import_module(f"{cls.__module__}.work"))

    @classmethod
    def tables(cls) -> dict[str, Table]:
        return {name: cls._work()[name] for name in cls.table_names()}

    @classmethod
    def figures(cls, painter: Painter) -> Iterable[Drawing]:
        yield from cls._work()["figures"](painter)

    @classmethod
    def claims(cls) -> dict[str, Claim]:
        return dict(cls._work().get("CLAIMS", {}))

    @classmethod
    def estimates(cls, evidence: Evidence, system: SystemPlan) -> Iterable[Row]:
        if estimates := cls._work().get("estimates"):
            yield from estimates(evidence, system)

    @classmethod
    def findings(cls, scored: Scored, tables: Mapping[str, pd.DataFrame]) -> Iterable[str]:
        if len(tables.get(cls.name, ())) and (findings := cls._work().get("findings")):
            yield from findings(scored, tables)

    @classmethod
    def grids(cls, tables: Mapping[str, pd.DataFrame]) -> dict[str, Grid]:
        grids = cls._work().get("grids")
        return grids(tables[cls.name]) if grids and len(tables.get(cls.name, ())) else {}
