"""The fairseq plug-in: the task `shortmt_translation`, which draws each epoch by length bucket."""

from pathlib import Path
from typing import Any

import numpy as np

import shortmt.systems.fairseq.compat  # noqa: F401

# isort: split
from fairseq.data import LanguagePairDataset
from fairseq.tasks import register_task
from fairseq.tasks.translation import TranslationConfig, TranslationTask

from shortmt.files import read_json
from shortmt.remedies.mix import Indices, Mix
from shortmt.training.fairseq.binarize import FRAGMENTS
from shortmt.training.order import in_batch_order

TASK = "shortmt_translation"


class SampledPairs(LanguagePairDataset):  # type: ignore[misc]
    """Training pairs that are resampled each epoch, and batched by unpadded target tokens."""

    def __init__(self, pairs: LanguagePairDataset, mix: Mix) -> None:
        super().__init__(
            pairs.src, pairs.src_sizes, pairs.src_dict, pairs.tgt, pairs.tgt_sizes, pairs.tgt_dict
        )
        self.mix, self.epoch = mix, 1

    @property
    def can_reuse_epoch_itr_across_epochs(self) -> bool:
        return False

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def ordered_indices(self) -> Indices:
        drawn = self.mix.draw(self.epoch)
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


@register_task(TASK, dataclass=TranslationConfig)
class SampledTranslation(TranslationTask):  # type: ignore[misc]
    def source_lengths(self, unit: str) -> Indices:
        lengths: Indices = np.load(Path(self.cfg.data, f"train.{unit}.npy"))
        return lengths

    def given_pairs(self) -> int:
        """The number of training pairs that come from the corpus. Added ones follow them."""
        added = Path(self.cfg.data, FRAGMENTS)
        return len(self.source_lengths("words")) - int(read_json(added) if added.exists() else 0)

    def has_sharded_data(self, split: str) -> bool:
        return False
