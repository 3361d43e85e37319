"""BLEU (Papineni et al. 2002), exactly as sacrebleu computes it, and as papers did before."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

from shortmt.metrics.base import Batch, Metric
from shortmt.metrics.ngrams import SharedNgrams, bleu_counts
from shortmt.metrics.options import MetricOptions
from shortmt.metrics.sums import Sums, Values, ratio, total_weight
from shortmt.ragged import Numbering, Ragged
from shortmt.text.tokens import IN_A_BATCH
from shortmt.text.words import tokenizer

if TYPE_CHECKING:
    import sacrebleu


BLEU_ORDERS = range(1, 5)
# In the order of sacrebleu's segment statistics.
BLEU_COUNTS = (
    "bleu_hyp",
    "bleu_ref",
    *(f"bleu_{kind}{n}" for kind in ("match", "total") for n in BLEU_ORDERS),
)
TOKENIZED_BLEU = "bleu_tokenized"
TOKENIZED_COUNTS = {count.replace("bleu", TOKENIZED_BLEU): count for count in BLEU_COUNTS}
# As in fairseq's script, this works on bytes, and a match uses up the byte after the hyphen. So
# the second hyphen of `Verkehrs-U-Bahn` stays, and that of `Verkehrs-Ü-Wagen` does not.
HYPHEN = re.compile(rb"(\S)-(\S)")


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


@lru_cache(1 << 16)
def _pieces(word: str, language: str) -> list[str]:
    if word[-1:] in ".,!?:;" and word[:-1].isalpha():
        return [word[:-1], word[-1]]
    return str(sacrebleu_for(language).tokenizer(word)).split()


@lru_cache(IN_A_BATCH)
def _words(text: str, language: str) -> list[str]:
    if language in ("ja", "ko", "zh"):
        return str(sacrebleu_for(language)._preprocess_segment(text)).split()
    words = []
    for word in text.split(" "):  # 13a treats each word on its own, and leaves most as they are.
        if word.isalnum():
            words.append(word)
        else:
            words += _pieces(word, language)
    return words


def _matches(batch: Batch, split: Callable[[str, str], list[str]] = _words) -> SharedNgrams:
    """`split` gives the words of a text in a language."""
    words = Ragged.of_words([split(text, batch.language) for text in batch.texts], Numbering())
    return SharedNgrams.of(words, batch.lines, len(BLEU_ORDERS))


def _counts(names: Sequence[str], words: SharedNgrams, batch: Batch) -> dict[str, Any]:
    """`names` stand for `BLEU_COUNTS`."""
    sizes = np.array([len(text.strip()) for text in batch.texts], np.int64)
    found = bleu_counts(words.among(batch.lines.references), sizes[batch.lines.translations[1]])
    return dict(zip(names, found.T, strict=True))


class Bleu(Metric):
    better = "higher"
    always = True
    counts = BLEU_COUNTS

    def count(self, batch: Batch) -> Mapping[str, Any]:
        return _counts(self.counts, batch.once(_matches), batch)

    def value(self, sums: Sums) -> Values:
        return bleu(sums)


def tokens(text: str, language: str) -> list[str]:
    words = tokenizer(language).split(text)
    if language != "de" or "-" not in text:
        return words
    return HYPHEN.sub(rb"\1 ##AT##-##AT## \2", " ".join(words).encode()).decode().split(" ")


class TokenizedBleu(Metric):
    """BLEU on Moses tokens, with German compounds split.

    This is what fairseq's compound_split_bleu.sh and Moses' multi-bleu.perl compute. It depends on
    the tokeniser, so it serves only for a comparison with papers that used it. Output and reference
    are treated alike. tensor2tensor's get_ende_bleu.sh also replaces Unicode punctuation in the
    output alone, which can cost 0.8 BLEU.
    """

    better = "higher"
    counts = tuple(TOKENIZED_COUNTS)

    def count(self, batch: Batch) -> Mapping[str, Any]:
        return _counts(self.counts, _matches(batch, tokens), batch)

    def value(self, sums: Sums) -> Values:
        own = {**sums, **{usual: sums[count] for count, usual in TOKENIZED_COUNTS.items()}}
        # Nothing is smoothed, so an order with no match gives 0.
        is_matched = np.all([own[f"bleu_match{n}"] > 0 for n in BLEU_ORDERS], axis=0)
        return np.asarray(bleu(own) * is_matched)

    def signature(self, scoring: MetricOptions) -> str:
        tokens = f"sacremoses-{version('sacremoses')}"
        return f"case:mixed|tok:{tokens}|split-compounds:german-only|smooth:none"
