"""Scores the translations of every variant, as a diagnosis in which a string is a document.

The tables have a diagnosis's columns, and add the variants and their metrics.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shortmt.evaluation.checking.strings import String
from shortmt.evaluation.checking.variants import ORIGINAL, VARIANTS, Variant, overlap
from shortmt.evaluation.gate.verdict import DOUBTFUL_FLAGS
from shortmt.evaluation.segments import segments_of
from shortmt.metrics.sums import ratio
from shortmt.parallel import results_of
from shortmt.statistics.counts import Counts, Mask
from shortmt.statistics.intervals import PER_SEGMENT, Estimate
from shortmt.statistics.scored import Row, TestSet
from shortmt.statistics.tables import build
from shortmt.statistics.texts import Options, RunTexts, ScoredTexts
from shortmt.systems.translator import Answer
from shortmt.text.buckets import ALL
from shortmt.text.cleaning import clean
from shortmt.text.languages import Languages, without_varieties
from shortmt.text.tokens import source_length

FAILURE, CONSISTENCY, CHANGE = "failure_rate", "consistency", "failure_change"
OUTCOMES = {FAILURE: "failed", CONSISTENCY: "consistent"}
MILD_FLAGS = {*DOUBTFUL_FLAGS, "punctuation"}


class StringVariant(NamedTuple):
    """One variant of one string."""

    number: int
    """The string's number, from 1."""
    string: String
    variant: Variant


class ScoredVariants(ScoredTexts):
    """`cases` holds each string's original, and then its other variants."""

    def __init__(
        self,
        codes: Languages,
        cases: Sequence[StringVariant],
        answers: Mapping[str, Sequence[Answer]],
        options: Options,
    ) -> None:
        languages, self.cases = without_varieties(codes), cases
        strings = [case.string for case in cases]
        places = [(string.file, string.line) for string in strings]
        sources = [clean(case.variant.text) for case in cases]
        outputs = {name: [clean(one.text) for one in own] for name, own in answers.items()}
        # However few the strings, the variants of one are never resampled apart.
        statistics = options.statistics.model_copy(update={"min_documents": 1})
        super().__init__(
            codes,
            TestSet(sources, [], languages.target, [string.syntax for string in strings]),
            [RunTexts(name, 1, texts, {}, places) for name, texts in outputs.items()],
            options._replace(statistics=statistics),
            # Every variant is in its original's bucket, so that a bucket holds whole strings.
            lengths=[source_length(one.text, languages.source, one.syntax) for one in strings],
            documents=[str(case.number) for case in cases],
            labels=[case.variant.name for case in cases],
        )
        in_order = ["test", *(f"test:{name}" for name in VARIANTS)]
        self.splits = {name: self.splits[name] for name in in_order if name in self.splits}
        self.originals = np.flatnonzero(self.splits[f"test:{ORIGINAL}"])[self.documents]
        """For each row, the row of its string's original."""
        self.outcomes = {run.system: self._outcomes(run, answers[run.system]) for run in self.runs}
        """By system: whether each row fails and is consistent, and whether its original fails."""

    def _outcomes(self, run: RunTexts, answers: Sequence[Answer]) -> pd.DataFrame:
        cut_off = np.array([not answer.whole for answer in answers])
        failed = self.raised(run).any(axis=1).to_numpy() | cut_off
        rows = zip(self.cases, self.originals, run.texts, strict=True)
        target = without_varieties(self.codes).target
        shares = np.array([overlap(c.variant, run.texts[o], t, target) for c, o, t in rows], float)
        return pd.DataFrame(
            {
                "failed": failed.astype(int),
                "cut_off": cut_off.astype(int),
                "original_failed": failed[self.originals].astype(int),
                "overlap": shares,
                "consistent": np.where(np.isnan(shares), np.nan, shares == 100),
            }
        )


def share(scored: ScoredVariants, rows: Mask, values: Any, minus: Any = None) -> Estimate:
    """The percentage of `rows` whose value is 1, or its paired difference from that of `minus`."""
    values = np.asarray(values, float) - (0 if minus is None else np.asarray(minus, float))
    draws = scored.bootstrap(rows)
    counts = Counts.of([pd.DataFrame({"value": np.nan_to_num(values)})], len(rows))
    sums, exposure = draws.sums(counts), draws.exposures(counts).get(PER_SEGMENT[0])
    percent = 100 * ratio(sums["value"], sums["segments"])
    return draws.estimate(percent, exposure=exposure, is_difference=minus is not None)


Figures = Iterator[tuple[Mask, Row]]
"""The check's own figures on some rows, each with the rows on which it rests."""


