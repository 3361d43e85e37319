"""Reads TMX and XLIFF, the formats of translation tools."""

import html
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from shortmt.errors import UserError
from shortmt.formats import drafts
from shortmt.formats.roles import acceptable, closest
from shortmt.formats.rows import Identity, Row
from shortmt.formats.streams import Input
from shortmt.formats.xmltree import line_of, parse
from shortmt.progress import warn_once
from shortmt.text.languages import contradicts, other_region

SYNTAX = "xliff"


# These hold the original document's own code, if anything. It is not text.
STANDALONE = {"x", "bx", "ex", "ph", "sc", "ec", "bpt", "ept", "it", "ut"}
PAIRED = {"g", "pc"}
# What identifies a code in both languages: `id` in XLIFF, and `x` in TMX.
IDS = ("id", "startRef", "rid", "x")
CODE_POINT = re.compile(r"(?!0*d[89a-f]..$)(0?[\da-f]{1,5}|10[\da-f]{4})", re.IGNORECASE)
# The end of a plural form's id, as gettext's converters and Xcode write it.
FORM_IN_ID = re.compile(r"(\[\d\])$|(?:plural\.|/)(zero|one|two|few|many|other)(?::dict/:string)?$")
DEVICE_IN_ID = re.compile(r"\|==\|(device\.(?!other)\w+)")
CONTEXT_TYPES = ("msgctxt", "x-plural-form")


class _InlineCodes:
    """Writes a unit's segments as text, with each inline code as one tag: `<ph id="1"/>`.

    Write the source first, which numbers the codes that have no id.
    """

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, str], str] = {}
        self._taken: set[str] = set()
        self._opened: dict[str | None, str] = {}

    def _id(self, code: Element) -> str:
        found = next(filter(None, map(code.get, IDS)), None)
        if not found and code.tag == "ept":  # TMX ties it to its `bpt` by `i`.
            found = self._opened.get(code.get("i"))
        if not found:
            # Without an id, a code is known by its content, since a translation may move it.
            same = code.tag, (code.text or "").strip() or code.get("type", "")
            free = next(n for n in range(1, len(self._taken) + 2) if str(n) not in self._taken)
            found = self._numbers.setdefault(same, str(free))
        self._taken.add(found)
        if code.tag == "bpt":
            self._opened[code.get("i")] = found
        return html.escape(found)

    def _written(self, element: Element) -> str:
        tag = element.tag
        if tag in STANDALONE:
            # A `sub` is text inside the code, such as a link's title.
            code = f'<{tag} id="{self._id(element)}"/>'
            return code + "".join(f" {self.text(sub)} " for sub in element.findall("sub"))
        if tag in PAIRED:
            return f'<{tag} id="{self._id(element)}">{self.text(element)}</{tag}>'
        if tag == "cp" and CODE_POINT.fullmatch(number := element.get("hex", "")):
            return chr(int(number, 16))
        return self.text(element)

    def text(self, segment: Element | None) -> str:
        if segment is None:
            return ""
        return (segment.text or "") + "".join(self._written(c) + (c.tail or "") for c in segment)


def notes_of(unit: Element) -> str:
    """A unit's own notes. Those on its translation may quote it, so they are left out."""
    notes = [*unit.findall("note"), *unit.findall("notes/note")]
    own = (note for note in notes if "target" not in (note.get("annotates"), note.get("appliesTo")))
    return " ".join(note.text or "" for note in own if note.get("from") != "translator")


def identity_of(unit: Element) -> Identity:
    """Angular calls a msgctxt a meaning. A plural form is a unit of its own, and counts as one."""
    key = unit.get("id", "")
    contexts = (
        c for c in unit.iter("context") if c.get("context-type", "").endswith(CONTEXT_TYPES)
    )
    meanings = (n for n in unit.iter("note") if "meaning" in (n.get("from"), n.get("category")))
    names = [one.text or "" for one in (*contexts, *meanings)]
    if form := FORM_IN_ID.search(key):
        names.append(form[1] or form[2])
    return Identity(" ".join(names + DEVICE_IN_ID.findall(key)), key)


def _variants(unit: Element) -> dict[str, Element]:
    return {one.get("lang", "").lower(): one for one in unit.iter("tuv")}


