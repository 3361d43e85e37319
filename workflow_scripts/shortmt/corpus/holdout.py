"""Cuts dev and test out of one corpus, by whole runs of neighbouring segments."""

import hashlib
import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path

from shortmt.corpus.sources.base import Segment
from shortmt.errors import UserError
from shortmt.study.settings import HoldOut

RUN_MARK = "\x1f"  # Before a run's number. Clean text, and so a real id, never holds it.
Row = tuple[str, Segment]  # A segment, after the name of the part that it is from.


def likeness(source: str) -> bytes:
    """Equal for texts that differ only in case, spacing and punctuation: those would leak."""
    letters = "".join(filter(str.isalnum, source.casefold())) or source
    return hashlib.blake2b(letters.encode(), digest_size=10).digest()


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


def _runs(rows: Iterable[Row], size: int) -> Iterator[list[Row]]:
    for _, document in groupby(rows, lambda row: (row[0], row[1].document)):
        while run := list(islice(document, size)):
            yield run


def _assign(runs: list[tuple[bytes, int]], settings: HoldOut) -> list[str]:
    """A split for each run, given its lot and its size."""
    splits = ["train"] * len(runs)
    needed = {"test": settings.test, "dev": settings.dev}
    for index in sorted(range(len(runs)), key=runs.__getitem__):
        if split := next((name for name, count in needed.items() if count > 0), None):
            splits[index] = split
            needed[split] -= runs[index][1]
    if "train" not in splits:
        raise UserError(
            f"The corpus has {sum(size for _, size in runs):,} distinct segments: too few to hold "
            f"out {settings.dev:,} for dev and {settings.test:,} for test. Lower `hold_out`."
        )
    return splits


def halves(rows: list[Row], pair: str) -> Iterator[tuple[str, Row]]:
    """Each row with its split. A document goes whole to the smaller side. Of a part without
    documents the first half is dev, since neighbours may well share one."""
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
    if not all(sizes.values()):
        raise UserError(f"{pair}: `halves` has too few segments for both dev and test. Add more.")
    return zip(placed, rows, strict=True)


def cut(
    rows: Iterable[Row], settings: HoldOut, dropped: Counter[str], scratch: Path
) -> Iterator[tuple[str, Row]]:
    """Each distinct row with its split. Every run becomes a document of its own."""
    runs = []
    with tempfile.TemporaryFile(dir=scratch) as spool:  # The corpus may not fit in memory.
        for run in _runs(_distinct(rows, dropped), settings.document_size):
            lot = hashlib.sha256(f"{settings.seed} {run[0][1].source}".encode()).digest()
            runs.append((lot, len(run)))
            pickle.dump(run, spool)
        spool.seek(0)
        for number, split in enumerate(_assign(runs, settings), 1):
            for part, segment in pickle.load(spool):
                yield (
                    split,
                    (part, segment._replace(document=f"{segment.document}{RUN_MARK}{number}")),
                )
