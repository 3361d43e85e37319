"""The fairseq plug-in: the task `shortmt_translation`, which draws each epoch by length bucket."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import shortmt.systems.fairseq.compat  # noqa: F401

# isort: split
from fairseq.data import LanguagePairDataset
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask

from shortmt.files import read_json
from shortmt.text.buckets import Buckets
from shortmt.training.fairseq.binarize import FRAGMENTS
from shortmt.training.order import in_batch_order
from shortmt.training.sampling import Indices, Sampler, thinned_out

TASK = "shortmt_translation"


class SampledPairs(LanguagePairDataset):  # type: ignore[misc]
    """Training pairs that are resampled each epoch, and batched by unpadded target tokens."""

    def __init__(self, pairs: LanguagePairDataset, sampler: Sampler, seed: int) -> None:
        super().__init__(
            pairs.src, pairs.src_sizes, pairs.src_dict, pairs.tgt, pairs.tgt_sizes, pairs.tgt_dict
        )
        self.sampler, self.seed, self.epoch = sampler, seed, 1

    @property
    def can_reuse_epoch_itr_across_epochs(self) -> bool:
        return False

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def ordered_indices(self) -> Indices:
        drawn = self.sampler.draw(self.seed, self.epoch)
        return in_batch_order(drawn, self.src_sizes, self.tgt_sizes)

    def batch_by_size(
        self, indices: Indices, max_tokens: int, max_sentences: int | None = None, **_: Any
    ) -> list[Indices]:
        """Cut into batches of equal target tokens, each as near to `max_tokens` as can be.

        fairseq's own way counts the padding and the longer side, so that a system with context,
        or with another mix of lengths, would get smaller updates.
        """
        if max_sentences:
            return np.array_split(indices, -(-len(indices) // max_sentences))
        totals = np.cumsum(self.tgt_sizes[indices], dtype=np.int64)
        count = max(1, round(totals[-1] / max_tokens))
        cuts = np.searchsorted(totals, np.arange(1, count) * totals[-1] / count, side="right")
        return [batch for batch in np.split(indices, cuts) if len(batch)]


@dataclass
class SampledConfig(TranslationConfig):  # type: ignore[misc]
    # fairseq's options share one namespace, in which `sampling` is taken.
    balance: str = field(default="natural", metadata={"help": "natural, sentences or tokens"})
    sampling_seed: int = field(default=1, metadata={"help": "seeds the draws"})
    bucket_edges: str = field(default="[10,20,30,40,50]", metadata={"help": "a JSON list"})
    bucket_unit: str = field(default="subwords", metadata={"help": "subwords or words"})
    max_repeats: float = field(default=0, metadata={"help": "merge rarer buckets; 0 for never"})
    balance_temperature: float = field(default=0, metadata={"help": "0 for the even mix"})
    thin: float = field(default=1, metadata={"help": "the share of short pairs to keep"})


@register_task(TASK, dataclass=SampledConfig)
class SampledTranslation(TranslationTask):  # type: ignore[misc]
    def source_lengths(self, unit: str) -> Indices:
        lengths: Indices = np.load(Path(self.cfg.data, f"train.{unit}.npy"))
        return lengths

    def load_dataset(self, split: str, *args: Any, **options: Any) -> None:
        super().load_dataset(split, *args, **options)
        if split == self.cfg.train_subset:
            cfg = self.cfg
            buckets = Buckets(edges=json.loads(cfg.bucket_edges), unit=cfg.bucket_unit)
            lengths = self.source_lengths(buckets.unit)
            made = Path(cfg.data, FRAGMENTS)  # Added pairs come last, and `thin` never drops them.
            given = lengths[: len(lengths) - (read_json(made) if made.exists() else 0)]
            sampler = Sampler(
                lengths,
                cfg.balance,
                buckets,
                cfg.max_repeats or None,
                cfg.balance_temperature or None,
                thinned_out(given, buckets, cfg.thin, cfg.sampling_seed) if cfg.thin < 1 else None,
            )
            self.datasets[split] = SampledPairs(self.datasets[split], sampler, cfg.sampling_seed)

    def has_sharded_data(self, split: str) -> bool:
        return False
