"""Translates a user's file, text or catalogue, with any translator."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.formats.catalogue_filling import account, fill, format_to_write
from shortmt.formats.outputs import STANDARD_INPUT, Outputs
from shortmt.formats.registry import format_of
from shortmt.formats.streams import Input, keep
from shortmt.formats.text import check_encoding, raw_lines
from shortmt.metrics.flags import empty
from shortmt.systems.translator import Segment, Translator
from shortmt.text.cleaning import clean, one_line
from shortmt.text.countable import check_length
from shortmt.text.messages import check_size

PIPED = "Standard input"


class Written(NamedTuple):
    notes: list[str]
    """What to tell the user."""
    lost_lines: int = 0
    """The lines of a text file that have no translation, and are blank in the output."""
    empty_messages: int = 0
    """The messages of a catalogue that stay as they were, so that a program shows the source."""


@contextmanager
def _input(file: Path | None, form: str | None, encoding: str | None) -> Iterator[Input]:
    check_encoding(encoding)
    name = str(file or PIPED)
    with tempfile.NamedTemporaryFile() as copy:  # A pipe can be read only once.
        if file is None or file.is_fifo():
            keep(file.open("rb") if file else sys.stdin.buffer, Path(copy.name), name)
            file = Path(copy.name)
        yield Input(file, encoding=encoding, format=form, shown_as=name)


def _contexts(file: Path | None, source: Input, count: int) -> list[str]:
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


def _translated(
    file: Input, output: Path | None, translator: Translator, context: Path | None
) -> tuple[bytes, Written]:
    if format_to_write(file, output) != "text":
        if context:
            raise UserError(f"The comments in {file} are its context. Remove --context.")
        found = fill(file, translator)
        return found.content, Written(list(account(found, file)), 0, len(found.left_empty))
    lines = []
    for number, line in enumerate(map(one_line, raw_lines(file)), 1):
        check_size(line, file, number)
        check_length(line, translator.languages.source, file, number)
        lines.append(line)
    segments = list(map(Segment, lines, _contexts(context, file, len(lines))))
    both = zip(lines, translator.translations(segments), strict=True)
    outputs = [line and one_line(text) for line, text in both]
    notes = [
        f"{file}, line {number}: left empty, with no translation: {line[:80]!r}"
        for number, (line, text) in enumerate(zip(lines, outputs, strict=True), 1)
        if empty(line, text)
    ]
    # Always write UTF-8: an escaped character would be a wrong translation.
    return "".join(f"{text}\n" for text in outputs).encode(), Written(notes, len(notes))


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


def write_translation(
    source: Path | None,
    output: Path | None,
    translator: Translator,
    form: str | None = None,
    encoding: str | None = None,
    context: Path | None = None,
) -> Written:
    """Write the output whole or not at all."""
    outputs = checked_outputs(source, output, [*filter(None, [context]), *translator.local_files()])
    with _input(source, form, encoding) as file:
        content, written = _translated(file, output, translator, context)
    if output:
        with outputs, outputs.file(output) as draft:
            draft.write_bytes(content)
    else:
        while content:  # Under PYTHONUNBUFFERED, a write may take only a part.
            content = content[sys.stdout.buffer.write(content) :]
    return written