def _means(scored: ScoredVariants, rows: Mask) -> Figures:
    varied = ~scored.splits[f"test:{ORIGINAL}"]
    for system, own in scored.outcomes.items():
        for metric, among, *values in (
            (FAILURE, rows, own["failed"]),
            (CHANGE, rows & varied, own["failed"], own["original_failed"]),
            (CONSISTENCY, rows & own["consistent"].notna().to_numpy(), own["consistent"]),
        ):
            cells = share(scored, among, *values).cells("mean")
            yield among, {"system": system, "metric": metric, "seeds": 1, **cells}


def _differences(scored: ScoredVariants, rows: Mask) -> Figures:
    (baseline, before), *others = scored.outcomes.items()
    for system, after in others:
        for metric, column in OUTCOMES.items():
            among = rows & (after[column].notna() & before[column].notna()).to_numpy()
            found = share(scored, among, after[column], before[column])
            cells = {**found.cells("delta"), "p": found.p, "note": found.note}
            yield among, {"system": system, "baseline": baseline, "metric": metric, **cells}


def _joined(
    scored: ScoredVariants, name: str, figures: Callable[[ScoredVariants, Mask], Figures]
) -> pd.DataFrame:
    """The check's own rows, and then a diagnosis's rows on the flags and semantic scores."""

    def sizes(rows: Mask) -> Row:
        return {"segments": rows.sum(), "strings": len(np.unique(scored.documents[rows]))}

    def of_split(split: str) -> list[Row]:
        return [
            {"pair": scored.pair.name, "split": split, "bucket": bucket} | sizes(among) | cells
            for bucket, rows in scored.by_bucket(split)
            for among, cells in figures(scored, rows)
        ]

    tasks: list[Callable[[], Any]] = [partial(build, name, [scored])]
    tasks += (partial(of_split, split) for split in scored.splits)
    usual, *own = results_of(tasks, scored.workers)
    strings = {
        (split, bucket): sizes(rows)["strings"]
        for split in scored.splits
        for bucket, rows in scored.by_bucket(split)
    }
    usual["strings"] = [strings[key] for key in zip(usual["split"], usual["bucket"], strict=True)]
    table = pd.DataFrame([*chain(*own), *usual.to_dict("records")], columns=usual.columns)
    return table.assign(variant=[split.partition(":")[2] or ALL for split in table["split"]])


def summary(scored: ScoredVariants) -> pd.DataFrame:
    # A check has no seeds, of which a study's notes speak.
    return _joined(scored, "summary", _means).assign(note="")


def comparisons(scored: ScoredVariants) -> pd.DataFrame:
    return _joined(scored, "comparisons", _differences).assign(resampled="strings")


def segments(scored: ScoredVariants) -> pd.DataFrame:
    """A row for each system, string and variant."""
    cases = pd.DataFrame(
        [
            (number, string.file, string.line, variant.name, variant.text)
            for number, string, variant in scored.cases
        ],
        columns=["string", "file", "line", "variant", "source"],
    )
    runs = [cases.assign(output=run.texts).join(scored.outcomes[run.system]) for run in scored.runs]
    own = pd.concat(runs, ignore_index=True).drop(columns="original_failed")
    usual = segments_of(scored).drop(columns=["seed", "line", "label"])
    usual = usual.drop(columns=[c for c in usual if usual[c].isna().all()])  # TER's counts.
    first = ["system", *cases.columns[:4], "bucket", "source", "output", "flags"]
    table = usual.join(own).astype({"consistent": "Int64"})
    return table[list(dict.fromkeys([*first, *own.columns, *table.columns]))]


def _failures(row: Any) -> list[str]:
    flags = list(filter(None, row["flags"].split(",")))
    return [*flags, "cut off"] if row["cut_off"] else flags


def reason(row: Any) -> str:
    """What is wrong with a row of `segments`."""
    return ", ".join(_failures(row) + (["inconsistent"] if row["overlap"] < 100 else []))


def other_failures(segments: pd.DataFrame) -> list[str]:
    """The kinds of failure that occur, besides flags."""
    return ["inconsistent"] if (segments["overlap"] < 100).any() else []


def review(segments: pd.DataFrame) -> pd.DataFrame:
    """The rows that raise a flag or are inconsistent, worst first.

    A flag that sound translations hardly ever raise counts 2, and any other 0.5. The share of the
    original's translation that is lost adds up to 1, and so does the semantic priority.
    """
    rows = segments[(segments["failed"] == 1) | (segments["overlap"] < 100)]
    flags = [set(_failures(row)) for row in rows.to_dict("records")]
    severity = np.array(
        [2 * bool(one - MILD_FLAGS) + 0.5 * bool(one & MILD_FLAGS) for one in flags]
    )
    severity = severity + 1 - rows["overlap"].fillna(100) / 100 + rows.get("priority", 0)
    rows = rows.assign(severity=severity, reason=list(map(reason, rows.to_dict("records"))))
    rows = rows.sort_values("severity", ascending=False, kind="stable").reset_index(drop=True)
    rows.insert(0, "rank", rows.index + 1)
    return rows
