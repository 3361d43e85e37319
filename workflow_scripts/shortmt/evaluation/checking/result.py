"""The result of a check: tables, findings, a gate for CI, and output files."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from shortmt.errors import UserError
from shortmt.evaluation.checking import display, tables
from shortmt.evaluation.checking.display import findings
from shortmt.evaluation.checking.gate import decide
from shortmt.evaluation.checking.scored import ScoredVariants
from shortmt.evaluation.diagnosis.folder import FIGURES, PAGE
from shortmt.evaluation.diagnosis.result import records_of
from shortmt.evaluation.gate.decision import GateResult
from shortmt.evaluation.gate.doubts import Screening
from shortmt.evaluation.gate.lines import Accepted
from shortmt.formats.outputs import Outputs
from shortmt.report.what_to_try import to_try
from shortmt.systems.live.system import LiveSystem
from shortmt.tsv import write_table

TABLES = ("summary", "comparisons", "segments", "review")
DRAWN = ("by-variant", "by-length", "meaning-by-length", "semantic-flags")
MOST_REVIEWED_IN_JSON = 100


def _outputs(folder: Path, inputs: Iterable[Path]) -> Outputs:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give a folder for the results.")
    return Outputs("check", "Choose another --out", inputs)


def check_folder(folder: Path, inputs: Iterable[Path], pair: str) -> None:
    """Before anything is translated, refuse a folder in which the results could not be written."""
    _outputs(folder, inputs).check(
        folder / PAGE,
        *(folder / f"{name}.tsv" for name in TABLES),
        *(folder / FIGURES / f"{pair}.{name}.{form}" for name in DRAWN for form in ("pdf", "svg")),
    )


@dataclass(frozen=True)
class Check:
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
    warnings: list[str]
    systems: dict[str, dict[str, Any]]
    """Each system's `settings`, which hold no key, and its `usage` of calls and tokens."""
    scored: ScoredVariants = field(repr=False)
    inputs: Sequence[Path] = field(default=(), repr=False)
    """The files that were read, which `write` must leave alone."""
    screening: Screening = field(default=Screening(), repr=False)

    @classmethod
    def of(
        cls,
        scored: ScoredVariants,
        systems: Mapping[str, LiveSystem],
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
            [*warnings, *(text for one in systems.values() for text in one.warnings)],
            {n: {"settings": s.settings, "usage": s.usage.counts()} for n, s in systems.items()},
            scored,
            inputs,
            screening,
        )

    def what_to_try(self) -> dict[str, str]:
        """For each kind of failure that occurs, what to try against it."""
        return to_try(self.summary, self._own_kinds)

    @property
    def _own_kinds(self) -> list[str]:
        return ["inconsistent"] * bool((self.segments["overlap"] < 100).any())

    def gate(
        self,
        fail_on: Sequence[str] = (),
        forbid: Collection[str] = (),
        *,
        accepted: Accepted = None,
    ) -> GateResult:
        """Decide as `--fail-on` and `--forbid` do. The result's `failed` is the verdict."""
        overruling = self.screening.overruling
        return decide(self.scored, self.comparisons, fail_on, forbid, accepted, overruling)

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
        """Write the tables, figures and report into `folder`, and give the report's path.

        Only an earlier check's unchanged files are replaced. Any other file that is in the way
        raises `UserError`, and then nothing is written.
        """
        from shortmt.report.page import Lead, Part, write_report  # Drawing is slow to import.

        folder = Path(folder)
        values = {
            "grids": display.grids(self.summary),
            "crossed": display.crossed_grids(self.summary),
            "legend": f"{display.LEGEND} {display.LENGTH_LEGEND}",
            "worst": display.worst_strings(self.segments, self.review, display.STRINGS_IN_PAGE),
            "several": len(self.systems) > 1,
        }
        lines = [f"String {case.number} · {case.variant.name}" for case in self.scored.cases]
        links = {"variants": "Variants", "worst": "Worst strings"}
        lead = Lead("check.html", values, links, display.drawings, lines, self._own_kinds)
        settings = {
            n: json.dumps(s["settings"], ensure_ascii=False) for n, s in self.systems.items()
        }
        signatures = settings | self.scored.scorer.signatures()
        part = Part(self.scored, {"summary": self.summary}, self.findings, signatures, lead)
        title = f"Check of {self.scored.pair.name}"
        with _outputs(folder, self.inputs) as outputs:
            for name in TABLES:
                with outputs.file(folder / f"{name}.tsv") as draft:
                    write_table(draft, getattr(self, name))
            write_report(folder / PAGE, folder / FIGURES, title, "", self.warnings, [part], outputs)
        return folder / PAGE
