"""An index for exact fuzzy-match search in a large translation memory.

The similarity of two segments is the words *kept*, divided by the longer length, where kept is the
longer length less the edit distance. An alignment that matches m words, and skips s words of the
shorter segment, keeps m - s. Its matched words lie at most s places further apart than the
difference of the lengths allows. So the shared words in about the right place bound what is kept,
and edit distance is computed only for entries whose bound could beat the best match.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shortmt.compiled import compiled, inner
from shortmt.myers import ALL, ONE, next_stripe
from shortmt.ragged import Numbering, Ragged, starts_of
from shortmt.remedies.memory.matching import NONE, Matches, Words

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Bits = NDArray[np.uint64]
# An inverted list for "the" would be slower than a full scan. So each of the commonest words has a
# byte for every entry, whose bits say in which eighths of the entry the word stands.
COMMON = 48
# The bound is worked out for alignments that skip no word, and up to FEW, up to MANY, or more.
FEW, MANY = 2, 5
MOST_COUNTED = 127  # For common and for other words, so that their sum fits in a byte.
QUERIES_A_TASK = 64
BLOCK = 3072  # Not 4096, since processors mistake addresses that far apart for the same one.
LANES = 256  # Scans run on to a multiple of this, since a loop's remainder is not vectorised.


class _Tables(NamedTuple):
    """The index. Entries are sorted by length, and `place` holds each one's original position."""

    words: Ints
    starts: Longs
    place: Longs
    first_of_length: Longs
    row_of: Longs
    """For each word, its row of `eighths`, or -1."""
    eighths: Bytes
    holders: Ints
    """The inverted lists: for each word that has no row, the entry of every occurrence."""
    holders_start: Longs


class _Block(NamedTuple):
    """The entries from `first` to before `end`, which have one length."""

    length: int
    first: int
    end: int
    lanes: int
    """Their number, rounded up to a multiple of LANES."""


