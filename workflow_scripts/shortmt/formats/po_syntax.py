"""Parses a PO file by msgfmt's grammar, and keeps the line of each translation.

polib and Babel go line by line, so they refuse or misread much that msgfmt takes: `#,fuzzy`,
two strings on a line, or an octal escape.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from shortmt.errors import UserError
from shortmt.formats import sizes
from shortmt.formats.streams import Input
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


def entries(file: Input) -> list[Entry]:
    """The messages in their order, without the obsolete ones."""
    return parse(file, "".join(sizes.in_segments(file, raw_lines(file, CHARSET), MESSAGE)))


def parse(file: Input, text: str) -> list[Entry]:
    """As `entries`, from a text whose lines end in LF. Their places are places in `text`."""
    declared = CHARSET.search(text[:10_000].encode())
    encoding = declared[1].decode() if declared and is_encoding(declared[1].decode()) else "utf-8"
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
