"""Recognises a file's format by its suffix or content, and refuses those that are not text."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.formats import (
    android,
    apple,
    comet,
    delimited,
    fluent,
    generated,
    gettext,
    json_catalogue,
    jsonl,
    localisation,
    properties,
    spreadsheet,
    text,
    wmt,
)
from shortmt.formats.roles import is_header, roles_of
from shortmt.formats.rows import Row
from shortmt.formats.streams import Input, open_bytes


class Format(NamedTuple):
    read: Callable[[Input], Iterator[Row]]
    suffixes: tuple[str, ...] = ()
    mark: str | None = None
    """A regular expression that matches the start of a file in this format only."""
    keys: str = ""
    """What it shares its keys with: `gettext`, a `table`, or an app's other `resources`."""


def _root(tags: str) -> str:
    return rf"\s*(?:<[?!](?:[^<>\[]|\[.*?\])*>\s*|<!--.*?-->\s*)*+<(?:\w+:)?(?:{tags})[\s>]"


FORMATS = {
    "text": Format(text.read),
    "tsv": Format(delimited.read_tsv, (".tsv", ".tab"), keys="table"),
    "plain-tsv": Format(delimited.read_tsv, keys="table"),
    "csv": Format(delimited.read_csv, (".csv",), keys="table"),
    "xlsx": Format(spreadsheet.read, (".xlsx", ".xlsm", ".xls", ".ods"), "PK\x03\x04", "table"),
    "jsonl": Format(
        jsonl.read, (".jsonl", ".ndjson", ".json"), r'\{\s*"[^\n]*\}\s*(?:\{\s*"|\Z)', "table"
    ),
    "wmt-sgml": Format(wmt.read_sgml, (".sgm", ".sgml"), _root("srcset|refset|tstset|mteval")),
    "wmt-xml": Format(wmt.read_xml, (), _root("dataset")),
    "tmx": Format(localisation.read_tmx, (".tmx",), _root("tmx")),
    "xliff": Format(localisation.read_xliff, (".xlf", ".xliff"), _root("xliff")),
    "po": Format(
        gettext.read_po, (".po", ".pot"), r'\s*+(?:#[^\r\n]*+\s*+)*+msg(?:id|ctxt)\s*"', "gettext"
    ),
    "mo": Format(gettext.read_mo, (".mo", ".gmo"), keys="gettext"),
    "android": Format(android.read, (), _root("resources"), "resources"),
    "strings": Format(apple.read_strings, (".strings",), keys="resources"),
    "stringsdict": Format(apple.read_stringsdict, (".stringsdict",), keys="resources"),
    "xcstrings": Format(apple.read_xcstrings, (".xcstrings",), r'\{\s*"sourceLanguage"\s*:'),
    "properties": Format(properties.read, (".properties",), keys="resources"),
    "fluent": Format(fluent.read, (".ftl",), keys="resources"),
    "json": Format(json_catalogue.read, (".arb",), r'\s*\{[ \t]*[\r\n]\s*"', "resources"),
    "fairseq": Format(generated.read, (), r"(?:.*?[\r\n])?[HD]-\d+\t-?[\d.]"),
    "comet": Format(comet.read, (), r"(?:.*?)\tSegment 0\tscore: "),
}
COMPRESSED = re.compile(r"\.(gz|xz|bz2)$")
SAMPLE_BYTES = 1 << 16


class Unread(NamedTuple):
    """A format that shortmt cannot read, and would spoil if it took its lines for text."""

    name: str
    suffixes: tuple[str, ...]
    mark: str
    """A regular expression that matches the start of such a file."""
    cure: str


TIME = r"\d+:\d\d(?::\d\d)?[,.]\d+"
COMMENTS = r"(?:\s*+(?:[#;!]|//)[^\n]*+|\s*+/\*.*?\*/)*+\s*+"
SETTING = r"[\w.-]++[ \t]*+=[^\n]*+"
QUOTED = r'"(?:[^"\\\n]++|\\.)*+"'
CONVERT = "Convert it to PO or XLIFF"