@compiled
def _tabulate(words: Ints, starts: Longs, place: Longs, row_of: Longs, holders_start: Longs) -> Any:
    ordered, own_starts = np.empty_like(words), np.zeros_like(starts)
    eighths = np.zeros((COMMON, len(place) + LANES), np.uint8)
    holders, free = np.empty(holders_start[-1], np.int32), holders_start.copy()
    for entry in range(len(place)):
        start, length = starts[place[entry]], starts[place[entry] + 1] - starts[place[entry]]
        own_starts[entry + 1] = own_starts[entry] + length
        for at in range(length):
            word = ordered[own_starts[entry] + at] = words[start + at]
            if row_of[word] >= 0:
                eighths[row_of[word], entry] |= 1 << (8 * at // length)
            else:
                holders[free[word]] = entry
                free[word] += 1
    return ordered, own_starts, eighths, holders


@inner
def _distances(words: Ints, query: Ints, positions: Bits, starts: Longs, length: int) -> Longs:
    """Return the Levenshtein distances from `query` to the `length` words from each of `starts`.

    The entries are processed in lockstep, so that the loop can be vectorised. `positions` is a
    scratch array with a place for each word, which must be all zeros and is left so.
    """
    count = len(starts)
    equal, change = np.empty(count, np.uint64), np.ones((length, count), np.int64)
    for first in range(0, len(query), 64):
        stripe = query[first : first + 64]
        for at, word in enumerate(stripe):
            positions[word] |= ONE << np.uint64(at)
        up, down = np.full(count, ALL), np.zeros(count, np.uint64)
        for at in range(length):
            for lane in range(count):  # Unsigned, so Numba skips its check for negative indices.
                equal[lane] = positions[np.uint32(words[np.uint64(starts[lane] + at)])]
            for lane in range(count):
                up[lane], down[lane], change[at, lane] = next_stripe(
                    equal[lane], up[lane], down[lane], len(stripe), change[at, lane]
                )
        for word in stripe:
            positions[word] = 0
    distances = np.full(count, len(query), np.int64)
    for at in range(length):
        for lane in range(count):
            distances[lane] += change[at, lane]
    return distances


@inner
def _reach(at: int, size: int, length: int, skipped: int) -> np.uint8:
    """The eighths of an entry of `length` that word `at` of a query of `size` can be matched in."""
    first = max(0, at + min(0, length - size) - skipped)
    last = min(length - 1, at + max(0, length - size) + skipped)
    return np.uint8((2 << (8 * last // length)) - (1 << (8 * first // length)))


@inner
def _count_rare(tables: _Tables, query: Ints, cursors: Longs, block: _Block, counts: Bytes) -> None:
    """Start each entry's four counts at the number of its words that the query has, wherever.

    A word's list is read once. An entry that has it more often than the query gets too high a
    count, which only costs an extra comparison. `cursors` say how far each list has been read.
    """
    holders, lists = tables.holders, tables.holders_start
    is_new_length = block.first == tables.first_of_length[block.length]
    for lane in range(block.lanes):
        counts[lane] = 0
    for at, word in enumerate(query):
        cursor, end = cursors[at], lists[word + 1]
        if cursor < 0 or lists[word] == end:  # The word came before, or has no list.
            continue
        if is_new_length:
            cursor = lists[word] + np.searchsorted(holders[lists[word] : end], block.first)
        while cursor < end and holders[np.uint64(cursor)] < block.end:
            place = np.uint64(holders[np.uint64(cursor)] - block.first)
            counts[place] += counts[place] < MOST_COUNTED
            cursor += 1
        cursors[at] = cursor
    for lane in range(block.lanes):
        counts[BLOCK + lane] = counts[2 * BLOCK + lane] = counts[3 * BLOCK + lane] = counts[lane]


@inner
def _count_common(tables: _Tables, query: Ints, block: _Block, counts: Bytes) -> int:
    """Add the common words that are in reach if none, FEW, MANY or any words are skipped.

    Returns the number of the query's words that were too many to count.
    """
    eighths, first, size, seen = tables.eighths, np.uint64(block.first), len(query), 0
    for at, word in enumerate(query):
        row = tables.row_of[word]
        seen += row >= 0
        if row < 0 or seen > MOST_COUNTED:
            continue
        near = _reach(at, size, block.length, 0)
        further, far = _reach(at, size, block.length, FEW), _reach(at, size, block.length, MANY)
        for lane in range(block.lanes):
            places = eighths[row, first + np.uint64(lane)]
            counts[lane] += places & near != 0
            counts[BLOCK + lane] += places & further != 0
            counts[2 * BLOCK + lane] += places & far != 0
            counts[3 * BLOCK + lane] += places != 0
    return max(0, seen - MOST_COUNTED)


@inner
def _list_hopeful(counts: Bytes, block: _Block, needed: int, hopeful: Longs) -> int:
    """Fill `hopeful` with the entries that may keep `needed` words, and return their number."""
    needed = min(max(0, needed), MOST_COUNTED - MANY - 1)
    few, many, more = np.uint8(needed + 1), np.uint8(needed + FEW + 1), np.uint8(needed + MANY + 1)
    for lane in range(block.lanes):
        counts[lane] = (
            (counts[lane] >= np.uint8(needed))
            | (counts[BLOCK + lane] >= few)
            | (counts[2 * BLOCK + lane] >= many)
            | (counts[3 * BLOCK + lane] >= more)
        )
    eight_at_once, size, found = counts.view(np.uint64), block.end - block.first, 0
    for eight in range(-(-size // 8)):
        if eight_at_once[eight]:
            for lane in range(8 * eight, min(8 * eight + 8, size)):
                hopeful[np.uint64(found)] = block.first + lane
                found += counts[lane]  # Branchless, to avoid mispredictions.
    return found


@inner
def _blocks(first_of_length: Longs, near: int) -> list[_Block]:
    """All entries that have words, in blocks, with the lengths that are nearest `near` first."""
    # The first blocks are small, since nearly every entry is hopeful until a fair match is found.
    blocks, size, longest = [], 32, len(first_of_length) - 2
    for step in range(2 * max(near, longest) + 1):
        length = near + (step + 1) // 2 * (1 if step % 2 else -1)
        if 0 < length <= longest:
            first = first_of_length[length]
            while first < first_of_length[length + 1]:
                end = min(first + size, first_of_length[length + 1])
                blocks.append(_Block(length, first, end, -((first - end) // LANES) * LANES))
                first, size = end, min(2 * size, BLOCK)
    return blocks


@compiled
def _search(tables: _Tables, words: Ints, starts: Longs, cursors: Longs) -> Longs:
    """Return each query's best match: its position, the words kept, and the longer length.

    The queries, of similar lengths, take turns at a block while it is in the processor's cache.
    """
    counts, hopeful = np.empty(4 * BLOCK, np.uint8), np.empty(BLOCK, np.int64)
    positions, queries = np.zeros(len(tables.row_of), np.uint64), len(starts) - 1
    best = np.empty((queries, 3), np.int64)
    for row in range(queries):
        best[row, 0], best[row, 1], best[row, 2] = NONE, 0, 1
    for block in _blocks(tables.first_of_length, len(words) // max(1, queries)):
        for row in range(queries):
            query = words[starts[row] : starts[row + 1]]
            place, part, whole = best[row, 0], best[row, 1], best[row, 2]
            longer = max(len(query), block.length)
            # Only an entry before the best match can replace it by a tie.
            needed = (part * longer - (tables.place[block.first] < place)) // whole + 1
            if needed > min(len(query), block.length):
                continue
            _count_rare(tables, query, cursors[starts[row] :], block, counts)
            uncounted = _count_common(tables, query, block, counts)
            found = _list_hopeful(counts, block, needed - uncounted, hopeful)
            if not found:
                continue
            own_starts = np.empty(found, np.int64)
            for lane in range(found):
                own_starts[lane] = (
                    tables.starts[block.first] + (hopeful[lane] - block.first) * block.length
                )
            distances = _distances(tables.words, query, positions, own_starts, block.length)
            for lane, distance in enumerate(distances):
                kept = longer - distance
                if distance and kept >= needed:
                    own = tables.place[hopeful[lane]]
                    if kept * whole + (own < place) > part * longer:
                        place, part, whole = own, kept, longer
            best[row, 0], best[row, 1], best[row, 2] = place, part, whole
    return best


class Index:
    """A faster equivalent of `matching.Pool`. A query never matches an identical entry."""

    def __init__(self, segments: Iterable[Words], floor: float = 0, threads: int = 1) -> None:
        self._numbers, self._floor, self._threads = Numbering(), floor, threads
        stream, parts = iter(segments), [Ragged.of_words([], self._numbers)]
        while some := list(islice(stream, 20_000)):
            parts.append(Ragged.of_words(some, self._numbers))
        lengths = np.concatenate([part.lengths for part in parts])
        place, starts = np.argsort(lengths, kind="stable"), np.append(0, np.cumsum(lengths))
        values = np.concatenate([part.values for part in parts])
        # One more number stands for all the words of queries that no entry has.
        uses = np.zeros(len(self._numbers) + 1, np.int64)
        np.add.at(uses, values, 1)
        commonest, row_of = np.argsort(-uses[:-1])[:COMMON], np.full(len(uses), -1)
        row_of[commonest], uses[commonest] = np.arange(len(commonest)), 0
        lists = np.append(0, np.cumsum(uses))
        words, starts, eighths, holders = _tabulate(values, starts, place, row_of, lists)
        first = np.append(0, np.cumsum(np.bincount(lengths, minlength=1)))
        self._tables = _Tables(words, starts, place, first, row_of, eighths, holders, lists)

    def _some(self, queries: Sequence[Words]) -> Longs:
        unknown = len(self._numbers)
        numbers = [self._numbers.get(word, unknown) for query in queries for word in query]
        cursors = [-(query.index(word) < at) for query in queries for at, word in enumerate(query)]
        words, starts = np.array(numbers, np.int32), starts_of(queries)
        return _search(self._tables, words, starts, np.array(cursors, np.int64))

    def search(self, queries: Sequence[Words]) -> Matches:
        """The best match above the floor for each query; the earliest wins a tie."""
        order = np.argsort([len(query) for query in queries], kind="stable")
        tasks = (
            [queries[row] for row in order[n : n + QUERIES_A_TASK]]
            for n in range(0, len(queries) or 1, QUERIES_A_TASK)
        )
        with ThreadPoolExecutor(self._threads) as threads:
            found = np.concatenate(list(threads.map(self._some, tasks)))
        place, part, whole = found[np.argsort(order)].T
        matched = part / whole > self._floor
        return Matches(np.where(matched, place, NONE), np.where(matched, part / whole, np.nan))
