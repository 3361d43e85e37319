"""BLEU as papers gave it before sacreBLEU: on Moses tokens, with German compounds split.

This is what fairseq's compound_split_bleu.sh and Moses' multi-bleu.perl compute. It depends on the
tokeniser, so it serves only for a comparison with such papers. Output and reference are treated
alike. tensor2tensor's get_ende_bleu.sh also replaces Unicode punctuation in the output alone, which
can cost 0.8 BLEU.
"""

import re
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np

from shortmt.metrics.base import Batch, Metric
from shortmt.metrics.bleu import BLEU_COUNTS, BLEU_ORDERS, bleu, ngram_counts
from shortmt.metrics.options import MetricOptions
from shortmt.metrics.sums import Sums, Values
from shortmt.text.words import tokenizer

TOKENIZED_BLEU = "bleu_tokenized"
COUNTS = {count.replace("bleu", TOKENIZED_BLEU): count for count in BLEU_COUNTS}
# As in those scripts, this works on bytes, and a match uses up the byte after the hyphen. So the
# second hyphen of `Verkehrs-U-Bahn` stays, and that of `Verkehrs-Ü-Wagen` does not.
HYPHEN = re.compile(rb"(\S)-(\S)")


def tokens(text: str, language: str) -> list[str]:
    words = tokenizer(language).split(text)
    if language != "de" or "-" not in text:
        return words
    return HYPHEN.sub(rb"\1 ##AT##-##AT## \2", " ".join(words).encode()).decode().split(" ")


class TokenizedBleu(Metric):
    better = "higher"
    counts = tuple(COUNTS)

    def count(self, batch: Batch) -> Mapping[str, Any]:
        words = [tokens(text, batch.language) for text in batch.texts]
        return dict(zip(COUNTS, ngram_counts(words, batch), strict=True))

    def value(self, sums: Sums) -> Values:
        own = {**sums, **{usual: sums[count] for count, usual in COUNTS.items()}}
        # Nothing is smoothed, so an order with no match gives 0.
        is_matched = np.all([own[f"bleu_match{n}"] > 0 for n in BLEU_ORDERS], axis=0)
        return np.asarray(bleu(own) * is_matched)

    def signature(self, scoring: MetricOptions) -> str:
        tokens = f"sacremoses-{version('sacremoses')}"
        return f"case:mixed|tok:{tokens}|split-compounds:german-only|smooth:none"
