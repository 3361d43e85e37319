"""BLEU (Papineni et al. 2002), exactly as sacrebleu computes it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from shortmt.metrics.base import Batch, Metric
from shortmt.metrics.sums import Sums, Values, ratio, total_weight
from shortmt.ragged import Numbering, Ragged

if TYPE_CHECKING:
    import sacrebleu

BLEU_ORDERS = range(1, 5)


# In the order of sacrebleu's segment statistics.
BLEU_COUNTS = (
    "bleu_hyp",
    "bleu_ref",
    *(f"bleu_{kind}{n}" for kind in ("match", "total") for n in BLEU_ORDERS),
)


def bleu(sums: Sums) -> Values:
    """sacrebleu's corpus BLEU, with its default smoothing."""
    matches = np.array([sums[f"bleu_match{n}"] for n in BLEU_ORDERS], dtype=float)
    totals = np.array([sums[f"bleu_total{n}"] for n in BLEU_ORDERS], dtype=float)
    # Smoothing adds a fraction of one match. With weighted segments, a match has the mean weight.
    one = np.minimum(ratio(total_weight(sums), sums["segments"]), totals)
    smoothed = np.where(matches > 0, matches, one * 0.5 ** np.cumsum(matches == 0, axis=0))
    precision = np.exp(np.log(ratio(smoothed, totals)).mean(axis=0))
    brevity = np.exp(np.minimum(0, 1 - ratio(sums["bleu_ref"], sums["bleu_hyp"])))
    score = np.where(matches.any(axis=0) & totals.all(axis=0), 100 * brevity * precision, 0)
    return np.where(total_weight(sums) > 0, score, np.nan)


@cache
def sacrebleu_for(language: str) -> "sacrebleu.BLEU":
    """sacrebleu's own metric, which gives the tokeniser and the signature."""
    import sacrebleu

    return sacrebleu.BLEU(trg_lang=language, force=True)


@cache
def _pieces(language: str) -> Callable[[str], list[str]]:
    """The tokeniser 13a treats each word on its own, and leaves most as they are."""
    tokenize = sacrebleu_for(language).tokenizer
    return lru_cache(1 << 16)(lambda word: [word] if word.isalnum() else tokenize(word).split())


def _words(text: str, language: str) -> list[str]:
    if language in ("ja", "ko", "zh"):
        return str(sacrebleu_for(language)._preprocess_segment(text)).split()
    return list(chain.from_iterable(map(_pieces(language), text.split(" "))))


def ngram_counts(words: Sequence[Sequence[str]], batch: Batch) -> Any:
    """A row for each of `BLEU_COUNTS`, from the words of each of the batch's texts."""
    from shortmt.metrics.ngrams import bleu_counts  # Numba is slow to import.

    sizes = np.array([len(text.strip()) for text in batch.texts], np.int64)
    return bleu_counts(Ragged.of_words(words, Numbering()), batch.lines, sizes).T


class Bleu(Metric):
    better = "higher"
    always = True
    counts = BLEU_COUNTS

    def count(self, batch: Batch) -> Mapping[str, Any]:
        words = [_words(text, batch.language) for text in batch.texts]
        return dict(zip(BLEU_COUNTS, ngram_counts(words, batch), strict=True))

    def value(self, sums: Sums) -> Values:
        return bleu(sums)
