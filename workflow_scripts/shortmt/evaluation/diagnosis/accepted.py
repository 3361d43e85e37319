"""The list of flagged lines that someone has looked at and accepted, as a JSON Lines file.

A line is known by its texts, not by its number. So the list survives a change in a catalogue's
order, and an entry lapses when the source or the output changes.
"""

import json
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.files import whole
from shortmt.formats.streams import Input
from shortmt.formats.text import clean, raw_lines


class Entry(NamedTuple):
    pair: str
    """Empty for an entry that holds in every language."""
    flag: str
    source: str
    output: str

    def is_in(self, accepted: "Collection[Entry]") -> bool:
        return self in accepted or self._replace(pair="") in accepted


Accepted = Path | str | set[Entry] | None
"""A file of accepted lines, or its entries."""


def _entry(line: str) -> Entry:
    values = {"pair": ""} | json.loads(line)
    return Entry(*(clean(values[key]) for key in Entry._fields))


def read_accepted(file: Path) -> set[Entry]:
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


def entries_of(accepted: Accepted) -> set[Entry]:
    return read_accepted(Path(accepted)) if isinstance(accepted, Path | str) else accepted or set()


def add_accepted(file: Path, entries: Iterable[Entry]) -> int:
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
