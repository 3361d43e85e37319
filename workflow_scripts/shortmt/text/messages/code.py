"""A code: a stretch of a message that a program reads, and a person does not."""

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
