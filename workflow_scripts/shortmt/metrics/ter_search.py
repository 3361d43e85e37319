"""TER's search for shifts, compiled. It follows sacrebleu's limits and tie-breaks exactly.

Words are whole numbers here. `shortmt.metrics.ter` is the module to call.
"""

import math

import numpy as np
from numpy.typing import NDArray

from shortmt.compiled import compiled_after, inner
from shortmt.myers import ALL, ONE, next_stripe

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Bits = NDArray[np.uint64]

MAX_SHIFT_WORDS = 10
MAX_SHIFT_DISTANCE = 50
MAX_SHIFTS_TRIED = 1000
BAND = 25  # Only cells this near to the diagonal are filled.
FAR = 1 << 29
UNLINKED = -1
# The letter for each hypothesis word.
KEPT, REMOVED, SUBSTITUTED, SHIFTED = b"koms"


@inner
def _fill(hyp: Ints, ref: Ints, costs: Ints, known: int) -> int:
    """Fill the rows of the edit-distance table after row `known`, and give the distance."""
    n, m = len(hyp), len(ref)
    slope = m / n if n else 1.0
    band = math.ceil(slope / 2 + BAND) if slope / 2 > BAND else BAND
    for i in range(known + 1, n + 1):
        diagonal = math.floor(i * slope)
        low = max(0, diagonal - band)
        high = m + 1 if i == n else min(m + 1, diagonal + band)
        if low == 0:
            costs[i, 0] = costs[i - 1, 0] + 1
        first, word = max(low, 1), hyp[i - 1]
        corner, left = costs[i - 1, first - 1], costs[i, first - 1]
        for j in range(first, high):
            above = costs[i - 1, j]
            left = min(corner + (word != ref[j - 1]), above + 1, FAR, left + 1)
            costs[i, j], corner = left, above
    return int(costs[n, m])


@inner
def _floor(places: Bits, order: Ints, m: int, changes: Ints) -> int:
    """Return the unbanded edit distance, which is a lower bound on the banded distance.

    `places` holds, for each 64 of the `m` reference words, a bit mask of each hypothesis word's
    matches. The words are taken in `order`, and `changes` is room for a number for each.
    """
    distance = m
    for stripe in range(len(places)):
        up, down, size = ALL, np.uint64(0), min(64, m - 64 * stripe)
        for i in range(len(order)):
            before = int(changes[i]) if stripe else 1
            up, down, change = next_stripe(places[stripe, order[i]], up, down, size, before)
            changes[i] = change
            distance += change if stripe == len(places) - 1 else 0
    return distance


@inner
def _trace(hyp: Ints, ref: Ints, costs: Ints) -> tuple[Ints, Ints]:
    """Backtrace the edit-distance table. Ties prefer a link, and then a removal.

    Returns each hypothesis word's reference position (or UNLINKED), and for each reference word the
    last hypothesis position at or before it.
    """
    i, j = len(hyp), len(ref)
    links = np.full(i, UNLINKED, dtype=np.int32)
    anchors = np.empty(j, dtype=np.int32)
    while i or j:
        if i and j and costs[i, j] == costs[i - 1, j - 1] + (hyp[i - 1] != ref[j - 1]):
            i, j = i - 1, j - 1
            links[i], anchors[j] = j, i
        elif i and (j == 0 or costs[i, j] == costs[i - 1, j] + 1):
            i -= 1
        else:
            j -= 1
            anchors[j] = i - 1
    return links, anchors


@inner
def _move(words: Ints, start: int, length: int, before: int, out: Ints) -> int:
    """Write `words` to `out` with a span moved, and give the first place that may differ."""
    # A target inside the span counts from the span's end, as it does in sacrebleu.
    landing = before - length if before > start + length else min(before, len(words) - length)
    for at in range(len(words)):  # Numba's slices take longer to compile, and to run.
        if landing <= at < landing + length:
            out[at] = words[start + at - landing]
        else:
            rest = at - length * (at > landing)  # Its place once the span is taken out.
            out[at] = words[rest + length * (rest >= start)]
    return min(start, landing)


