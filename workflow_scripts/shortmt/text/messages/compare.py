"""Whether a translation keeps its source's codes, so that the program can still show it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from shortmt.text.messages.code import Choice, Code, Selector, choices, is_shown
from shortmt.text.messages.markup import TYPOGRAPHIC, is_nested
from shortmt.text.messages.parse import MARK, Message, blanked, parse
from shortmt.text.messages.selectors import PLURAL_KEY, Malformed, icu_arguments
from shortmt.text.messages.syntax import DOUBLED_BRACES, Syntax, syntax_of

NAME_OF_A_COUNT = re.compile(r"count|num|total|amount|quantity|(?<![a-z])n(?![a-z])", re.IGNORECASE)
Arguments = dict[tuple[str, str], str]
"""How each argument is written, by its name or position and its form."""


def _shown(message: Message, choice: Choice) -> list[Code]:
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


def _selectors(message: Message) -> set[Selector]:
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
    def _without_percentages(text: str, message: Message, other: str, is_source: bool) -> Message:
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
                is_plural_key = (one.counts or is_fluent) and PLURAL_KEY.fullmatch(key)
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
        added = {tag for tag in counts[1] - counts[0] if not TYPOGRAPHIC.fullmatch(tag[0])}
        for text, tags, odd, verdict in (
            (self.source, wanted, lost, "is lost or changed"),
            (self.output, given, added, "is not in the source"),
        ):
            yield from (f"{text[t.start : t.end]} {verdict}" for t in tags if _identity(t) in odd)
        if not (lost or added) and is_nested(wanted) and not is_nested(given):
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
        marks = "%" * is_printf + "{}" * bool(has_braces or self.syntax.formats & DOUBLED_BRACES)
        if marks:
            source, output = blanked(self.source, theirs), blanked(self.output, ours)
            yield from (f"it has a stray {m}" for m in marks if m in output and m not in source)
        if _mixes(ours) and not _mixes(theirs) and "java-printf" not in self.syntax.formats:
            yield "it mixes numbered and unnumbered arguments"

    def _quoted(self) -> Iterator[str]:
        if "'" in self.output and (self.before.grammar == "icu" or "java" in self.syntax.formats):
            try:
                hidden = icu_arguments(self.source) - icu_arguments(self.output)
            except Malformed:  # Java's `choice` is not ICU.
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


def _doubles(text: str, message: Message) -> set[str]:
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
    if source == output or not (MARK.search(source) or MARK.search(output)):
        return []
    return list(dict.fromkeys(_Comparison(source, output, syntax_of(syntax)).faults()))


def breaks(source: str, output: str, syntax: str = "") -> bool:
    """Whether `output` loses, changes or adds a placeholder of `source`, or breaks its syntax."""
    return bool(faults(source, output, syntax))
