"""The counts behind BLEU and chrF, as sacrebleu takes them, for many segments at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shortmt.compiled import compiled_after
from shortmt.metrics.base import Lines
from shortmt.ragged import Ragged

Counts = NDArray[np.int64]
BLEU_ORDERS, CHRF_ORDERS, CHRF_BETA = 4, 6, 2
SCATTER = 0x9E3779B97F4A7C15 - 2**64  # Multiplying by this spreads keys over a hash table.


@compiled_after(2000)
def matches_of(
    symbols: NDArray[np.int32], starts: Counts, firsts: Counts, references: int, orders: int
) -> Counts:
    """Return clipped n-gram match counts, with the shape (text, reference, order).

    An extra, last reference has each n-gram's maximum count over all references, as BLEU needs.
    """
    found = np.zeros((len(starts) - 1, references + 1, orders), dtype=np.int64)
    for line in range(len(firsts) - 1):
        first, end = firsts[line], firsts[line + 1]
        base, slots = starts[first], 2
        while slots < 2 * (starts[first + references] - base) + 2:
            slots *= 2
        # An n-gram's id is its slot in a hash table of the references' n-grams, or -1 if no
        # reference has it. Its key combines the id of its first n - 1 symbols with its last symbol.
        names = np.zeros(starts[end] - base, dtype=np.int64)
        for n in range(orders):
            keys = np.full(slots, -1, dtype=np.int64)
            allowed = np.zeros((slots, references + 1), dtype=np.int32)
            used, used_by = np.zeros(slots, dtype=np.int32), np.full(slots, -1, dtype=np.int64)
            for text in range(first, end):
                is_reference = text - first < references
                for at in range(starts[text], starts[text + 1] - n):
                    if names[at - base] < 0:
                        continue
                    key = names[at - base] << 32 | symbols[at + n]
                    slot = (key * SCATTER >> 32) & (slots - 1)
                    while keys[slot] not in (key, -1):
                        slot = (slot + 1) & (slots - 1)
                    if is_reference:
                        keys[slot] = key
                        allowed[slot, text - first] += 1
                        allowed[slot, -1] = max(allowed[slot, -1], allowed[slot, text - first])
                    elif keys[slot] == key:
                        used[slot] = used[slot] + 1 if used_by[slot] == text else 1
                        used_by[slot] = text
                        for reference in range(references + 1):
                            found[text, reference, n] += used[slot] <= allowed[slot, reference]
                    names[at - base] = slot if keys[slot] == key else -1
    return found


def _ngrams(lengths: Counts, orders: int) -> Counts:
    return np.asarray(np.maximum(0, lengths[..., None] - np.arange(orders)))


def given_ones(lengths: Counts) -> NDArray[np.bool_]:
    """From each line's references' lengths, those that count: a blank does only among blanks."""
    return np.asarray((lengths > 0) | ~lengths.any(axis=1, keepdims=True))


class SharedNgrams(NamedTuple):
    """The n-grams that each translation shares with each of its references."""

    lengths: Counts
    wanted: Counts
    """The references' lengths, by translation."""
    counts: Counts
    """By translation, reference and order. The last reference stands for all, as BLEU needs."""

    @classmethod
    def of(cls, texts: Ragged, lines: Lines, orders: int) -> "SharedNgrams":
        (own, theirs), lengths = lines.translations, texts.lengths
        counts = matches_of(*texts, lines.firsts, lines.references, orders)
        return cls(lengths[own], lengths[theirs], counts[own])

    def among(self, references: int) -> "SharedNgrams":
        """Those with all the references, or with the first alone."""
        if references > 1:
            return self
        return SharedNgrams(self.lengths, self.wanted[:, :1], self.counts[:, [0, 0]])


def bleu_counts(words: SharedNgrams, sizes: Counts) -> Counts:
    """For each translation: its length, the nearest reference's, its matches and its n-grams.

    `sizes` are the references' own, since one that is not blank may have no word: 13a drops
    `<skipped>`.
    """
    lengths, wanted, matches = words
    distances = np.abs(wanted - lengths[:, None]) + 0.5 * (wanted > lengths[:, None])
    distances[~given_ones(sizes)] = np.inf  # Of the others, the shorter wins a tie.
    nearest = wanted[np.arange(len(lengths)), distances.argmin(axis=1)]
    return np.column_stack([lengths, nearest, matches[:, -1], _ngrams(lengths, BLEU_ORDERS)])


def chrf_against_each(characters: SharedNgrams) -> tuple[NDArray[np.float64], Counts]:
    """Return chrF by translation and reference, and the n-gram counts behind it for each order."""
    matches, wanted = characters.counts[:, :-1], _ngrams(characters.wanted, CHRF_ORDERS)
    given = _ngrams(characters.lengths, CHRF_ORDERS)[:, None] * (wanted > 0)
    orders = np.maximum(1, (given > 0).sum(axis=2))
    # Summed in sacrebleu's order, so that rounding breaks a tie in the same way.
    precision, recall = (
        np.cumsum(matches / np.maximum(1, whole), axis=2)[..., -1] / orders
        for whole in (given, wanted)
    )
    factor = CHRF_BETA**2
    scores = 100 * (
        (1 + factor) * precision * recall / np.maximum(factor * precision + recall, 1e-99)
    )
    return scores, np.stack([given, wanted, matches], axis=3)


def chrf_counts(characters: SharedNgrams) -> Counts:
    """For each translation and order: its n-grams, its best reference's, and their matches."""
    scores, counts = chrf_against_each(characters)
    is_given = given_ones(characters.wanted)
    best = counts[np.arange(len(counts)), np.where(is_given, scores, -1).argmax(axis=1)]
    return np.asarray(best.reshape(len(best), 3 * CHRF_ORDERS))
