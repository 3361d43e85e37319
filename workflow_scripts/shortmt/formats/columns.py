"""Chooses the column for a role in a file of any format, and reads its segments."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from shortmt.errors import UserError, suggest
from shortmt.formats.delimited import HEADER_WITHIN
from shortmt.formats.plurals import Form, in_language
from shortmt.formats.registry import read_rows
from shortmt.formats.roles import (
    KNOWN,
    ORIGIN_ROLES,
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


class Cell(NamedTuple):
    text: str
    line: int
    key: str | None
    column: str
    source: str | None = None
    """The source as this file gives it, if that is in another column."""
    syntax: str = ""
    form: Form | None = None
    context: str = ""
    is_draft: bool = False
    """Whether it is a reference that nobody has reviewed. Its text is then empty."""


def names_in(file: Input, languages: Codes) -> list[str]:
    rows = read_rows(replace(file, languages=languages, passes_long_lines=True))
    return next((list(row.cells) for row in rows), [])


def references_in(file: Input, languages: Codes) -> list[Input]:
    """Each reference in a file: its columns such as `ref:A` and `ref:B`, or else its only one."""
    if file.column is not None:
        return [file]
    named = labelled(names_in(file, languages), "reference", languages)
    return [replace(file, column=name) for name in named] or [file]


def origins_in(source: Input, languages: Codes) -> dict[Role, Input]:
    """The file's own columns of documents and of original languages, where it has them."""
    names = names_in(source, languages)
    return {
        role: replace(source, column=found[0])
        for role in ORIGIN_ROLES
        if (found := matching(names, role, languages))
    }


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