def _tmx_row(unit: Element, sources: list[str]) -> Row:
    variants, codes = _variants(unit), _InlineCodes()
    in_order = sorted(variants, key=lambda name: name not in sources)
    texts = {name: codes.text(variants[name].find("seg")) for name in in_order}
    cells = {name: texts[name] for name in variants}
    is_draft = drafts.in_tmx(unit, *variants.values())
    context = unit.findtext("prop[@type='x-context']", "")
    return Row(
        line_of(unit),
        cells,
        syntax=SYNTAX,
        comment=notes_of(unit),
        is_draft=is_draft,
        identity=Identity(context, is_description=True),
    )


def _merge(file: Input, units: list[Row], names: list[str], code: str) -> None:
    """Give a language one column where some units call it `en-us` and others `en-gb`."""
    best = [closest([name for name in names if name in unit.cells], code) for unit in units]
    for own in best:
        if len(own) > 1 and file.column is None:
            # A unit has both, so the user must choose. The first row's columns are listed.
            units[0].cells.update(dict.fromkeys(own, "") | units[0].cells)
            return
    if all(len(own) == 1 for own in best) and len({own[0] for own in best}) > 1:
        for unit, (name,) in zip(units, best, strict=True):
            unit.cells[code.lower().replace("_", "-")] = unit.cells[name]


def read_tmx(file: Input) -> Iterator[Row]:
    """Read a translation memory, leaving out units that lack the source or target language."""
    elements = list(parse(file).iter("tu"))
    names = list(dict.fromkeys(name for unit in elements for name in _variants(unit)))
    sides = [acceptable(names, code) for code in file.languages or ()]
    units = [_tmx_row(unit, sides[0] if sides else []) for unit in elements]
    kept = [unit for unit in units if all(unit.cells.keys() & side for side in sides if side)]
    if len(kept) < len(units):
        warn_once(f"{file}: {len(units) - len(kept):,} units that lack a language are left out.")
    for is_target, (side, code) in enumerate(zip(sides, file.languages or (), strict=True)):
        # A merged column bears the pair's code, which would hide that its region is another.
        if len(side) > 1 and not (is_target and all(other_region(name, code) for name in side)):
            _merge(file, kept, side, code)
    return iter(kept)


def _units(element: Element, translate: str = "yes") -> Iterator[Element]:
    """Yield the XLIFF units to translate. The nearest `translate` attribute decides."""
    translate = element.get("translate", translate)
    if element.tag not in ("trans-unit", "unit"):
        for child in element:
            yield from _units(child, translate)
    elif translate != "no" or any(part.get("translate") == "yes" for part in element.iter()):
        yield element


def declared_in(document: Element, root: Element) -> tuple[str | None, str | None]:
    """The source and target language of an XLIFF `file`."""
    return (
        document.get("source-language") or root.get("srcLang"),
        document.get("target-language") or root.get("trgLang"),
    )


def _documents(file: Input, root: Element) -> list[Element]:
    """The `file` elements in the wanted languages. One XLIFF 1.2 file may hold several pairs."""
    every, wanted = list(root.iter("file")), file.languages
    kept = [
        d for d in every if not wanted or not any(map(contradicts, declared_in(d, root), wanted))
    ]
    if every and wanted and not kept:
        source, target = declared_in(every[0], root)
        raise UserError(
            f"{file}, line {line_of(every[0])}: this is from {source} into {target}, not "
            f"{'-'.join(wanted)}. Correct the pair."
        )
    if wanted:
        fitting = acceptable([declared_in(one, root)[1] or "" for one in kept], wanted[1])
        kept = [d for d in kept if not fitting or declared_in(d, root)[1] in (*fitting, None)]
    if len(kept) < len(every):
        warn_once(f"{file}: {len(every) - len(kept):,} <file> in other languages are left out.")
    return kept


def read_xliff(file: Input) -> Iterator[Row]:
    """Read XLIFF 1.2, whose texts are in `trans-unit`, or XLIFF 2, where they are in `segment`."""
    root = parse(file)
    documents, workflow = _documents(file, root), drafts.workflow_of(root)
    for document in documents:
        name = document.get("original") or document.get("id", "")
        language = declared_in(document, root)[1] or ""
        for unit in _units(document):
            # Ids start again in each <file>.
            key = f"{name}, {unit.get('id')}" if len(documents) > 1 else unit.get("id")
            notes, own = notes_of(unit), identity_of(unit)
            for segment in unit.findall("segment") or [unit]:
                codes = _InlineCodes()
                cells = {side: codes.text(segment.find(side)) for side in ("source", "target")}
                target = segment.find("target")
                line = line_of(segment if target is None else target)
                cells["document"] = name
                is_draft = drafts.in_xliff(segment, workflow)
                yield Row(line, cells, key, SYNTAX, None, language, notes, is_draft, own)
