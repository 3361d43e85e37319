"""A quick test of whether any of many regular expressions could match a text."""

import re
from collections.abc import Collection, Iterable
from itertools import groupby
from re import _parser  # type: ignore[attr-defined]
from typing import Any


def _needed(parsed: Iterable[tuple[Any, Any]]) -> set[str]:
    """Strings of which every match has one, and as long as can be. At worst, the empty string."""
    choices = [{""}]
    for kind, run in groupby(parsed, lambda item: item[0]):
        values = [value for _, value in run]
        if kind is _parser.LITERAL:
            choices.append({"".join(map(chr, values))})
        elif kind is _parser.BRANCH:
            choices += (set[str]().union(*map(_needed, branches)) for _, branches in values)
    return max(choices, key=lambda strings: min(len(one.encode()) for one in strings))


def _as_tree(strings: Collection[str]) -> str:
    """A pattern that tests a shared start only once."""
    if "" in strings:
        return ""
    groups = groupby(sorted(strings), lambda string: string[0])
    branches = [re.escape(start) + _as_tree([one[1:] for one in own]) for start, own in groups]
    return branches[0] if len(branches) == 1 else f"(?:{'|'.join(branches)})"


def hint_of(patterns: Iterable[str]) -> re.Pattern[str]:
    """A pattern that is found wherever one of these is, and that is far quicker to search for.

    The patterns must have no flags.
    """
    return re.compile(_as_tree(set[str]().union(*(_needed(_parser.parse(p)) for p in patterns))))
