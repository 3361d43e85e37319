"""Reads all the references of dev or test.

Only the first is in the split's `tgt` files, which models are validated and tuned on. A job that
reads the others must depend on `collected.json` or `prepared.json`, which have their checksum.
"""

from collections.abc import Sequence
from itertools import cycle, islice
from math import lcm

import numpy as np
from numpy.typing import NDArray

from shortmt.corpus.annexes import read_annex
from shortmt.files import iter_lines
from shortmt.study.layout import DataFiles

SEPARATOR = "\t"  # Cleaned text never contains it.


def can_be_scored(sources: Sequence[str], references: Sequence[Sequence[str]]) -> NDArray[np.bool_]:
    """Which segments have a reference, or need none. Only an empty source has an empty one."""
    lines = zip(sources, *references, strict=True)
    return np.fromiter((any(own) or not (source and own) for source, *own in lines), bool)


def references_by_line(data: DataFiles, split: str) -> list[tuple[str, ...]]:
    """Each segment's references. Blank ones are left out, but a segment with none has one."""
    others = read_annex(data, split, "references")
    lines = (
        (first, *others[index].split(SEPARATOR)) if index in others else (first,)
        for index, first in enumerate(iter_lines(data.raw(split, "tgt")))
    )
    return [tuple(filter(None, own)) or ("",) for own in lines]


def read_references(data: DataFiles, split: str) -> list[list[str]]:
    """The split's references as a `Scorer` takes them: each has one line for each segment.

    A segment with fewer than the others has each of its own equally often. That changes no score.
    """
    lines = references_by_line(data, split)
    count = lcm(*map(len, lines))
    filled = (islice(cycle(own), count) for own in lines)
    return list(map(list, zip(*filled, strict=True)))
