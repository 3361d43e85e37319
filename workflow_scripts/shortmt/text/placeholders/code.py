"""A code is a stretch of a message that a program reads, and a person does not.

A catalogue's format flags say which kinds of code a message may hold.
"""

from functools import lru_cache
from typing import Literal, NamedTuple

Kind = Literal["printf", "variable", "date", "tag", "selector", "escape", "access key"]


class Selector(NamedTuple):
    """A choice between wordings, such as a plural."""

    variable: str
    keys: frozenset[str]
    default: str
    counts: bool
    """Whether a number makes the choice."""


class Branch(NamedTuple):
    selector: Selector
    key: str


class Code(NamedTuple):
    start: int
    end: int
    kind: Kind
    name: str = ""
    """What it refers to: a variable, a position or an element. For an escape, the text shown."""
    form: str = ""
    """What else must stay the same: a printf type, a format, or a tag's fixed attributes."""
    inner: tuple["Code", ...] = ()
    """The placeholders in a tag's attributes."""
    branches: tuple[Branch, ...] = ()
    """The branches that hold it, outermost first. For a selector, those of the text after it."""

    @property
    def is_placeholder(self) -> bool:
        """Whether it stands for a value or an element, and so counts as a word."""
        return self.kind in ("printf", "variable", "date", "tag")


Choice = tuple[tuple[str, str], ...]
"""The key that some selectors' variables have. Every other selector takes its default."""


def is_shown(branches: tuple[Branch, ...], choice: Choice) -> bool:
    chosen = dict(choice)
    return all(
        key == (chosen[one.variable] if chosen.get(one.variable) in one.keys else one.default)
        for one, key in branches
    )


def choices(found: tuple[Code, ...]) -> list[Choice]:
    """The choice that gives the default wording, and then one that reaches each other branch."""
    paths = (
        tuple((one.variable, key) for one, key in code.branches if key != one.default)
        for code in found
    )
    return list(dict.fromkeys([(), *paths]))


# The families of codes that each of gettext's format flags stands for.
FAMILIES = {
    **dict.fromkeys(
        ("c", "objc", "python", "java-printf", "javascript", "php", "perl", "awk", "lua", "tcl"),
        ("printf",),
    ),
    **dict.fromkeys(("go", "gcc-internal", "d"), ("printf",)),
    **dict.fromkeys(("python-brace", "csharp", "perl-brace", "c++", "rust"), ("brace",)),
    **dict.fromkeys(("qt", "qt-plural", "kde", "kde-kuit"), ("qt",)),
    **dict.fromkeys(("java", "icu"), ("brace", "icu")),
    "boost": ("printf", "qt"),
    "ruby": ("printf", "template"),
    "sh": ("template",),
    "i18next": ("template",),
    "fluent": ("brace", "fluent"),
}
EVERY_FAMILY = frozenset({"printf", "date", "qt", "brace", "icu", "fluent", "template"})
DOUBLED_BRACES = frozenset({"python-brace", "csharp", "c++", "rust"})


class Syntax(NamedTuple):
    formats: frozenset[str]
    """The formats that the catalogue states, such as `c`."""
    families: frozenset[str]
    """The families to look for. Markup and access keys are looked for in every message."""
    few_numbers: bool
    """Whether it is a plural form for a few numbers only, which may show or omit the number."""

    def states(self, family: str) -> bool:
        return bool(self.formats) and family in self.families


@lru_cache(256)
def syntax_of(flags: str) -> Syntax:
    names = {flag.removesuffix("-format") for flag in flags.replace(",", " ").split()}
    formats = frozenset(names & FAMILIES.keys())
    families = {family for name in formats for family in FAMILIES[name]}
    if not formats:
        denied = {name[3:] for name in names if name.startswith("no-")}
        families = set(EVERY_FAMILY).difference(*(FAMILIES.get(name, ()) for name in denied))
    return Syntax(formats, frozenset(families), "few-numbers" in names)
