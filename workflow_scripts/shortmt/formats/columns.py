"""Reads a column of segments from a file of any format, and aligns several columns by row."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest

from shortmt.errors import UserError, suggest
from shortmt.formats import pairing
from shortmt.formats.delimited import HEADER_WITHIN
from shortmt.formats.pairing import Cell
from shortmt.formats.plurals import in_language
from shortmt.formats.registry import FORMATS, format_of, read_rows
from shortmt.formats.roles import (
    KNOWN,
    TEXT_ROLES,
    Codes,
    Role,
    denoted,
    labelled,
    matching,
    roles_of,
)
from shortmt.formats.rows import Row, context_of
from shortmt.formats.streams import Input
from shortmt.progress import warn_once
from shortmt.text.cleaning import clean
from shortmt.text.languages import code_of, contradicts, other_region
from shortmt.text.messages import check_size

NOT_TEXTS = {"document", "origin", "domain"}


def names_in(file: Input, languages: Codes) -> list[str]:
    rows = read_rows(replace(file, languages=languages, passes_long_lines=True))
    return next((list(row.cells) for row in rows), [])


def references_in(file: Input, languages: Codes) -> list[Input]:
    """Each reference in a file: its columns such as `ref:A` and `ref:B`, or else its only one."""
    if file.column is not None:
        return [file]
    named = labelled(names_in(file, languages), "reference", languages)
    return [replace(file, column=name) for name in named] or [file]


def _choose(file: Input, names: list[str], role: Role, languages: Codes) -> str:
    how = "as FILE::COLUMN, or in a study with `column` or `columns`"
    if isinstance(file.column, int):
        if file.column > len(names):
            raise UserError(
                f"{file}: column {file.column} is asked for, but there are {len(names)}. "
                "Check the number, and the file's delimiter."
            )
        return names[file.column - 1]
    if file.column is not None:
        wanted = file.column.lower()
        for name in names:
            if wanted in (name.lower(), name.lower().partition(":")[2]):
                return name
        raise UserError(f"{file} has no column '{file.column}'. {suggest(file.column, names)}")
    # A file's only text column is used, unless its name assigns it to another role.
    texts = [name for name in names if name not in NOT_TEXTS]
    fitting = [name for name in texts if role not in TEXT_ROLES or not roles_of(name)]
    found = matching(names, role, languages) or (fitting if len(texts) == 1 else [])
    if len(found) != 1:
        listed = ", ".join(found or names)
        raise UserError(f"{file} has the columns {listed}. Say which is the {role}, {how}.")
    return found[0]


def check_language(file: Input, row: Row, name: str, role: Role, code: str) -> None:
    """Compare the language that a catalogue declares, or a column is named after, with `code`."""
    declared = row.language if name == "target" else ""
    if contradicts(declared, code):
        raise UserError(
            f"{file} says that its translations are in {declared}, not {code}. Correct the pair, "
            "or the language in the file's header."
        )
    if file.column is None and not roles_of(name) and name != "text":
        declared = str(denoted(name, code) or "")
    if other_region(declared, code):
        if role != "source" and file.column is None:
            raise UserError(
                f"{file} has its translations in {declared}, not {code}. Correct the file's "
                "language or, to use them all the same, leave the region out of the pair."
            )
        warn_once(f"{file}: its text in {declared} is read as {code}.")


def _source_beside(row: Row, name: str, languages: Codes) -> str | None:
    """The file's own column of sources, if it has one besides `name`."""
    others = [other for other in row.cells if other not in (name, "text")]
    found = matching(others, "source", languages)
    # `id` and `mt` are hardly ever Indonesian and Maltese.
    return found[0] if len(found) == 1 and found[0].lower() not in ("id", "mt") else None


def warn_of_drafts(file: Input, count: int) -> None:
    warn_once(
        f"{file}: {count:,} translation(s) are left out, because they are marked as fuzzy or not "
        "reviewed. To use them, approve them in your translation tool."
    )


def column(file: Input, role: Role, languages: Codes) -> Iterator[Cell]:
    name, source, drafts, code = None, None, 0, languages[role != "source"]
    for row in read_rows(replace(file, languages=languages)):
        if name is None:
            name = _choose(file, list(row.cells), role, languages)
            source = _source_beside(row, name, languages)
            if role in TEXT_ROLES:
                check_language(file, row, name, role, code)
        if name not in row.cells:
            raise UserError(f"{file}, line {row.line}: this segment has no '{name}'. Add it.")
        # In a file of two languages, the forms are those of the translation.
        form = row.form and in_language(row.form, code if name == "text" else languages[1])
        beside = row.cells.get(source) if source else None
        context = context_of(row, name) if role == "source" else ""
        text = clean(row.cells[name])
        # An output that runs away is a failure to count, and training drops what is too long.
        if role in ("source", "reference") and not file.passes_long_lines:
            check_size(text, file, row.line)
        if is_draft := role == "reference" and row.is_draft and bool(text):
            text, drafts = "", drafts + 1
        yield Cell(text, row.line, row.key, name, beside, row.syntax, form, context, is_draft)
    if drafts:
        warn_of_drafts(file, drafts)


