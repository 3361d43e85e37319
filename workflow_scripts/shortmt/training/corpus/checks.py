"""Checks on a prepared corpus: that its files are line-aligned, and how far its splits overlap."""

from collections import Counter
from itertools import zip_longest
from pathlib import Path

from shortmt.errors import UserError
from shortmt.files import count_lines, iter_lines, read_lines
from shortmt.formats.prepared import HELD_OUT, SIDES, DataFiles
from shortmt.formats.preprocessing import Restorer, join_subwords


def in_step(*files: Path) -> None:
    """Refuse files of one split that do not have the same number of lines."""
    counts = {file: count_lines(file) for file in files}
    if len(set(counts.values())) > 1:
        listed = ", ".join(f"{file} has {count:,}" for file, count in counts.items())
        raise UserError(
            f"These must have the same number of lines, but {listed}. "
            "Delete them, and run the study again."
        )


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).lower()


def same_text(data: DataFiles, split: str) -> None:
    """Raise an error if joining a line's subwords does not give the letters of the raw line."""
    for side in SIDES:
        raw, prepared = data.raw(split, side), data.subwords(split, side)
        lines = zip_longest(iter_lines(raw), iter_lines(prepared), fillvalue="")
        for number, (text, subwords) in enumerate(lines, 1):
            if _letters(text) != _letters("".join(join_subwords(subwords.split())[0])):
                raise UserError(
                    f"{prepared}, line {number} does not spell line {number} of {raw}. The "
                    "tokeniser has changed its letters: reword that line, and report the fault."
                )


def round_trips(data: DataFiles, split: str, restorer: Restorer) -> int:
    """Count the references that are unchanged by preprocessing followed by postprocessing."""
    files = (data.raw(split, "src"), data.raw(split, "tgt"), data.subwords(split, "tgt"))
    return sum(
        restorer.from_subwords(subwords.split(), source) == reference
        for source, reference, subwords in zip(*map(iter_lines, files), strict=True)
    )


def overlaps(data: DataFiles) -> dict[str, dict[str, int]]:
    """Count the dev and test segments whose source is also in train, and for test also in dev."""
    held = {split: Counter(filter(None, read_lines(data.raw(split, "src")))) for split in HELD_OUT}
    wanted = held["dev"].keys() | held["test"].keys()
    in_train = wanted.intersection(iter_lines(data.raw("train", "src")))
    found: dict[str, dict[str, int]] = {
        split: {"train": sum(held[split][text] for text in in_train)} for split in HELD_OUT
    }
    found["test"]["dev"] = sum(held["test"][text] for text in held["dev"])
    return found
