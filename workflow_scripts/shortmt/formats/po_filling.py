"""Fills the empty messages of a PO or POT file, and marks them fuzzy."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from shortmt.errors import UserError
from shortmt.formats.filling import Catalogue, Edit, Gap, Wanted, edited, exact_text, line_end_of
from shortmt.formats.gettext import CHARSET, ESCAPED, Entry, header_of, parse_po, po_entries
from shortmt.formats.plurals import COUNT, Form, gettext_forms, usual_header
from shortmt.formats.streams import Input
from shortmt.text.languages import contradicts, other_region
from shortmt.text.messages import breaks, check_size, codes

ESCAPES = str.maketrans({c: f"\\{name}" for name, c in ESCAPED.items() if c})
OPEN_CHARSETS = ("", "charset", "ascii", "us-ascii")  # UTF-8 can take their place.


def _placed(file: Input, text: str, entries: list[Entry]) -> list[Entry]:
    """`entries` with their places in the file's exact `text`."""
    if "\r" not in text and not text.startswith("\ufeff"):
        return entries  # They were read from this very text.
    # A byte-order mark or a CR becomes a space or an LF, so that nothing moves.
    text = re.sub("\\A\ufeff", " ", text if "\n" in text else text.replace("\r", "\n"))
    text = re.sub("(?<!\r)\r++\n", lambda end: "\n".ljust(len(end[0])), text)
    return [
        replace(entry, start=exact.start, flags_at=exact.flags_at, spans=exact.spans)
        for entry, exact in zip(entries, parse_po(file, text), strict=True)
    ]


def _statement(keyword: str, text: str, end: str) -> str:
    lines = [f'"{line.translate(ESCAPES)}"' for line in re.findall(r"[^\n]*\n|[^\n]+", text)]
    return f"{keyword} " + end.join(lines if len(lines) == 1 else ['""', *lines])


def _edits(
    entry: Entry, wanted: list[int], count: int, end: str, texts: Sequence[str] | None
) -> Iterator[Edit]:
    """Write `texts` as the forms `wanted`, and leave the message with `count` forms."""
    new = dict(zip(wanted, texts, strict=True)) if texts else {}
    if new and "fuzzy" not in entry.flags:
        at = entry.flags_at or entry.start or 0
        yield Edit(at, at, " fuzzy," if entry.flags_at else f"#, fuzzy{end}")
    last = 0
    for index, (start, stop) in entry.spans.items():
        if index in new:
            keyword = "msgstr" if entry.plural is None else f"msgstr[{index}]"
            yield Edit(start, stop, _statement(keyword, new[index], end))
        elif index >= count and not any(entry.translations.values()):
            yield Edit(last, stop, "")
        last = stop
    for index in range(max(entry.spans) + 1, count):
        yield Edit(last, last, end + _statement(f"msgstr[{index}]", new.get(index, ""), end))


def _text_for(form: Form, singular: str, plural: str, syntax: str, line: int) -> Wanted:
    """The singular serves only a form that stands for 1 and few other numbers.

    msgfmt compares every form with the plural, and Python takes no tuple of the wrong size.
    """
    sizes = {
        sum(c.kind == "printf" and not c.name for c in codes(t, syntax)) for t in (singular, plural)
    }
    is_strict = "python-format" in syntax.split() and len(sizes) > 1
    fits = not is_strict and not breaks(plural, singular, f"{syntax} {form.syntax}")
    return Wanted(singular if form.example == 1 and fits else plural, syntax, line)


def _plural_header(file: Input, entries: list[Entry], language: str) -> str:
    """The file's own rule, unless it is a template's."""
    header = header_of(entries)
    own, plurals = header.get("plural-forms", ""), [e for e in entries if e.plural is not None]
    is_used = header.get("language") or any(any(e.translations.values()) for e in plurals)
    usual = usual_header(language)
    if COUNT.search(own):
        # A template may carry the rule of its source language.
        is_english = re.sub(r"[\s();]", "", own) == "nplurals=2plural=n!=1"
        is_usual = re.sub(r"[\s();]", "", usual or own) == "nplurals=2plural=n!=1"
        return usual if usual and plurals and is_english and not (is_used or is_usual) else own
    if plurals and not usual:
        raise UserError(
            f"{file} has plurals, and shortmt knows no rule for them in '{language}'. Give the "
            "file a Plural-Forms header."
        )
    return usual if usual and (plurals or own) else own


