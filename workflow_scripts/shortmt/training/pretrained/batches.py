"""The batches of each update: pairs of like length, so that little work goes into padding."""

import math

import numpy as np

from shortmt.remedies.finetune import PretrainedTuning
from shortmt.remedies.mix import Indices, Mix
from shortmt.study.jobs import TrainJob
from shortmt.text.hashes import internal_seed
from shortmt.training.order import in_batch_order
from shortmt.training.pretrained.pairs import Pairs


def cut(ordered: Indices, sizes: Indices, tokens: float) -> list[Indices]:
    """Cut pairs into consecutive batches, each as near to `tokens` as can be."""
    totals = np.cumsum(sizes[ordered])
    count = max(1, round(totals[-1] / tokens))
    ends = np.searchsorted(totals, np.arange(1, count) * totals[-1] / count, side="right")
    return [batch for batch in np.split(ordered, ends) if len(batch)]


class Batches:
    """An endless stream that depends on the seed alone. Updates cross from epoch to epoch."""

    def __init__(self, job: TrainJob, settings: PretrainedTuning, pairs: Pairs) -> None:
        self._seed = internal_seed(job.seed, "sampling")
        self._sizes = pairs.source_sizes, pairs.target_sizes
        lengths = pairs.lengths[job.buckets.unit]
        self.mix = Mix.of(
            lengths, pairs.given, job.buckets, self._seed, job.training.max_repeats, job.applied()
        )
        self._per_update = math.ceil(settings.tokens_per_update / settings.batch_tokens)
        self._tokens = settings.tokens_per_update / self._per_update
        self.epoch, self.done = 1, 0
        self._batches: list[Indices] = []

    def _of_epoch(self) -> list[Indices]:
        ordered = in_batch_order(self.mix.draw(self.epoch), *self._sizes)
        batches = cut(ordered, self._sizes[1], self._tokens)
        order = np.random.default_rng([self._seed, self.epoch, 1]).permutation(len(batches))
        return [batches[at] for at in order]

    def next(self) -> list[Indices]:
        """The batches of the next update. To resume, set `epoch` and `done` before any call."""
        found = []
        for _ in range(self._per_update):
            self._batches = self._batches or self._of_epoch()
            found.append(self._batches[self.done])
            self.done += 1
            if self.done == len(self._batches):
                self.epoch, self.done, self._batches = self.epoch + 1, 0, []
        return found
