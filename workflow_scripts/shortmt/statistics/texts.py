"""Scores texts, and exposes the records through the same interface as a study."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from shortmt import spool
from shortmt.formats.roles import OUTSIDE
from shortmt.metrics.registry import Scoring
from shortmt.metrics.scorer import Scorer
from shortmt.metrics.sums import Values
from shortmt.spool import Spool
from shortmt.statistics.counts import Counts
from shortmt.statistics.plans import PairPlan, SystemPlan
from shortmt.statistics.scored import Scored, TestSet
from shortmt.statistics.settings import Statistics
from shortmt.text.buckets import Buckets
from shortmt.text.languages import Languages, without_varieties

SECOND_REFERENCE = "reference 2 (human)"


@dataclass(frozen=True)
class RunTexts:
    system: str
    seed: int
    texts: Sequence[str]
    scores: Mapping[str, Sequence[float]] = field(default_factory=dict)
    places: Sequence[tuple[str, int]] = ()
    """The file and line at which each text was read, if it came from a file."""


class Options(NamedTuple):
    """How texts are measured."""

    buckets: Buckets
    statistics: Statistics
    scoring: Scoring
    tokenized: bool = False


class ScoredTexts(Scored):
    def __init__(
        self,
        codes: Languages,
        test_set: TestSet,
        runs: list[RunTexts],
        options: Options,
        lengths: Sequence[int],
        documents: Sequence[str] | None = None,
        labels: Sequence[str] | None = None,
        weights: Values | None = None,
        caveat: str = "",
    ) -> None:
        self.codes, self.test_set, self.runs, self.scoring = codes, test_set, runs, options.scoring
        self.labels, self.weights, self.caveat = labels, weights, caveat
        languages = without_varieties(codes)
        systems = [
            SystemPlan(
                name=name,
                seeds=[run.seed for run in runs if run.system == name],
                splits=["test"],
                kind="ready-made",
            )
            for name in dict.fromkeys(run.system for run in runs)
        ]
        pair = PairPlan(name="-".join(languages), systems=systems, baseline_name=systems[0].name)
        splits = {"test": np.ones(len(lengths), dtype=bool)}
        tags = np.array(list(labels or ()), dtype=object)
        splits |= {f"test:{label or '(none)'}": tags == label for label in sorted(set(tags))}
        # A line with no document stands alone.
        ids = [name or line for line, name in enumerate(documents or [""] * len(lengths))]
        numbers = pd.factorize(np.array(ids, dtype=object))[0].astype(np.int64)
        super().__init__(pair, options.buckets, options.statistics, lengths, numbers, splits)

        tokenized = test_set.tokenizer is None
        self.scorer = Scorer(
            test_set.sources,
            test_set.references,
            codes,
            options.scoring,
            tokenized,
            test_set.syntaxes,
        )
        self._texts = {(run.system, run.seed): run.texts for run in runs}
        self._records = {key: Spool[pd.DataFrame](per_block=1) for key in self._texts}
        for frames in self.scorer.record_blocks([run.texts for run in runs]):
            for run, frame in zip(runs, frames, strict=True):
                lines = slice(frame.index[0], frame.index[-1] + 1)
                scores = {OUTSIDE + tool: values[lines] for tool, values in run.scores.items()}
                numbered = frame.assign(line=list(map(test_set.line, frame.index)), **scores)
                self._records[run.system, run.seed].append(numbered)

    def note(self, system: SystemPlan) -> str:
        return self.caveat

    def record_blocks(self, system: SystemPlan, seed: int) -> Iterator[pd.DataFrame]:
        return iter(self._records[system.name, seed])

    def records(self, system: SystemPlan, seed: int) -> pd.DataFrame:
        return pd.concat(self.record_blocks(system, seed))

    def test_text(self, system: SystemPlan, seed: int) -> Sequence[str]:
        return self._texts[system.name, seed]

    def raised(self, run: RunTexts) -> pd.DataFrame:
        """Whether each line of a run raises each flag."""
        flags, blocks = self.flags, self._records[run.system, run.seed]
        raised = pd.concat(block[list(flags.values())] > 0 for block in blocks)
        return raised.set_axis(list(flags), axis=1)

    def counts(self, seeds: Sequence[pd.DataFrame | Iterable[pd.DataFrame]]) -> Counts:
        return Counts.of(seeds, len(self.bucket), self.weights, spool.zeros)

    def _quality(self, name: str) -> Counts:
        return self.counts([own for key, own in self._records.items() if key[0] == name])


def against_first_reference(scored: Scored, scoring: Scoring) -> ScoredTexts | None:
    """Score the second reference, as the baseline, and every run against the first alone.

    That shows what a human translation scores.
    """
    test_set, on_test = scored.test_set, scored.splits["test"]
    references = test_set.references
    if len(references) < 2:
        return None
    # A line that one translator left out says nothing of what a human scores.
    both = [all(texts) for texts in zip(*references[:2], strict=True)]
    if not any(both):
        return None

    def kept(values: Iterable[str]) -> Sequence[str]:
        return Spool(compress(values, both))

    texts = [(SECOND_REFERENCE, 1, references[1])]
    texts += [(one.name, seed, scored.test_text(one, seed)) for one, seed in scored.pair.runs]
    sources, first, syntaxes = map(kept, (test_set.sources, references[0], test_set.syntaxes))
    return ScoredTexts(
        scored.codes,
        TestSet(sources, [first], test_set.tokenizer, syntaxes),
        [RunTexts(name, seed, kept(own)) for name, seed, own in texts],
        Options(scored.buckets, scored.statistics, Scoring(case_sensitive=scoring.case_sensitive)),
        scored.lengths[on_test][both].tolist(),
        kept(map(str, scored.documents[on_test])),
        weights=None if scored.weights is None else scored.weights[both],
    )
