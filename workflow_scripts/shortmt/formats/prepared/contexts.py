"""Reads the context that a translator may see beside each segment."""

from shortmt.files import count_lines
from shortmt.formats.prepared.annexes import read_annex
from shortmt.formats.prepared.files import DataFiles


def read_contexts(data: DataFiles, split: str) -> list[str]:
    """Return the context of each line of the raw split, or an empty string where it has none."""
    contexts = read_annex(data, split, "contexts")
    return [contexts.get(index, "") for index in range(count_lines(data.raw(split, "src")))]
