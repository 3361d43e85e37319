"""Finds each source's match: in its document, among the lines around it, or in the training set.

Only sources are read, so references cannot affect the choice.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.files import LinesOnDisk
from shortmt.formats.prepared import DataFiles, evenly_spaced
from shortmt.progress import Progress
from shortmt.remedies.base import Texts
from shortmt.remedies.memory.index import Index
from shortmt.remedies.memory.matching import NONE, Matches, Pool

BLOCK = 128  # The queries searched together, where a window of lines stands for the document.
TRAIN_BLOCK = 20_000

Rows = NDArray[np.int64]
Block = tuple[Rows, Rows, Matches]
"""Some sources, the entries that were searched for them, and their matches among those."""


class Search:
    def __init__(self, sources: Texts, floor: float, threads: int, seed: int | None) -> None:
        """With a `seed`, each match is replaced by a random entry, as a control."""
        self._sources, self._floor, self._threads = sources, floor, threads
        self._random = None if seed is None else np.random.default_rng(seed)

    def _words(self, rows: Rows) -> list[list[str]]:
        return [self._sources[row].split() for row in rows.tolist()]

    def _gathered(self, blocks: Iterable[Block]) -> Matches:
        count = len(self._sources)
        every = Matches(np.full(count, NONE), np.full(count, np.nan))
        progress = Progress("segments searched", count)
        for rows, pool, found in blocks:
            every.index[rows] = np.where(found.index == NONE, NONE, pool[found.index])
            every.similarity[rows] = found.similarity
            progress.advance(len(rows))
        return every

    def _among(self, rows: Rows, pool: Rows, window: int = 0) -> Block:
        def near(queries: Rows) -> NDArray[np.bool_]:
            return np.asarray(np.abs(rows[queries, None] - pool) <= window)

        entries = Pool(self._words(pool), self._floor)
        return rows, pool, entries.search(self._words(rows), near if window else None, self._random)

    def _in_windows(self, rows: Rows, window: int) -> Iterator[Block]:
        for start in range(0, len(rows), BLOCK):
            around = rows[max(0, start - window) : start + BLOCK + window]
            yield self._among(rows[start : start + BLOCK], around, window)

    def nearby(self, window: int) -> Matches:
        return self._gathered(self._in_windows(np.arange(len(self._sources)), window))

    def in_documents(self, segments: pd.DataFrame, window: int) -> Matches:
        """A segment that has no document is matched among the lines of its part around it."""
        documents = segments["document"].to_numpy()
        parts = segments["part"].where(documents == 0, "")  # A document may span several parts.

        def blocks() -> Iterator[Block]:
            for places in segments.groupby([parts, "document"], sort=False).indices.values():
                rows = np.asarray(places, dtype=np.int64)
                if documents[rows[0]]:
                    yield self._among(rows, rows)
                else:
                    yield from self._in_windows(rows, window)

        return self._gathered(blocks())

    def in_training(self, data: DataFiles, max_entries: int | None) -> Matches:
        lines = LinesOnDisk(data.words("train", "src"))
        pool = evenly_spaced(len(lines), max_entries or len(lines))
        entries = (lines[row].split() for row in pool.tolist())
        search: Callable[[list[list[str]]], Matches]
        # The random control needs every eligible entry, which `Index` does not list.
        if self._random:
            exhaustive = Pool(list(entries), self._floor, self._threads)
            search = partial(exhaustive.search, random=self._random)
        else:
            search = Index(entries, self._floor, self._threads).search
        total = len(self._sources)
        blocks = (np.arange(n, min(n + TRAIN_BLOCK, total)) for n in range(0, total, TRAIN_BLOCK))
        return self._gathered((rows, pool, search(self._words(rows))) for rows in blocks)
