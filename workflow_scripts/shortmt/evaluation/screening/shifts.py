"""Finds lines that are out of step with those of another file, by any number of lines."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist

from shortmt.spool import ITEMS_AT_ONCE, in_blocks
from shortmt.text.marks import KINDS, marks

Rows = NDArray[np.signedinteger]
Values = NDArray[np.float64]
Measure = Callable[[Rows, Rows], Values]
"""How well some lines of one file fit as many lines of the other."""

# Scripts without spaces are cut into pairs of characters.
WORD = re.compile(r"[^\W\u0e00-\u0eff\u2e80-\ud7ff]+|[\u0e00-\u0eff\u2e80-\ud7ff]{2}")
ENDINGS = {m: KINDS[m] for m in marks(".?!:") + marks(".", "indic") + marks("?", "arabic")}
ENDINGS["…"] = "."
SUGGESTED_OFFSETS, LEAST_EVIDENCE = 4, 1
OFFSETS = (1, -1, 2, -2)
MARGIN, EVIDENCE, FEWEST_LINES = 0.1, 1.5, 4
LEAST_CORRELATION, LEAST_SPREAD = 0.4, 0.25
MOST_OBJECTS = 200_000


class Test(NamedTuple):
    offsets: Sequence[int]
    """The offsets that are always tried. Rare words suggest others."""
    bars: Sequence[tuple[float, float]]
    """Each is a margin by which lines must fit better elsewhere, and what a run of them must gain
    in all beyond it. A wide margin finds a short, clear run, and a narrow one a long, faint run."""


SAME_LANGUAGE = Test((*OFFSETS, 3, -3, 4, -4, 5, -5), [(MARGIN, EVIDENCE), (0.02, 3)])
# Two languages share few words, so more offsets are tried, and chance fits are more likely.
TRANSLATED = Test(range(-50, 51), [(0.15, 3), (0.03, 5.5)])


class Shift(NamedTuple):
    evidence: float
    """How many times over the run clears its bar."""
    first: int
    last: int
    offset: int
    """How much further down the lines' partners are. It is 0 if they are in no order at all."""


def likeness(a: Sequence[str], b: Sequence[str]) -> Values:
    return cpdist(a, b, scorer=Indel.normalized_similarity).astype(float)


class RareWords(NamedTuple):
    """The words that occur on one line only. As strings, they would take ten times the memory."""

    hashes: NDArray[np.int64]
    rows: Rows


def _sole_rows(hashes: NDArray[np.int64], rows: Rows) -> RareWords:
    """Each distinct word with its row, which is -1 if it has several."""
    order = np.argsort(hashes)
    hashes, rows = hashes[order], rows[order]
    starts = np.flatnonzero(np.diff(hashes, prepend=~hashes[:1]))
    first, last = (extreme.reduceat(rows, starts) for extreme in (np.minimum, np.maximum))
    return RareWords(hashes[starts], np.where(first == last, first, -1))


def rare_words(texts: Iterable[str]) -> RareWords:
    blocks, start = [], 0
    for block in in_blocks(texts):
        words = [WORD.findall(text.casefold()) for text in block]
        rows = np.arange(start, start := start + len(block), dtype=np.int32)
        hashes = np.fromiter(map(hash, chain.from_iterable(words)), np.int64)
        blocks.append(_sole_rows(hashes, rows.repeat(list(map(len, words)))))
    hashes, rows = _sole_rows(*map(np.concatenate, zip(*blocks, strict=True)))
    return RareWords(hashes[rows >= 0], rows[rows >= 0])


def _partners(texts: Sequence[str], theirs: RareWords) -> Rows:
    """For each text, the nearest other line with which it shares most rare words, or else -1."""
    ours = rare_words(texts)
    _, here, there = np.intersect1d(ours.hashes, theirs.hashes, True, return_indices=True)
    pairs = ours.rows[here].astype(np.int64) * len(texts) + theirs.rows[there]
    pairs, shared = np.unique(pairs, return_counts=True)
    rows, others = np.divmod(pairs, len(texts))
    order = np.lexsort([abs(others - rows), -shared, rows])
    best = order[np.diff(rows[order], prepend=-1) > 0]
    partners = np.full(len(texts), -1, np.int32)
    partners[rows[best]] = others[best]
    return partners


def _compact(texts: Sequence[str]) -> NDArray[Any]:
    """Many texts take half the memory if they are no Python objects."""
    found = np.empty(len(texts), object if len(texts) <= MOST_OBJECTS else np.dtypes.StringDType())
    for start in range(0, len(texts), ITEMS_AT_ONCE):
        found[start : start + ITEMS_AT_ONCE] = texts[start : start + ITEMS_AT_ONCE]
    return found


