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
from shortmt.formats.text import is_encoding, raw_lines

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


@dataclass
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

    @property
    def syntax(self) -> str:
        return " ".join(flag for flag in self.flags if flag.endswith("-format"))


def _unescaped(text: str, encoding: str) -> str:
    def plain(escape: re.Match[str]) -> str:
        if escape["one"]:
            return ESCAPED.get(escape["one"], escape[0])
        return codecs.escape_decode(escape["bytes"].encode())[0].decode(encoding)

    return ESCAPE.sub(plain, text)


def _statements(file: Input, text: str) -> Iterator[tuple[int, str, int, str]]:
    """Yield the line, kind, index and text of each comment, and of each keyword with its string."""
    line, position = 1, 0
    head: tuple[int, str, int] | None = None
    strings: list[str] = []
    for token in TOKEN.finditer(text):
        kind = str(token.lastgroup)
        line, position = line + text.count("\n", position, token.start(kind)), token.start(kind)
        value = token[kind]
        if kind == "other" or (
            kind == "string" and (not head or "\n" in value.replace("\\\n", ""))
        ):
            raise _invalid(file, line)
        if kind == "string":
            strings.append(value)
            continue
        if head and not strings:
            raise _invalid(file, head[0])
        if head:
            yield *head, "".join(strings)
        head, strings = None, []
        if kind == "comment":
            yield line, "#", 0, value
        else:
            head = (line, "msgstr[]", int(value)) if kind == "index" else (line, value, 0)
    if head and not strings:
        raise _invalid(file, head[0])
    if head:
        yield *head, "".join(strings)


def _invalid(file: Input, line: int) -> UserError:
    return UserError(f"{file}, line {line}: this is not valid PO. `msgfmt --check` says why.")


def entries(file: Input) -> list[Entry]:
    """The messages in their order, without the obsolete ones."""
    text = "".join(sizes.in_segments(file, raw_lines(file, CHARSET), MESSAGE))
    declared = CHARSET.search(text[:10_000].encode())
    encoding = declared[1].decode() if declared and is_encoding(declared[1].decode()) else "utf-8"
    found: list[Entry] = []
    coming, last, last_line = Entry(), None, 1
    for line, kind, index, written in _statements(file, text.rstrip()):
        if kind == "#":
            if written.startswith("~"):  # The comments so far belong to an obsolete message.
                coming = Entry()
            elif written.startswith((",", "=")):
                coming.flags += written[1:].replace(",", " ").split()
            elif written.startswith(".") and written[1:].strip():
                coming.extracted.append(written[1:].strip())
            continue
        if last not in FOLLOWS[kind]:
            raise _invalid(file, line)
        if kind in ("msgctxt", "msgid") and last != "msgctxt":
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
            found[-1].translations[index], found[-1].lines[index] = value, line
    if last not in ENDS:
        raise _invalid(file, last_line)
    return found
