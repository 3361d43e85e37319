"""Parses XML, records each element's line number, and refuses entities and external files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from shortmt.errors import UserError
from shortmt.files import checksum
from shortmt.formats import sizes
from shortmt.formats.streams import BUFFER_BYTES, Input, open_bytes
from shortmt.formats.text import raw_pieces
from shortmt.text import messages

DECLARATION = re.compile(rb"\A\s*<\?xml[^>]*encoding=[\"']([\w-]+)")
# Translation tools routinely name their format's DTD, so that is allowed. It is never read.
STANDARD_DTD = re.compile(r"(.*/)?(tmx|xliff|mteval)[\w.-]*\.dtd", re.IGNORECASE)
LINE = " line"  # The attribute for the line number. Its space avoids a clash with real ones.
SEGMENTS = {"seg", "source", "seg-source", "target"}


def line_of(element: Element) -> int:
    return int(element.attrib[LINE])


def parse(file: Input) -> Element:
    """Return the root element, with namespace prefixes removed from tags and attributes."""
    with open_bytes(file):  # This gives a plain message if the file cannot be read.
        digest = checksum(file.path)
    plain = replace(file, format=None, column=None, languages=None, passes_long_lines=False)
    return _parse(plain, digest)


def _blocks(file: Input) -> Iterator[str]:
    block, size = [], 0
    for piece in raw_pieces(file, DECLARATION):
        block.append(piece)
        if (size := size + len(piece)) > BUFFER_BYTES:
            yield "".join(block)
            block, size = [], 0
    yield "".join(block)


@lru_cache(maxsize=1)  # One file is often read for its source, its references and every system.
def _parse(file: Input, _digest: str) -> Element:
    parser, tree, name = expat.ParserCreate(), TreeBuilder(), str(file)
    skipped = 0  # The number of leading blank lines, which XML forbids and we remove.
    segments: list[Element] = []  # The segment elements that are still open.
    size = 0  # Characters in the open segment, or else since the last start tag.
    depth = codes = 0  # The open elements, and the elements in the open segment.

    def refuse(what: str) -> NoReturn:
        raise UserError(
            f"{name}, line {parser.CurrentLineNumber + skipped}: {what}. The limit is none: XML "
            "may not define entities or refer outside itself. Write the text in its place."
        )

    def doctype(_: str, system: str | None, *__: Any) -> None:
        if system and not STANDARD_DTD.fullmatch(system):
            refuse(f"it refers to {system!r}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal size, depth, codes
        tag = tag.rpartition(":")[2]
        if (depth := depth + 1) > sizes.MAX_DEPTH:
            raise sizes.too_deep(f"{name}, line {parser.CurrentLineNumber + skipped}", "XML")
        if (codes := codes + 1 if segments else 0) > messages.MAX_CODES:
            raise messages.over_limit(f"{name}, line {line_of(segments[0])}", messages.CODES)
        if tag == "include":
            refuse(f"it refers to {attributes.get('href')!r}")
        plain = {key.rpartition(":")[2]: value for key, value in attributes.items()}
        element = tree.start(tag, plain | {LINE: str(parser.CurrentLineNumber + skipped)})
        if segments:
            size += len(tag)
            data("")
        else:
            size = 0
        if tag in SEGMENTS:
            segments.append(element)

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        if tree.end(tag.rpartition(":")[2]).tag in SEGMENTS:
            segments.pop()

    def data(text: str) -> None:
        nonlocal size
        size += len(text)
        if size <= sizes.MAX_CHARACTERS:
            tree.data(text)
        elif segments:  # Other long text, such as a document embedded in XLIFF, is never read.
            raise sizes.over_limit(name, line_of(segments[0]), "segment")

    parser.StartDoctypeDeclHandler = doctype
    parser.EntityDeclHandler = lambda entity, *_: refuse(f"it defines the entity {entity!r}")
    parser.SkippedEntityHandler = lambda entity, _: refuse(f"it uses the entity {entity!r}")
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = data
    begun, unparsed = False, 0
    try:
        for block in _blocks(file):
            text = block if begun else block.lstrip()
            skipped += block.count("\n", 0, len(block) - len(text))
            begun, before = begun or bool(text), parser.CurrentByteIndex
            parser.Parse(text, False)
            # Expat buffers a tag or comment until it ends, so limit the unparsed text too.
            unparsed = unparsed + len(text) if parser.CurrentByteIndex == before else 0
            if unparsed > sizes.MAX_CHARACTERS:
                raise sizes.over_limit(name, parser.CurrentLineNumber + skipped, "tag or comment")
        parser.Parse("", True)
    except expat.ExpatError as error:
        raise UserError(
            f"{name}, line {error.lineno + skipped}: this is not well-formed XML "
            f"({expat.ErrorString(error.code)}). Correct it, or export the file again."
        ) from None
    return tree.close()
