"""Fills the empty targets of an XLIFF 1.2 or 2 file, and marks them for review."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple
from xml.etree.ElementTree import Element
from xml.parsers import expat
from xml.sax.saxutils import escape

from shortmt.errors import UserError
from shortmt.formats import xmltree
from shortmt.formats.drafts import APPROVED, OUR_SUBSTATE
from shortmt.formats.filling import Catalogue, Edit, Gap, Wanted, edited, exact_text
from shortmt.formats.localisation import declared_in, identity_of, notes_of
from shortmt.formats.streams import Input
from shortmt.formats.xmltree import line_of
from shortmt.progress import warn
from shortmt.text.languages import contradicts, other_region
from shortmt.text.messages import check_size

FOR_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
# XLIFF 2 has no such state, and tools ship a segment that is `translated`.
FOR_REVIEW_2 = {"state": "initial", "subState": OUR_SUBSTATE}
UNTRANSLATED = ("new", "needs-translation", "initial")
ENDS = {"bpt": "ept", "bx": "ex", "sc": "ec", "sm": "em"}
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
TAG = re.compile(r"""<([^\s/>]*)(?:[^"'>]++|"[^"]*+"|'[^']*+')*+>""")


class _Extent(NamedTuple):
    """Where an element is in the document's text."""

    start: int
    opened: int
    """Where the start tag ends."""
    closing: int
    """Where the end tag starts."""
    end: int


class _Document:
    """A file's exact text, and the place in it of each element that `xmltree.parse` found."""

    def __init__(self, text: str, root: Element) -> None:
        self.text, self.spans = text, dict[Element, _Extent]()
        byte, character = 0, text.index("<")
        data, parser = text[character:].encode(), expat.ParserCreate("utf-8")
        elements, unclosed = root.iter(), list[tuple[Element, int]]()

        def here() -> int:
            nonlocal byte, character
            character += len(data[byte : parser.CurrentByteIndex].decode())
            byte = parser.CurrentByteIndex
            return character

        def close(_: str) -> None:
            element, start = unclosed.pop()
            opened = closing = end = self._tag_at(start).end()
            if text[opened - 2] != "/":
                closing, end = here(), self._tag_at(here()).end()
            self.spans[element] = _Extent(start, opened, closing, end)

        parser.StartElementHandler = lambda *_: unclosed.append((next(elements), here()))
        parser.EndElementHandler = close
        parser.Parse(data, True)

    def _tag_at(self, at: int) -> re.Match[str]:
        return next(TAG.finditer(self.text, at))

    def start_tag(self, element: Element) -> str:
        return self._tag_at(self.spans[element].start)[0]

    def name(self, element: Element) -> str:
        """The tag as it is written, with any prefix."""
        return self._tag_at(self.spans[element].start)[1]

    def setting(self, element: Element, values: dict[str, str]) -> Edit:
        return Edit(*self.spans[element][:2], _with_attributes(self.start_tag(element), values))


def _with_attributes(tag: str, values: dict[str, str]) -> str:
    """Set attributes in a start tag, and leave the others as they are written."""
    for name, value in values.items():
        written = re.finditer(r"""([^\s=]+)\s*=\s*("[^"]*"|'[^']*')""", tag)
        if found := next((one for one in written if one[1] == name), None):
            tag = f'{tag[: found.start(2)]}"{value}"{tag[found.end(2) :]}'
        else:
            at = len(tag.rstrip("/> \t\r\n"))
            tag = f'{tag[:at]} {name}="{value}"{tag[at:]}'
    return tag


def _wording(element: Element) -> str:
    return "".join(element.itertext()).strip()


def _is_protected(code: Element) -> bool:
    return code.get("translate") == "no" or code.get("mtype") == "protected"


def _end_of(code: Element, later: Sequence[Element]) -> Element | None:
    """The element that closes a code such as `bpt`."""

    def key(element: Element) -> str | None:
        return next(filter(None, map(element.get, ("startRef", "rid", "id"))), None)

    ends = (one for one in later if one.tag == ENDS.get(code.tag))
    return next((one for one in ends if key(one) == key(code)), None)


class _TaggedSource:
    """A source as text, in which a plain tag stands for each inline code."""

    def __init__(self, source: Element, document: _Document) -> None:
        self._document, self._markup = document, dict[str, str]()
        taken = re.findall("codex*", _wording(source))
        self._name = max(taken, key=len) + "x" if taken else "code"
        self.text = "".join(self._pieces(source))

    def _tag(self, tag: str, start: int, end: int) -> str:
        self._markup[tag] = self._document.text[start:end]
        return tag

    def _pieces(self, parent: Element) -> Iterator[str]:
        names, codes = dict[Element, str](), list(parent)
        yield parent.text or ""
        while codes:
            code, name = codes.pop(0), f"{self._name}{len(self._markup) + 1}"
            span, partner = self._document.spans[code], _end_of(code, codes)
            is_pair = code.tag in ("g", "pc", "mrk") and (code.text or len(code))
            if code in names:
                yield self._tag(f"</{names[code]}>", span.start, span.end)
            elif partner is not None and _is_protected(code):
                code, codes = partner, codes[codes.index(partner) + 1 :]
                yield self._tag(f"<{name}/>", span.start, self._document.spans[partner].end)
            elif partner is not None:
                names[partner] = name
                yield self._tag(f"<{name}>", span.start, span.end)
            elif is_pair and not _is_protected(code):
                yield self._tag(f"<{name}>", span.start, span.opened)
                yield from self._pieces(code)
                yield self._tag(f"</{name}>", span.closing, span.end)
            else:
                yield self._tag(f"<{name}/>", span.start, span.end)
            yield code.tail or ""

    def as_xml(self, translation: str) -> str:
        pieces = re.split(rf"(</?{self._name}\d+/?>)", translation)
        return "".join(self._markup.get(one) or escape(one, {"\r": "&#13;"}) for one in pieces)


class _XliffUnit(NamedTuple):
    """A `trans-unit` of XLIFF 1.2, or a `segment` of XLIFF 2 with its `unit`."""

    unit: Element
    segment: Element
    source: Element
    keeps_space: bool

    @property
    def is_translated(self) -> bool:
        if (target := self.segment.find("target")) is None:
            return False
        state = target.get("state") or self.segment.get("state")
        if state in APPROVED or self.segment.get("approved") == "yes":
            return True
        if state in UNTRANSLATED and _wording(target) == _wording(self.source):
            return False  # Many tools start a target as a copy of its source.
        return bool(_wording(target)) or any(one.tag != "mrk" for one in target.iterfind(".//*"))


def _units(parent: Element, translate: str = "yes", space: str = "") -> Iterator[_XliffUnit]:
    """Yield each segment to translate. The nearest `translate` and `xml:space` decide."""
    translate, space = parent.get("translate", translate), parent.get("space", space)
    for child in parent:
        if child.tag in ("body", "group", "unit"):
            yield from _units(child, translate, space)
        elif child.tag in ("trans-unit", "segment") and child.get("translate", translate) != "no":
            # A target must follow the segmented source, where there is one.
            for source in [one for one in child if one.tag in ("source", "seg-source")][-1:]:
                keeps = "preserve" in (child.get("space", space), source.get("space"))
                yield _XliffUnit(parent if child.tag == "segment" else child, child, source, keeps)


def _edits(
    document: _Document, unit: _XliffUnit, tagged: _TaggedSource, texts: Sequence[str] | None
) -> Iterator[Edit]:
    if not texts:
        return
    marks = {"xml:space": space} if (space := unit.source.get("space")) else {}
    if unit.segment.tag == "segment":
        yield document.setting(unit.segment, FOR_REVIEW_2)
    else:
        marks |= FOR_REVIEW_1
    if (target := unit.segment.find("target")) is not None:
        name, (start, *_, end), indent = document.name(target), document.spans[target], ""
        tag = re.sub(r"\s*/>\Z", ">", document.start_tag(target))
    else:
        name = document.name(unit.source).removesuffix(unit.source.tag) + "target"
        source, tag = document.spans[unit.source], f"<{name}>"
        before = document.text[document.spans[unit.segment].opened : source.start]
        indent = "".join(re.findall(r"(?:\r\n|\r|\n)[ \t]*\Z", before))
        start = end = source.end
    element = f"{_with_attributes(tag, marks)}{tagged.as_xml(texts[0])}</{name}>"
    yield Edit(start, end, indent + element)


def _gap(document: _Document, unit: _XliffUnit) -> Gap:
    tagged = _TaggedSource(unit.source, document)
    text = tagged.text
    if not unit.keeps_space:  # An indented line break inside a sentence is the file's layout.
        text = re.sub(r"(?<=\S)[ \t]*\n[ \t]+(?=\S)", " ", text)
    wanted = Wanted(text, "", line_of(unit.source), notes_of(unit.unit), identity_of(unit.unit))
    return Gap([wanted], partial(_edits, document, unit, tagged))


def _is_in(declared: Sequence[str | None], languages: tuple[str, str]) -> bool:
    is_other = any(map(contradicts, declared, languages))
    return not (is_other or other_region(declared[1] or "", languages[1]))


def open_xliff(file: Input, languages: tuple[str, str]) -> Catalogue:
    if (root := xmltree.parse(file)).tag != "xliff":
        raise UserError(f"{file} is XML, but not XLIFF. Export it as XLIFF 1.2 or 2.")
    text, encoding = exact_text(file, xmltree.DECLARATION)
    document, every = _Document(text, root), root.findall("file")
    parts = [p for p in every if _is_in(declared_in(p, root), languages)]
    if every and not parts:
        first, second = (code or "any language" for code in declared_in(every[0], root))
        raise UserError(
            f"{file}, line {line_of(every[0])}: this is from {first} into {second}, but the system "
            f"translates {'-'.join(languages)}. Give a catalogue in those languages."
        )
    if len(parts) < len(every):
        warn(f"{file}: {len(every) - len(parts):,} <file> in other languages are left as they are.")
    gaps, translated = [], 0
    for unit in (unit for part in parts for unit in _units(part)):
        check_size(_wording(unit.source), file, line_of(unit.source))
        if unit.is_translated:
            translated += 1
        elif _wording(unit.source) or len(unit.source):
            gaps.append(_gap(document, unit))

    def write(edits: Sequence[Edit]) -> bytes:
        is_2, language = "srcLang" in root.attrib, languages[1].replace("_", "-")
        name, named = "trgLang" if is_2 else "target-language", list(edits)
        for element in [root] if is_2 else parts:
            if edits and not element.get(name):
                named.append(document.setting(element, {name: language}))
        return edited(text, named).encode(encoding, "xmlcharrefreplace")

    def unwritable(text: str) -> str | None:
        return "it has a control character" if NOT_IN_XML.search(text) else None

    return Catalogue(gaps, translated, write, unwritable)
