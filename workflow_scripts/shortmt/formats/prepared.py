"""The folder of a prepared corpus: its files, and how they are read.

What only some segments have, a context or further references, is in an *annex* beside the raw text.
Annexes are not outputs of a rule, because a study stored without them would then be stale. A job
that reads one must depend on `collected.json` or `prepared.json`, which have its checksum. Models
are validated and tuned on the first reference alone, which is in the split's `tgt` files.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice, product
from math import lcm
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TextIO

from shortmt.errors import UserError
from shortmt.files import checksum, count_lines, in_folder, iter_lines, read_json, text_writer
from shortmt.text.buckets import Buckets
from shortmt.text.cleaning import real_ones

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import ArrayLike, NDArray


Side = Literal["src", "tgt"]
SIDES: tuple[Side, ...] = ("src", "tgt")


HeldOut = Literal["dev", "test"]
HELD_OUT: tuple[HeldOut, ...] = ("dev", "test")
SPLITS = ("train", *HELD_OUT)
# A marker in the name of a training view to which a remedy has added pairs.
ADDED_PAIRS = "-plus-"
Annex = Literal["contexts", "references"]
# Each line of such a file has a segment's index in the raw split, a tab, and its text.
SUFFIXES: dict[Annex, str] = {"contexts": "context", "references": "references"}
SEPARATOR = "\t"  # Between references. Cleaned text never contains it.
# The table of segments says where each line is from, and how long its source is. `document` is a
# number, and 0 where the corpus has no ids. `run` is 1 where it has none, and a run of lines that
# was held out together stands for the document.
COLUMNS = ("line", "part", "document", "run", "origin", "words", "subwords")


@dataclass(frozen=True)
class DataFiles:
    """A pair's corpus, prepared once for all systems."""

    folder: Path
    variant: str = ""
    """Tells apart the fragments of systems that cut them with settings of their own."""

    downloads = in_folder("downloads.json")
    collected = in_folder("collected.json")
    learned = in_folder("learned")
    """The truecasing lists and BPE merges."""
    learned_from_shards = in_folder("shards/learned")
    prepared = in_folder("prepared.json")

    def with_variant(self, variant: str) -> "DataFiles":
        return DataFiles(self.folder, variant)

    def raw(self, split: str, side: str) -> Path:
        """Clean text; the side `meta` has each line's part, document and original language."""
        return self.folder / "raw" / f"{split}.{side}"

    def words(self, split: str, side: str) -> Path:
        return self.folder / "words" / f"{split}.{side}"

    def subwords(self, split: str, side: str) -> Path:
        return self.folder / "subwords" / f"{split}.{side}"

    def segments(self, split: str) -> Path:
        return self.folder / f"{split}.segments.tsv"

    def tokenized_shard(self, shard: int | str) -> Path:
        return self.folder / "shards" / f"words{shard}"

    def segmented_shard(self, shard: int | str) -> Path:
        return self.folder / "shards" / f"subwords{shard}"

    def inputs(self, view: str, split: str) -> Path:
        """The file of model inputs: each source's subwords, preceded by any context."""
        if view == "plain":
            return self.subwords(split, "src")
        return self.folder / view / f"{split}.src"

    def matches(self, view: str, split: str) -> Path:
        return self.folder / view / f"{split}.matches.tsv"

    def fragments(self, side: str) -> Path:
        """The subwords of fragments cut from training pairs. The side `tsv` has their lengths."""
        return self.folder / f"fragments{self.variant}" / f"train.{side}"

    def binary(self, view: str) -> Path:
        return self.folder / "binary" / view


class AnnexWriter:
    """Writes the annexes that get any text. They are closed with `stack`."""

    def __init__(self, data: DataFiles, stack: ExitStack) -> None:
        self._data, self._stack = data, stack
        self._files: dict[tuple[Annex, str], TextIO] = {}
        self._counts = Counter[tuple[Annex, str]]()

    def write(self, annex: Annex, split: str, index: int, text: str) -> None:
        if (annex, split) not in self._files:
            path = self._data.raw(split, SUFFIXES[annex])
            self._files[annex, split] = self._stack.enter_context(text_writer(path))
        self._files[annex, split].write(f"{index}\t{text}\n")
        self._counts[annex, split] += 1

    def finish(self) -> dict[str, dict[str, object]]:
        """Once the files are closed, return their entries for `collected.json`."""
        entries = defaultdict[str, dict[str, object]](dict)
        for annex, split in product(SUFFIXES, SPLITS):
            path = self._data.raw(split, SUFFIXES[annex])
            if count := self._counts[annex, split]:
                entries[annex][split] = {"segments": count, "sha256": checksum(path)}
            else:
                path.unlink(missing_ok=True)  # It is from the study's earlier sources.
        return entries


