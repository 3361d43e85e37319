"""Fills the empty targets of an XLIFF 1.2 or 2 file, and marks them for review."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from shortmt.errors import UserError
from shortmt.formats import xmltree
from shortmt.formats.drafts import APPROVED, OUR_SUBSTATE
from shortmt.formats.filling import Catalogue, Edit, Gap, Wanted, edited, exact_text
from shortmt.formats.localisation import identity_of, notes_of
from shortmt.formats.streams import Input
from shortmt.formats.xml_spans import Node, parse_spans, with_attributes
from shortmt.progress import warn
from shortmt.text.languages import contradicts, other_region
from shortmt.text.messages import check_size

FOR_REVIEW_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
# XLIFF 2 has no such state, and tools ship a segment that is `translated`.
FOR_REVIEW_2 = {"state": "initial", "subState": OUR_SUBSTATE}
UNTRANSLATED = ("new", "needs-translation", "initial")
ENDS = {"bpt": "ept", "bx": "ex", "sc": "ec", "sm": "em"}
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _is_protected(code: Node) -> bool:
    return code.attributes.get("translate") == "no" or code.attributes.get("mtype") == "protected"


def _end_of(code: Node, later: Sequence[Node | str]) -> Node | None:
    """The element that closes a code such as `bpt`."""

    def key(node: Node) -> str | None:
        return next(filter(None, map(node.attributes.get, ("startRef", "rid", "id"))), None)

    ends = (one for one in later if isinstance(one, Node) and one.tag == ENDS.get(code.tag))
    return next((one for one in ends if key(one) == key(code)), None)


class _TaggedSource:
    """A source as text, in which a plain tag stands for each inline code."""

    def __init__(self, source: Node, document: str) -> None:
        self._document, self._markup = document, dict[str, str]()
        taken = re.findall("codex*", _wording(source))
        self._name = max(taken, key=len) + "x" if taken else "code"
        self.text = "".join(self._pieces(source))

    def _tag(self, tag: str, start: int, end: int) -> str:
        self._markup[tag] = self._document[start:end]
        return tag

    def _pieces(self, parent: Node) -> Iterator[str]:
        names, skip_to = dict[Node, str](), 0
        for index, part in enumerate(parent.content):
            if index < skip_to:
                continue
            name = f"{self._name}{len(self._markup) + 1}"
            if isinstance(part, str):
                yield part
            elif part in names:
                yield self._tag(f"</{names[part]}>", part.start, part.end)
            elif partner := _end_of(part, parent.content[index:]):
                if _is_protected(part):
                    skip_to = parent.content.index(partner) + 1
                    yield self._tag(f"<{name}/>", part.start, partner.end)
                else:
                    names[partner] = name
                    yield self._tag(f"<{name}>", part.start, part.end)
            elif part.tag in ("g", "pc", "mrk") and part.content and not _is_protected(part):
                yield self._tag(f"<{name}>", part.start, part.opened)
                yield from self._pieces(part)
                yield self._tag(f"</{name}>", part.closing, part.end)
            else:
                yield self._tag(f"<{name}/>", part.start, part.end)

    def as_xml(self, translation: str) -> str:
        pieces = re.split(rf"(</?{self._name}\d+/?>)", translation)
        return "".join(self._markup.get(one) or escape(one, {"\r": "&#13;"}) for one in pieces)


def _wording(node: Node) -> str:
    return "".join(part for part in node.walk() if isinstance(part, str)).strip()


def _is_translated(segment: Node, source: Node, target: Node) -> bool:
    state = target.attributes.get("state") or segment.attributes.get("state")
    if state in APPROVED or segment.attributes.get("approved") == "yes":
        return True
    if state in UNTRANSLATED and _wording(target) == _wording(source):
        return False  # Many tools start a target as a copy of its source.
    has_codes = any(isinstance(part, Node) and part.tag != "mrk" for part in target.walk())
    return bool(_wording(target)) or has_codes


def _segments(node: Node, translate: str = "yes", space: str = "") -> Iterator[tuple[Node, bool]]:
    """Yield each segment to translate, and whether its white space counts."""
    translate = node.attributes.get("translate", translate)
    space = node.attributes.get("xml:space", space)
    if node.tag not in ("trans-unit", "segment"):
        for child in node.children("body", "group", "trans-unit", "unit", "segment"):
            yield from _segments(child, translate, space)
    elif translate != "no":
        yield node, space == "preserve"


def _edits(
    document: str, segment: Node, source: Node, message: _TaggedSource, texts: Sequence[str] | None
) -> Iterator[Edit]:
    if not texts:
        return
    target, is_2 = next(iter(segment.children("target")), None), segment.tag == "segment"
    if is_2:
        tag = with_attributes(document[segment.start : segment.opened], FOR_REVIEW_2)
        yield Edit(segment.start, segment.opened, tag)
    name = target.name if target else source.name.removesuffix(source.tag) + "target"
    tag = re.sub(r"\s*/>\Z", ">", document[target.start : target.opened]) if target else f"<{name}>"
    space = {key: value for key, value in source.attributes.items() if key == "xml:space"}
    tag = with_attributes(tag, space | ({} if is_2 else FOR_REVIEW_1))
    element = f"{tag}{message.as_xml(texts[0])}</{name}>"
    if target:
        yield Edit(target.start, target.end, element)
    else:
        before = document[segment.opened : source.start]
        indent = re.search(r"(\r\n|\r|\n)[ \t]*\Z", before)
        yield Edit(source.end, source.end, (indent[0] if indent else "") + element)


def _gap(document: str, segment: Node, source: Node, keeps_space: bool, unit: Element) -> Gap:
    message = _TaggedSource(source, document)
    text = message.text
    if not (keeps_space or source.attributes.get("xml:space") == "preserve"):
        # An indented line break inside a sentence is the file's layout.
        text = re.sub(r"(?<=\S)[ \t]*\n[ \t]+(?=\S)", " ", text)
    return Gap(
        [Wanted(text, "", source.line, notes_of(unit), identity_of(unit))],
        partial(_edits, document, segment, source, message),
    )


def _declared(root: Node, part: Node) -> list[str | None]:
    names = ("source-language", "srcLang"), ("target-language", "trgLang")
    return [part.attributes.get(old) or root.attributes.get(new) for old, new in names]


def _is_in(declared: list[str | None], languages: tuple[str, str]) -> bool:
    is_other = any(map(contradicts, declared, languages))
    return not (is_other or other_region(declared[1] or "", languages[1]))


def _units(root: Node, tree: Element) -> dict[Node, Element]:
    """Each segment's unit in `tree`, which is the same document as the readers see it."""
    nodes = (part for part in (root, *root.walk()) if isinstance(part, Node))
    return {
        segment: element
        for node, element in zip(nodes, tree.iter(), strict=True)
        for segment in (node.children("segment") if node.tag != "trans-unit" else [node])
    }