def _header_edits(text: str, entry: Entry | None, fields: dict[str, str]) -> Iterator[Edit]:
    """Set some fields of the header, and leave its other lines as they are written."""
    end = line_end_of(text)
    if entry is None:
        header = "".join(f"{name}: {value}\n" for name, value in fields.items())
        at = int(text.startswith("\ufeff"))
        lines = 'msgid ""', 'msgstr ""', *(f'"{one}\\n"' for one in header.splitlines()), "", ""
        yield from [Edit(at, at, end.join(lines))] if fields else []
        return
    start, stop = entry.spans[0]
    written = text[start:stop]
    for name, value in fields.items():
        # A field starts a string or follows `\n`, and may go on over several strings.
        field = re.compile(rf'(?:(?<=")|(?<=\\n)){name}:.*?(?=\\n|"\Z)', re.IGNORECASE | re.DOTALL)
        if found := field.search(written):
            written = f"{written[: found.start()]}{name}: {value}{written[found.end() :]}"
        else:
            is_closed = re.search(r'(\\n"|msgstr\s*"")(\s*"")*\Z', written)
            gap = "" if is_closed else "\\n"
            written += f'{end}"{gap}{name}: {value}\\n"'
    yield Edit(start, stop, written)


def _unwritable(encoding: str, text: str) -> str | None:
    try:
        text.encode(encoding)
    except UnicodeEncodeError as error:
        return f"{encoding} has no {text[error.start]!r}; convert the file with msgconv -t UTF-8"
    return "it has a control character" if re.search("[\0\4]", text) else None


def open_po(file: Input, languages: tuple[str, str]) -> Catalogue:
    entries = po_entries(file)
    if not entries:
        raise UserError(f"{file} holds no message. Check the file.")
    text, encoding = exact_text(file, CHARSET)
    header, end = header_of(entries), line_end_of(text)
    for name, code in zip(("X-Source-Language", "Language"), languages, strict=True):
        declared = header.get(name.lower(), "")
        if contradicts(declared, code) or (name == "Language" and other_region(declared, code)):
            raise UserError(
                f"{file} has the header `{name}: {declared}`, but the system translates "
                f"{'-'.join(languages)}. Give a catalogue in those languages, or a template in "
                "which that header is empty."
            )
    rule = _plural_header(file, entries, languages[1])
    gaps, translated, of_header = [], 0, None
    for entry in _placed(file, text, entries):
        if not entry.msgid:
            of_header = of_header if entry.context else of_header or entry
            continue
        singular = entry.singular(header)
        syntax, line = entry.syntax, min(entry.lines.values())
        for source in (singular, entry.plural or ""):
            check_size(source, file, line)
        texts, forms = {0: Wanted(singular, syntax, line)}, []
        if entry.plural is not None:
            forms = gettext_forms(rule, languages[1], 0)
            texts = {
                n: _text_for(f, singular, entry.plural, syntax, line) for n, f in enumerate(forms)
            }
        comment = entry.comment or entry.context
        own, sources = entry.identity(singular), [one.source for one in texts.values()]
        for index, one in texts.items():
            numbers = forms[index].numbers if sources.count(one.source) > 1 else ()
            texts[index] = one._replace(comment=comment, identity=own._replace(numbers=numbers))
        wanted = [index for index in texts if not entry.translations.get(index)]
        is_begun = any(entry.translations.values())
        if is_begun and not any(forms and forms[index].numbers for index in wanted):
            translated += 1
        else:
            edits = partial(_edits, entry, wanted, len(texts), end)
            gaps.append(Gap([texts[index] for index in wanted], edits))

    charset = header.get("content-type", "").partition("charset=")[2].lower()
    if charset in OPEN_CHARSETS and encoding == "ascii":
        encoding = "utf-8"

    def write(edits: Sequence[Edit]) -> bytes:
        fields = {"Language": languages[1]} if header.get("language") == "" else {}
        is_wide = not all(edit.text.isascii() for edit in edits)
        if rule != header.get("plural-forms", ""):
            fields["Plural-Forms"] = rule
        is_needed = is_wide or charset == "charset" or (fields and not of_header)
        if charset in OPEN_CHARSETS and is_needed:
            fields["Content-Type"] = f"text/plain; charset={encoding.upper()}"
        return edited(text, [*_header_edits(text, of_header, fields), *edits]).encode(encoding)

    return Catalogue(gaps, translated, write, partial(_unwritable, encoding))
