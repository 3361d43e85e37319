"""The stream of training updates, which is the same for any number of devices."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np

from shortmt.remedies.mix import Indices

WORTH_A_CUT = 0.15  # Split a batch if that saves this much padding, as a share of the token limit.


@dataclass
class Position:
    epoch: int = 1
    batch: int = 0


class Updates:
    """Supplies the batches of each update. Updates cross epoch boundaries, so none is smaller."""

    def __init__(
        self,
        task: Any,
        tokens: int,
        per_update: int,
        seed: int,
        start: Position,
        pairs: int | None = None,
    ) -> None:
        """If `pairs` is given, batches are sized by sentence pairs and not by `tokens`."""
        self._pairs = pairs
        self._task, self._tokens, self._per_update, self._seed = task, tokens, per_update, seed
        self.position = start
        self._batches = self._epoch()

    def _epoch(self) -> list[Indices]:
        epoch = self.position.epoch
        iterator = self._task.get_batch_iterator(
            self._task.dataset("train"),
            max_tokens=self._tokens,
            max_sentences=self._pairs,
            seed=self._seed,
            epoch=epoch,
        )
        return list(iterator.ordered_batches(epoch, fix_batches_to_gpus=False, shuffle=True))

    def next(self) -> list[Indices]:
        batches = []
        for _ in range(self._per_update):
            if self.position.batch == len(self._batches):
                self.position = Position(self.position.epoch + 1)
                self._batches = self._epoch()
            batches.append(self._batches[self.position.batch])
            self.position.batch += 1
        return batches


def _within(batch: Indices, sizes: Indices, limit: int) -> list[Indices]:
    """Split a batch until each piece has at most `limit` padded tokens, and little padding."""
    if len(batch) == 1:
        return [batch]
    batch = batch[np.argsort(sizes[batch], kind="stable")]
    longest = sizes[batch[-1]]
    savings = np.arange(1, len(batch)) * (longest - sizes[batch[:-1]])
    if savings.max() > WORTH_A_CUT * limit:
        cut = int(savings.argmax()) + 1
    elif len(batch) * longest > limit:
        cut = len(batch) // 2
    else:
        return [batch]
    return _within(batch[:cut], sizes, limit) + _within(batch[cut:], sizes, limit)


def deal(batches: list[Indices], sizes: Indices, limit: int, devices: int) -> list[list[Indices]]:
    """Share an update among devices, in pieces of at most `limit` tokens with their padding."""
    ways = math.ceil(devices / len(batches))
    pieces = [
        piece
        for batch in batches
        for part in np.array_split(batch, min(ways, len(batch)))
        for piece in _within(part, sizes, limit)
    ]
    return [pieces[device::devices] for device in range(devices)]


def _filled(ordered: Indices, limit: int) -> list[int]:
    """Split descending sizes into the fewest pieces of `limit` padded tokens; return their ends."""
    ends = [0]
    while ends[-1] < len(ordered):
        ends.append(ends[-1] + max(1, limit // int(ordered[ends[-1]])))
    return ends[1:]


def pool(batches: list[Indices], sizes: Indices, limit: int, devices: int) -> list[list[Indices]]:
    """Like `deal`, but merge the batches first, so that each device runs the fewest passes.

    The update has the same pairs, and so the same gradient. The pieces are as even as possible.
    """
    pairs = np.concatenate(batches)
    pairs = pairs[np.argsort(-sizes[pairs], kind="stable")]
    ordered = sizes[pairs]
    most = devices * math.ceil(len(_filled(ordered, limit)) / devices)
    even = bisect_left(range(limit + 1), True, key=lambda n: len(_filled(ordered, n)) <= most)
    pieces = np.split(pairs, _filled(ordered, even)[:-1])
    return [pieces[device::devices] for device in range(devices)]
