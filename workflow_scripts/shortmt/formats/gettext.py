"""Reads gettext catalogues: PO files and compiled MO files."""

import re
from collections.abc import Iterator

from shortmt.formats import mo_syntax, po_syntax
from shortmt.formats.plurals import Form, gettext_forms
from shortmt.formats.po_syntax import Entry
from shortmt.formats.rows import Identity, Row
from shortmt.formats.streams import Input

# In Plone's catalogues the msgid is a key, and the English text is in a `Default:` comment.
DEFAULT_COMMENT = re.compile(r'Default: "(.*)"', re.DOTALL)
PLONE_HEADERS = {"domain", "language-code", "preferred-encodings"}
# Elsewhere such a comment may give a setting's default, so the msgid must look like a key.
KEY = re.compile(r"[a-z][\w-]*([_.][\w-]+)+")
TAG = re.compile(r"^translators?:", re.IGNORECASE | re.MULTILINE)


def header_of(entries: list[Entry]) -> dict[str, str]:
    first = next((one for one in entries if not one.msgid and not one.context), Entry())
    fields = (line.partition(":") for line in first.translations.get(0, "").splitlines())
    return {name.strip().lower(): value.strip() for name, _, value in fields}


def singular_of(entry: Entry, is_plone: bool) -> str:
    default = DEFAULT_COMMENT.search("\n".join(entry.extracted))
    return default[1] if default and (is_plone or KEY.fullmatch(entry.msgid)) else entry.msgid


def comment_of(entry: Entry) -> str:
    """The developers' comment, without its tag and without Plone's copy of the English text."""
    return TAG.sub("", DEFAULT_COMMENT.sub("", "\n".join(entry.extracted))).strip()


def identity_of(entry: Entry, singular: str) -> Identity:
    return Identity(entry.context, "" if singular == entry.msgid else entry.msgid)


def _rows(file: Input, entries: list[Entry]) -> Iterator[Row]:
    """Yield a row for each plural form or, without `every_form`, for the first alone."""
    header = header_of(entries)
    language, is_plone = header.get("language", ""), not PLONE_HEADERS.isdisjoint(header)
    usual = language or (file.languages[1] if file.languages else "")
    for entry in entries:
        if not entry.msgid and not entry.context:
            continue
        forms: list[Form | None] = [None]
        if entry.plural is not None and file.every_form:
            count = max(entry.translations) + 1
            forms = [*gettext_forms(header.get("plural-forms", ""), usual, count)]
        key = repr(f"{entry.context}|{entry.msgid}".removeprefix("|"))
        singular = singular_of(entry, is_plone)
        for index, form in enumerate(forms):
            target = entry.translations.get(index, "")
            if form and not form.numbers and not target:
                continue  # No number selects it, so nothing is missing.
            cells = {
                "source": entry.plural or "" if form and form.example != 1 else singular,
                "target": target,
                "context": entry.context,
                "fuzzy": "fuzzy" if "fuzzy" in entry.flags else "",
            }
            line = entry.lines.get(index) or max(entry.lines.values())
            about = comment_of(entry), bool(cells["fuzzy"]), identity_of(entry, singular)
            yield Row(line, cells, key, entry.syntax, form, language, *about)


def read_po(file: Input) -> Iterator[Row]:
    return _rows(file, po_syntax.entries(file))


def read_mo(file: Input) -> Iterator[Row]:
    return _rows(file, mo_syntax.entries(file))
