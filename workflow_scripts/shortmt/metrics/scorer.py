"""Turns a hypothesis, its source and its references into a record of counts."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
import sacrebleu

from shortmt.errors import UserError
from shortmt.metrics.base import Batch, Lines, Metric, counts_of
from shortmt.metrics.bleu import sacrebleu_for
from shortmt.metrics.measures import registered
from shortmt.metrics.registry import Scoring
from shortmt.progress import counted
from shortmt.registry import merged
from shortmt.spool import in_blocks
from shortmt.text.languages import Languages, without_varieties
from shortmt.text.tokens import remembering_split, remembering_tokens
from shortmt.text.words import scoring_tokenizer

TEXTS_AT_ONCE = 5000
BATCHES_IN_A_BLOCK = 16
# The columns of a record that are not counts.
NOT_COUNTS = ["line", "reference", "edits", "links", "added_spans", "omitted_spans"]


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
        count = -1 if len(counts) > 1 else max(counts, default=len(self._references))
        bleu.num_refs = chrf.num_refs = count
        return {
            "bleu": bleu.get_signature().format(),
            "chrf": chrf.get_signature().format(),
            "ter": f"nrefs:{'var' if count < 0 else count}|case:{case}|tok:{tokens}"
            f"|edits:sacrebleu-{sacrebleu.__version__}",
        } | own

    def of_lines(self, translations: Mapping[int, Sequence[str]]) -> pd.DataFrame:
        """Score `translations`, which maps a line's index to its hypotheses.

        Returns one record for each hypothesis, in order. A line's duplicates are scored only once.
        """
        self._scoring.require_languages(self._codes)
        texts: list[str] = []
        firsts, order, distinct = [0], [], dict[tuple[int, str], int]()
        for row, some in translations.items():
            texts += [reference[row] for reference in self._references]
            texts += dict.fromkeys(some)
            firsts.append(len(texts))
            order += [distinct.setdefault((row, text), len(distinct)) for text in some]
        tokens = remembering_tokens(self._split_as)
        batch = Batch(
            sources=[self._sources[row] for row, _ in distinct],
            syntaxes=[self._syntaxes[row] if self._syntaxes else "" for row, _ in distinct],
            texts=texts,
            lines=Lines(np.array(firsts), len(self._references)),
            locales=self._codes,
            source_language=self._languages.source,
            language=self._languages.target,
            scoring=self._scoring,
            split=remembering_split(self._split_as),
            compared=lambda text: tokens(text).compared,
        )
        columns: dict[str, Any] = {
            "line": [row + 1 for row, _ in distinct],
            "hyp_tokens": [len(batch.split(text)) for text in batch.outputs],
        }
        for metric in self._metrics:
            columns |= metric.count(batch)
        return pd.DataFrame(columns).iloc[order].reset_index(drop=True)

    def record_blocks(self, outputs: Sequence[Sequence[str]]) -> Iterator[list[pd.DataFrame]]:
        """As `records`, for one block of lines after another. The index is the line, from 0."""
        runs, start = len(outputs), 0
        lines = counted(enumerate(zip(*outputs, strict=True)), "lines scored", len(self._sources))
        batches = map(self.of_lines, map(dict, in_blocks(lines, 1 + TEXTS_AT_ONCE // runs)))
        for block in map(pd.concat, in_blocks(batches, BATCHES_IN_A_BLOCK)):
            index = pd.RangeIndex(start, start := start + len(block) // runs)
            yield [block.iloc[run::runs].set_axis(index).copy() for run in range(runs)]

    def records(self, outputs: Sequence[Sequence[str]]) -> list[pd.DataFrame]:
        """Return a data frame of records for each of `outputs`, a translation of all sources."""
        blocks = self.record_blocks(outputs)
        return [pd.concat(own, ignore_index=True) for own in zip(*blocks, strict=True)]
