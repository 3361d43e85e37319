"""The result of a diagnosis: its tables and findings, and the files that hold them."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from shortmt.evaluation.diagnosis.compared import ComparedOnShortTexts
from shortmt.evaluation.diagnosis.raters import rater_errors
from shortmt.evaluation.diagnosis.scoring import Segments
from shortmt.evaluation.gate.decision import Gated, Screening
from shortmt.evaluation.gate.regressions import Compared
from shortmt.evaluation.segments import segment_blocks, segments_of
from shortmt.formats.labels.tidy import Labels
from shortmt.progress import counted
from shortmt.report.findings import findings, human_floor
from shortmt.report.folder import PAGE, ResultsFolder, figure_files
from shortmt.report.review import worst_rows
from shortmt.report.verdicts import on_short_test, verdicts
from shortmt.report.what_to_try import to_try
from shortmt.statistics.review import Review
from shortmt.statistics.tables import build
from shortmt.statistics.texts import ScoredTexts, against_first_reference
from shortmt.tsv import records_of

BUILT = ("quality", "summary", "comparisons", "gaps", "phrases", "word_accuracy", "power")
TABLES = (*BUILT[:-1], "review", "power", "human", "raters")  # In the order of `--json`.


def check_folder(
    path: Path | str,
    inputs: Iterable[Path],
    pair: str,
    references: int,
    systems: int,
    semantic: bool = False,
    labelled: bool = False,
) -> None:
    """Before anything is scored, refuse a folder in which the results could not be written."""
    is_made = {"human": references > 1, "raters": labelled}
    tables = [name for name in (*TABLES, "segments") if is_made.get(name, True)]
    drawn = ["ter-by-length", "error-types", "word-accuracy"] if references else []
    if semantic:
        drawn += ["meaning-by-length", "semantic-flags"]
    typeset = ["short-texts.test", "gaps"] if drawn else []
    if drawn:
        drawn += ["gaps", "changes"] if systems > 1 else ["gaps"]
    if labelled:
        drawn.append("raters")
    folder = ResultsFolder.of("diagnose", path, inputs)
    folder.check(tables, [PAGE, *figure_files(pair, drawn, typeset)])


@dataclass(frozen=True)
class Diagnosis(Gated):
    """The tables have the columns of docs/files.md. A figure that does not exist is NaN."""

    quality: pd.DataFrame
    """Counts and scores for each system, seed, split and bucket."""
    summary: pd.DataFrame
    """Each metric's mean over seeds, with its 95% confidence interval."""
    comparisons: pd.DataFrame
    """Each system's difference from the baseline, with a 95% confidence interval and a p-value."""
    gaps: pd.DataFrame = field(repr=False)
    """Each system's figures on short texts against the rest, with a 95% confidence interval."""
    phrases: pd.DataFrame = field(repr=False)
    """The words and phrases most often added, dropped or changed on short texts."""
    word_accuracy: pd.DataFrame = field(repr=False)
    """Precision, recall and F of words, by their frequency."""
    power: pd.DataFrame = field(repr=False)
    """The short segments, and seeds, that a difference from the baseline needs."""
    human: pd.DataFrame | None
    """Like `summary`, scoring the second reference and the systems against the first reference."""
    raters: pd.DataFrame | None = field(repr=False)
    """With people's labels: the errors that they marked by length, beside TER's edits."""
    findings: list[str]
    signatures: dict[str, str]
    scored: ScoredTexts = field(repr=False)
    unreferenced: ScoredTexts | None = field(repr=False)
    """The segments that have no reference. No table counts them, but a gate reads their flags."""
    ranking: Review = field(repr=False)
    """The order of the lines in `review`."""

    @classmethod
    def of(
        cls,
        segments: Segments,
        screening: Screening,
        warnings: Sequence[str],
        inputs: Sequence[Path],
        labelled: Sequence[Labels] = (),
    ) -> "Diagnosis":
        """`labelled` holds people's labels for these texts."""
        scored, rest = segments
        overruled = (doubt._replace(locale="").warning for doubt in screening.overruled)
        warnings = [*overruled, *warnings, *segments.warnings()]
        people = rater_errors(scored, *labelled) if labelled else None
        built = {name: build(name, [scored]) for name in counted(BUILT, "tables built", len(BUILT))}
        said = findings(scored, built["comparisons"], built["gaps"])
        if people:  # People's judgement outranks every metric.
            said, warnings = [*people.findings, *said], [*warnings, *people.warnings]
        against_first = against_first_reference(scored, scored.scoring)
        return cls(
            **built,
            human=build("summary", [against_first]) if against_first else None,
            raters=people.table if people else None,
            findings=said + (human_floor(against_first) if against_first else []),
            signatures=scored.scorer.signatures(),
            scored=scored,
            unreferenced=rest,
            ranking=Review(scored),
            warnings=warnings,
            inputs=[*inputs, *(file for one in labelled for file in one.files)],
            screening=screening,
        )

    # These two tables have a row for each output, and may not fit in memory. They are written and
    # shown from blocks, and joined only for a caller who asks.
    @cached_property
    def segments(self) -> pd.DataFrame:
        """Counts and flags for each system, seed and line."""
        return segments_of(self.scored)

    @cached_property
    def review(self) -> pd.DataFrame:
        """The lines most worth a person's time, worst first."""
        return pd.concat(self.ranking.blocks(), ignore_index=True)

    @property
    def without_reference(self) -> int:
        """The number of segments that are left out, because they have no reference."""
        return len(self.unreferenced.bucket) if self.unreferenced else 0

    def compared(self) -> dict[str, Compared]:
        return {"": ComparedOnShortTexts(self.scored, self.comparisons, self.unreferenced)}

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

    def _short_tables(self) -> dict[str, pd.DataFrame]:
        tables = {name: getattr(self, name) for name in (*BUILT, "human", "raters")}
        return {name: table for name, table in tables.items() if table is not None}

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table but `segments`, by name."""
        return {name: table for name in TABLES if (table := getattr(self, name)) is not None}

    def tables_to_show(self) -> dict[str, pd.DataFrame]:
        """As `tables`, with only those rows of `review` that the page and the terminal show."""
        return self._short_tables() | {"review": worst_rows(self.ranking.blocks())}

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
        from shortmt.report.page import PairReport, report_page  # Drawing is slow to import.

        results = ResultsFolder.of("diagnose", folder, self.inputs)
        part = PairReport(self.scored, self.tables_to_show(), self.findings, self.signatures)
        page = report_page(f"Diagnosis of {self.scored.pair.name}", self.warnings, [part])
        long_tables = {"review": self.ranking.blocks(), "segments": segment_blocks(self.scored)}
        return results.write({**self._short_tables(), **long_tables}, page)
