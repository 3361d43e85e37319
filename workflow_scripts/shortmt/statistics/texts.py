"""Scores texts, and exposes the records through the same interface as a study."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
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


def _plainly(scoring: Scoring) -> Scoring:
    return Scoring(case_sensitive=scoring.case_sensitive)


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
        blocks: Iterable[list[pd.DataFrame]] | None = None,
        with_human: bool = False,
    ) -> None:
        """`blocks` has the runs' records, if they are scored already.

        `with_human` also scores what `against_first_reference` needs, which is quicker than later.
        """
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
        numbers = np.arange(len(lengths))
        if documents:
            ids = np.array([name or line for line, name in enumerate(documents)], dtype=object)
            numbers = pd.factorize(ids)[0].astype(np.int64)
        super().__init__(pair, options.buckets, options.statistics, lengths, numbers, splits)

        self.scorer = self._scorer(test_set.references, options.scoring)
        self._texts = {(run.system, run.seed): run.texts for run in runs}
        self._records = {key: Spool[pd.DataFrame](per_block=1) for key in self._texts}
        self._packed: list[Spool[str]] = []
        """The tokens of each run, and then of each reference."""
        self.of_first: Spool[list[pd.DataFrame]] | None = None
        """The records for `against_first_reference`."""
        for frames in self._scored_blocks(with_human) if blocks is None else blocks:
            for run, frame in zip(runs, frames, strict=True):
                lines = slice(frame.index[0], frame.index[-1] + 1)
                scores = {OUTSIDE + tool: values[lines] for tool, values in run.scores.items()}
                rows = frame.index if test_set.rows is None else test_set.rows[lines]
                self._records[run.system, run.seed].append(frame.assign(line=rows + 1, **scores))

    def _scorer(self, references: Sequence[Sequence[str]], scoring: Scoring) -> Scorer:
        sources, tokenized = self.test_set.sources, self.test_set.tokenizer is None
        return Scorer(sources, references, self.codes, scoring, tokenized, self.test_set.syntaxes)

    def _scored_blocks(self, with_human: bool) -> Iterator[list[pd.DataFrame]]:
        references, first = self.test_set.references, None
        if with_human and len(references) > 1:
            first = self._scorer(references[:1], _plainly(self.scoring))
            self.of_first = Spool(per_block=1)
        self._packed = [Spool() for _ in (*self.runs, *references)] if references else []
        for block in self.scorer.blocks([run.texts for run in self.runs], first):
            for kept, tokens in zip(self._packed, block.tokens, strict=True):
                kept.extend(tokens)
            if self.of_first is not None and block.of_first:
                self.of_first.append(block.of_first)
            yield block.records

    def output_tokens(self, system: SystemPlan, seed: int) -> Sequence[str]:
        if not self._packed:
            return super().output_tokens(system, seed)
        return self._packed[list(self._texts).index((system.name, seed))]

    @cached_property
    def reference_tokens(self) -> Sequence[Sequence[str]]:
        return self._packed[len(self.runs) :] or super().reference_tokens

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
        Options(scored.buckets, scored.statistics, _plainly(scoring)),
        scored.lengths[on_test][both].tolist(),
        kept(map(str, scored.documents[on_test])),
        weights=None if scored.weights is None else scored.weights[both],
        blocks=scored.of_first if isinstance(scored, ScoredTexts) else None,
    )
