"""The stream of batches that a training takes. It is the same for any number of devices."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shortmt.compiled import compiled
from shortmt.remedies.mix import Indices, Mix
from shortmt.training.convergence import Record

# On fewer pairs, Python runs the loops below many times before Numba has loaded.
WORTH_COMPILING = 10_000


def _counting_sort(items: Indices, keys: NDArray[np.int32]) -> Indices:
    places = np.zeros(keys.max() + 2, np.int64)
    for key in keys:
        places[key + 1] += 1
    places, ordered = np.cumsum(places), np.empty_like(items)
    for at, key in enumerate(keys):
        ordered[places[key]] = items[at]
        places[key] += 1
    return ordered


def _earlier_draws(drawn: Indices, pairs: int) -> NDArray[np.int32]:
    seen, earlier = np.zeros(pairs, np.int32), np.empty(len(drawn), np.int32)
    for at, pair in enumerate(drawn):
        earlier[at] = seen[pair]
        seen[pair] += 1
    return earlier


@cache
def _compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    return compiled(loop)


def in_batch_order(drawn: Indices, source_sizes: Indices, target_sizes: Indices) -> Indices:
    """Sort `drawn` stably by repeat number, then target length, then source length, in linear time.

    If sorted by length alone, copies of an upsampled pair would share a batch and add nothing.
    """
    sizes = target_sizes.astype(np.int32) * (int(source_sizes.max()) + 1) + source_sizes
    sort, earlier_draws = _counting_sort, _earlier_draws
    if len(drawn) >= WORTH_COMPILING:
        sort, earlier_draws = _compiled(sort), _compiled(earlier_draws)
    by_size = sort(drawn, sizes.astype(np.int32)[drawn])
    return sort(by_size, earlier_draws(by_size, len(sizes)))


def cut(ordered: Indices, target_sizes: Indices, tokens: float) -> list[Indices]:
    """Cut pairs into consecutive batches of equal target tokens, as near to `tokens` as can be.

    fairseq's own way counts the padding and the longer side, so that a system with context, or
    with another mix of lengths, would get smaller updates.
    """
    totals = np.cumsum(target_sizes[ordered], dtype=np.int64)
    count = max(1, round(totals[-1] / tokens))
    ends = np.searchsorted(totals, np.arange(1, count) * totals[-1] / count, side="right")
    return [batch for batch in np.split(ordered, ends) if len(batch)]


@dataclass
class Position:
    epoch: int = 1
    batch: int = 0


@dataclass
class Batches:
    """Endless batches of pairs of like length. Updates cross epochs, so that none is smaller."""

    mix: Mix
    source_sizes: Indices
    target_sizes: Indices
    """In the model's tokens."""
    lengths: dict[str, Indices]
    """The sources' lengths in each of `UNITS`, by which the draws are counted."""
    shuffler: Callable[[int], np.random.Generator | np.random.RandomState]
    """The generator that orders an epoch's batches."""
    per_update: int
    tokens: float
    pairs: int | None = None
    """If given, a batch has this many pairs, and not `tokens` target tokens."""
    position: Position = field(default_factory=Position)
    """To resume, set this before the first batch is taken."""
    _epoch: list[Indices] = field(default_factory=list, init=False)

    def _draw(self, epoch: int) -> list[Indices]:
        ordered = in_batch_order(self.mix.draw(epoch), self.source_sizes, self.target_sizes)
        if self.pairs:
            batches = np.array_split(ordered, math.ceil(len(ordered) / self.pairs))
        else:
            batches = cut(ordered, self.target_sizes, self.tokens)
        return [batches[at] for at in self.shuffler(epoch).permutation(len(batches))]

    def next(self) -> list[Indices]:
        """The batches of the next update."""
        self._epoch = self._epoch or self._draw(self.position.epoch)
        batches = []
        for _ in range(self.per_update):
            if self.position.batch == len(self._epoch):
                self.position = Position(self.position.epoch + 1)
                self._epoch = self._draw(self.position.epoch)
            batches.append(self._epoch[self.position.batch])
            self.position.batch += 1
        return batches

    def empty_tally(self) -> Record:
        drawn = {unit: [0] * (int(lengths.max()) + 1) for unit, lengths in self.lengths.items()}
        return {"drawn": drawn, "source_tokens": 0, "target_tokens": 0}

    def tally(self, batches: list[Indices], record: Record) -> None:
        """Add an update's tokens, and its pairs of each length, to the record."""
        drawn = np.concatenate(batches)
        record["source_tokens"] += int(self.source_sizes[drawn].sum())
        record["target_tokens"] += int(self.target_sizes[drawn].sum())
        for unit, counts in record["drawn"].items():
            more = np.bincount(self.lengths[unit][drawn], minlength=len(counts))
            counts[:] = (more + counts).tolist()
