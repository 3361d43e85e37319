"""Reads WMT's test sets and system outputs, which are SGML until 2020 and XML since."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.formats.rows import Row
from shortmt.formats.sizes import in_segments
from shortmt.formats.streams import Input
from shortmt.formats.text import line_finder, raw_pieces
from shortmt.formats.xmltree import line_of, parse
from shortmt.text.languages import differs

# WMT's SGML has bare `&` and `<` in its text, which XML parsers reject.
SGML_PART = re.compile(
    r"<(?P<tag>srcset|refset|tstset|doc)\b(?P<attributes>[^>]*)>"
    r"|<seg\b(?P<seg>[^>]*?)(?:/>|>(?P<text>.*?)(?P<end></seg\s*>|(?=<seg\b)|\Z))",
    re.IGNORECASE | re.DOTALL,
)
SGML_SEGMENT = re.compile(r"<seg\b", re.IGNORECASE)
ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")
ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);")
SET_KINDS = {"srcset": "source", "refset": "ref", "tstset": "hyp"}


class _Seg(NamedTuple):
    line: int
    document: str
    about: dict[str, str]
    number: str
    column: str
    text: str


def _rows(file: Input, segments: Iterable[_Seg]) -> Iterator[Row]:
    rows: dict[str, Row] = {}
    for one in segments:
        key = f"{one.document}, segment {one.number}"
        origin = one.about.get("origlang", "")
        domain = one.about.get("domain") or one.about.get("genre", "")
        cells = {"document": one.document, "origin": origin, "domain": domain}
        row = rows.setdefault(key, Row(one.line, cells, key))
        if one.column in row.cells:
            raise UserError(
                f"{file}, line {one.line}: {key} is there already, from line {row.line}. Give "
                "each document, and each segment in it, an id of its own."
            )
        row.cells[one.column] = one.text
    references = {
        name: "" for row in rows.values() for name in row.cells if name.startswith("ref:")
    }
    for row in rows.values():
        # As in sacrebleu: a segment that nobody translated is not part of the test set.
        if not references or references.keys() & row.cells.keys():
            yield row._replace(cells=references | row.cells)


def _attributes(text: str) -> dict[str, str]:
    return {name.lower(): "".join(value) for name, *value in ATTRIBUTE.findall(text)}


def _sgml_segments(file: Input) -> Iterator[_Seg]:
    text = "".join(in_segments(file, raw_pieces(file), SGML_SEGMENT))
    line_at, kind, count = line_finder(text), "source", 0
    inherited = about = dict[str, str]()
    for part in SGML_PART.finditer(text):
        line = line_at(part.start())
        if (tag := (part["tag"] or "").lower()) in SET_KINDS:
            kind, inherited = SET_KINDS[tag], _attributes(part["attributes"])
        elif tag:
            about, count = inherited | _attributes(part["attributes"]), 0
        elif part["end"] == "":
            raise UserError(f"{file}, line {line}: this <seg> is never closed. Add its </seg>.")
        else:
            count += 1
            name = about.get("refid") or about.get("sysid", "")
            column = kind if kind == "source" else f"{kind}:{name}"
            number = _attributes(part["seg"]).get("id", str(count))
            plain = ESCAPE.sub(lambda match: html.unescape(match[0]), part["text"] or "")
            yield _Seg(line, about.get("docid", ""), about, number, column, plain)


def read_sgml(file: Input) -> Iterator[Row]:
    return _rows(file, _sgml_segments(file))


def _xml_segments(file: Input) -> Iterator[_Seg]:
    for document in parse(file).iter("doc"):
        if "testsuite" in document.attrib:  # Not part of the test set.
            continue
        for text in document:
            if file.languages and differs(text.get("lang"), file.languages[text.tag != "src"]):
                if text.tag != "src":  # One source may have translations into many languages.
                    continue
                raise UserError(
                    f"{file}, line {line_of(text)}: the source is in {text.get('lang')}, not "
                    f"{file.languages[0]}. Correct the pair."
                )
            name = text.get("translator") or text.get("system", "")
            column = "source" if text.tag == "src" else f"{text.tag}:{name}"
            for count, segment in enumerate(text.iter("seg"), 1):
                number, content = segment.get("id", str(count)), "".join(segment.itertext())
                where = line_of(segment), document.get("id", ""), document.attrib
                yield _Seg(*where, number, column, content)


def read_xml(file: Input) -> Iterator[Row]:
    return _rows(file, _xml_segments(file))