@inner
def _best_shift(
    hyp: Ints, ref: Ints, costs: Ints, places: Bits, order: Ints, tried: int
) -> tuple[int, int, int, int, int]:
    """The gain, start, length and target of the best shift, and the shifts tried so far."""
    n, m = len(hyp), len(ref)
    links, anchors = _trace(hyp, ref, costs)
    hyp_right, ref_right = np.zeros(n, dtype=np.bool_), np.zeros(m, dtype=np.bool_)
    for i in range(n):
        if links[i] != UNLINKED and hyp[i] == ref[links[i]]:
            hyp_right[i] = ref_right[links[i]] = True

    moved, changes, trial = np.empty_like(hyp), np.empty_like(hyp), costs.copy()
    distance = int(costs[n, m])
    slack = distance - _floor(places, order, m, changes)  # What the band costs.
    best = (0, 0, 0, 0)  # Greatest gain, then longest, then earliest start, then earliest target.
    for start in range(n):
        for goal in range(
            max(0, start - MAX_SHIFT_DISTANCE), min(m, start + MAX_SHIFT_DISTANCE + 1)
        ):
            if hyp[start] != ref[goal]:
                continue
            hyp_wrong = ref_wrong = False
            for length in range(1, min(MAX_SHIFT_WORDS, n - start, m - goal) + 1):
                if hyp[start + length - 1] != ref[goal + length - 1]:
                    break
                hyp_wrong = hyp_wrong or not hyp_right[start + length - 1]
                ref_wrong = ref_wrong or not ref_right[goal + length - 1]
                if not (hyp_wrong and ref_wrong) or start <= anchors[goal] < start + length:
                    continue
                previous = -1
                for place in range(goal - 1, goal + length):
                    before = 0 if place < 0 else anchors[place] + 1
                    if before == previous:
                        continue
                    previous = before
                    tried += 1
                    # A shift can at best save a removal and an insertion for each of its words.
                    if (slack + 2 * length, length, -start, -before) <= best:
                        continue
                    _move(order, start, length, before, moved)
                    gain = distance - _floor(places, moved, m, changes)
                    if gain <= 0 or (gain, length, -start, -before) <= best:
                        continue
                    # With fewer edits than this, the best path cannot have left the band.
                    if distance - gain + abs(m - n) > 2 * (BAND - 2):
                        same = _move(hyp, start, length, before, moved)
                        for j in range(m + 1):  # Rows above the first change still hold.
                            trial[same, j] = costs[same, j]
                        gain = distance - _fill(moved, ref, trial, same)
                    if (gain, length, -start, -before) > best:
                        best = (gain, length, -start, -before)
                if tried >= MAX_SHIFTS_TRIED:  # Then the search ends, without this round's shift.
                    return 0, 0, 0, 0, tried
    return best[0], -best[2], best[1], -best[3], tried


@inner
def align(hyp: Ints, ref: Ints) -> tuple[Ints, NDArray[np.bool_], int]:
    """For each hypothesis word its link and whether it was shifted, and the number of shifts."""
    n, m = len(hyp), len(ref)
    words, order = hyp.copy(), np.empty(n, dtype=np.int32)
    shifted = np.zeros(n, dtype=np.bool_)
    costs = np.full((n + 1, m + 1), FAR, dtype=np.int32)
    places = np.zeros(((m + 63) // 64, n), dtype=np.uint64)
    for i in range(n):
        order[i] = i
        for j in range(m):
            if hyp[i] == ref[j]:
                places[j // 64, i] |= ONE << np.uint64(j % 64)
    for j in range(m + 1):
        costs[0, j] = j
    shifts = tried = known = 0
    while True:
        _fill(words, ref, costs, known)
        gain, start, length, before, tried = _best_shift(words, ref, costs, places, order, tried)
        if gain <= 0:
            break
        for i in range(start, start + length):
            shifted[order[i]] = True
        _move(order.copy(), start, length, before, order)
        known = _move(words.copy(), start, length, before, words)
        shifts += 1
    links = np.empty(n, dtype=np.int32)
    for i, link in enumerate(_trace(words, ref, costs)[0]):
        links[order[i]] = link
    return links, shifted, shifts


@compiled_after(120)
def align_all(
    words: Ints, starts: Longs, hyps: Longs, refs: Longs, out_starts: Longs
) -> tuple[Ints, NDArray[np.uint8], Longs]:
    """Align each text in `hyps` with the corresponding text in `refs`.

    Returns the link and edit letter of every hypothesis word, and each pair's counts of over,
    under, mistranslation and misorder.
    """
    all_links, letters = np.empty(out_starts[-1], np.int32), np.empty(out_starts[-1], np.uint8)
    counts = np.zeros((len(hyps), 4), dtype=np.int64)
    for pair in range(len(hyps)):
        hyp = words[starts[hyps[pair]] : starts[hyps[pair] + 1]]
        ref = words[starts[refs[pair]] : starts[refs[pair] + 1]]
        links, shifted, counts[pair, 3] = align(hyp, ref)
        for i, link in enumerate(links):
            letter = SHIFTED if shifted[i] else KEPT
            if link == UNLINKED:
                letter = REMOVED
            elif hyp[i] != ref[link]:
                letter = SUBSTITUTED
            all_links[out_starts[pair] + i], letters[out_starts[pair] + i] = link, letter
            counts[pair, 0] += letter == REMOVED
            counts[pair, 2] += letter == SUBSTITUTED
        counts[pair, 1] = len(ref) - (len(hyp) - counts[pair, 0])
    return all_links, letters, counts
