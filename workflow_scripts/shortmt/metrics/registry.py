"""The metrics by name, in the order in which tables present them."""

from typing import TYPE_CHECKING

from shortmt.registry import Registry

if TYPE_CHECKING:
    from shortmt.metrics.base import Metric


METRICS: "Registry[Metric]" = Registry(
    "shortmt.metrics",
    {
        "ter": "metrics.ter:Ter",
        "bleu": "metrics.bleu:Bleu",
        "chrf": "metrics.chrf:Chrf",
        "length_ratio": "metrics.length_ratio:LengthRatio",
        "flags": "metrics.flags:Flags",
        "bleu_tokenized": "metrics.bleu_tokenized:TokenizedBleu",
        "semantic": "metrics.semantic:Semantic",
        "comet": "metrics.comet:Comet",
        "cometkiwi": "metrics.comet:CometKiwi",
    },
)
