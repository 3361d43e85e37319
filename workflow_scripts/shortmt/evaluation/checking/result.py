"""The result of a check: its tables and findings, its files, and what a gate tests of it."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortmt.errors import UserError, suggest
from shortmt.evaluation.checking import display, tables
from shortmt.evaluation.checking.tables import CONSISTENCY, FAILURE, ScoredVariants, share
from shortmt.evaluation.gate.decision import ONE_SYSTEM, Compared, Gated, Obstacle, Screening
from shortmt.evaluation.gate.lines import EVERY_FLAG, check_counted
from shortmt.report.folder import PAGE, ResultsFolder, figure_files
from shortmt.report.plain_text import paragraph
from shortmt.report.what_to_try import to_try, to_try_text
from shortmt.statistics.counts import Mask
from shortmt.statistics.intervals import LEVEL
from shortmt.text.buckets import ALL
from shortmt.translation import OpenSystem
from shortmt.tsv import records_of, rows_where

TABLES = ("summary", "comparisons", "segments", "review")
TEMPLATE = "evaluation/checking/page.html"
DRAWN = ("by-variant", "by-length", "meaning-by-length", "semantic-flags")
MOST_REVIEWED_IN_JSON, STRINGS_IN_PAGE = 100, 12
MORE_STRINGS = "Add strings, or use --forbid."


def check_folder(path: Path | str, inputs: Iterable[Path], pair: str) -> None:
    """Before anything is translated, refuse a folder in which the results could not be written."""
    ResultsFolder.of("check", path, inputs).check(TABLES, [PAGE, *figure_files(pair, DRAWN)])


def metrics_to_test(fail_on: Sequence[str], systems: int, counted: Collection[str]) -> list[str]:
    """The metrics for which `fail_on` stands, if the flags `counted` are. It needs no outputs."""
    check_counted("--fail-on", fail_on, counted)
    choices = {"failure": [FAILURE], "consistency": [CONSISTENCY]}
    choices |= {EVERY_FLAG: [f"{flag}_rate" for flag in counted]}
    choices |= {flag: [f"{flag}_rate"] for flag in counted}
    for name in fail_on:
        if name.removesuffix("_rate") not in choices:
            raise UserError(f"--fail-on: a check has no metric '{name}'. {suggest(name, choices)}")
    if fail_on and systems < 2:
        raise UserError(ONE_SYSTEM)
    return [metric for name in fail_on for metric in choices[name.removesuffix("_rate")]]


@dataclass(frozen=True)
class ComparedOnVariants(Compared):
    """`check --fail-on` tests the failures, consistency and flags of all variants together."""

    scored: ScoredVariants

    @property
    def segments(self) -> Mask:
        return self.scored.splits["test"]

    def choose(self, fail_on: Sequence[str], lower_is_better: Collection[str]) -> pd.DataFrame:
        if lower_is_better:
            raise UserError("A check has no other tool's scores. Remove `lower_is_better`.")
        metrics = metrics_to_test(fail_on, len(self.scored.runs), self.scored.flags)
        rows = self.comparisons[self.comparisons["metric"].isin(metrics)]
        rows = rows_where(rows, variant=ALL, bucket=ALL)
        return rows.assign(better=np.where(rows["metric"] == CONSISTENCY, "higher", "lower"))

    def size(self, tests: pd.DataFrame) -> "pd.Series[int]":
        return tests["strings"]

    def detectable(self, tests: pd.DataFrame, family: int) -> list[bool]:
        scored, baseline = self.scored, self.scored.runs[0]
        outcomes = scored.outcomes[baseline.system]
        wrong = {f"{flag}_rate": raised for flag, raised in scored.raised(baseline).items()}
        wrong |= {FAILURE: outcomes["failed"], CONSISTENCY: 1 - outcomes["consistent"]}
        changes = (share(scored, wrong[m].notna().to_numpy(), 1, wrong[m]) for m in tests["metric"])
        return [change.effect > 0 and change.p * family < 1 - LEVEL for change in changes]

    def cannot_pass(self, tests: pd.DataFrame) -> Obstacle | None:
        strings, metrics = self.size(tests).min(), tests["metric"]
        for metric in metrics[self.too_few(tests)]:
            reason = f"--fail-on cannot judge {metric} on {strings} string(s)."
            return Obstacle(reason, MORE_STRINGS)
        if not (blind := list(metrics[~tests["detectable"]].unique())):
            return None
        return Obstacle(
            f"--fail-on cannot judge {strings} string(s): a system would pass in "
            f"{', '.join(blind)} even if it failed on every one. The baseline does too badly, or "
            "the strings are too few.",
            MORE_STRINGS if len(blind) == metrics.nunique() else "Add strings, or name the others.",
        )


@dataclass(frozen=True)
class Check(Gated):
    """The tables have the columns of docs/check.md. A figure that does not exist is NaN."""

    summary: pd.DataFrame
    """Each metric by system, variant and length, with its 95% confidence interval."""
    comparisons: pd.DataFrame
    """Each system's difference from the first. It is empty if there is only one."""
    segments: pd.DataFrame
    """The translation, flags and consistency of each system, string and variant."""
    review: pd.DataFrame
    """The rows of `segments` that raise a flag or are inconsistent, worst first."""
    findings: list[str]
    systems: dict[str, dict[str, Any]]
    """Each system's `settings`, which hold no key, and its `usage` of calls and tokens."""
    scored: ScoredVariants = field(repr=False)

    @classmethod
    def of(
        cls,
        scored: ScoredVariants,
        systems: Mapping[str, OpenSystem],
        warnings: Sequence[str],
        inputs: Sequence[Path],
        screening: Screening,
    ) -> "Check":
        summary, comparisons = tables.summary(scored), tables.comparisons(scored)
        segments = tables.segments(scored)
        used = [f"{name}: {one.usage}." for name, one in systems.items()]
        return cls(
            summary,
            comparisons,
            segments,
            tables.review(segments),
            display.findings(scored, summary, comparisons) + used,
            {n: {"settings": s.settings, "usage": s.usage.counts()} for n, s in systems.items()},
            scored,
            warnings=[*warnings, *(text for one in systems.values() for text in one.warnings)],
            inputs=inputs,
            screening=screening,
        )

    def what_to_try(self) -> dict[str, str]:
        """For each kind of failure that occurs, what to try against it."""
        return to_try(self.summary, tables.other_failures(self.segments))

    def compared(self) -> dict[str, Compared]:
        return {"": ComparedOnVariants(self.scored, self.comparisons)}

    def as_json(self) -> dict[str, Any]:
        """All but `segments`, and only the top of `review`. NaN becomes None."""
        return {
            "findings": self.findings,
            "warnings": self.warnings,
            "overruled": [doubt._asdict() for doubt in self.screening.overruled],
            "what_to_try": self.what_to_try(),
            "systems": self.systems,
            "signatures": self.scored.scorer.signatures(),
            "summary": records_of(self.summary),
            "comparisons": records_of(self.comparisons),
            "review": records_of(self.review[:MOST_REVIEWED_IN_JSON]),
        }

    def as_text(self) -> str:
        lines = display.terminal_lines(self.summary, self.findings, self.segments, self.review)
        return "\n".join([*lines, *paragraph(to_try_text(self.what_to_try()))])

    def write(self, folder: Path | str) -> Path:
        from shortmt.report.page import PairReport, report_page  # Drawing is slow to import.

        results, scored = ResultsFolder.of("check", folder, self.inputs), self.scored
        systems = self.systems.items()
        settings = {name: json.dumps(one["settings"], ensure_ascii=False) for name, one in systems}
        part = PairReport(
            scored,
            {"summary": self.summary},
            self.findings,
            settings | scored.scorer.signatures(),
            display.drawings,
            content={
                "grids": display.grids(self.summary),
                "crossed": display.crossed_grids(self.summary),
                "legend": display.LEGEND,
                "worst": display.worst_strings(self.segments, self.review, STRINGS_IN_PAGE),
                "several": len(systems) > 1,
            },
            line_names=[f"String {case.number} · {case.variant.name}" for case in scored.cases],
            failures=tables.other_failures(self.segments),
        )
        page = report_page(f"Check of {scored.pair.name}", self.warnings, [part], TEMPLATE)
        return results.write({name: getattr(self, name) for name in TABLES}, page)
