"""The result of a diagnosis: tables, findings, a regression check for CI, and output files."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from shortmt.evaluation.diagnosis.folder import FIGURES, OF_LOCALES, PAGE, TABLES, outputs_in
from shortmt.evaluation.diagnosis.long_tables import LongTable, blocks_of
from shortmt.evaluation.diagnosis.raters import rater_errors
from shortmt.evaluation.diagnosis.scoring import Segments, weight_warnings
from shortmt.evaluation.gate.decision import GateResult, decide
from shortmt.evaluation.gate.doubts import Screening
from shortmt.evaluation.gate.regressions import Compared
from shortmt.evaluation.segments import segment_blocks
from shortmt.evaluation.segments import segments_of as segments_of
from shortmt.formats.labels.read import read_labels
from shortmt.formats.labels.tidy import Labels
from shortmt.progress import counted
from shortmt.report.findings import findings, human_floor
from shortmt.report.review import worst_rows
from shortmt.report.verdicts import on_short_test, verdicts
from shortmt.report.what_to_try import to_try
from shortmt.statistics.review import Review
from shortmt.statistics.tables import build
from shortmt.statistics.texts import ScoredTexts
from shortmt.tsv import write_blocks

# The tables that a study has too.
BUILT = ("quality", "summary", "comparisons", "gaps", "phrases", "word_accuracy", "review", "power")


@dataclass(frozen=True)
class Diagnosis:
    """The tables have the columns of docs/outputs.md. A figure that does not exist is NaN."""

    quality: pd.DataFrame
    """Counts and scores for each system, seed, split and bucket."""
    summary: pd.DataFrame
    """Each metric's mean over seeds, with its 95% confidence interval."""
    comparisons: pd.DataFrame
    """Each system's difference from the baseline, with a 95% confidence interval and a p-value."""
    segments: pd.DataFrame
    """Counts and flags for each system, seed and line."""
    human: pd.DataFrame | None
    """Like `summary`, scoring the second reference and the systems against the first reference."""
    findings: list[str]
    warnings: list[str]
    signatures: dict[str, str]
    scored: ScoredTexts = field(repr=False)
    inputs: Sequence[Path] = field(default=(), repr=False)
    """The files that were read, which `write` must leave alone."""
    gaps: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    """Each system's figures on short texts against the rest, with a 95% confidence interval."""
    phrases: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    """The words and phrases most often added, dropped or changed on short texts."""
    word_accuracy: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    """Precision, recall and F of words, by their frequency."""
    review: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    """The lines most worth a person's time, worst first."""
    raters: pd.DataFrame | None = field(default=None, repr=False)
    """With people's labels: the errors that they marked by length, beside TER's edits."""
    power: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    """The short segments, and seeds, that a difference from the baseline needs."""
    unreferenced: ScoredTexts | None = field(default=None, repr=False)
    """The segments that have no reference. No table counts them, but a gate reads their flags."""
    screening: Screening = field(default=Screening(), repr=False)

    @property
    def without_reference(self) -> int:
        """The number of segments that are left out, because they have no reference."""
        return len(self.unreferenced.bucket) if self.unreferenced else 0

    @property
    def compared(self) -> Compared:
        return Compared(self.scored, self.comparisons, self.unreferenced)

    @classmethod
    def of_segments(
        cls,
        segments: Segments,
        screening: Screening,
        warnings: Sequence[str],
        inputs: Sequence[Path],
        labelled: Sequence[Labels] = (),
    ) -> "Diagnosis":
        scored, rest = segments
        said = [*(doubt._replace(locale="").warning for doubt in screening.overruled), *warnings]
        if rest:
            count, first = len(rest.bucket), rest.test_set.line(0)
            said.append(
                f"{count:,} of {count + len(scored.bucket):,} segments have no reference, and are "
                f"left out of every figure. The first is segment {first}."
            )
        found = cls.of(scored, [*said, *weight_warnings(scored)], inputs, labelled)
        vars(found).update(unreferenced=rest, screening=screening)  # `replace` reads long tables.
        return found

    @classmethod
    def of(
        cls,
        scored: ScoredTexts,
        warnings: list[str],
        inputs: Sequence[Path] = (),
        labelled: Sequence[Path | Labels] = (),
    ) -> "Diagnosis":
        """`labelled` holds people's labels for these texts, or the files to read them from."""
        labels = [
            one if isinstance(one, Labels) else read_labels(one, scored.pair.name)
            for one in labelled
        ]
        people = rater_errors(scored, *labels) if labels else None
        tables: dict[str, Any] = {
            name: Review(scored).blocks if name == "review" else build(name, [scored])
            for name in counted(BUILT, "tables built", len(BUILT))
        }
        tables["segments"] = partial(segment_blocks, scored)
        said = findings(scored, tables["comparisons"], tables["gaps"])
        if people:  # People's judgement outranks every metric.
            said, warnings = [*people.findings, *said], [*warnings, *people.warnings]
        against_first = scored.against_first_reference()
        return cls(
            human=build("summary", [against_first]) if against_first else None,
            findings=said + (human_floor(against_first) if against_first else []),
            warnings=warnings,
            signatures=scored.scorer.signatures(),
            scored=scored,
            inputs=[*inputs, *(file for one in labels for file in one.files)],
            raters=people.table if people else None,
            **tables,
        )

    def regressions(
        self, metrics: Sequence[str] = ("ter",), lower_is_better: Collection[str] = ()
    ) -> pd.DataFrame:
        """The rows of `comparisons` that show short texts to be significantly worse.

        Holm's correction covers every system and metric, and `p_corrected` is added. `flags`
        stands for every flag. Another tool's score is better when higher, unless it is named in
        `lower_is_better`.
        """
        tests = self.gate(metrics, lower_is_better=lower_is_better).regressions
        assert tests is not None
        return tests

    def gate(
        self,
        fail_on: Sequence[str] = (),
        forbid: Collection[str] = (),
        *,
        lower_is_better: Collection[str] = (),
        accepted: Path | str | None = None,
        assume_aligned: bool = False,
    ) -> GateResult:
        """Decide as `--fail-on` and `--forbid` do. The result's `failed` is the verdict.

        Raises `UserError` in place of a pass that would say nothing, as with a broken baseline.
        `assume_aligned` has no effect: `diagnose` has checked that, unless it was overruled.
        """
        locales = {"": self.compared}
        return decide(locales, fail_on, forbid, lower_is_better, accepted, self.screening)

    def _table_names(self) -> list[str]:
        given = {name: vars(self)[name] for name in (*BUILT, "human", "raters")}
        return [k for k, v in given.items() if callable(v) or (v is not None and len(v.columns))]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table but `segments`, by name."""
        return {name: getattr(self, name) for name in self._table_names()}

    def tables_to_show(self) -> dict[str, pd.DataFrame]:
        """As `tables`, with only those rows of `review` that the page and the terminal show."""
        return {
            name: worst_rows(blocks_of(self, name)) if name == "review" else getattr(self, name)
            for name in self._table_names()
        }

    def verdicts(self) -> dict[str, dict[str, str]]:
        """Each system's verdict on short texts, against the `rest` and against the `baseline`.

        A verdict is `better`, `worse`, `disagree`, `one-metric`, `unclear` or `too-few`.
        """
        short = self.scored.buckets.labels[0]
        tables = {"rest": self.gaps, "baseline": self.comparisons}
        return {key: verdicts(on_short_test(table, short)) for key, table in tables.items()}

    def what_to_try(self) -> dict[str, str]:
        """What to try against each flag that is raised, and each type of edit that TER counts."""
        return to_try(self.summary)

    def as_json(self) -> dict[str, Any]:
        """The findings, warnings, signatures, verdicts, advice and `tables`. NaN becomes None."""
        said = {"findings": self.findings, "warnings": self.warnings, "signatures": self.signatures}
        tables = {name: records_of(table) for name, table in self.tables().items()}
        tables["overruled"] = [doubt._asdict() for doubt in self.screening.overruled]
        tables["without_reference"] = self.without_reference
        return said | {"verdicts": self.verdicts(), "what_to_try": self.what_to_try()} | tables

    def write(self, folder: Path | str) -> Path:
        """Write the tables, figures and report into `folder`, and give the report's path.

        Only an earlier diagnosis's unchanged files are replaced. Any other file that is in the way
        raises `UserError`, and then nothing is written.
        """
        from shortmt.report.page import Part, write_report  # Drawing is slow to import.

        folder = Path(folder)
        part = Part(self.scored, self.tables_to_show(), self.findings, self.signatures)
        title, page = f"Diagnosis of {self.scored.pair.name}", folder / PAGE
        tables = [*self._table_names(), "segments"]
        with outputs_in(folder, self.inputs) as outputs:
            outputs.check(*(folder / f"{name}.tsv" for name in tables))
            for name in counted(tables, "tables written", len(tables)):
                with outputs.file(folder / f"{name}.tsv") as draft:
                    write_blocks(draft, blocks_of(self, name))
            # A table from an earlier run would pass for this run's.
            outputs.discard(*(folder / name for name in (*TABLES, *OF_LOCALES)))
            write_report(page, folder / FIGURES, title, "", self.warnings, [part], outputs)
        return page


# These are set here, since in the class they would count as the fields' defaults.
for _name in ("segments", "review"):
    setattr(Diagnosis, _name, LongTable(_name))


def records_of(table: pd.DataFrame) -> Any:
    return json.loads(table.to_json(orient="records"))
