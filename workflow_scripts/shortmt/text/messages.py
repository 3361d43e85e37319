"""Parses software messages, and tells whether a translation keeps their codes.

A code is a placeholder, a plural's syntax, a tag or an access key. Each function takes an optional
`syntax`: a catalogue's format flags, joined by spaces, such as `c-format few-numbers`. Without one,
the syntax is recognised from the text.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.text.placeholders import markup, selectors
from shortmt.text.placeholders.code import (
    DOUBLED_BRACES,
    Branch,
    Choice,
    Code,
    Selector,
    Syntax,
    choices,
    is_shown,
    syntax_of,
)
from shortmt.text.placeholders.percent import percent_code
from shortmt.text.placeholders.variables import brace_code, template_code

# The limits on one message, far above any real one. Past them, parsing it would take too long.
MAX_CHARACTERS = 100_000
MAX_CODES = 1000
CODES = f"{MAX_CODES:,} placeholders and tags"
DEEPEST = 50
# Codes are counted without parsing, by the signs that start them.
CODE_START = re.compile(r"[{<#]|[%$&](?=\S)|\[[\w./-]++\]|\\\(")
BRACE = re.compile("[{}]")


def _is_too_deep(text: str) -> bool:
    depth = 0
    for brace in BRACE.findall(text):
        if (depth := max(depth + (1 if brace == "{" else -1), 0)) > DEEPEST:
            return True
    return False


def exceeded(text: str) -> str | None:
    """The limit that `text` is over, if there is one."""
    if len(text) <= DEEPEST:
        return None
    if len(text) > MAX_CHARACTERS:
        return f"{MAX_CHARACTERS:,} characters"
    if len(text) > MAX_CODES and len(CODE_START.findall(text)) > MAX_CODES:
        return CODES
    if text.count("{") > DEEPEST and _is_too_deep(text):
        return f"{DEEPEST} levels of braces"
    return None


def over_limit(place: str, limit: str) -> UserError:
    return UserError(
        f"{place}: this segment is over the limit of {limit}. Split it into shorter ones, or "
        "check that the file's line ends have not been lost."
    )


def check_size(text: str, file: object, line: int) -> None:
    if limit := exceeded(text):
        raise over_limit(f"{file}, line {line}", limit)


# Every code has one of these characters. Most sentences have none, and are not parsed.
MARK = re.compile(r"[%{}<$#&_\[\\]")
_has_mark = lru_cache(16)(MARK.search)  # Several flags read the same text.


class _Parsed(NamedTuple):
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
def parse(text: str, syntax: Syntax, grammar: str = "") -> _Parsed:
    """`grammar` is that of the source, if `text` is a translation."""
    if limit := exceeded(text):  # Input is refused earlier, but a system may run away.
        return _Parsed((), error=f"it is over the limit of {limit}")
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
    return _Parsed(tuple(found), grammar, error)


def blanked(text: str, found: list[Code] | tuple[Code, ...]) -> str:
    """`text` with a space for each character of a code."""
    letters = list(text)
    for code in found:
        letters[code.start : code.end] = " " * (code.end - code.start)
    return "".join(letters)


def codes(text: str, syntax: str = "") -> tuple[Code, ...]:
    """The codes of `text`, in order. They do not overlap."""
    return parse(text, syntax_of(syntax)).codes if _has_mark(text) else ()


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
    found = _has_mark(text) and codes(text, syntax)
    return [_reading(text, syntax, one, placeholder) for one in choices(found)] if found else [text]


NAME_OF_A_COUNT = re.compile(r"count|num|total|amount|quantity|(?<![a-z])n(?![a-z])", re.IGNORECASE)
Arguments = dict[tuple[str, str], str]
"""How each argument is written, by its name or position and its form."""


def _shown(message: _Parsed, choice: Choice) -> list[Code]:
    return [code for code in message.codes if is_shown(code.branches, choice)]


def _flat(found: Sequence[Code]) -> list[Code]:
    return [one for code in found for one in (code, *code.inner)]


def _arguments(text: str, found: Sequence[Code]) -> Arguments:
    """An argument without a name or a position takes the next position."""
    arguments: Arguments = {}
    taken = Counter[str]()
    for code in _flat(found):
        if code.kind in ("printf", "variable"):
            name = code.name
            if name in ("", "{}"):
                taken[name] += 1
                name = f"{{{taken[name] - 1}}}" if name else str(taken[name])
            arguments.setdefault((name, code.form), text[code.start : code.end])
    return arguments


def _is_count(name: str, form: str, arguments: Arguments) -> bool:
    is_integer = form.endswith(("d", "u")) and name[0] != "{"
    return len(arguments) == 1 or is_integer or bool(NAME_OF_A_COUNT.search(name))


def _selectors(message: _Parsed) -> set[Selector]:
    return {branch.selector for code in message.codes for branch in code.branches}


class _Comparison:
    def __init__(self, source: str, output: str, syntax: Syntax) -> None:
        self.source, self.output, self.syntax = source, output, syntax
        self.before = parse(source, syntax)
        self.after = parse(output, syntax, self.before.grammar)
        if self.after.grammar and not self.before.grammar:  # The translator added a plural.
            self.before = parse(source, syntax, self.after.grammar)
        if not syntax.formats:
            self.before = self._without_percentages(source, self.before, output, True)
            self.after = self._without_percentages(output, self.after, source, False)

    @staticmethod
    def _without_percentages(text: str, message: _Parsed, other: str, is_source: bool) -> _Parsed:
        """Drop a `%5` that the other side shows to be five percent, and not Qt's argument."""
        if "%" not in text or (is_source and any(code.name == "%1" for code in message.codes)):
            return message
        sign = r"\s?[%％٪]|\s?p\w+ ?[cz]en" if is_source else ""
        kept = (
            code
            for code in message.codes
            if not (
                re.fullmatch(r"%\d+", code.name)
                and code.name not in other
                and re.search(rf"(?<![%L\d]){code.name[1:]}(?!\d)(?:{sign})", other)
            )
        )
        return message._replace(codes=tuple(kept))

    def faults(self) -> Iterator[str]:
        if self.after.error and not self.before.error:
            yield self.after.error
            return
        yield from self._keys()
        for choice in choices(self.after.codes):
            yield from self._values(choice)
            yield from self._tags(choice)
        yield from self._doubled()
        yield from self._stray_marks()
        yield from self._quoted()
        yield from self._dates_and_access_keys()

    def _keys(self) -> Iterator[str]:
        theirs, ours = _selectors(self.before), _selectors(self.after)
        known = {code.name for code in _flat(self.before.codes)} | {s.variable for s in theirs}
        for one in sorted(ours):
            keys = {key for s in theirs if s.variable == one.variable for key in s.keys}
            is_fluent = self.after.grammar == "fluent"
            if is_fluent and not one.variable.startswith("{$"):
                continue  # A term's gender or the platform, which is the translator's to choose.
            if one.variable not in known:
                yield f"it chooses by {one.variable}, which the source lacks"
            for key in sorted(one.keys):
                is_plural_key = (one.counts or is_fluent) and selectors.PLURAL_KEY.fullmatch(key)
                if not (is_plural_key or key in keys or (not keys and not one.counts)):
                    yield f"{one.variable} has no case '{key}'"
        used = {code.name for code in _flat(self.after.codes)} | {s.variable for s in ours}
        if self.before.grammar == "icu":
            yield from (f"{s.variable} is lost" for s in sorted(theirs) if s.variable not in used)

    def _is_new_special_case(self, choice: Choice) -> bool:
        """A translator's own wording for an exact number may leave out anything."""
        is_exact = any(key[-1].isdigit() for _, key in choice)
        return is_exact and choice not in choices(self.before.codes)

    def _values(self, choice: Choice) -> Iterator[str]:
        wanted = _arguments(self.source, _shown(self.before, choice))
        given = _arguments(self.output, _shown(self.after, choice))
        known = wanted | _arguments(self.source, self.before.codes)
        counted = {one.variable for one in _selectors(self.before) if one.counts}
        lost = [key for key in wanted if key not in given]
        added = [key for key in given if key not in known and key[0] not in counted]
        implied = {variable for variable, key in choice if key not in ("few", "many", "other")}
        lost = [key for key in lost if key[0] not in implied]  # `one file` needs no number.
        if self._is_new_special_case(choice):
            lost = []
        if self.syntax.few_numbers and self._differ_by_the_count(wanted, given, lost, added):
            return
        yield from (f"{wanted[key]} is lost or changed" for key in lost)
        yield from (f"{given[key]} is not in the source, or not in that place" for key in added)

    @staticmethod
    def _differ_by_the_count(
        wanted: Arguments,
        given: Arguments,
        lost: list[tuple[str, str]],
        added: list[tuple[str, str]],
    ) -> bool:
        if len(lost) + len(added) == 1:
            return _is_count(*(lost or added)[0], wanted if lost else given)
        # `One file in %s` becomes `%d файл в %s`, in which the string is the second argument.
        forms, theirs = (
            [form for name, form in sorted(one) if name.isdigit()] for one in (given, wanted)
        )
        return len(forms) == len(given) == len(wanted) + 1 and any(
            form.endswith(("d", "u")) and forms[:at] + forms[at + 1 :] == theirs
            for at, form in enumerate(forms)
        )

    def _tags(self, choice: Choice) -> Iterator[str]:
        wanted, given = (
            [code for code in _shown(message, choice) if code.kind == "tag"]
            for message in (self.before, self.after)
        )
        if not (wanted or given) or self._is_new_special_case(choice):
            return
        counts = [Counter(map(_identity, tags)) for tags in (wanted, given)]
        lost = counts[0] - counts[1]
        added = {tag for tag in counts[1] - counts[0] if not markup.TYPOGRAPHIC.fullmatch(tag[0])}
        for text, tags, odd, verdict in (
            (self.source, wanted, lost, "is lost or changed"),
            (self.output, given, added, "is not in the source"),
        ):
            yield from (f"{text[t.start : t.end]} {verdict}" for t in tags if _identity(t) in odd)
        if not (lost or added) and markup.is_nested(wanted) and not markup.is_nested(given):
            yield "its tags are in the wrong order"

    def _doubled(self) -> Iterator[str]:
        """A translator may use a variable twice, but only a stutter puts it beside itself."""
        theirs = _doubles(self.source, self.before)
        yield from (
            f"{one} is doubled" for one in sorted(_doubles(self.output, self.after) - theirs)
        )

    def _stray_marks(self) -> Iterator[str]:
        """A sign that starts no code stops a formatter, as does a mix of numbering styles."""
        theirs, ours = _flat(self.before.codes), _flat(self.after.codes)
        has_braces = any(code.name[:1] == "{" and code.kind == "variable" for code in theirs)
        is_printf = any(code.kind == "printf" for code in theirs) or self.syntax.states("printf")
        marks = "%" if is_printf else ""
        if has_braces or self.syntax.formats & DOUBLED_BRACES:
            marks += "{}"
        if marks:
            source, output = blanked(self.source, theirs), blanked(self.output, ours)
            yield from (f"it has a stray {m}" for m in marks if m in output and m not in source)
        if _mixes(ours) and not _mixes(theirs) and "java-printf" not in self.syntax.formats:
            yield "it mixes numbered and unnumbered arguments"

    def _quoted(self) -> Iterator[str]:
        if "'" in self.output and (self.before.grammar == "icu" or "java" in self.syntax.formats):
            try:
                hidden = selectors.icu_arguments(self.source) - selectors.icu_arguments(self.output)
            except selectors.Malformed:  # Java's `choice` is not ICU.
                return
            for name in sorted(name for name in hidden if f"{{{name}" in self.output):
                yield f"an apostrophe turns {{{name}}} into text"

    def _dates_and_access_keys(self) -> Iterator[str]:
        # Each language orders and chooses a date's fields in its own way.
        theirs, ours = ({code.kind for code in one.codes} for one in (self.before, self.after))
        if "date" in theirs - ours:
            yield "the fields of its date are lost"
        for key in (code for code in self.before.codes if code.kind == "access key"):
            others = [code for code in self.after.codes if code.kind != "access key"]
            if not re.search(rf"{key.name}\w", blanked(self.output, others)):
                yield f"the access key ({key.name}) is lost"


