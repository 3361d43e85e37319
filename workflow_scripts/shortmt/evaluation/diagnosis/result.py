"""The result of a diagnosis: its tables and findings, its files, and what a gate tests of it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortmt.errors import UserError, suggest
from shortmt.evaluation.diagnosis.raters import rater_errors
from shortmt.evaluation.diagnosis.scoring import PairTexts, cautions, effective_short
from shortmt.evaluation.gate.decision import ONE_SYSTEM, Compared, Gated, Obstacle, Screening
from shortmt.evaluation.gate.lines import EVERY_FLAG, check_counted
from shortmt.evaluation.segments import segment_blocks, segments_of
from shortmt.formats.labels.tidy import Labels
from shortmt.formats.roles import OUTSIDE
from shortmt.metrics.measures import better, metrics_for
from shortmt.parallel import mapped
from shortmt.progress import counted
from shortmt.report.findings import findings, human_floor
from shortmt.report.folder import PAGE, ResultsFolder, figure_files
from shortmt.report.review import worst_rows
from shortmt.report.terminal import diagnosis_text
from shortmt.report.verdicts import on_short_test, verdicts
from shortmt.report.what_to_try import to_try
from shortmt.statistics.counts import Mask
from shortmt.statistics.intervals import LEVEL, PER_WORD
from shortmt.statistics.review import Review
from shortmt.statistics.tables import build
from shortmt.statistics.texts import ScoredTexts, against_first_reference
from shortmt.tsv import records_of

BUILT = ("quality", "summary", "comparisons", "gaps", "phrases", "word_accuracy", "power")
TABLES = (*BUILT[:-1], "review", "power", "human", "raters")  # In the order of `--json`.
OF_SCORES = ("quality", "summary", "comparisons", "gaps", "power")  # They share bootstrap sums.
MANY_LINES = 250_000  # With more, `phrases` takes too much memory to be built beside other tables.
MORE_SEGMENTS = "Add segments, raise the first of --edges, or use --forbid."


def check_folder(
    path: Path | str,
    inputs: Iterable[Path],
    pair: str,
    references: int,
    systems: int,
    semantic: bool = False,
    labelled: bool = False,
    pdf: bool = False,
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
    folder.check(tables, [PAGE, *figure_files(pair, drawn, typeset, pdf)])


Tables = dict[str, pd.DataFrame]


def _built(scored: ScoredTexts, names: Sequence[str]) -> tuple[Tables, list[str]]:
    """Some tables, and the findings that come from them."""
    built, said = Tables(), list[str]()
    for name in counted(names, "tables built", len(names)):
        if name != "human":
            built[name] = build(name, [scored])
        elif floor := against_first_reference(scored, scored.scoring):
            built[name] = build("summary", [floor])
            said += human_floor(floor)
    if "gaps" in built:
        said += findings(scored, built["comparisons"], built["gaps"])
    return built, said


def _tabulated(
    scored: ScoredTexts, meanwhile: Callable[[], object]
) -> tuple[Tables, list[str], Review]:
    """Workers build all tables but `review`, which is too large to send or to build beside them."""
    review = cache(partial(Review, scored))
    if (workers := scored.workers) > 1:
        scored.prepare(workers, review)
    tables, said = Tables(), list[str]()
    groups = [OF_SCORES, ("word_accuracy", "human"), ("phrases",)]
    last = [groups.pop()] if len(scored.bucket) > MANY_LINES else []
    work = partial(_built, scored)
    for built, found in chain(mapped(work, groups, workers, meanwhile), map(work, last)):
        tables |= built
        said += found
    return tables, said, review()


def _spellings(scored: ScoredTexts, metrics: Collection[str]) -> dict[str, list[str]]:
    """The metrics for which each name stands."""
    known = {
        name.removeprefix(OUTSIDE).removesuffix("_ratio").removesuffix("_rate"): [name]
        # Our own `comet` comes last, to win over `score_comet`.
        for name in sorted(metrics, key=lambda name: not name.startswith(OUTSIDE))
        if better(name)
    }
    flags = {flag: [f"{flag}_rate"] for flag in scored.flags if f"{flag}_rate" in metrics}
    return {EVERY_FLAG: [rate for (rate,) in flags.values()], **known, **flags}


def _total_failure(metric: str) -> float | None:
    """A metric's value if every line fails, such as by being blank. None if that is unknown."""
    if metric in ("chrf", "bleu"):
        return 0
    is_rate = metric.endswith("_rate") and better(metric) == "lower"
    return 100 if metric in PER_WORD or is_rate else None


