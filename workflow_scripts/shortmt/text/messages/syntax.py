"""Which kinds of code a message may hold, given its catalogue's format flags."""

from functools import lru_cache
from typing import NamedTuple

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
