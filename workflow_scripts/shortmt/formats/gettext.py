"""Reads gettext catalogues: PO files, by msgfmt's grammar, and compiled MO files.

polib and Babel go line by line, so they refuse or misread much that msgfmt takes: `#,fuzzy`, two
strings on a line, or an octal escape. In an MO file, polib passes over the messages that hold a
macro such as `%<PRIu64>`, which msgfmt keeps in a table of their own, in pieces.
"""

import codecs
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field

from shortmt.errors import UserError
from shortmt.formats import sizes
from shortmt.formats.plurals import Form, gettext_forms
from shortmt.formats.rows import Identity, Row
from shortmt.formats.streams import Input, open_bytes
from shortmt.formats.text import is_encoding, line_finder, raw_lines

CHARSET = re.compile(rb'"Content-Type:[^"]*charset=([\w-]+)')
MESSAGE = re.compile(r"\A\s*(?:#~\s*)?msgid\b")
TOKEN = re.compile(
    r'\s*+(?:"(?P<string>(?:[^"\\]++|\\.)*+)"'
    r"|#(?P<comment>[^\n]*+)"
    r"|msgstr\s*\[\s*(?P<index>\d{1,2})\s*\]"
    r"|(?P<keyword>msgctxt|msgid_plural|msgid|msgstr|domain)\b"
    r"|(?P<other>\S))",
    re.DOTALL,
)
ESCAPE = re.compile(r"(?P<bytes>(?:\\[0-7]{1,3}|\\x[\da-fA-F]{1,2})+)|\\(?P<one>.)", re.DOTALL)
ESCAPED = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True)) | {"\n": ""}
# The keywords that may stand before each keyword. None is the start of the file.
ENDS = (None, "msgstr", "msgstr[]", "domain")
FOLLOWS = {
    "domain": ENDS,
    "msgctxt": ENDS,
    "msgid": (*ENDS, "msgctxt"),
    "msgid_plural": ("msgid",),
    "msgstr": ("msgid", "msgid_plural"),
    "msgstr[]": ("msgid", "msgid_plural", "msgstr[]"),
}

BYTE_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}
MO_CHARSET = re.compile(rb"Content-Type:[^\n]*charset=([\w-]+)")
NO_MACRO = 0xFFFFFFFF

# In Plone's catalogues the msgid is a key, and the English text is in a `Default:` comment.
DEFAULT_COMMENT = re.compile(r'Default: "(.*)"', re.DOTALL)
PLONE_HEADERS = {"domain", "language-code", "preferred-encodings"}
# Elsewhere such a comment may give a setting's default, so the msgid must look like a key.
KEY = re.compile(r"[a-z][\w-]*([_.][\w-]+)+")
TAG = re.compile(r"^translators?:", re.IGNORECASE | re.MULTILINE)


@dataclass(slots=True)
class Entry:
    """A message of a PO or MO file. The header is the one with no `msgid` and no context."""

    msgid: str = ""
    plural: str | None = None
    context: str = ""
    translations: dict[int, str] = field(default_factory=dict)
    lines: dict[int, int] = field(default_factory=dict)
    """The line of each translation."""
    flags: list[str] = field(default_factory=list)
    extracted: list[str] = field(default_factory=list)
    """The comments that begin with `#.`."""
    start: int | None = None
    """Where a line of flags belongs: before the previous msgid, or else the first keyword."""
    flags_at: int | None = None
    """Just after `#,`, if it has such a line."""
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)
    """The start and end of each `msgstr` with its strings."""

    @property
    def syntax(self) -> str:
        return " ".join(flag for flag in self.flags if flag.endswith("-format"))

    @property
    def comment(self) -> str:
        """The developers' comment, without its tag and without Plone's copy of the English text."""
        return TAG.sub("", DEFAULT_COMMENT.sub("", "\n".join(self.extracted))).strip()

    def singular(self, header: dict[str, str]) -> str:
        default = DEFAULT_COMMENT.search("\n".join(self.extracted))
        is_keyed = not PLONE_HEADERS.isdisjoint(header) or KEY.fullmatch(self.msgid)
        return default[1] if default and is_keyed else self.msgid

    def identity(self, singular: str) -> Identity:
        return Identity(self.context, "" if singular == self.msgid else self.msgid)