class ComparedOnShortTexts(Compared):
    """`diagnose --fail-on` tests any metric, flag or tool's score on the short texts."""

    @property
    def segments(self) -> Mask:
        return self.scored.short_test

    def choose(self, fail_on: Sequence[str], lower_is_better: Collection[str]) -> pd.DataFrame:
        short = on_short_test(self.comparisons, self.scored.buckets.labels[0])
        if short.empty:
            raise UserError(ONE_SYSTEM)
        choices = _spellings(self.scored, list(short["metric"].unique()))
        spellings = {name: [name] for names in choices.values() for name in names} | choices
        for name in sorted({*fail_on, *lower_is_better} - spellings.keys()):
            check_counted("--fail-on", [name], self.scored.flags)
            lacking = "" if "ter" in choices else " TER, BLEU and chrF need a --reference."
            raise UserError(
                f"--fail-on: there is no metric '{name}'.{lacking} {suggest(name, choices)}"
            )
        rows = short[short["metric"].isin([m for name in fail_on for m in spellings[name]])]
        is_falling = rows["metric"].isin([m for name in lower_is_better for m in spellings[name]])
        return rows.assign(better=rows["metric"].map(better).mask(is_falling, "lower"))

    def size(self, tests: pd.DataFrame) -> int:
        return round(effective_short(self.scored))

    def detectable(self, tests: pd.DataFrame, family: int) -> list[bool]:
        scored, found = self.scored, []
        draws = scored.bootstrap(self.segments)
        systems = {system.name: system for system in scored.pair.systems}
        sums = {name: draws.sums(scored.quality(name)) for name in systems}
        baseline = sums[scored.pair.baseline.name]
        statistics = metrics_for(baseline)
        for system, metric, good in tests[["system", "metric", "better"]].to_numpy():
            if (worst := _total_failure(metric)) is None:
                found.append(True)
                continue
            before, seeds = statistics[metric](baseline), statistics[metric](sums[system])[0]
            after = np.tile(worst + seeds - seeds.mean(), (len(before), 1))
            change = scored.change(draws, systems[system], after, before)
            is_worse = change.effect < 0 if good == "higher" else change.effect > 0
            found.append(is_worse and change.p * family < 1 - LEVEL)
        return found

    def cannot_test(self, tests: pd.DataFrame) -> Obstacle | None:
        if not self.too_few(tests).any():
            return None
        reason = f"--fail-on cannot judge {self.size(tests)} short segment(s)."
        return Obstacle(reason, MORE_SEGMENTS)

    def cannot_pass(self, tests: pd.DataFrame) -> Obstacle | None:
        for system, own in tests.groupby("system", sort=False):
            if not own["detectable"].any():
                return Obstacle(
                    f"--fail-on cannot judge {self.size(tests)} short segment(s): {system!r} "
                    f"would pass in {', '.join(own['metric'])} even if it failed on every one. The "
                    "baseline scores too badly, or the segments are too few.",
                    MORE_SEGMENTS,
                )
        return None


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
    pdf: bool = False
    """Whether `write` gives the figures as PDF too."""

    @classmethod
    def of(
        cls,
        texts: PairTexts,
        screening: Screening,
        warnings: Sequence[str],
        inputs: Sequence[Path],
        labelled: Sequence[Labels] = (),
        meanwhile: Callable[[], object] = tuple,
        pdf: bool = False,
    ) -> "Diagnosis":
        """Score `texts`. `labelled` holds people's labels for them.

        `meanwhile` is called while any workers build the tables.
        """
        scored, rest = texts.scored(screening.overruled)
        overruled = (doubt._replace(locale="").warning for doubt in screening.overruled)
        warnings = [*overruled, *warnings, *cautions(scored, rest)]
        people = rater_errors(scored, *labelled) if labelled else None
        built, said, ranking = _tabulated(scored, meanwhile)
        if people:  # People's judgement outranks every metric.
            said, warnings = [*people.findings, *said], [*warnings, *people.warnings]
        return cls(
            **{name: built[name] for name in BUILT},
            human=built.get("human"),
            raters=people.table if people else None,
            findings=said,
            signatures=scored.scorer.signatures(),
            scored=scored,
            unreferenced=rest,
            ranking=ranking,
            pdf=pdf,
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

    def as_text(self) -> str:
        return diagnosis_text(self.tables_to_show(), self.findings)

    def write(self, folder: Path | str) -> Path:
        from shortmt.report.page import PairReport, report_page  # Drawing is slow to import.

        results = ResultsFolder.of("diagnose", folder, self.inputs)
        part = PairReport(
            self.scored, self.tables_to_show(), self.findings, self.signatures, pdf=self.pdf
        )
        page = report_page(f"Diagnosis of {self.scored.pair.name}", self.warnings, [part])
        long_tables = {"review": self.ranking.blocks(), "segments": segment_blocks(self.scored)}
        return results.write({**self._short_tables(), **long_tables}, page)