def read_annex(data: DataFiles, split: str, annex: Annex) -> dict[int, str]:
    """Return the text of each segment that has one, by its index in the raw split."""
    listed = read_json(data.collected).get(annex, {}).get(split)
    if not listed:
        return {}
    path = data.raw(split, SUFFIXES[annex])
    if not path.is_file() or checksum(path) != listed["sha256"]:
        raise UserError(
            f"{path} has gone or changed since it was written. Delete {data.collected} and "
            "run the study again."
        )
    entries = (line.partition("\t") for line in iter_lines(path))
    return {int(index): text for index, _, text in entries}


def read_contexts(data: DataFiles, split: str) -> list[str]:
    """Return the context of each line of the raw split, or an empty string where it has none."""
    contexts = read_annex(data, split, "contexts")
    return [contexts.get(index, "") for index in range(count_lines(data.raw(split, "src")))]


def raw_pairs(data: DataFiles, split: str, lines: Iterable[int]) -> dict[int, tuple[str, str]]:
    """The source and target of each of `lines`, which count from 1, in the corpus's order."""
    wanted = set(lines)
    pairs = enumerate(zip(*(iter_lines(data.raw(split, side)) for side in SIDES), strict=True), 1)
    return {line: (source, target) for line, (source, target) in pairs if line in wanted}


def can_be_scored(
    sources: Sequence[str], references: Sequence[Sequence[str]]
) -> "NDArray[np.bool_]":
    """Which segments have a reference, or need none. Only an empty source has an empty one."""
    import numpy as np

    lines = zip(sources, *references, strict=True)
    return np.fromiter((any(own) or not (source and own) for source, *own in lines), bool)


def references_by_line(data: DataFiles, split: str) -> list[tuple[str, ...]]:
    """Each segment's references. Blank ones are left out, but a segment with none has one."""
    others = read_annex(data, split, "references")
    lines = (
        (first, *others[index].split(SEPARATOR)) if index in others else (first,)
        for index, first in enumerate(iter_lines(data.raw(split, "tgt")))
    )
    return [
        real_ones(own, source) or ("",)
        for own, source in zip(lines, iter_lines(data.raw(split, "src")), strict=True)
    ]


def read_references(data: DataFiles, split: str) -> list[list[str]]:
    """The split's references as a `Scorer` takes them: each has one line for each segment.

    A segment with fewer than the others has each of its own equally often. That changes no score.
    """
    lines = references_by_line(data, split)
    count = lcm(*map(len, lines))
    filled = (islice(cycle(own), count) for own in lines)
    return list(map(list, zip(*filled, strict=True)))


def read_segments(data: DataFiles, split: str, columns: Sequence[str] = COLUMNS) -> "pd.DataFrame":
    import pandas as pd  # It takes longer to load than a short search takes.

    types = {column: str if column in ("part", "origin") else "int32" for column in columns}
    return pd.read_csv(
        data.segments(split), sep="\t", usecols=list(columns), dtype=types, keep_default_na=False
    )


def read_lengths(data: DataFiles, split: str, unit: str = "subwords") -> list[int]:
    rows = (line.split("\t") for line in iter_lines(data.segments(split)))
    column = next(rows).index(unit)
    return [int(row[column]) for row in rows]


def evenly_spaced(total: int, most: int) -> "NDArray[np.int64]":
    """At most `most` of the rows 0 to `total` - 1."""
    import numpy as np

    count = min(total, most)
    return np.arange(count) * total // max(1, count)


def bucket_indices(lengths: "ArrayLike", buckets: Buckets) -> "NDArray[np.intp]":
    import numpy as np

    return np.searchsorted(buckets.edges, np.asarray(lengths), side="left")
