"""The table `word_accuracy`: words right by their frequency, as compare-mt counts them.

An output word is right if the first reference has it too, in any place or case, and each of the
reference's words serves once (Neubig et al. 2019).
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.metrics.sums import Values, ratio
from shortmt.progress import counted
from shortmt.spool import Spool, in_blocks
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Row, Scored, with_columns
from shortmt.text.tokens import compared_in
from shortmt.text.words import tokenizer

CUTOFFS = (1, 2, 3, 4, 5, 10, 100, 1000)
BANDS = ("0", "1", "2", "3", "4", "[5,9]", "[10,99]", "[100,999]", "[1000,inf)")
TOTALS = ("reference_words", "output_words", "matches")


class _Bags(NamedTuple):
    """The words of some lines, in any order."""

    keys: NDArray[np.int64]
    """Each stands for a word in a line."""
    counts: NDArray[np.int64]

    def __and__(self, other: "_Bags") -> "_Bags":
        keys, ours, theirs = np.intersect1d(self.keys, other.keys, True, return_indices=True)
        return _Bags(keys, np.minimum(self.counts[ours], other.counts[theirs]))


def _f1(reference_words: Values, output_words: Values, matches: Values) -> Values:
    score = 100 * ratio(2 * matches, reference_words + output_words)
    return np.where(reference_words > 0, score, np.nan)  # Without any, there is no recall.


@with_columns(
    "system bucket frequency counted_in reference_words output_words matches precision recall f1 "
    "low high note"
)
def word_accuracy(scored: Scored) -> Iterator[Row]:
    if not scored.test_set.references:
        return
    language, trained = scored.test_set.tokenizer, scored.training_words()

    def words_of(texts: Iterable[str], packed: Callable[[], Iterable[str]]) -> Iterator[list[str]]:
        # Training frequencies fit only words that are split as the training text was.
        if trained:
            return ([*map(str.lower, tokenizer(language).split(text))] for text in texts)
        return map(compared_in, map(str.lower, packed()))

    def reference() -> Iterator[list[str]]:
        first = scored.test_set.first_references
        return words_of(first(), lambda: first(scored.reference_tokens))

    in_reference = Counter(chain.from_iterable(reference()))
    frequencies = trained or in_reference
    # Every other word has the number 0, which is in the first band and matches nothing.
    numbers = {word: n for n, word in enumerate({**frequencies, **in_reference}, 1)}
    bands = np.array([0, *(bisect_right(CUTOFFS, frequencies[word]) for word in numbers)])

    def bags(tokens: Sequence[list[str]]) -> _Bags:
        lines = np.repeat(np.arange(len(tokens)), list(map(len, tokens)))
        words = np.fromiter(map(numbers.get, chain.from_iterable(tokens), repeat(0)), np.int64)
        return _Bags(*np.unique(lines * len(bands) + words, return_counts=True))

    def by_band(found: _Bags, lines: int) -> Values:
        line, word = np.divmod(found.keys, len(bands))
        totals = np.bincount(line * len(BANDS) + bands[word], found.counts, lines * len(BANDS))
        return totals.reshape(lines, len(BANDS)).astype(float)

    references = Spool(map(bags, in_blocks(reference())), per_block=1)

    def counts_of(system: SystemPlan, seed: int) -> Iterator[pd.DataFrame]:
        texts = words_of(scored.test_text(system, seed), lambda: scored.output_tokens(system, seed))
        segments = in_blocks(np.flatnonzero(scored.splits["test"]).tolist())
        for rows, wanted, own in zip(segments, references, in_blocks(texts), strict=True):
            given = bags(own)
            yield pd.DataFrame(
                np.hstack([by_band(one, len(own)) for one in (wanted, given, wanted & given)]),
                rows,
                [total + band for total in TOTALS for band in BANDS],
            )

    bootstraps = {bucket: scored.bootstrap(rows) for bucket, rows in scored.by_bucket("test")}
    for system in counted(scored.pair.systems, "systems' words matched", len(scored.pair.systems)):
        seeds = [counts_of(system, seed) for seed in system.seeds]
        counts = scored.counts(seeds)
        for bucket, bootstrap in bootstraps.items():
            sums = bootstrap.sums(counts)
            for band in BANDS:
                totals = {total: sums[total + band] for total in TOTALS}
                theirs, ours, both = (values[0] for values in totals.values())
                if not (theirs.any() or ours.any()):
                    continue
                found = bootstrap.estimate(_f1(**totals))
                yield {
                    "system": system.name,
                    "bucket": bucket,
                    "frequency": band,
                    "counted_in": "train" if trained else "reference",
                    **{total: values[0].mean() for total, values in totals.items()},
                    "precision": 100 * ratio(both, ours).mean(),
                    "recall": 100 * ratio(both, theirs).mean(),
                    "f1": found.effect,
                    "low": np.maximum(found.low, 0),
                    "high": np.minimum(found.high, 100),
                    "note": scored.note(system),
                }
