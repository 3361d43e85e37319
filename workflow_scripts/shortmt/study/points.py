"""A system's place in a grid, and the name that it takes from there."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from shortmt.sections import Section

Criterion = Literal["advice", "short_ter", "short_chrf", "ter", "chrf"]
LONGEST_NAME = 64


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def as_word(value: Any) -> str:
    """A grid's value, as a name or a table shows it."""
    if isinstance(value, list):
        return "_".join(map(as_word, value))
    text = "none" if value is None else value if isinstance(value, str) else json.dumps(value)
    return text.removesuffix(".0") if isinstance(value, float) else text


class GridPoint(Section):
    """A system's place in a grid."""

    grid: str
    """The name of the system that has the grid."""
    values: dict[str, Any] = Field(default={})
    """The point's value for each of the grid's keys."""
    is_candidate: bool = True
    """False for a system that only serves the points: a model that they share, or a control."""
    shares: bool = False
    """Whether the point only decodes, with a model that its grid makes for several points."""
    choose_by: Criterion = "advice"
    """As in the system that has the grid."""

    @property
    def label(self) -> str:
        return ", ".join(f"{key}={as_word(value)}" for key, value in sorted(self.values.items()))

    def name(self, suffix: str = "") -> str:
        """A system's name, which depends on neither the order of keys nor the other points."""
        ends = Counter(key.rpartition(".")[2] for key in self.values)
        parts = []
        for key, value in sorted(self.values.items()):
            end = key.rpartition(".")[2]
            parts.append(f"{end if ends[end] == 1 else key}-{as_word(value)}")
        whole = ".".join([self.grid + suffix, *parts])
        safe = re.sub(r"[^A-Za-z0-9._-]+", "_", whole)
        if safe == whole and len(whole) <= LONGEST_NAME:
            return whole
        return f"{safe[: LONGEST_NAME - 9]}-{digest(whole)}"

    def serving(self, keys: Iterable[str]) -> "GridPoint":
        """The place of a system that serves all points with the same values for `keys`."""
        values = {key: self.values[key] for key in keys}
        return GridPoint(grid=self.grid, values=values, is_candidate=False)
