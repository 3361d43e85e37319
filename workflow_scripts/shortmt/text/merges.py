"""Learns the same BPE merges as subword-nmt, in a fraction of the time and memory."""

import heapq
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shortmt.compiled import compiled, inner
from shortmt.ragged import Ragged

Ints = NDArray[np.int32]
WORD_END = "</w>"
FEWEST = 2  # A rarer pair is never merged.
NOWHERE = -1
LEFT, RIGHT = 0, 1


# Numba pickles this name into its cache. After a rename, delete `__pycache__`.
class _Chains(NamedTuple):
    """All distinct words, each stored as a doubly linked list of symbols."""

    symbol: Ints
    before: Ints
    after: Ints
    weight: NDArray[np.int64]
    pair_at: Ints
    """The pair that starts at each place."""
    parts: Ints
    """Each pair's two symbols."""
    counts: NDArray[np.int64]
    newest: Ints
    sightings: Ints
    """Linked lists of each pair's occurrences, as (position, previous). `newest` has the heads."""
    used: NDArray[np.int64]
    """The number of pairs, and the number of rows used in `sightings`."""


@inner
def _sight(words: _Chains, place: int, pair: int) -> None:
    words.used[1] += 1
    words.pair_at[place] = pair
    words.counts[pair] += words.weight[place]
    words.sightings[words.used[1], 0], words.sightings[words.used[1], 1] = place, words.newest[pair]
    words.newest[pair] = words.used[1]


@compiled
def _sight_all(words: _Chains, places: NDArray[np.int64], pairs: NDArray[np.int64]) -> None:
    for index in range(len(places)):
        _sight(words, places[index], pairs[index])


@compiled
def _merge(words: _Chains, pair: int, new: int) -> None:
    """Replace every occurrence of `pair` with the symbol `new`, and update the pair counts.

    Every pair that the merge creates contains `new`, so none of them has been seen before.
    """
    places, sighting = [], words.newest[pair]
    while sighting:
        places.append(words.sightings[sighting, 0])
        sighting = words.sightings[sighting, 1]
    made = np.zeros((2, new + 1), np.int32)  # Ids of new pairs, by the neighbour's side and symbol.
    # Merge from left to right, so that in `a a a` the first two symbols are merged.
    for place in places[::-1]:
        if words.pair_at[place] != pair:
            continue
        second, left = words.after[place], words.before[place]
        for gone in (left, place, second):
            if gone != NOWHERE and words.pair_at[gone] != NOWHERE:
                words.counts[words.pair_at[gone]] -= words.weight[place]
                words.pair_at[gone] = NOWHERE
        right = words.after[second]
        words.symbol[place], words.after[place] = new, right
        if right != NOWHERE:
            words.before[right] = place
        for side, start, other in ((LEFT, left, left), (RIGHT, place, right)):
            if other != NOWHERE:
                neighbour = words.symbol[other]
                if not made[side, neighbour]:
                    made[side, neighbour] = words.used[0]
                    words.parts[words.used[0], side] = neighbour
                    words.parts[words.used[0], 1 - side] = new
                    words.used[0] += 1
                _sight(words, start, made[side, neighbour])


def _chains(counts: Mapping[str, int]) -> tuple[_Chains, list[str]]:
    letters = Ragged.of_characters(list(counts))
    size, last = len(letters.values), letters.starts[1:] - 1
    codes = 2 * letters.values
    codes[last] += 1
    kinds = np.flatnonzero(np.bincount(codes))
    symbol = np.searchsorted(kinds, codes).astype(np.int32)
    before, after = np.arange(-1, size - 1, dtype=np.int32), np.arange(1, size + 1, dtype=np.int32)
    before[letters.starts[:-1]] = after[last] = NOWHERE
    places = np.flatnonzero(after != NOWHERE)
    keys = symbol[places].astype(np.int64) * len(kinds) + symbol[places + 1]
    pairs = np.unique(keys)
    # Each merge removes a symbol and creates at most two pairs. Untouched pages cost no memory.
    most = 3 * size + 1
    words = _Chains(
        symbol,
        before,
        after,
        np.repeat(np.fromiter(counts.values(), np.int64), letters.lengths),
        np.full(size, NOWHERE, np.int32),
        np.zeros((most, 2), np.int32),
        np.zeros(most, np.int64),
        np.zeros(most, np.int32),
        np.zeros((most, 2), np.int32),
        np.array([len(pairs), 0]),
    )
    words.parts[: len(pairs)] = np.column_stack(np.divmod(pairs, len(kinds)))
    _sight_all(words, places, np.searchsorted(pairs, keys))
    return words, [chr(kind // 2) + (WORD_END if kind % 2 else "") for kind in kinds.tolist()]


def _falling(symbol: str) -> bytes:
    """Return a key that sorts symbols in reverse order."""
    return bytes(255 - byte for byte in symbol.encode("utf-8", "surrogatepass")) + b"\xff"


def merges_of(counts: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Yield BPE merges from word counts, most frequent pair first. Ties go to the last in order."""
    words, symbols = _chains(counts)
    order, queued = list(map(_falling, symbols)), 0
    heap: list[tuple[int, bytes, bytes, int]] = []
    while True:
        fresh = queued + np.flatnonzero(words.counts[queued : words.used[0]] >= FEWEST)
        queued = int(words.used[0])
        rows = zip(
            fresh.tolist(), words.counts[fresh].tolist(), words.parts[fresh].tolist(), strict=True
        )
        for pair, count, (left, right) in rows:
            heapq.heappush(heap, (-count, order[left], order[right], pair))
        # A queued pair's count can only fall, so stale counts are updated lazily, at the top.
        while heap and (count := int(words.counts[heap[0][3]])) != -heap[0][0]:
            stale = heapq.heappop(heap)
            if count >= FEWEST:
                heapq.heappush(heap, (-count, *stale[1:]))
        if not heap:
            return
        pair = heapq.heappop(heap)[3]
        first, second = (symbols[part] for part in words.parts[pair])
        yield first, second
        _merge(words, pair, len(symbols))
        symbols.append(first + second)
        order.append(_falling(symbols[-1]))
