"""The lines that raise flags, and the list of those that someone has looked at and accepted.

That list is a JSON Lines file. A line is known in it by its texts, not by its number. So the list
survives a change in a catalogue's order, and an entry lapses when the source or the output changes.
"""

import json
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from shortmt.errors import UserError, suggest
from shortmt.files import whole
from shortmt.formats.streams import Input
from shortmt.formats.text import raw_lines
from shortmt.metrics.flags import FLAGS
from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.statistics.texts import ScoredTexts
from shortmt.text.cleaning import clean

EVERY_FLAG = "flags"
COLUMNS = ["system", "seed", "file", "line", "flag", "source", "output"]


class Flagged(NamedTuple):
    """One flag on one line, as the list of accepted lines has it."""

    pair: str
    """Empty for an entry that holds in every language."""
    flag: str
    source: str
    output: str

    def is_in(self, accepted: "Collection[Flagged]") -> bool:
        return self in accepted or self._replace(pair="") in accepted


def _entry(line: str) -> Flagged:
    values = {"pair": ""} | json.loads(line)
    return Flagged(*(clean(values[key]) for key in Flagged._fields))


def read_accepted(file: Path) -> set[Flagged]:
    if not file.exists():
        raise UserError(f"There is no file {file}. To make it, add --update-accepted.")
    entries = set()
    for number, line in enumerate(raw_lines(Input(file)), 1):
        try:
            if line.strip():
                entries.add(_entry(line))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise UserError(
                f"{file}, line {number}: this is not an accepted line. Each is a JSON object with "
                'the texts "flag", "source" and "output", as --update-accepted writes it.'
            ) from None
    return entries


def add_accepted(file: Path, entries: Iterable[Flagged]) -> int:
    """Append the entries that `file` lacks, and return their number. Its own lines all stay."""
    file = file.resolve()  # A link stays a link.
    exists = file.exists()
    known = read_accepted(file) if exists else set()
    new = [entry for entry in dict.fromkeys(entries) if not entry.is_in(known)]
    if new or not exists:
        lines = list(raw_lines(Input(file))) if exists else []
        lines += [json.dumps(entry._asdict(), ensure_ascii=False) + "\n" for entry in new]
        with whole(file) as draft:
            draft.write_text("".join(lines), encoding="utf-8")
            if exists:
                shutil.copymode(file, draft)
    return len(new)


def check_counted(option: str, names: Iterable[str], counted: Collection[str]) -> None:
    for name in names:
        if name.removesuffix("_rate") in set(SEMANTIC_FLAGS) - set(counted):
            if not set(SEMANTIC_FLAGS).isdisjoint(counted):
                raise UserError(f"{option}: `{name}` cannot be counted in this pair. Remove it.")
            raise UserError(f"{option}: `{name}` is only counted with --semantic. Add that.")


def check_flags(names: Iterable[str]) -> None:
    valid = [EVERY_FLAG, *FLAGS, *SEMANTIC_FLAGS]
    for name in names:
        if name not in valid:
            raise UserError(f"--forbid: there is no flag '{name}'. {suggest(name, valid)}")


def _lines(
    scored: ScoredTexts, flags: Collection[str], accepted: Collection[Flagged], only_new: bool
) -> pd.DataFrame:
    names, rows = [flag for flag in scored.flags if flag in flags], []
    raised = [scored.raised(run)[names].to_numpy(bool) for run in scored.runs]
    is_baseline = [run.system == scored.pair.baseline.name for run in scored.runs]
    before = np.any(np.array(raised)[is_baseline], axis=0)
    for run, own in zip(scored.runs, raised, strict=True):
        for row, flag in np.argwhere(own & ~before if only_new else own).tolist():
            entry = Flagged(
                scored.pair.name, names[flag], scored.test_set.sources[row], run.texts[row]
            )
            if not entry.is_in(accepted):
                rows.append((run.system, run.seed, *run.places[row], *entry[1:]))
    return pd.DataFrame(rows, columns=COLUMNS)


def forbidden(
    scored: ScoredTexts, flags: Collection[str], accepted: Collection[Flagged] = ()
) -> pd.DataFrame:
    """A row for each of `flags` that a line of any length raises, in any system."""
    check_flags(flags)
    check_counted("--forbid", flags, scored.flags)
    return _lines(scored, scored.flags if EVERY_FLAG in flags else flags, accepted, only_new=False)


def to_accept(scored: ScoredTexts, flags: Collection[str]) -> list[Flagged]:
    """The entries that would let every `forbidden` line pass."""
    rows = forbidden(scored, flags)[["flag", "source", "output"]].to_numpy()
    return [Flagged(scored.pair.name, *row) for row in rows]


def newly_flagged(scored: ScoredTexts, accepted: Collection[Flagged] = ()) -> pd.DataFrame:
    """A row for each flag that a system raises on a line where the baseline does not."""
    return _lines(scored, scored.flags, accepted, only_new=True)
