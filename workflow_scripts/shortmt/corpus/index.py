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
from shortmt.corpus.matching import NONE, Matches, Words
from shortmt.myers import ALL, ONE, next_stripe
from shortmt.ragged import Numbering, Ragged, starts_of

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
QUERIES_A_TASK, BLOCK = 64, 4096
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
def _distances(tables: _Tables, query: Ints, positions: Bits, entries: Longs, length: int) -> Longs:
    """Return the Levenshtein distances from `query` to `entries`, which all have `length` words.

    The entries are processed in lockstep, so that the loop can be vectorised. `positions` is a
    scratch array with a place for each word, which must be all zeros and is left so.
    """
    count, words, starts = len(entries), tables.words, tables.starts
    equal, change = np.empty((length, count), np.uint64), np.ones((length, count), np.int64)
    for first in range(0, len(query), 64):
        stripe = query[first : first + 64]
        for at, word in enumerate(stripe):
            positions[word] |= ONE << np.uint64(at)
        for lane in range(count):
            # Unsigned, so Numba skips its check for negative indices.
            start = np.uint64(starts[entries[lane]])
            for at in range(length):
                equal[at, lane] = positions[np.uint32(words[start + np.uint64(at)])]
        for word in stripe:
            positions[word] = 0
        up, down = np.full(count, ALL), np.zeros(count, np.uint64)
        for at in range(length):
            for lane in range(count):
                up[lane], down[lane], change[at, lane] = next_stripe(
                    equal[at, lane], up[lane], down[lane], len(stripe), change[at, lane]
                )
    distances = np.full(count, len(query), np.int64)
    for at in range(length):
        for lane in range(count):
            distances[lane] += change[at, lane]
    return distances


@inner
def _reach(at: int, size: int, length: int, skipped: int) -> int:
    """The eighths of an entry of `length` that word `at` of a query of `size` can be matched in."""
    first = max(0, at + min(0, length - size) - skipped)
    last = min(length - 1, at + max(0, length - size) + skipped)
    return (2 << (8 * last // length)) - (1 << (8 * first // length))


@inner
def _mark_hopeful(
    eighths: Bytes, reaches: Longs, shared: Bytes, first: int, count: int, needed: int, marks: Bytes
) -> None:
    """Mark with 1 those of `count` entries from `first` on that may keep `needed` words.

    `reaches` has a line for each common word of the query: its row, and its three reaches.
    `marks` has room for four counts of each entry. Every loop is over bytes, and is vectorised.
    """
    start, lanes = np.uint64(first), -(-count // LANES) * LANES
    for level in range(4):
        for lane in range(lanes):
            marks[level * BLOCK + lane] = shared[start + np.uint64(lane)]
    for line in range(len(reaches)):
        row, near = reaches[line, 0], np.uint8(reaches[line, 1])
        further, far = np.uint8(reaches[line, 2]), np.uint8(reaches[line, 3])
        for lane in range(lanes):
            places = eighths[row, start + np.uint64(lane)]
            marks[lane] += places & near != 0
            marks[BLOCK + lane] += places & further != 0
            marks[2 * BLOCK + lane] += places & far != 0
            marks[3 * BLOCK + lane] += places != 0
    few, many, more = np.uint8(needed + 1), np.uint8(needed + FEW + 1), np.uint8(needed + MANY + 1)
    for lane in range(lanes):
        marks[lane] = (
            (marks[lane] >= np.uint8(needed))
            | (marks[BLOCK + lane] >= few)
            | (marks[2 * BLOCK + lane] >= many)
            | (marks[3 * BLOCK + lane] >= more)
        )
    for lane in range(count, -(-count // 8) * 8):  # Marks are read eight at a time.
        marks[lane] = 0


@inner
def _best(tables: _Tables, query: Ints, shared: Bytes, positions: Bits) -> tuple[int, int, int]:
    """Return the best match's position, and the numerator and denominator of its similarity.

    `shared` and `positions` are scratch arrays, which must be all zeros and are left so.
    """
    size, holders, places = len(query), tables.holders, tables.place
    for at, word in enumerate(query):
        # Each list is read once. An entry with more occurrences than the query gets too high a
        # bound, which only costs an extra comparison.
        if not (query[:at] == word).any():
            for entry in holders[tables.holders_start[word] : tables.holders_start[word + 1]]:
                shared[np.uint32(entry)] += shared[np.uint32(entry)] < MOST_COUNTED
    common = np.flatnonzero(tables.row_of[query] >= 0)
    uncounted, common = max(0, len(common) - MOST_COUNTED), common[:MOST_COUNTED]
    reaches = np.empty((len(common), 4), np.int64)
    marks, hopeful = np.empty(4 * BLOCK, np.uint8), np.empty(BLOCK + 1, np.int64)
    eight_marks = marks.view(np.uint64)

    # The first blocks are small, since nearly every entry is hopeful until a fair match is found.
    place, part, whole, block = NONE, 0, 1, 32
    longest = len(tables.first_of_length) - 2
    for step in range(2 * max(size, longest) + 1):  # The nearest lengths first.
        length = size + (step + 1) // 2 * (1 if step % 2 else -1)
        longer = max(size, length)
        if not 0 < length <= longest or min(size, length) * whole < part * longer:
            continue
        for line, at in enumerate(common):
            reaches[line, 0] = tables.row_of[query[at]]
            for level, skipped in enumerate((0, FEW, MANY)):
                reaches[line, level + 1] = _reach(at, size, length, skipped)
        first, end = tables.first_of_length[length], tables.first_of_length[length + 1]
        while first < end:
            # Only an entry before the best match can replace it by a tie.
            needed = (part * longer - (places[first] < place)) // whole + 1
            count, found = min(block, end - first), 0
            least = min(max(0, needed - uncounted), MOST_COUNTED - MANY - 1)
            _mark_hopeful(tables.eighths, reaches, shared, first, count, least, marks)
            for lane in range(0, count, 8):
                if eight_marks[lane // 8]:
                    for own in range(lane, lane + 8):  # Branchless, to avoid mispredictions.
                        hopeful[np.uint64(found)] = first + own
                        found += marks[own]
            first, block = first + count, min(2 * block, BLOCK)
            if not found:
                continue
            for lane, distance in enumerate(
                _distances(tables, query, positions, hopeful[:found], length)
            ):
                kept, own = longer - distance, places[hopeful[lane]]
                if distance and kept * whole + (own < place) > part * longer:
                    place, part, whole = own, kept, longer
    shared[:] = 0
    return place, part, whole


@compiled
def _search(tables: _Tables, words: Ints, starts: Longs) -> Longs:
    shared = np.zeros(len(tables.place) + LANES, np.uint8)
    positions = np.zeros(len(tables.row_of), np.uint64)
    found = np.empty((len(starts) - 1, 3), np.int64)
    for row in range(len(found)):
        found[row] = _best(tables, words[starts[row] : starts[row + 1]], shared, positions)
    return found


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
        return _search(self._tables, np.array(numbers, np.int32), starts_of(queries))

    def search(self, queries: Sequence[Words]) -> Matches:
        """The best match above the floor for each query; the earliest wins a tie."""
        tasks = (
            queries[n : n + QUERIES_A_TASK] for n in range(0, len(queries) or 1, QUERIES_A_TASK)
        )
        with ThreadPoolExecutor(self._threads) as threads:
            place, part, whole = np.concatenate(list(threads.map(self._some, tasks))).T
        matched = part / whole > self._floor
        return Matches(np.where(matched, place, NONE), np.where(matched, part / whole, np.nan))
