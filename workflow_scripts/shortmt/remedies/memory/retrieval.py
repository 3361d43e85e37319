"""The `retrieve` stage: puts a translation-memory match before each source."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.files import LinesOnDisk, iter_lines, text_writer
from shortmt.formats.prepared import DataFiles, Side, read_segments
from shortmt.formats.preprocessing import SEPARATOR
from shortmt.progress import Progress
from shortmt.remedies.memory.matching import NONE, Matches, Pool
from shortmt.study.jobs import RetrieveJob
from shortmt.study.place import Place
from shortmt.text.hashes import internal_seed

FED: dict[str, tuple[Side, ...]] = {"source": ("src",), "pair": ("src", "tgt"), "train": ("tgt",)}
COLUMNS = ("line", "searched", "match", "similarity", "context_tokens", "cut", "equals_reference")
BLOCK = 128  # The queries searched together, where a window of lines stands for the document.
TRAIN_BLOCK = 20_000

Rows = NDArray[np.int64]


def with_context(source: list[str], context: list[str], limit: int) -> list[str]:
    """Prepend `context` and a separator to `source`, truncating only the context to fit `limit`."""
    kept = context[: max(0, limit - len(source) - 1)]
    if kept[-1:] == [SEPARATOR]:
        kept.pop()
    return [*kept, SEPARATOR, *source] if kept else source


@dataclass
class _Search:
    job: RetrieveJob
    sources: LinesOnDisk | list[str]
    threads: int
    random: np.random.Generator | None

    def _words(self, rows: Rows) -> list[list[str]]:
        return [self.sources[row].split() for row in rows.tolist()]

    def _among(self, rows: Rows, pool: Rows, window: int | None) -> tuple[Rows, Rows, Matches]:
        def near(queries: Rows) -> NDArray[np.bool_]:
            return np.asarray(np.abs(rows[queries, None] - pool) <= (window or 0))

        searched = Pool(self._words(pool), self.job.memory.floor)
        return rows, pool, searched.search(self._words(rows), near if window else None, self.random)

    def in_documents(self, segments: pd.DataFrame) -> Iterator[tuple[Rows, Rows, Matches]]:
        window = self.job.memory.window
        documents = segments["document"].to_numpy()
        parts = segments["part"].where(documents == 0, "")  # A document may span several parts.
        for places in segments.groupby([parts, "document"], sort=False).indices.values():
            rows = np.asarray(places, dtype=np.int64)
            if documents[rows[0]]:
                yield self._among(rows, rows, None)
                continue
            for start in range(0, len(rows), BLOCK):
                around = rows[max(0, start - window) : start + BLOCK + window]
                yield self._among(rows[start : start + BLOCK], around, window)

    def in_training(self, data: DataFiles, size: int) -> Iterator[tuple[Rows, Rows, Matches]]:
        count = min(size, self.job.memory.max_entries or size)
        pool = np.arange(count) * size // count
        lines = LinesOnDisk(data.words("train", "src"))
        entries, floor = (lines[row].split() for row in pool.tolist()), self.job.memory.floor
        search: Callable[[list[list[str]]], Matches]
        # The random control needs every eligible entry, which `Index` does not list.
        if self.random:
            search = partial(Pool(list(entries), floor, self.threads).search, random=self.random)
        else:
            from shortmt.remedies.memory.index import Index  # Numba is slow to import.

            search = Index(entries, floor, self.threads).search
        every = iter(range(len(self.sources)))
        while len(rows := np.array(list(islice(every, TRAIN_BLOCK)), dtype=np.int64)):
            yield rows, pool, search(self._words(rows))


def _find(
    job: RetrieveJob,
    place: Place,
    sources: LinesOnDisk | list[str],
    segments: pd.DataFrame,
    pool_size: int,
) -> Matches:
    """Find each source's match. Only sources are read, so references cannot affect the choice."""
    data = place.data(job)
    random = np.random.default_rng(internal_seed(0, job.split)) if job.random else None
    search = _Search(job, sources, place.threads, random)
    if job.context == "train":
        results = search.in_training(data, pool_size)
    else:
        results = search.in_documents(segments)
    every = Matches(np.full(len(segments), NONE), np.full(len(segments), np.nan))
    progress = Progress("segments searched", len(segments))
    for rows, pool, found in results:
        every.index[rows] = np.where(found.index == NONE, NONE, pool[found.index])
        every.similarity[rows] = found.similarity
        progress.advance(len(rows))
    return every


def _context(fed: Sequence[LinesOnDisk | list[str]], match: int) -> list[str]:
    return [] if match == NONE else f" {SEPARATOR} ".join(side[match] for side in fed).split()


def with_contexts(
    job: RetrieveJob, place: Place, words: Sequence[list[str]], subwords: Sequence[list[str]]
) -> list[list[str]]:
    """Prepend translation memory matches to new text, and return the model's inputs.

    New text has no references, so the context `pair` searches the training set instead.
    """
    fed: Sequence[LinesOnDisk | list[str]] = [list(map(" ".join, subwords))]
    if job.context != "source":
        fed = [LinesOnDisk(place.data(job).subwords("train", side)) for side in FED[job.context]]
        job = job.model_copy(update={"context": "train"})
    segments = pd.DataFrame({"part": "", "document": np.zeros(len(words), np.int64)})
    matches = _find(job, place, list(map(" ".join, words)), segments, len(fed[0]))
    both = zip(subwords, matches.index, strict=True)
    return [with_context(source, _context(fed, match), job.max_tokens) for source, match in both]


def run(job: RetrieveJob, place: Place) -> None:
    data = place.data(job)
    pool_split = "train" if job.context == "train" else job.split
    segments = read_segments(data, job.split, ["line", "part", "document", "run"])
    pool_lines = read_segments(data, pool_split, ["line"])["line"].to_numpy()
    sources = LinesOnDisk(data.words(job.split, "src"))
    matches = _find(job, place, sources, segments, len(pool_lines))

    fed = [LinesOnDisk(data.subwords(pool_split, side)) for side in FED[job.context]]
    own = [iter_lines(data.subwords(job.split, side)) for side in ("src", "tgt")]
    pools = pd.Series("train" if job.context == "train" else "window", segments.index, object)
    if job.context != "train":
        pools = pools.mask(segments["document"] > 0, "document").mask(segments["run"] == 1, "run")
    rows = zip(*own, segments["line"], pools, matches.index, matches.similarity, strict=True)
    with (
        text_writer(data.inputs(job.view, job.split)) as inputs,
        text_writer(data.matches(job.view, job.split)) as table,
    ):
        print(*COLUMNS, sep="\t", file=table)
        for text, reference, line, searched, match, similarity in rows:
            source, context = text.split(), _context(fed, match)
            joined = with_context(source, context, job.max_tokens)
            inputs.write(f"{' '.join(joined)}\n")
            kept = max(0, len(joined) - len(source) - 1)
            found = ("", "") if match == NONE else (pool_lines[match], similarity)
            same = match != NONE and fed[-1][match] == reference
            cells = (line, searched, *found, kept, int(kept < len(context)), int(same))
            print(*cells, sep="\t", file=table)
