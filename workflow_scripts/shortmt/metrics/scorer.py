"""Turns a hypothesis, its source and its references into a record of counts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain, count
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sacrebleu

from shortmt.compiled import load
from shortmt.errors import UserError
from shortmt.metrics import ngrams, ter_search
from shortmt.metrics.base import Batch, Lines, Metric, counts_of
from shortmt.metrics.bleu import BLEU_COUNTS, sacrebleu_for
from shortmt.metrics.chrf import CHRF_COUNTS
from shortmt.metrics.flags import FLAGS
from shortmt.metrics.measures import registered
from shortmt.metrics.registry import METRICS, Scoring
from shortmt.parallel import mapped, workers_for
from shortmt.progress import Progress
from shortmt.ragged import Ragged
from shortmt.registry import merged
from shortmt.spool import in_blocks
from shortmt.text.languages import Languages, without_varieties
from shortmt.text.tokens import remembering_split, remembering_tokens
from shortmt.text.words import scoring_tokenizer

TEXTS_AT_ONCE = 5000
BATCHES_IN_A_BLOCK = 8
# The columns of a record that are not counts.
NOT_COUNTS = ["line", "reference", "edits", "links", "added_spans", "omitted_spans"]
SMALL_COUNTS = (*BLEU_COUNTS, *CHRF_COUNTS, *FLAGS)


class ScoredBlock(NamedTuple):
    """Some lines in a row, scored."""

    records: list[pd.DataFrame]
    """Each run's, indexed by line, from 0."""
    tokens: list[list[str]]
    """Each run's packed tokens, and then each reference's. There are none without a reference."""
    of_first: list[pd.DataFrame]
    """The second reference's and each run's records against the first, on lines that have both."""


class _Part(NamedTuple):
    """A batch of a block. Its records go line by line, with every run's for each."""

    records: pd.DataFrame
    tokens: list[list[str]]
    of_first: tuple[pd.DataFrame, pd.DataFrame] | None = None
    """The second reference's records, and the runs'."""


