"""Reads chosen lines of a split's raw text."""

from collections.abc import Iterable

from shortmt.files import iter_lines
from shortmt.formats.prepared.files import SIDES, DataFiles


def raw_pairs(data: DataFiles, split: str, lines: Iterable[int]) -> dict[int, tuple[str, str]]:
    """The source and target of each of `lines`, which count from 1, in the corpus's order."""
    wanted = set(lines)
    pairs = enumerate(zip(*(iter_lines(data.raw(split, side)) for side in SIDES), strict=True), 1)
    return {line: (source, target) for line, (source, target) in pairs if line in wanted}
