"""Reads Project Fluent's `.ftl` files: a row for each value, attribute and plural form."""

from collections.abc import Iterator

from fluent.syntax import ast, parse
from fluent.syntax.serializer import is_select_expr, serialize_element, serialize_variant_key

from shortmt.errors import UserError
from shortmt.formats.plurals import CATEGORIES, Form
from shortmt.formats.rows import Row, message
from shortmt.formats.streams import Input
from shortmt.formats.text import line_finder, raw_lines
from shortmt.text.messages import DEEPEST

SYNTAX = "fluent"


def _written(elements: list[ast.TextElement | ast.Placeable]) -> str:
    return "".join(map(serialize_element, elements))


def _forms(pattern: ast.Pattern) -> Iterator[tuple[ast.SyntaxNode, str, Form | None]]:
    """The whole text in each plural form. A message with any other choice in it stays in one."""
    elements = list(pattern.elements)
    choices = [index for index, element in enumerate(elements) if is_select_expr(element)]
    select = getattr(elements[choices[0]], "expression", None) if len(choices) == 1 else None
    variants = select.variants if isinstance(select, ast.SelectExpression) else []
    names = [serialize_variant_key(variant.key) for variant in variants]
    if not names or not all(name in CATEGORIES or name.isdecimal() for name in names):
        yield pattern, _written(elements), None
        return
    before, after = elements[: choices[0]], elements[choices[0] + 1 :]
    for name, variant in zip(names, variants, strict=True):
        text = _written([*before, *variant.value.elements, *after])
        yield variant, text, Form(name, is_default=variant.default)


def _rows(file: Input) -> Iterator[Row]:
    content = "".join(raw_lines(file))
    line_at = line_finder(content)

    def line_of(node: ast.SyntaxNode) -> int:
        return line_at(node.span.start if node.span else 0)

    for entry in parse(content).body:
        if isinstance(entry, ast.Junk):
            raise UserError(
                f"{file}, line {line_of(entry)}: this is not valid Fluent "
                f"({entry.annotations[0].message}). Correct the message."
            )
        patterns = {}
        if isinstance(entry, ast.Term):  # Its attributes are grammar, such as a gender.
            patterns = {f"-{entry.id.name}": entry.value}
        elif isinstance(entry, ast.Message):
            patterns = {entry.id.name: entry.value} if entry.value else {}
            patterns |= {f"{entry.id.name}.{one.id.name}": one.value for one in entry.attributes}
        for key, pattern in patterns.items():
            for node, text, form in _forms(pattern):
                yield message(line_of(node), key, text, form, SYNTAX)


def read(file: Input) -> Iterator[Row]:
    try:
        yield from _rows(file)
    except RecursionError:
        raise UserError(
            f"{file} has braces that are nested too deeply, past the limit of {DEEPEST} levels. "
            "Remove some."
        ) from None
