"""Measures how well shifted lines are found in real outputs: `python tests/shifted.py WMT22`."""

import random
import sys
from collections import Counter
from pathlib import Path

from shortmt.evaluation.screening.shifts import find_shift
from shortmt.files import read_lines
from shortmt.text.cleaning import clean

SIZES = (1, 2, 5, 20, 100)


def versions(lines, chance):
    """Yield each kind of file made from one output, and whether it is out of step."""
    holes = [line if chance.random() > 1 / 3 else "" for line in lines]
    yield "as released", False, lines
    yield "a third blank", False, holes
    yield "cut to two words", False, [" ".join(line.split()[:2]) for line in lines]
    for size in SIZES:
        at, blank = chance.randrange(200, len(lines) - 400), [""] * size
        yield "lines lost at the start", True, lines[size:] + blank
        yield "lines added in the middle, a third blank", True, holes[:at] + blank + holes[at:-size]
        stretch = lines[at + size : at + size + 30] + blank
        yield "only 30 lines shifted", True, lines[:at] + stretch + lines[at + size + 30 :]


def measure(folder, outputs):
    """Count the files of each kind, and those that are called out of step."""
    tried, called, chance = Counter(), Counter(), random.Random(1)
    for output in outputs:
        pair = output.name.partition(".")[0]
        source, reference = (next(folder.glob(f"{pair}.{name}.*")) for name in ("src", "ref.A"))
        own, *others = (list(map(clean, read_lines(file))) for file in (output, reference, source))
        for kind, is_shifted, lines in versions(own, chance):
            for against, other in zip(("reference", "source"), others, strict=True):
                tried[kind, is_shifted, against] += 1
                found = find_shift(lines, other, against == "reference")
                called[kind, is_shifted, against] += found is not None
    return tried, called


if __name__ == "__main__":
    data = Path(sys.argv[1])
    tried, called = measure(data, sorted([*data.glob("*.hyp.*"), *data.glob("*.ref.B.*")]))
    for key, count in tried.items():
        print(f"{key[0]}, against the {key[2]}: {called[key]} of {count} called out of step")
