"""Reads the segment scores from the output of `comet-score`."""

import re
from collections.abc import Iterator

from shortmt.formats.rows import Row
from shortmt.formats.streams import Input
from shortmt.formats.text import raw_lines

LINE = re.compile(r"(.*)\tSegment (\d+)\tscore: (\S+)")


def read(file: Input) -> Iterator[Row]:
    """Yield a row for each segment, with a column for each file that was scored."""
    rows: dict[str, Row] = {}
    for number, line in enumerate(raw_lines(file), 1):
        if match := LINE.match(line):
            rows.setdefault(match[2], Row(number, {})).cells[match[1]] = match[3]
    return iter(rows.values())