def _identity(tag: Code) -> tuple[str, str]:
    # An argument in an attribute may gain a position. Its type is compared with the others'.
    return tag.name, re.sub(r"%\d+\$", "%", tag.form) if tag.inner else tag.form


def _doubles(text: str, message: _Parsed) -> set[str]:
    return {
        text[first.start : first.end]
        for first, second in pairwise(message.codes)
        if first.kind in ("printf", "variable")
        and first.name == second.name
        and first.name not in ("", "{}")
        and text[first.end : second.start] in ("", " ", ", ")
    }


def _mixes(found: Sequence[Code]) -> bool:
    printf = {bool(code.name) for code in found if code.kind == "printf"}
    names = {code.name for code in found if code.kind == "variable"}
    return len(printf) > 1 or ("{}" in names and any(name[1:-1].isdigit() for name in names))


def faults(source: str, output: str, syntax: str = "") -> list[str]:
    """Each way in which `output` breaks the codes of `source`, such as `%d is lost or changed`."""
    if source == output or not (_has_mark(source) or _has_mark(output)):
        return []
    if not syntax and all(parse(text, syntax_of("")) == _Parsed(()) for text in (source, output)):
        return []  # Their marks are only signs, as in `5% & more`.
    return list(dict.fromkeys(_Comparison(source, output, syntax_of(syntax)).faults()))


def breaks(source: str, output: str, syntax: str = "") -> bool:
    """Whether `output` loses, changes or adds a placeholder of `source`, or breaks its syntax."""
    return bool(faults(source, output, syntax))