NEVER_TEXT = (
    Unread(
        "subtitles",
        (".srt", ".vtt", ".ass", ".ssa", ".sbv", ".ttml", ".dfxp", ".smi", ".scc", ".lrc"),
        rf"\s*+(?:WEBVTT\b|\[Script Info\]|<SAMI>|\{{\d+\}}\{{\d+\}}"
        rf"|(?:\d+\s+)?{TIME}(?: *--> *|,){TIME})",
        "Convert it to PO, as the Translate Toolkit's sub2po does",
    ),
    Unread(
        "an unsupported kind of catalogue",
        (".yml", ".yaml", ".ini", ".toml", ".php", ".rc", ".js", ".resx", ".resw"),
        r"\s*+<\?php",
        CONVERT,
    ),
    Unread("a formatted document", (".pdf", ".rtf"), r"%PDF-|\{\\rtf", "Save it as text"),
)
# Their lines can be scored, but a file of the translated lines would no longer work.
STRUCTURED = (
    Unread(
        "a document with markup",
        (".html", ".htm", ".xhtml", ".md", ".mdx", ".markdown", ".rst", ".adoc", ".tex"),
        r"\s*+(?:<!doctype\s|<html[\s>]|\\documentclass)|---\n[\w-]+:|(?:.*\n)?```"
        r"|\s*+<([\w:]+)[^<>\n]*+>\n\s*+<.*</\1>\s*\Z",
        CONVERT,
    ),
    Unread(
        "a catalogue that translate cannot fill",
        (".ts",),
        rf"{COMMENTS}(?:{QUOTED}\s*+=\s*+{QUOTED};"  # Apple's strings.
        rf"|(?:\[[\w. -]+\]{COMMENTS}{SETTING}|{SETTING}{COMMENTS}{SETTING})"  # INI, Java, Fluent.
        rf"|(?:---\s+)?[\w-]+:\n +[\w-]+:\s"  # YAML.
        rf'|\[\s*+(?:\{{\s*+"|{QUOTED}\s*+[,\]]))',  # A list in JSON.
        CONVERT,
    ),
)


def refuse(kinds: tuple[Unread, ...], file: Input, start: str) -> None:
    suffix, start = suffix_of(file), re.sub(r"\r\n?", "\n", start)
    for kind in kinds:
        if suffix in kind.suffixes or re.match(kind.mark, start, re.DOTALL | re.IGNORECASE):
            raise UserError(
                f"{file} looks like {kind.name}, in which not every line is text. {kind.cure} "
                "or, if it is plain text, say so: `--format text` in translate, and elsewhere "
                "text:FILE or `format: text`."
            )


def _is_json_lines(file: Input, sample: str) -> bool:
    """Whether a `.json` file has a row on each line, and is not one tree of messages."""
    first, *rest = re.split(r"[\r\n]+", sample.strip(), maxsplit=1)
    if not rest and len(sample) > SAMPLE_BYTES // 4:  # The first line may go on.
        first, *rest = islice(filter(str.strip, text.raw_pieces(file)), 2)
    try:
        row = json.loads(first, strict=False, parse_int=str)
    except (ValueError, RecursionError):
        return not first or (first.startswith('{"') and bool(rest) and rest[0].startswith("{"))
    if rest or file.column is not None or not isinstance(row, dict):
        return True
    names = [*row, *(row["translation"] if isinstance(row.get("translation"), dict) else ())]
    return is_header(names, file.languages) or all(map(roles_of, row))


def suffix_of(file: Input) -> str:
    return PurePath(COMPRESSED.sub("", (file.member or file.path.name).lower())).suffix


def start_of(file: Input) -> str:
    """Enough of a file's text to recognise its format by."""
    with open_bytes(file) as stream:
        start = stream.read(SAMPLE_BYTES)
    wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return start.decode("utf-16" if wide else "utf-8-sig", "ignore")


@lru_cache(32)  # A file's format is asked for several times, and some marks search all the sample.
def _marked_as(sample: str) -> str | None:
    marks = ((name, known.mark) for name, known in FORMATS.items() if known.mark)
    return next((n for n, mark in marks if re.match(mark, sample, re.DOTALL | re.IGNORECASE)), None)


def format_of(file: Input) -> str:
    if file.format:
        return file.format
    suffix = suffix_of(file)
    for name, known in FORMATS.items():
        if suffix in known.suffixes and suffix != ".json":
            return name
    sample = start_of(file)
    if suffix == ".json":
        return "jsonl" if _is_json_lines(file, sample) else "json"
    if marked := _marked_as(sample):
        return marked
    refuse(NEVER_TEXT, file, sample)
    if suffix == ".xml" or sample.lstrip().startswith("<?xml"):
        raise UserError(
            f"{file} is XML, but not WMT's, TMX or XLIFF, nor Android's strings. Export it as one "
            "of those."
        )
    if file.column is None:
        return "text"
    # The user chose a column, so the file must be a table.
    lines = list(io.StringIO(sample, newline=None))
    return "tsv" if delimited.delimiter_of(lines) == "\t" else "csv"


def read_rows(file: Input) -> Iterator[Row]:
    if file.rows is not None:
        return iter(file.rows)
    known = FORMATS[format_of(file)]
    if known.keys != "resources":
        return known.read(file)
    # Of a key that is given twice, the app that loads the file keeps the last text.
    return iter({(row.key, row.form and row.form.name): row for row in known.read(file)}.values())
