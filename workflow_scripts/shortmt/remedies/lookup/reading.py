"""Reads a translation memory or a glossary, in any format that holds both languages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.formats.columns import column
from shortmt.formats.contexts import context_of
from shortmt.formats.registry import format_of, read_rows, with_encoding
from shortmt.formats.roles import matching, without_term
from shortmt.formats.streams import Input
from shortmt.formats.text import Row, clean
from shortmt.progress import warn_once
from shortmt.study.languages import codes_of


class Entry(NamedTuple):
    source: str
    target: str
    context: str = ""


def _sides(file: Input, first: Row) -> tuple[str, str]:
    """The columns of the source and the target."""
    assert file.languages
    is_bare = "1" in first.cells  # There is no header.
    heads = {name: clean(text) if is_bare else name for name, text in first.cells.items()}
    named = {without_term(head): name for name, head in heads.items()}
    sources = matching(named, "source", file.languages)
    others = [name for name in named if name not in sources]
    targets = matching(others, "reference", file.languages)
    targets = targets or matching(others, "hypothesis", file.languages)
    if not is_bare and len(sources) == 1 == len(targets):
        return named[sources[0]], named[targets[0]]
    if is_bare and len(heads) == 2 and sources != [heads["2"]] and targets != [heads["1"]]:
        return "1", "2"
    raise UserError(
        f"`lookup` cannot tell the languages in {file}, whose first row is "
        f"{', '.join(heads.values())[:200]!r}. It needs two columns, or a header that names two "
        f"of them, such as `source` and `target`, or `{file.languages[0]}` and "
        f"`{file.languages[1]}`."
    )


def _entries(file: Input) -> Iterator[Entry]:
    assert file.languages
    if (first := next(read_rows(file), None)) is None:
        return
    source, target = _sides(file, first)
    if first.language:  # This refuses a catalogue that declares another language.
        next(column(replace(file, column=target), "reference", file.languages))
    forms, fuzzy = defaultdict[tuple[object, str], set[Entry]](set), 0
    for row in read_rows(file):
        texts = (row.cells.get(name, "").strip() for name in (source, target))
        entry = Entry(next(texts), next(texts), context_of(row, source))
        if not (entry.source and entry.target):
            continue
        if row.cells.get("fuzzy") == "fuzzy":
            fuzzy += 1
        elif row.form:
            forms[row.key, entry.source].add(entry)
        else:
            yield entry
    # Where several plural forms have one source, as in Russian, it does not say which is wanted.
    yield from (entry for some in forms.values() if len(some) == 1 for entry in some)
    if fuzzy:
        warn_once(f"`lookup` leaves out {fuzzy:,} fuzzy translation(s) of {file}.")


def entries_in(paths: Iterable[Path], pair: str, encoding: str | None) -> Iterator[Entry]:
    for path in paths:
        if not path.expanduser().is_file():
            raise UserError(f"`lookup`: there is no file {path}. Check the path.")
        file = Input(path.expanduser(), languages=codes_of(pair), every_form=True, has_terms=True)
        if format_of(file) == "text":  # Such as Excel's Unicode Text, whose suffix is .txt.
            file = replace(file, format="tsv")
        if not (found := list(_entries(with_encoding(file, encoding)))):
            raise UserError(f"`lookup`: {path} has no translated entry for {pair}. Check the file.")
        yield from found