def header_of(entries: list[Entry]) -> dict[str, str]:
    first = next((one for one in entries if not one.msgid and not one.context), Entry())
    fields = (line.partition(":") for line in first.translations.get(0, "").splitlines())
    return {name.strip().lower(): value.strip() for name, _, value in fields}


def _charset(declared: re.Match[bytes] | None) -> str:
    return declared[1].decode() if declared and is_encoding(declared[1].decode()) else "utf-8"


def _unescaped(text: str, encoding: str) -> str:
    def plain(escape: re.Match[str]) -> str:
        if escape["one"]:
            return ESCAPED.get(escape["one"], escape[0])
        padded = re.sub(r"x(?=\w\b)", "x0", escape["bytes"])  # Python needs two hexadecimal digits.
        return codecs.escape_decode(padded.encode())[0].decode(encoding)

    return ESCAPE.sub(plain, text)


@dataclass(slots=True)
class _Statement:
    """A comment, or a keyword with its strings."""

    kind: str
    line: int
    start: int
    end: int = 0
    index: int = 0
    strings: list[str] = field(default_factory=list)


def _statements(file: Input, text: str) -> Iterator[_Statement]:
    line_at, last = line_finder(text), None
    for token in TOKEN.finditer(text):
        kind = str(token.lastgroup)
        value = token[kind]
        if kind == "string" and last and last.kind != "#" and "\n" not in value.replace("\\\n", ""):
            last.strings.append(value)
            last.end = token.end()
            continue
        line, start = line_at(token.start(kind)), token.end() - len(token[0].lstrip())
        if kind in ("string", "other"):
            raise _invalid(file, line)
        if last:
            yield last
        if kind == "comment":
            last = _Statement("#", line, start, strings=[value])
        elif kind == "index":
            last = _Statement("msgstr[]", line, start, index=int(value))
        else:
            last = _Statement(value, line, start)
    if last:
        yield last


def _invalid(file: Input, line: int) -> UserError:
    return UserError(f"{file}, line {line}: this is not valid PO. `msgfmt --check` says why.")


def po_entries(file: Input) -> list[Entry]:
    """The messages in their order, without the obsolete ones."""
    return parse_po(file, "".join(sizes.in_segments(file, raw_lines(file, CHARSET), MESSAGE)))


def parse_po(file: Input, text: str) -> list[Entry]:
    """As `po_entries`, from a text whose lines end in LF. Their places are places in `text`."""
    encoding = _charset(CHARSET.search(text[:10_000].encode()))
    found: list[Entry] = []
    coming, last, last_line = Entry(), None, 1
    for one in _statements(file, text.rstrip()):
        kind, line, written = one.kind, one.line, "".join(one.strings)
        if kind == "#":
            if written.startswith("~"):  # The comments so far belong to an obsolete message.
                coming = Entry()
            elif written.startswith((",", "=")):
                coming.flags += written[1:].replace(",", " ").split()
                coming.flags_at = one.start + len("#,") if written[0] == "," else coming.flags_at
            elif written.startswith(".") and written[1:].strip():
                coming.extracted.append(written[1:].strip())
            elif written.startswith("|") and coming.start is None:
                coming.start = one.start
            continue
        if not one.strings or last not in FOLLOWS[kind]:
            raise _invalid(file, line)
        if kind in ("msgctxt", "msgid") and last != "msgctxt":
            coming.start = one.start if coming.start is None else coming.start
            found.append(coming)
            coming = Entry()
        try:
            value, last, last_line = _unescaped(written, encoding), kind, line
        except UnicodeDecodeError:
            raise UserError(
                f"{file}, line {line}: its escaped bytes are not {encoding}. Write the letters "
                "themselves, or correct the header's charset."
            ) from None
        if kind == "msgctxt":
            found[-1].context = value
        elif kind == "msgid":
            found[-1].msgid = value
        elif kind == "msgid_plural":
            found[-1].plural = value
        elif kind != "domain":
            found[-1].translations[one.index], found[-1].lines[one.index] = value, line
            found[-1].spans[one.index] = one.start, one.end
    if last not in ENDS:
        raise _invalid(file, last_line)
    return found


