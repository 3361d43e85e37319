"""The plurals and selects of ICU MessageFormat and of Fluent.

Each run of syntax between two wordings, such as `} other {`, is one code.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fluent.syntax import FluentParser, ast
from pyicumessageformat import Parser

from shortmt.text.placeholders.code import Branch, Code, Kind, Selector

ICU_HEAD = re.compile(r"\{\s*([^\s{},]+)\s*,\s*(plural|select|selectordinal)\s*,")
FLUENT_HEAD = re.compile(r"\{\s*([$\w-][^{}]*?)\s*->")
FLUENT_PIECE = re.compile(
    rf"""{FLUENT_HEAD.pattern}|(\*?)\[\s*([\w.-]+)\s*\]|\{{\s*"(?:[^"\\]|\\.)*"\s*\}}|[{{}}]"""
)
PLURAL_KEY = re.compile(r"zero|one|two|few|many|other|=?\d+(\.\d+)?")


class Malformed(ValueError):
    """A message that its own library would refuse."""


@dataclass
class _Open:
    """A selector whose keys are still being read."""

    variable: str
    counts: bool = False
    default: str = "other"
    keys: list[str] = field(default_factory=list)

    @cached_property
    def closed(self) -> Selector:
        return Selector(self.variable, frozenset(self.keys), self.default, self.counts)


_Piece = tuple[int, int, str, list[tuple[_Open, str]]]
"""A span, the variable that it shows if it is ICU's `#`, and the branches that follow it."""


def _path(stack: list[_Open | None]) -> list[tuple[_Open, str]]:
    return [(one, one.keys[-1]) for one in stack if one and one.keys]


def _codes(pieces: list[_Piece]) -> list[Code]:
    found = []
    for start, end, shown, path in pieces:
        kind: Kind = "variable" if shown else "selector"
        branches = tuple(Branch(one.closed, key) for one, key in path)
        found.append(Code(start, end, kind, shown, branches=branches))
    return found


def _icu_tokens(text: str) -> list[dict[str, Any]]:
    tokens: list[dict[str, Any]] = []
    try:
        Parser().parse(text, tokens)
    except SyntaxError as error:
        raise Malformed(f"it is not a valid ICU message ({error})") from None
    return tokens


def icu_arguments(text: str) -> set[str]:
    """The arguments that ICU itself sees. To ICU, an apostrophe before a brace quotes it."""
    return {token["text"] for token in _icu_tokens(text) if token["type"] == "name"}


def _icu_pieces(text: str) -> Iterator[_Piece]:
    stack: list[_Open | None] = []  # None stands for a simple argument.
    in_branch: list[bool] = []
    at = start = 0
    for token in _icu_tokens(text):
        kind, word = token["type"], token["text"]
        at = text.index(word, at)
        end, top = at + len(word), stack[-1] if stack else None
        if kind == "hash":
            counted = next(one for one in reversed(stack) if one and one.counts)
            yield at, end, counted.variable, _path(stack)
        elif kind == "selector" and top:
            top.keys.append(word)
        elif kind == "syntax" and word == "{":
            if top and not in_branch[-1]:
                in_branch[-1] = True
                yield start, end, "", _path(stack)
            else:
                head = ICU_HEAD.match(text, at)
                stack.append(head and _Open(f"{{{head[1]}}}", counts=head[2] != "select"))
                start = at
                in_branch.append(False)
        elif kind == "syntax" and word == "}":
            if in_branch[-1]:
                in_branch[-1], start = False, at
            else:
                in_branch.pop()
                if stack.pop():
                    yield start, end, "", _path(stack)
        at = end


def icu_codes(text: str) -> list[Code]:
    return _codes(list(_icu_pieces(text)))


def check_fluent(pattern: str) -> None:
    indented = pattern.replace("\n", "\n ")
    try:
        body = FluentParser(with_spans=False).parse(f'message = {{""}}{indented}\n').body
    except RecursionError:
        raise Malformed("its functions are nested too deeply") from None
    for entry in body:
        if isinstance(entry, ast.Junk):
            raise Malformed(f"it is not a valid Fluent message ({entry.annotations[0].message})")


def fluent_codes(text: str) -> list[Code]:
    stack: list[_Open | None] = []
    pieces: list[_Piece] = []
    # Fluent needs a line for each variant, and a text that was read from a file has lost them.
    line_starts, start = [0], None
    for found in FLUENT_PIECE.finditer(text):
        head, star, key = found.groups()
        top = stack[-1] if stack else None
        if head:
            variable = re.search(r"\$[\w-]+", head)
            stack.append(_Open(f"{{{variable[0] if variable else head}}}", counts=True))
            start = found.start()
        elif key and top:
            top.keys.append(key)
            top.default = key if star else top.default
            top.counts &= bool(PLURAL_KEY.fullmatch(key))
            pieces.append(
                (found.start() if start is None else start, found.end(), "", _path(stack))
            )
            line_starts.append(found.start())
            start = None
        elif found[0] == "{":
            stack.append(None)
        elif found[0] == "}" and stack and stack.pop():
            pieces.append((*found.span(), "", _path(stack)))
            line_starts.append(found.start())
    ends = [*line_starts[1:], len(text)]
    check_fluent("\n".join(text[a:b] for a, b in zip(line_starts, ends, strict=True)))
    return _codes(pieces)
