"""Reads Android's string resources: `string`, `plurals` and `string-array`."""

import html
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from shortmt.formats import plurals
from shortmt.formats.rows import Row, message
from shortmt.formats.streams import Input
from shortmt.formats.xmltree import LINE, line_of, parse

# A bare quote only protects white space.
ESCAPE = re.compile(r'\\u([\da-fA-F]{4})|\\(.)|"', re.DOTALL)
# `@string/name` and `?attr/name` stand for another resource.
REFERENCE = re.compile(r"\s*[@?](null|empty|\*?(\w+:)?\w+/[\w.]+)\s*")


def _plain(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 16))
    return {"n": "\n", "t": "\t"}.get(escape[2], escape[2] or "")


def _text(element: Element) -> str:
    parts = [ESCAPE.sub(_plain, element.text or "")]
    for child in element:
        inner = _text(child)
        if child.tag != "g":  # `xliff:g` is a note to translators, and is not in the app.
            named = (pair for pair in child.attrib.items() if pair[0] != LINE)
            start = child.tag + "".join(f' {key}="{html.escape(value)}"' for key, value in named)
            inner = f"<{start}>{inner}</{child.tag}>" if inner else f"<{start}/>"
        parts += [inner, ESCAPE.sub(_plain, child.tail or "")]
    return "".join(parts)


def read(file: Input) -> Iterator[Row]:
    root = parse(file)
    for resource in root:
        if "false" in (root.get("translatable"), resource.get("translatable")):
            continue
        name, product = resource.get("name", ""), resource.get("product", "default")
        name += f" ({product})" if product != "default" else ""
        items = {
            "string": [(name, resource)],
            "plurals": [(f"plurals/{name}", item) for item in resource],
            "string-array": [(f"{name}[{n}]", item) for n, item in enumerate(resource)],
        }
        for key, item in items.get(resource.tag, []):
            if len(item) or not REFERENCE.fullmatch(item.text or ""):
                is_plural = resource.tag == "plurals"
                form = plurals.named(item.get("quantity", "")) if is_plural else None
                yield message(line_of(item), key, _text(item), form)
