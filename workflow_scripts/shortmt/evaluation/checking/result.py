"""The result of a check: its tables and findings, and the files that hold them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from shortmt.evaluation.checking import tables
from shortmt.evaluation.checking.compared import ComparedOnVariants
from shortmt.evaluation.checking.display import findings
from shortmt.evaluation.checking.tables import ScoredVariants
from shortmt.evaluation.gate.decision import Gated, Screening
from shortmt.evaluation.gate.regressions import Compared
from shortmt.report.folder import PAGE, ResultsFolder, figure_files
from shortmt.report.what_to_try import to_try
from shortmt.translation import OpenSystem
from shortmt.tsv import records_of

TABLES = ("summary", "comparisons", "segments", "review")
DRAWN = ("by-variant", "by-length", "meaning-by-length", "semantic-flags")
MOST_REVIEWED_IN_JSON = 100


def check_folder(path: Path | str, inputs: Iterable[Path], pair: str) -> None:
    """Before anything is translated, refuse a folder in which the results could not be written."""
    ResultsFolder.of("check", path, inputs).check(TABLES, [PAGE, *figure_files(pair, DRAWN)])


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
            findings(scored, summary, comparisons) + used,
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

    def write(self, folder: Path | str) -> Path:
        from shortmt.evaluation.checking.page import check_page  # Drawing is slow to import.

        results = ResultsFolder.of("check", folder, self.inputs)
        written = {name: getattr(self, name) for name in TABLES}
        settings = {name: system["settings"] for name, system in self.systems.items()}
        page = check_page(self.scored, written, self.findings, self.warnings, settings)
        return results.write(written, page)
