"""Reads the output of fairseq-generate, which is sorted by length and mixed with log lines."""

import re
from collections.abc import Iterator

from shortmt.errors import UserError
from shortmt.formats.rows import Row
from shortmt.formats.streams import Input
from shortmt.formats.text import raw_lines

# H- and D- lines have a score before their text. D- is H- detokenised.
LINE = re.compile(r"(?:(?P<plain>[ST])|(?P<scored>[HD]))-(\d+)(?(scored)\t\S+)(?:\t(.*))?")
COLUMNS = {"S": "source", "T": "reference", "H": "tokens", "D": "hypothesis"}


def read(file: Input) -> Iterator[Row]:
    rows: dict[int, Row] = {}
    for number, line in enumerate(raw_lines(file), 1):
        if match := LINE.match(line):
            cells = rows.setdefault(int(match[3]), Row(number, {})).cells
            if match["plain"] == "S" and "source" in cells:
                raise UserError(
                    f"{file}, line {number}: S-{match[3]} is there twice, so the file holds two "
                    "runs. Keep each in a file of its own."
                )
            # Keep only the first hypothesis of an n-best list, which is the best.
            cells.setdefault(COLUMNS[match["plain"] or match["scored"]], match[4] or "")
    for index in range(len(rows)):
        if index not in rows or not rows[index].cells.keys() & {"tokens", "hypothesis"}:
            raise UserError(
                f"{file} has no line H-{index}, so fairseq skipped that input or was stopped. "
                "Generate again, without --skip-invalid-size-inputs-valid-test or shards."
            )
        cells = rows[index].cells
        cells.setdefault("hypothesis", cells.get("tokens", ""))
        yield rows[index]