def _by_characters(texts: Sequence[str], others: Sequence[str]) -> Measure:
    a, b = _compact(texts), _compact(others)

    def measure(ours: Rows, theirs: Rows) -> Values:
        blocks = (np.array_split(rows, 1 + len(rows) // ITEMS_AT_ONCE) for rows in (ours, theirs))
        both = zip(*blocks, strict=True)
        return np.concatenate([likeness(a[x].tolist(), b[y].tolist()) for x, y in both])

    return measure


def _by_shape(texts: Sequence[str], others: Sequence[str], partners: Rows) -> Measure:
    """Compare what survives translation: length, final punctuation, and names and numbers."""
    x, y = (np.fromiter(map(len, some), float) + 1 for some in (texts, others))
    y *= np.median(x[x > 1]) / np.median(y[y > 1])
    a, b = (np.fromiter((ENDINGS.get(t[-1:], " ") for t in some), "U1") for some in (texts, others))

    def measure(ours: Rows, theirs: Rows) -> Values:
        lengths = np.minimum(x[ours], y[theirs]) / np.maximum(x[ours], y[theirs])
        return np.asarray(lengths + 0.3 * (a[ours] == b[theirs]) + (partners[ours] == theirs))

    return measure


def _climbs(gains: Values) -> tuple[Values, Values]:
    """The running total of the gains that are known, and how far it is above its lowest yet."""
    totals = np.concatenate([[0], np.cumsum(gains[~np.isnan(gains)])])
    return totals, totals - np.minimum.accumulate(totals)


def _best_run(gains: Values, offset: int) -> Shift:
    """The consecutive lines with the greatest sum of gains. A line without one is passed over."""
    rows, (totals, climbs) = np.flatnonzero(~np.isnan(gains)), _climbs(gains)
    end = int(climbs.argmax())
    start = int(totals[: end + 1].argmin())
    if end - start < FEWEST_LINES:
        return Shift(0, 0, 0, offset)
    return Shift(totals[end] - totals[start], int(rows[start]) + 1, int(rows[end - 1]) + 1, offset)


def find_shift(
    texts: Sequence[str],
    others: Sequence[str],
    same_language: bool,
    rare: RareWords | None = None,
) -> Shift | None:
    """Find the clearest run of `texts` that fit other lines of `others` better than their own.

    `rare` has the `rare_words` of `others`, if they are known.
    """
    if not (any(texts) and any(others)):
        return None
    rows, partners = (
        np.arange(len(texts), dtype=np.int32),
        _partners(texts, rare or rare_words(others)),
    )
    ours, theirs = (np.fromiter(map(bool, some), bool) for some in (texts, others))
    test = SAME_LANGUAGE if same_language else TRANSLATED
    measure = _by_characters(texts, others) if same_language else _by_shape(texts, others, partners)

    def fit_to(wanted: Rows) -> Values:
        """A blank line fits nothing, wherever it stands, so it is no evidence either way."""
        known = ours & (wanted >= 0) & (wanted < len(rows)) & theirs.take(wanted, mode="clip")
        found = np.full(len(rows), np.nan)
        found[known] = measure(rows[known], wanted[known])
        return found

    in_place = fit_to(rows)

    def runs(offset: int) -> Iterator[Shift]:
        fit, rival = fit_to(rows + offset), None
        for margin, needed in test.bars:
            if _climbs((fit - in_place - margin) / needed)[1].max() <= LEAST_EVIDENCE:
                continue  # Most offsets fail already, and their neighbours need no measuring.
            if rival is None:
                # Outputs that are cut short fit any stretch of short lines. A true partner also
                # fits better than its neighbours do.
                around = (fit_to(rows + offset - 1) + fit_to(rows + offset + 1)) / 2
                rival = np.maximum(in_place, np.nan_to_num(around))
            yield _best_run((fit - rival - margin) / needed, offset)

    moved = (partners >= 0) & (partners != rows)
    suggested = Counter((partners - rows)[moved].tolist()).most_common(SUGGESTED_OFFSETS)
    offsets = sorted({*test.offsets, *(offset for offset, _ in suggested)} - {0}, key=abs)
    best = max(chain.from_iterable(map(runs, offsets)), key=attrgetter("evidence"), default=None)
    if best and best.evidence > LEAST_EVIDENCE:
        return best
    if same_language:
        elsewhere = np.flatnonzero(fit_to(np.where(moved, partners, -1)) - in_place > 2 * MARGIN)
        if len(elsewhere) > max(2 * FEWEST_LINES, (partners >= 0).sum() / 2):
            return Shift(len(elsewhere), int(elsewhere[0]) + 1, int(elsewhere[-1]) + 1, 0)
    return None


def are_unrelated(texts: Sequence[str], sources: Sequence[str]) -> bool:
    """Whether the texts' lengths clearly don't follow the sources', as any translation's do."""
    sizes = np.array([np.fromiter(map(len, some), float) for some in (texts, sources)])
    ours, theirs = np.log(sizes[:, sizes.all(axis=0)])
    if len(ours) < FEWEST_LINES or theirs.std() < LEAST_SPREAD:
        return False
    correlation = np.corrcoef(ours, theirs)[0, 1] if np.ptp(ours) else 0
    return bool(correlation + 2 / np.sqrt(len(ours)) < LEAST_CORRELATION)
