"""Finds a message's codes, and the text that a person reads between them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from shortmt.text.messages import limits, markup, selectors
from shortmt.text.messages.code import Branch, Choice, Code, choices, is_shown
from shortmt.text.messages.percent import percent_code
from shortmt.text.messages.syntax import Syntax, syntax_of
from shortmt.text.messages.variables import brace_code, template_code

# Every code has one of these characters. Most sentences have none, and are not parsed.
MARK = re.compile(r"[%{}<$#&_\[\\]")


class Message(NamedTuple):
    codes: tuple[Code, ...]
    grammar: str = ""
    """`icu` or `fluent`, if the whole message was parsed as one."""
    error: str = ""
    """Why it could not be."""


def _code_at(text: str, at: int, syntax: Syntax, has_grammar: bool) -> Code | None:
    mark = text[at]
    if "template" in syntax.families and (found := template_code(text, at)):
        return found
    if mark == "%":
        return percent_code(text, at, syntax)
    if mark in "{}":
        return brace_code(text, at, syntax, has_grammar)
    if mark == "&":
        return markup.entity_code(text, at)
    if mark in "<[" and (tag := markup.tag_code(text, at)):
        return tag._replace(inner=tuple(_inline(text, at + 1, tag.end, syntax, has_grammar)))
    return None


def _inline(text: str, at: int, end: int, syntax: Syntax, has_grammar: bool) -> Iterator[Code]:
    while mark := MARK.search(text, at, end):
        code = _code_at(text, mark.start(), syntax, has_grammar)
        if code and code.end <= end:
            yield code
            at = code.end
        else:
            at = mark.end()


def _grammar(text: str, syntax: Syntax) -> str:
    if "icu" in syntax.formats or ("icu" in syntax.families and selectors.ICU_HEAD.search(text)):
        return "icu"
    if "fluent" in syntax.families and (syntax.formats or selectors.FLUENT_HEAD.search(text)):
        return "fluent"
    return ""


@lru_cache(1024)  # Several flags read the same text.
def parse(text: str, syntax: Syntax, grammar: str = "") -> Message:
    """`grammar` is that of the source, if `text` is a translation."""
    if limit := limits.exceeded(text):  # Input is refused earlier, but a system may run away.
        return Message((), error=f"it is over the limit of {limit}")
    grammar, error, structure = grammar or _grammar(text, syntax), "", []
    if grammar:
        # `${price}` and `#{rank}` are then a sign and an argument.
        syntax = syntax._replace(families=syntax.families - {"template"})
    if grammar and ("{" in text or "}" in text):
        try:
            structure = (selectors.icu_codes if grammar == "icu" else selectors.fluent_codes)(text)
        except selectors.Malformed as malformed:
            error = str(malformed)
    found: list[Code] = []
    at, branches = 0, tuple[Branch, ...]()
    for piece in [*structure, None]:
        inline = _inline(text, at, piece.start if piece else len(text), syntax, bool(grammar))
        found += [code._replace(branches=branches) for code in inline]
        if piece:
            found.append(piece)
            at, branches = piece.end, piece.branches
    if ("&" in text or "_" in text) and not structure:
        key = markup.access_key(blanked(text, found))
        found = sorted([*found, key]) if key else found
    return Message(tuple(found), grammar, error)


def blanked(text: str, found: list[Code] | tuple[Code, ...]) -> str:
    """`text` with a space for each character of a code."""
    letters = list(text)
    for code in found:
        letters[code.start : code.end] = " " * (code.end - code.start)
    return "".join(letters)


def codes(text: str, syntax: str = "") -> tuple[Code, ...]:
    """The codes of `text`, in order. They do not overlap."""
    return parse(text, syntax_of(syntax)).codes if MARK.search(text) else ()


def parts(text: str, syntax: str = "") -> list[tuple[str, Code | None]]:
    """`text` in pieces, each with its code, or with None if it is wording to translate."""
    found: list[tuple[str, Code | None]] = []
    at = 0
    for code in codes(text, syntax):
        found += [(text[at : code.start], None), (text[code.start : code.end], code)]
        at = code.end
    return [part for part in [*found, (text[at:], None)] if part[0]]


def _reading(text: str, syntax: str, choice: Choice, placeholder: str) -> str:
    pieces, shown = [], True
    for piece, code in parts(text, syntax):
        if code and code.kind == "selector":
            shown = is_shown(code.branches, choice)
        elif shown and not code:
            pieces.append(piece)
        elif shown and code and code.kind != "access key":
            pieces.append(code.name if code.kind == "escape" else placeholder)
    return " ".join("".join(pieces).split())


def plain(text: str, syntax: str = "", placeholder: str = " ") -> str:
    """What a person reads: `text` without its codes, and with the default branch of a plural.

    `placeholder` is put in the place of each placeholder or tag.
    """
    return _reading(text, syntax, (), placeholder) if codes(text, syntax) else text


def readings(text: str, syntax: str = "", placeholder: str = " ") -> list[str]:
    """`plain(text)`, and then the same for each other branch of a plural or a select."""
    found = MARK.search(text) and codes(text, syntax)
    return [_reading(text, syntax, one, placeholder) for one in choices(found)] if found else [text]
