"""Lays text out for a terminal, and makes users' text safe to print there."""

import json
import re
import textwrap
from collections.abc import Container, Iterable, Iterator, Sequence

WIDTH = 100


def wrapped(text: str, start: str = "") -> str:
    return textwrap.fill(
        start + text,
        WIDTH,
        subsequent_indent=" " * len(start),
        break_on_hyphens=False,
        break_long_words=False,
    )


def paragraph(lines: Iterable[str]) -> list[str]:
    """`lines` after a blank one, or nothing if there are none."""
    return ["", *found] if (found := list(lines)) else []


def aligned(rows: Sequence[Sequence[str]], left: Container[int]) -> Iterator[str]:
    """Yield `rows` as aligned lines. Columns in `left` are left-aligned, the rest right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if index in left else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        yield "  ".join(cells).rstrip()


def without_commands(text: str) -> str:
    """Escape `##`, with which a command to a CI runner may start anywhere in a line.

    The escape is JSON's, so a JSON document keeps its value.
    """
    return text.replace("##", r"#\u0023")


def inert_line(line: str) -> str:
    """Keep users' text from moving the cursor, starting a new line, or commanding a CI runner."""
    line = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in line)
    return re.sub(r"\A(\s*):", r"\1\\u003a", without_commands(line.replace("\x7f", r"\u007f")))


def inert_text(text: str) -> str:
    """Make every line of `text` safe to print in a CI log."""
    return "\n".join(map(inert_line, text.split("\n")))
