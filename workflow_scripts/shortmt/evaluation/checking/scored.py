"""Scores the translations of every variant, as a diagnosis in which a string is a document."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from shortmt.evaluation.checking.strings import String
from shortmt.evaluation.checking.variants import ORIGINAL, VARIANTS, Variant, overlap
from shortmt.evaluation.options import Options
from shortmt.metrics.measures import flag_columns
from shortmt.statistics.scored import TestSet
from shortmt.statistics.texts import RunTexts, ScoredTexts
from shortmt.systems.translator import Answer
from shortmt.text.cleaning import clean
from shortmt.text.languages import Languages, without_varieties
from shortmt.text.words import source_length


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
        super().__init__(
            languages,
            TestSet(sources, [], languages.target, [string.syntax for string in strings]),
            [RunTexts(name, 1, texts, {}, places) for name, texts in outputs.items()],
            options.buckets,
            # However few the strings, the variants of one are never resampled apart.
            options.statistics.model_copy(update={"min_documents": 1}),
            options.scoring,
            # Every variant is in its original's bucket, so that a bucket holds whole strings.
            lengths=[source_length(one.text, languages.source, one.syntax) for one in strings],
            documents=[str(case.number) for case in cases],
            labels=[case.variant.name for case in cases],
            weights=None,
            locales=codes,
        )
        in_order = ["test", *(f"test:{name}" for name in VARIANTS)]
        self.splits = {name: self.splits[name] for name in in_order if name in self.splits}
        self.originals = np.flatnonzero(self.splits[f"test:{ORIGINAL}"])[self.documents]
        """For each row, the row of its string's original."""
        self.outcomes = {run.system: self._outcomes(run, answers[run.system]) for run in self.runs}
        """By system: whether each row fails and is consistent, and whether its original fails."""

    def _outcomes(self, run: RunTexts, answers: Sequence[Answer]) -> pd.DataFrame:
        system = next(one for one in self.pair.systems if one.name == run.system)
        records = self.records(system, run.seed)
        failed = records[list(flag_columns(records.columns).values())].to_numpy(bool).any(axis=1)
        cut_off = np.array([not answer.whole for answer in answers])
        failed = failed | cut_off
        rows = zip(self.cases, self.originals, run.texts, strict=True)
        target = self.languages.target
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