@dataclass
class _MoFile:
    content: bytes
    order: str
    size: int = 0

    def _numbers(self, offset: int, count: int) -> tuple[int, ...]:
        return struct.unpack_from(f"{self.order}{count}I", self.content, offset)

    def _bytes(self, length: int, offset: int) -> bytes:
        # Entries may overlap, so a small file could otherwise fill memory.
        self.size += length + 1
        if offset + length > len(self.content) or self.size > sizes.MAX_UNPACKED_BYTES:
            raise ValueError("a text lies outside the file")
        return self.content[offset : offset + length]

    def _text(self, table: int, index: int) -> bytes:
        return self._bytes(*self._numbers(table + 8 * index, 2))

    def _joined(self, table: int, index: int, macros: int) -> bytes:
        (at,) = self._numbers(table + 4 * index, 1)
        (offset,), pieces = self._numbers(at, 1), []
        for step in range(at + 4, len(self.content), 8):
            length, macro = self._numbers(step, 2)
            pieces.append(self._bytes(length, offset))
            offset += length
            if macro == NO_MACRO:
                break
            name = self._text(macros, macro).rstrip(b"\0")
            pieces.append(name if name == b"I" else b"<%s>" % name)  # `I` is a flag of printf.
        return b"".join(pieces).removesuffix(b"\0")

    def messages(self) -> Iterator[tuple[bytes, bytes, list[str]]]:
        """Yield each message's original, translation and format flags."""
        revision, count, originals, translations = self._numbers(4, 4)
        if revision >> 16 > 1:
            raise ValueError("its revision is unknown")
        for index in range(count):
            yield self._text(originals, index), self._text(translations, index), []
        if revision & 0xFFFF:
            macros, count, *tables = self._numbers(32, 4)
            for index in range(count):
                original, translation = (self._joined(table, index, macros) for table in tables)
                yield original, translation, ["c-format"]


def _mo_entries(content: bytes) -> Iterator[Entry]:
    if content[:4] not in BYTE_ORDERS:
        raise ValueError("it does not begin like one")
    encoding, number = "utf-8", 0
    for original, translation, flags in _MoFile(content, BYTE_ORDERS[content[:4]]).messages():
        if not original:
            encoding = _charset(MO_CHARSET.search(translation))
        context, _, texts = original.decode(encoding).rpartition("\x04")
        msgid, has_plural, plural = texts.partition("\0")
        # A header may name its translators in another encoding.
        forms = translation.decode(encoding, "strict" if original else "replace").split("\0")
        number += bool(original)  # The file has no lines, so its messages are counted.
        lines = dict.fromkeys(range(len(forms)), number)
        plural_text = plural if has_plural else None
        yield Entry(msgid, plural_text, context, dict(enumerate(forms)), lines, flags)


def _rows(file: Input, entries: list[Entry]) -> Iterator[Row]:
    """Yield a row for each plural form or, without `every_form`, for the first alone."""
    header = header_of(entries)
    language = header.get("language", "")
    usual = language or (file.languages[1] if file.languages else "")
    for entry in entries:
        if not entry.msgid and not entry.context:
            continue
        forms: list[Form | None] = [None]
        if entry.plural is not None and file.every_form:
            count = max(entry.translations) + 1
            forms = [*gettext_forms(header.get("plural-forms", ""), usual, count)]
        key = repr(f"{entry.context}|{entry.msgid}".removeprefix("|"))
        singular = entry.singular(header)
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
            about = entry.comment, bool(cells["fuzzy"]), entry.identity(singular)
            yield Row(line, cells, key, entry.syntax, form, language, *about)


def read_po(file: Input) -> Iterator[Row]:
    return _rows(file, po_entries(file))


def read_mo(file: Input) -> Iterator[Row]:
    with open_bytes(file) as stream:
        content = stream.read(sizes.MAX_UNPACKED_BYTES + 1)
    sizes.check_unpacked(file, len(content), "Give the PO file that it was compiled from")
    try:
        return _rows(file, list(_mo_entries(content)))
    except (ValueError, struct.error) as error:
        raise UserError(f"{file} is not a valid MO file ({error}). Compile it again.") from None
