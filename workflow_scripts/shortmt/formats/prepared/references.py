"""Reads all the references of dev or test.

Only the first is in the split's `tgt` files, which models are validated and tuned on. A job that
reads the others must depend on `collected.json` or `prepared.json`, which have their checksum.
"""

import re
from collections.abc import Sequence
from itertools import cycle, islice
from math import lcm

import numpy as np
from numpy.typing import NDArray

from shortmt.files import iter_lines
from shortmt.formats.prepared.annexes import read_annex
from shortmt.formats.prepared.files import DataFiles
from shortmt.text.tokens import visible

SEPARATOR = "\t"  # Cleaned text never contains it.
REVIEW_THEM = "Approve them in your translation tool, or give reviewed translations."
# What a spreadsheet, a database or a person puts in a cell that has no value.
FILLER = re.compile(r"#?[Nn]/[Aa]|#(NV|NAME\?|(REF|VALUE|NUM|NULL|DIV/0)!)|<NA>|nan|NaN|\\N|TBD|")
MEANS_FILLER = re.compile(r"(?i)\W*(not (applicable|available|a number)|unavailable|[nk]\W*a)\W*")
# These may translate a label, as `None` does `Keine`, but nothing longer.
FILLER_OR_WORD = re.compile(r"None|null|NULL|NA|TODO|[-\u2013\u2014?]+")
LONGEST_LABEL = 2  # Words.


def unless_filler(reference: str, source: str) -> str:
    """The reference, or a blank if it only says that there is none, as `#N/A` does."""
    text = visible(reference).strip()
    if FILLER.fullmatch(text):
        is_meant = FILLER.fullmatch(visible(source).strip()) or MEANS_FILLER.fullmatch(source)
        return reference if is_meant else ""
    is_filler = FILLER_OR_WORD.fullmatch(text) and len(re.findall(r"\w+", source)) > LONGEST_LABEL
    return "" if is_filler else reference


def real_ones(references: Sequence[str], source: str) -> tuple[str, ...]:
    return tuple(filter(None, (unless_filler(text, source) for text in references)))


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
