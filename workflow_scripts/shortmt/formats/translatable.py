"""Reads what a user's file gives to translate, and writes the file with its translations.

A text file gives its lines. A catalogue gives its empty messages, and the rest of it is kept.
"""

import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.formats.filling import Catalogue, Edit, Wanted
from shortmt.formats.outputs import STANDARD_INPUT, Outputs
from shortmt.formats.po_filling import open_po
from shortmt.formats.registry import FORMATS, STRUCTURED, format_of, read_rows, refuse, start_of
from shortmt.formats.roles import is_header
from shortmt.formats.streams import Input, keep
from shortmt.formats.text import check_encoding, raw_lines
from shortmt.formats.xliff_filling import open_xliff
from shortmt.text.cleaning import clean, one_line
from shortmt.text.countable import check_length
from shortmt.text.languages import codes_of
from shortmt.text.messages import check_size

PIPED = "Standard input"
WRITERS = {"po": open_po, "xliff": open_xliff}


class Translated(NamedTuple):
    """A file with its translations."""

    content: bytes
    notes: list[str]
    """What to tell the user."""
    left_empty: int
    """The number of lines or messages that have no translation."""


@contextmanager
def opened_input(file: Path | None, form: str | None, encoding: str | None) -> Iterator[Input]:
    """None stands for standard input."""
    check_encoding(encoding)
    name = str(file or PIPED)
    with tempfile.NamedTemporaryFile() as copy:  # A pipe can be read only once.
        if file is None or file.is_fifo():
            keep(file.open("rb") if file else sys.stdin.buffer, Path(copy.name), name)
            file = Path(copy.name)
        yield Input(file, encoding=encoding, format=form, shown_as=name)


def format_to_write(file: Input, output: Path | None) -> str:
    """Return `text`, `po` or `xliff`. Refuse a file that translating would corrupt."""
    name = format_of(file)
    if name == "text" and not file.format:
        refuse(STRUCTURED, file, start := start_of(file))
        name = "tsv" if is_header(start.partition("\n")[0].strip().split("\t"), None) else name
    elif name in ("tsv", "csv") and all(len(row.cells) == 1 for row in read_rows(file)):
        name = "text"
    if name not in ("text", *WRITERS):
        raise UserError(
            f"{file} is in the format {name}, which translate cannot fill. Convert it to PO or "
            "XLIFF or, if it is plain text, add --format text."
        )
    ending = output.suffix.lower() if output else ""
    promised = next((one for one, known in FORMATS.items() if ending in known.suffixes), name)
    if name != promised and (name in WRITERS or promised in (*WRITERS, "mo")):
        raise UserError(
            f"{output} would be in the format {name}, as {file} is, and not {promised}. Give "
            "--output another suffix."
        )
    return name


def source_lines(file: Input, language: str) -> list[str]:
    lines = []
    for number, line in enumerate(map(one_line, raw_lines(file)), 1):
        check_size(line, file, number)
        check_length(line, language, file, number)
        lines.append(line)
    return lines


def context_lines(file: Path | None, source: Input, count: int) -> list[str]:
    """The context of each of the `count` lines of `source`."""
    if file is None:
        return [""] * count
    if format_of(Input(file)) == "xlsx":
        raise UserError(f"{file} is a workbook. Save the contexts as text, one on each line.")
    lines = list(map(clean, raw_lines(Input(file, encoding=source.encoding))))
    if (len(lines) > count and any(lines[count:])) or len(lines) < count:
        raise UserError(
            f"{file} has {len(lines):,} lines, and {source} has {count:,}. Give one line of "
            "context for each, which may be blank."
        )
    return lines[:count]


def open_catalogue(file: Input, pair: str) -> Catalogue:
    catalogue = WRITERS[format_of(file)](file, codes_of(pair))
    for one in catalogue.wanted:
        check_size(one.source, file, one.line)
    return catalogue


def filled(
    file: Input, catalogue: Catalogue, done: Mapping[Wanted, str], reasons: Mapping[Wanted, str]
) -> Translated:
    """The catalogue with the translations in `done`. `reasons` says why the others are missing."""
    edits, notes = list[Edit](), []
    for gap in catalogue.gaps:
        # A message with only some of its plural forms would show nothing for the other numbers.
        failed = next((one for one in gap.texts if one not in done), None)
        if failed:
            place, reason = f"{file}, line {failed.line}", reasons[failed]
            notes.append(f"{place}: left empty, because {reason}: {failed.source!r}")
        edits += gap.edits(None if failed else [done[one] for one in gap.texts])
    totals = (
        f"Filled {len(catalogue.gaps) - len(notes):,} message(s) and marked them for review, kept "
        f"{catalogue.translated:,} translation(s), and left {len(notes):,} empty."
    )
    return Translated(catalogue.write(edits), [*notes, totals], len(notes))


def checked_outputs(
    source: Path | None, output: Path | None, also_read: Sequence[Path] = ()
) -> Outputs:
    """Refuse an output that could not be written. None stands for a standard stream."""
    outputs = Outputs(
        "translate", "Choose another --output", [source or STANDARD_INPUT, *also_read]
    )
    if output:
        outputs.check(output)
    return outputs


def write_output(content: bytes, output: Path | None, outputs: Outputs) -> None:
    """Write a file whole or not at all. None stands for standard output."""
    if output:
        with outputs, outputs.file(output) as draft:
            draft.write_bytes(content)
    else:
        while content:  # Under PYTHONUNBUFFERED, a write may take only a part.
            content = content[sys.stdout.buffer.write(content) :]