def _check_distinct(wanted: Sequence[tuple[Input, Role]], firsts: Sequence[Cell | None]) -> None:
    """Refuse a column that was chosen automatically for two roles, such as source and target."""
    taken: dict[object, tuple[Input, Role]] = {}
    for (file, role), first in zip(wanted, firsts, strict=True):
        if first is None or role not in TEXT_ROLES:
            continue
        other, its_role = taken.setdefault((file.path, file.member, first.column), (file, role))
        guessed = None in (file.column, other.column)
        # A plain file may be reused on purpose, for example to score a copy of the source.
        is_plain = format_of(file) == "text" or FORMATS[format_of(file)].keys == "resources"
        meant = role == "hypothesis" and is_plain
        if its_role != role and guessed and not meant:
            raise UserError(
                f"{file} would give the same text ('{first.column}') as the {its_role} and as the "
                f"{role}. Check its delimiter, or say which column is which: FILE::COLUMN, or in a "
                "study `column` or `columns`."
            )


class _BlankRows:
    """Blank rows held back until a row with text follows, run-length encoded to save memory."""

    def __init__(self) -> None:
        self._runs: list[tuple[tuple[Cell, ...], int]] = []

    @staticmethod
    def _below(row: tuple[Cell, ...], lines: int) -> tuple[Cell, ...]:
        return tuple(cell and cell._replace(line=cell.line + lines) for cell in row)

    def append(self, row: tuple[Cell, ...]) -> None:
        if self._runs and row == self._below(*self._runs[-1]):
            self._runs[-1] = self._runs[-1][0], self._runs[-1][1] + 1
        else:
            self._runs.append((row, 1))

    def __len__(self) -> int:
        return sum(count for _, count in self._runs)

    def __iter__(self) -> Iterator[tuple[Cell, ...]]:
        return (self._below(row, lines) for row, count in self._runs for lines in range(count))


def aligned(
    wanted: Sequence[tuple[Input, Role]], languages: Codes, partial: bool = False
) -> Iterator[tuple[Cell, ...]]:
    """Yield a tuple of cells for each segment. The columns must have the same length.

    Rows at the end that are blank in every column are not segments, and are left out. With
    `partial`, a message that a catalogue lacks is an empty cell.
    """
    files = [file for file, _ in wanted]
    streams = [column(file, role, languages) for file, role in wanted]
    firsts = [next(stream, None) for stream in streams]
    columns = [
        pairing.Column(file, role, first, chain([first] if first else [], rest))
        for (file, role), first, rest in zip(wanted, firsts, streams, strict=True)
    ]
    if not partial:
        _check_distinct(wanted, firsts)
    pairing.put_in_one_order(columns, partial)
    blank: _BlankRows | None = None
    rows = zip_longest(*(one.cells for one in columns))
    for number, row in enumerate(rows):
        if not any(cell and cell.text for cell in row):
            blank = _BlankRows() if blank is None else blank
            blank.append(row)
        elif None in row:
            sizes = [number - len(blank or ())] * len(files)
            for rest in chain(blank or (), [row], rows):
                sizes = [size + (cell is not None) for size, cell in zip(sizes, rest, strict=True)]
            # Name the first file and every file whose length differs from it.
            counts = dict.fromkeys(
                f"{file} has {size:,}"
                for index, (file, size) in enumerate(zip(files, sizes, strict=True))
                if not index or size != sizes[0]
            )
            raise UserError(
                f"These must have the same number of segments, but {', '.join(counts)}. "
                "Find the line that is missing or broken in two."
            )
        else:
            yield from blank or ()
            blank = None
            yield row


def heads_of(file: Input) -> list[str]:
    """Return a file's column names or, if it has no header, its first row after any title."""
    heads: list[str] = []
    for row in islice(read_rows(file), HEADER_WITHIN):
        heads = list(map(clean, row.cells.values() if "1" in row.cells else row.cells))
        if len(heads) == 1 or sum(map(bool, heads)) > 1:
            break
    return heads


def by_language(heads: list[str]) -> dict[str, list[str]]:
    """Group column names such as `de`, `text_de` or `translation.de` by their language code."""
    found = defaultdict(list)
    for head in heads:
        # `id` and `mt` are hardly ever Indonesian and Maltese.
        words = (word for word in (head, re.split("[._]", head)[-1]) if word.lower() not in KNOWN)
        if code := next(filter(None, map(code_of, words)), None):
            found[code].append(head)
    return dict(found)