def open_xliff(file: Input, languages: tuple[str, str]) -> Catalogue:
    if (tree := xmltree.parse(file)).tag != "xliff":
        raise UserError(f"{file} is XML, but not XLIFF. Export it as XLIFF 1.2 or 2.")
    document, encoding = exact_text(file, xmltree.DECLARATION)
    root = parse_spans(document)
    every = root.children("file")
    parts = [p for p in every if _is_in(_declared(root, p), languages)]
    if every and not parts:
        first, second = (code or "any language" for code in _declared(root, every[0]))
        raise UserError(
            f"{file}, line {every[0].line}: this is from {first} into {second}, but the system "
            f"translates {'-'.join(languages)}. Give a catalogue in those languages."
        )
    if len(parts) < len(every):
        warn(f"{file}: {len(every) - len(parts):,} <file> in other languages are left as they are.")
    gaps, translated, units = [], 0, _units(root, tree)
    for segment, keeps_space in (one for part in parts for one in _segments(part)):
        # A target must follow the segmented source, where there is one.
        for source in segment.children("source", "seg-source")[-1:]:
            check_size(_wording(source), file, source.line)
            if any(_is_translated(segment, source, one) for one in segment.children("target")):
                translated += 1
            elif _wording(source) or source.children():
                gaps.append(_gap(document, segment, source, keeps_space, units[segment]))

    def write(edits: Sequence[Edit]) -> bytes:
        is_2, language = "srcLang" in root.attributes, languages[1].replace("_", "-")
        name, named = "trgLang" if is_2 else "target-language", list(edits)
        for node in [root] if is_2 else parts:
            if edits and not node.attributes.get(name):
                tag = with_attributes(document[node.start : node.opened], {name: language})
                named.append(Edit(node.start, node.opened, tag))
        return edited(document, named).encode(encoding, "xmlcharrefreplace")

    def unwritable(text: str) -> str | None:
        return "it has a control character" if NOT_IN_XML.search(text) else None

    return Catalogue(gaps, translated, write, unwritable)
