"""Writes fairseq's dictionaries and memory-mapped data sets, byte for byte as fairseq does.

fairseq's own writers are not used. Importing them takes seconds, and they need a tensor for each
line, which would dominate the run time.
"""

import struct
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shortmt.files import iter_lines, write_lines
from shortmt.progress import counted

END, UNKNOWN = "</s>", "<unk>"
SPECIAL = ("<s>", "<pad>", END, UNKNOWN)
MULTIPLE = 8  # A vocabulary is padded to a multiple of this size, which suits a GPU.
MAGIC, FORMAT_VERSION = b"MMIDIDX\0\0", 1
TYPE_CODES = {"uint16": 8, "uint32": 9}
TOO_MANY_FOR_16_BITS = 65_500


class Vocabulary(NamedTuple):
    counts: dict[str, int]
    """How often each subword occurs, in the order of their ids, which follow those of SPECIAL."""

    @classmethod
    def of(cls, files: Iterable[Path]) -> "Vocabulary":
        found: Counter[str] = Counter()
        for file in files:
            for line in counted(iter_lines(file), "lines counted"):
                found.update(line.split())
        ranked = sorted(found.keys() - set(SPECIAL), key=lambda one: (-found[one], one))
        counts, padding = {subword: found[subword] for subword in ranked}, 0
        while (len(SPECIAL) + len(counts)) % MULTIPLE:
            counts.setdefault(f"madeupword{padding:04d}", 0)
            padding += 1
        return cls(counts)

    @property
    def symbols(self) -> list[str]:
        return [*SPECIAL, *self.counts]

    def save(self, file: Path) -> None:
        write_lines(file, (f"{subword} {count}" for subword, count in self.counts.items()))


def write_dataset(texts: Sequence[Path], vocabulary: Vocabulary, prefix: Path) -> None:
    """Write the ids of the lines of `texts` to `prefix`.bin, and their places to `prefix`.idx."""
    symbols, sizes = vocabulary.symbols, array("i")
    kind = np.dtype("uint16" if len(symbols) < TOO_MANY_FOR_16_BITS else "uint32")
    ids = defaultdict(lambda: SPECIAL.index(UNKNOWN), {one: n for n, one in enumerate(symbols)})
    lines = counted(chain.from_iterable(map(iter_lines, texts)), f"lines of {texts[0].name}")
    with Path(f"{prefix}.bin").open("wb") as out:
        while some := [[*line.split(), END] for line in islice(lines, 10_000)]:
            sizes.extend(map(len, some))
            out.write(np.fromiter(map(ids.__getitem__, chain.from_iterable(some)), kind).data)
    lengths = np.array(sizes, np.int64)
    with Path(f"{prefix}.idx").open("wb") as out:
        out.write(MAGIC + struct.pack("<QBQ", FORMAT_VERSION, TYPE_CODES[kind.name], len(sizes)))
        out.write(sizes)
        out.write(((np.cumsum(lengths) - lengths) * kind.itemsize).data)
