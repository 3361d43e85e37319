"""Puts an epoch's pairs in the order in which they are batched, in time linear in their number."""

import numpy as np
from numpy.typing import NDArray

from shortmt.compiled import compiled
from shortmt.remedies.mix import Indices


@compiled
def _counting_sort(items: Indices, keys: NDArray[np.int32]) -> Indices:
    places = np.zeros(keys.max() + 2, np.int64)
    for key in keys:
        places[key + 1] += 1
    places, ordered = np.cumsum(places), np.empty_like(items)
    for at, key in enumerate(keys):
        ordered[places[key]] = items[at]
        places[key] += 1
    return ordered


@compiled
def _earlier_draws(drawn: Indices, pairs: int) -> NDArray[np.int32]:
    seen, earlier = np.zeros(pairs, np.int32), np.empty(len(drawn), np.int32)
    for at, pair in enumerate(drawn):
        earlier[at] = seen[pair]
        seen[pair] += 1
    return earlier


def in_batch_order(drawn: Indices, source_sizes: Indices, target_sizes: Indices) -> Indices:
    """Sort `drawn` stably by repeat number, then target length, then source length.

    If sorted by length alone, copies of an upsampled pair would share a batch and add nothing.
    """
    sizes = target_sizes.astype(np.int32) * (int(source_sizes.max()) + 1) + source_sizes
    by_size = _counting_sort(drawn, sizes.astype(np.int32)[drawn])
    return _counting_sort(by_size, _earlier_draws(by_size, len(sizes)))
