"""Holds dev and test out of a single corpus, or divides one held-out set between them."""

import pickle
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from itertools import chain, groupby, islice
from math import log2
from operator import itemgetter
from pathlib import Path
from statistics import fmean

from shortmt.errors import UserError
from shortmt.formats.corpora.base import SegmentPair
from shortmt.text.hashes import likeness, lot
from shortmt.training.corpus.settings import HoldOut

# Precedes a run's number in a document id. Cleaned text never contains this character.
RUN_MARK = "\x1f"
Row = tuple[str, SegmentPair]  # The name of a corpus part, and a segment from it.
Placed = tuple[str, Row]  # A split, and a row of it.
# `halves` cuts text without document ids into about this many runs, of at most this many lines.
RUNS, LONGEST_RUN = 200, 20


def _distinct(rows: Iterable[Row], dropped: Counter[str]) -> Iterator[Row]:
    seen = set()
    for part, segment in rows:
        if not (segment.source and segment.target):
            dropped["empty"] += 1
        elif (key := likeness(segment.source)) in seen:
            dropped["duplicate"] += 1
        else:
            seen.add(key)
            yield part, segment


def _runs(rows: Iterable[Row], settings: HoldOut) -> Iterator[tuple[bytes, list[Row]]]:
    """Runs of neighbours, each with a random sort key. The runs of a group share theirs."""

    def unit(row: Row) -> Hashable:
        return row[1].group if settings.by_group else (row[0], row[1].document)

    for _, same in groupby(rows, unit):
        while run := list(islice(same, settings.document_size)):
            first = run[0][1]
            yield lot(settings.seed, first.group if settings.by_group else first.source), run


def _assign(sizes: Counter[bytes], settings: HoldOut) -> dict[bytes, str]:
    """The keys that go to test and to dev, given the number of segments that have each."""
    held, needed = dict[bytes, str](), {"test": settings.test, "dev": settings.dev}
    for key in sorted(sizes):
        if not (split := next((name for name, count in needed.items() if count > 0), None)):
            return held
        held[key] = split
        needed[split] -= sizes[key]
    if settings.by_group:
        raise UserError(
            f"The corpus has {len(sizes):,} projects or documents, and none is left for train "
            f"once test has {settings.test:,} segments and dev has {settings.dev:,}. Lower "
            "`hold_out`, change its `seed`, or add sources."
        )
    raise UserError(
        f"The corpus has {sizes.total():,} distinct segments: too few to hold "
        f"out {settings.dev:,} for dev and {settings.test:,} for test. Lower `hold_out`."
    )


def _in_order(rows: list[Row]) -> list[str]:
    """Each document goes to the smaller split. Without document ids, the first half is dev."""
    sizes, placed = Counter({"dev": 0, "test": 0}), []
    for _, same in groupby(rows, lambda row: row[0]):
        part = list(same)
        documents = Counter(segment.document for _, segment in part)
        if "" in documents or len(documents) == 1:
            placed += ["dev" if n < len(part) // 2 else "test" for n in range(len(part))]
            sizes.update(placed[-len(part) :])
            continue
        side = {}
        for document, size in documents.items():
            side[document] = min(sizes, key=sizes.__getitem__)
            sizes[side[document]] += size
        placed += [side[segment.document] for _, segment in part]
    return placed


def _units(rows: list[Row], catalogues: Collection[str]) -> list[list[int]]:
    """The indices of each group of rows that must stay on one side."""
    units: dict[Hashable, list[int]] = defaultdict(list)
    for name, same in groupby(range(len(rows)), lambda index: rows[index][0]):
        part = {index: rows[index][1] for index in same}
        documents = {segment.document for segment in part.values()}
        run = min(len(part) // RUNS, LONGEST_RUN)
        for number, (index, segment) in enumerate(part.items()):
            if name not in catalogues and segment.document and len(documents) > 1:
                units[name, segment.document].append(index)
            elif name not in catalogues and run > 1:  # Neighbours may be of one document.
                units[index - number % run].append(index)
            else:  # A string that occurs twice must not be tuned on and then tested on.
                units[likeness(segment.source)].append(index)
    return list(units.values())


def _alike(rows: list[Row], catalogues: Collection[str]) -> list[str]:
    """Sort units by their kind, and deal each to the smaller split: a stratified sample."""

    def kind(unit: list[int]) -> tuple[str, str, int]:
        part, first = rows[unit[0]]
        # Characters, so that the split does not depend on a tokeniser.
        length = fmean(len(rows[index][1].source) + 1 for index in unit)
        return part, first.origin, int(2 * log2(length))

    sizes, placed = {"dev": 0, "test": 0}, [""] * len(rows)
    # The sort is stable, so within a kind the splits take turns all through the file.
    for unit in sorted(_units(rows, catalogues), key=kind):
        side = min(sizes, key=sizes.__getitem__)
        sizes[side] += len(unit)
        for index in unit:
            placed[index] = side
    return placed


def halves(
    rows: list[Row], pair: str, catalogues: Collection[str] = (), in_order: bool = False
) -> Iterator[Placed]:
    """Divide `rows` between dev and test so that the two are alike.

    Documents stay whole, except in the parts named in `catalogues`, where a document id names only
    a file of unrelated strings. With `in_order`, text without ids is cut in the middle instead.
    """
    placed = _in_order(rows) if in_order else _alike(rows, catalogues)
    if len(set(placed)) < 2:
        raise UserError(f"{pair}: `halves` has too few segments for both dev and test. Add more.")
    return zip(placed, rows, strict=True)


def cut(
    rows: Iterable[Row], settings: HoldOut, dropped: Counter[str], scratch: Path
) -> Iterator[Placed]:
    """Deduplicate `rows`, and place them. Each run becomes a document, unless groups stay whole."""
    keys, sizes = [], Counter[bytes]()
    with tempfile.TemporaryFile(dir=scratch) as spool:  # The corpus may not fit in memory.
        for key, run in _runs(_distinct(rows, dropped), settings):
            keys.append(key)
            sizes[key] += len(run)
            pickle.dump(run, spool)
        held = _assign(sizes, settings)
        spool.seek(0)
        for number, key in enumerate(keys, 1):
            split, mark = held.get(key, "train"), "" if settings.by_group else f"{RUN_MARK}{number}"
            for part, segment in pickle.load(spool):
                yield split, (part, segment._replace(document=segment.document + mark))


def disjoint(rows: Iterable[Placed], pair: str, dropped: Counter[str]) -> Iterator[Placed]:
    """Keep each source text in one split: test has the first claim, and dev the second.

    All of dev and test must come before train, which is streamed.
    """
    stretches = (some for _, some in groupby(rows, lambda placed: placed[0] == "train"))
    held = list(next(stretches))
    # Test sorts after dev, and so takes a text that both have.
    owners = {likeness(row[1].source): split for split, row in sorted(held, key=itemgetter(0))}
    if "dev" not in owners.values():
        raise UserError(
            f"{pair}: every source of dev is also in test. Give dev other text, or write "
            "`disjoint: false`."
        )
    for split, row in chain(held, next(stretches, ())):
        owner = owners.get(likeness(row[1].source), split)
        if owner == split:
            yield split, row
        else:
            dropped[f"also-in-{owner}"] += 1