def _by_run(parts: Sequence[pd.DataFrame], runs: int, start: int) -> list[pd.DataFrame]:
    whole = pd.concat(parts)
    index = pd.RangeIndex(start, start + len(whole) // runs)
    return [whole.iloc[run::runs].set_axis(index).copy() for run in range(runs)]


def workers_to_score(scoring: Scoring, texts: int | None = None) -> int:
    """As `workers_for`. But a model must be loaded only once, and a plug-in may keep a state."""
    are_ours = all(name in METRICS.built_in for name in scoring.metric_versions)
    return workers_for(texts) if are_ours and not scoring.runs_a_model else 1


def load_tools(language: str | None, has_reference: bool) -> None:
    """Load a tokeniser and the compiled loops, so that workers need not each do it."""
    remembering_tokens(language)("a b")
    if has_reference:
        words, starts = Ragged.of_characters([])
        load(ter_search.align_all, words, starts, starts, starts, starts)
        load(ngrams.matches_of, words, starts, starts, 0, 0)


class Scorer:
    """Each of `references` has one line for each source. The source's code may be empty."""

    def __init__(
        self,
        sources: Sequence[str],
        references: Sequence[Sequence[str]],
        codes: Languages,
        scoring: Scoring,
        tokenized: bool = False,
        syntaxes: Sequence[str] = (),
    ) -> None:
        self._sources, self._references, self._syntaxes = sources, references, syntaxes
        self._codes, self._languages, self._scoring = codes, without_varieties(codes), scoring
        self._split_as = None if tokenized else self._languages.target
        wanted = [one for one in registered() if one.always or one.name in scoring.chosen]
        for one in wanted:
            if one.needs_reference and not (one.always or references):
                raise UserError(f"The metric `{one.name}` needs a reference. Give a --reference.")
        self._metrics = [one for one in wanted if references or not one.needs_reference]
        counts = (dict.fromkeys(self._counts_of(one)) for one in self._metrics)
        merged("count", [dict.fromkeys(["segments", "hyp_tokens", *NOT_COUNTS]), *counts])

    def _counts_of(self, metric: Metric) -> tuple[str, ...]:
        return counts_of(metric) + (metric.counts_with_reference if self._references else ())

    @property
    def counts(self) -> list[str]:
        found = ["hyp_tokens"]
        for metric in self._metrics:
            if metric.name == "flags" and self._references and self._scoring.pyter:
                found.append("pyter_edits")
            found += self._counts_of(metric)
        return found

    def signatures(self) -> dict[str, str]:
        own = {one.name: text for one in self._metrics if (text := one.signature(self._scoring))}
        if not self._references:
            return own
        case = "mixed" if self._scoring.case_sensitive else "lc"
        tokens = scoring_tokenizer(self._split_as).signature
        tokens += "+messages" if self._split_as else ""
        bleu, chrf = copy(sacrebleu_for(self._languages.target)), sacrebleu.CHRF()
        counts = {sum(map(bool, own)) or len(own) for own in zip(*self._references, strict=True)}
        # -1 is how sacrebleu is told that the number varies.
        number = -1 if len(counts) > 1 else max(counts, default=len(self._references))
        bleu.num_refs = chrf.num_refs = number
        return {
            "bleu": bleu.get_signature().format(),
            "chrf": chrf.get_signature().format(),
            "ter": f"nrefs:{'var' if number < 0 else number}|case:{case}|tok:{tokens}"
            f"|edits:sacrebleu-{sacrebleu.__version__}",
        } | own

    def of_lines(self, translations: Mapping[int, Sequence[str]]) -> pd.DataFrame:
        """Score `translations`, which maps a line's index to its hypotheses.

        Returns one record for each hypothesis, in order. A line's duplicates are scored only once.
        """
        return self._records(*self._batch(translations))

    def _batch(
        self, translations: Mapping[int, Sequence[str]]
    ) -> tuple[Batch, list[int], list[int]]:
        """The distinct hypotheses, the line of each, and which of them each hypothesis is."""
        self._scoring.require_languages(self._codes)
        texts: list[str] = []
        sources: list[str] = []
        syntaxes: list[str] = []
        firsts, order, lines = [0], list[int](), list[int]()
        for row, some in translations.items():
            distinct = dict(zip(dict.fromkeys(some), count(len(lines))))
            order += map(distinct.__getitem__, some)
            lines += [row + 1] * len(distinct)
            sources += [self._sources[row]] * len(distinct)
            syntaxes += [self._syntaxes[row] if self._syntaxes else ""] * len(distinct)
            texts += [reference[row] for reference in self._references]
            texts += distinct
            firsts.append(len(texts))
        tokens = remembering_tokens(self._split_as)
        batch = Batch(
            sources=sources,
            syntaxes=syntaxes,
            texts=texts,
            lines=Lines(np.array(firsts), len(self._references)),
            locales=self._codes,
            source_language=self._languages.source,
            language=self._languages.target,
            scoring=self._scoring,
            split=remembering_split(self._split_as),
            compared=lambda text: tokens(text).compared,
        )
        return batch, lines, order

    def _records(self, batch: Batch, lines: list[int], order: list[int]) -> pd.DataFrame:
        tokens = remembering_tokens(self._split_as)
        columns: dict[str, Any] = {
            "line": lines,
            "hyp_tokens": [len(tokens(text).written) for text in batch.outputs],
        }
        for metric in self._metrics:
            columns |= metric.count(batch)
        for name in columns.keys() & SMALL_COUNTS:  # These take half the room in 32 bits.
            columns[name] = np.asarray(columns[name], np.int32)
        return pd.DataFrame(columns).iloc[order].reset_index(drop=True)

    def _of_batch(
        self, outputs: Sequence[Sequence[str]], first: "Scorer | None", rows: range
    ) -> _Part:
        some = slice(rows.start, rows.stop)
        texts, references = ([one[some] for one in side] for side in (outputs, self._references))
        batch, lines, order = self._batch(dict(zip(rows, zip(*texts, strict=True), strict=True)))
        records = self._records(batch, lines, order)
        tokens = remembering_tokens(self._split_as)
        shown = [*texts, *references] if references else []
        packed = [[tokens(text).packed for text in own] for own in shown]
        if first is None:
            return _Part(records, packed)
        both = zip(rows, *references[:2], strict=True)
        if not (second := {row: [two] for row, one, two in both if one and two}):
            return _Part(records, packed)
        order = [place for place in order if lines[place] - 1 in second]
        own = first._records(replace(batch.against_first(), scoring=first._scoring), lines, order)
        return _Part(records, packed, (first.of_lines(second), own))

    def blocks(
        self, outputs: Sequence[Sequence[str]], first: "Scorer | None" = None
    ) -> Iterator[ScoredBlock]:
        """Score `outputs`, each a translation of all sources, for one block of lines after another.

        `first` has the first reference alone. It scores each batch too, from the comparisons
        that have just been made.
        """
        runs, lines = len(outputs), len(self._sources)
        if any(len(own) != lines for own in outputs):
            raise ValueError("Each output must have a line for each source.")
        size, workers = 1 + TEXTS_AT_ONCE // runs, workers_to_score(self._scoring, lines * runs)
        if workers > 1:
            size = ceil(lines / (workers * ceil(lines / size / workers)))  # Equal shares.
            load_tools(self._split_as, bool(self._references))
        batches = [range(lines)[start : start + size] for start in range(0, lines, size)]
        parts = mapped(partial(self._of_batch, outputs, first), batches, workers)
        progress, start, start_of_first = Progress("lines scored", lines), 0, 0

        def counted(part: _Part) -> _Part:
            progress.advance(len(part.records) // runs)
            return part

        with closing(parts):
            for block in in_blocks(map(counted, parts), BATCHES_IN_A_BLOCK):
                records = _by_run([part.records for part in block], runs, start)
                of_first = []
                if others := [part.of_first for part in block if part.of_first]:
                    second, own = zip(*others, strict=True)
                    of_first = _by_run(second, 1, start_of_first)
                    of_first += _by_run(own, runs, start_of_first)
                start += len(records[0])
                start_of_first += len(of_first[0]) if others else 0
                columns = zip(*(part.tokens for part in block), strict=True)
                yield ScoredBlock(records, [list(chain(*own)) for own in columns], of_first)

    def records(self, outputs: Sequence[Sequence[str]]) -> list[pd.DataFrame]:
        """Return a data frame of records for each of `outputs`, a translation of all sources."""
        blocks = (block.records for block in self.blocks(outputs))
        return [pd.concat(own, ignore_index=True) for own in zip(*blocks, strict=True)]
