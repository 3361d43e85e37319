"""Reads a translation memory or a glossary, in any format that holds both languages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.formats.columns import check_language, warn_of_drafts
from shortmt.formats.plurals import Form
from shortmt.formats.registry import format_of, read_rows, with_encoding
from shortmt.formats.roles import matching, without_term
from shortmt.formats.rows import Identity, Row, context_of, identity_of
from shortmt.formats.streams import Input
from shortmt.text.cleaning import clean
from shortmt.text.languages import codes_of
from shortmt.text.messages import check_size


class Entry(NamedTuple):
    source: str
    target: str
    context: str = ""
    identity: Identity = Identity()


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


def _of_forms(forms: list[tuple[Entry, Form]]) -> Iterator[Entry]:
    """Plural forms with one source, as Russian has. Each serves only its own numbers."""
    for entry, form in forms:
        if form.numbers:
            yield entry._replace(identity=entry.identity._replace(numbers=form.numbers))
    if len({entry.target for entry, _ in forms}) == 1:
        yield forms[0][0]


def _entries(file: Input) -> Iterator[Entry]:
    assert file.languages
    if (first := next(read_rows(file), None)) is None:
        return
    source, target = _sides(file, first)
    check_language(file, first, target, "reference", file.languages[1])
    forms, drafts = defaultdict[tuple[object, str], list[tuple[Entry, Form]]](list), 0
    for row in read_rows(file):
        original, translated = (row.cells.get(name, "").strip() for name in (source, target))
        for text in (original, translated):
            check_size(text, file, row.line)
        drafts += row.is_draft and bool(translated)
        about = context_of(row, source), identity_of(row, (source, target))
        entry = Entry(original, "" if row.is_draft else translated, *about)
        if row.form:
            forms[row.key, original].append((entry, row.form))
        else:
            yield entry
    for some in forms.values():
        yield from _of_forms(some)
    if drafts:
        warn_of_drafts(file, drafts)


def entries_in(paths: Iterable[Path], pair: str, encoding: str | None) -> Iterator[Entry]:
    for path in paths:
        if not path.expanduser().is_file():
            raise UserError(f"`lookup`: there is no file {path}. Check the path.")
        file = Input(path.expanduser(), languages=codes_of(pair), every_form=True, has_terms=True)
        if format_of(file) == "text":  # Such as Excel's Unicode Text, whose suffix is .txt.
            file = replace(file, format="tsv")
        every = _entries(with_encoding(file, encoding))
        if not (found := [entry for entry in every if entry.source and entry.target]):
            raise UserError(
                f"`lookup`: {path} has no translated entry for {pair}, or none that is reviewed. "
                "Check the file."
            )
        yield from found
