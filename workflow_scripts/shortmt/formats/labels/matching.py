"""Finds which label belongs to which line of a system's output."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.errors import UserError, suggest

UNMATCHED = -1
# Different systems often agree on a line, but not on this share of them.
SAME_SYSTEM = 0.9


class Match(NamedTuple):
    run: int
    """Which of a system's outputs was rated, from 0."""
    rows: NDArray[np.int64]
    """For each line, the index of its row of labels, or `UNMATCHED`."""


def squeezed(text: str) -> str:
    """A text without its spaces, which rating tools and tokenisers change."""
    return "".join(text.split())


def _best(own: pd.DataFrame, sources: Sequence[str], runs: Sequence[Sequence[str]]) -> Match:
    """The run that has the most of these rated translations.

    A row is used once, so a line that recurs takes its labels in order and none counts twice.
    """
    last_first, found = own.sort_values("segment", kind="stable")[::-1], []
    for run, outputs in enumerate(runs):
        waiting = defaultdict(list)
        for row, *texts in last_first[["source", "output"]].itertuples():
            waiting[tuple(texts)].append(row)
        lines = (waiting[texts] for texts in zip(sources, outputs, strict=True))
        found.append(Match(run, np.array([rows.pop() if rows else UNMATCHED for rows in lines])))
    return max(found, key=_size)


def _size(match: Match) -> int:
    return int((match.rows != UNMATCHED).sum())


def _left_out(name: str, own: pd.DataFrame, match: Match, sources: Sequence[str]) -> list[str]:
    left = own.drop(match.rows[match.rows != UNMATCHED])
    free = {text: line for line, text in enumerate(sources, 1) if match.rows[line - 1] == UNMATCHED}
    lines = sorted(free[text] for text in left["source"] if text in free)
    reasons = [f"{len(lines)} with another output, as on line {lines[0]}"] if lines else []
    if len(left) > len(lines):
        reasons.append(f"{len(left) - len(lines)} with a source that is not among the lines")
    if not reasons:
        return []
    return [
        f"No line matches {len(left)} of {name}'s {len(own)} rated translations. These are left "
        f"out: {', and '.join(reasons)}."
    ]


def match_systems(
    table: pd.DataFrame, sources: Sequence[str], systems: Mapping[str, Sequence[Sequence[str]]]
) -> tuple[dict[str, Match], list[str]]:
    """Match each system's outputs to the labels of its name, or else to those with its texts.

    It never borrows single lines from other systems' labels. Those would be the easy lines, on
    which systems agree. Returns the matches, and a sentence for whatever did not match.
    """
    table = table.assign(**{side: table[side].map(squeezed) for side in ("source", "output")})
    rated = {str(name): own for name, own in table.groupby("system", sort=False)}
    sources, matches, warnings = list(map(squeezed, sources)), {}, []
    unclaimed = {name: own for name, own in rated.items() if name not in systems}
    for name, given in systems.items():
        runs, theirs = [list(map(squeezed, outputs)) for outputs in given], name
        if name not in rated:
            shares = {
                other: _size(_best(own, sources, runs)) / max(1, _shared(own, sources))
                for other, own in unclaimed.items()
            }
            theirs = max(shares, key=shares.__getitem__, default=name)
            if shares.get(theirs, 0) < SAME_SYSTEM:
                warnings.append(
                    f"The labels have no system with the name or the outputs of {name}. "
                    + (suggest(name, unclaimed) if len(rated) > 1 and unclaimed else "")
                )
                continue
            del unclaimed[theirs]
            if len(rated) > 1:
                warnings.append(f"{name} takes the labels of {theirs}, whose outputs it has.")
        match = _best(rated[theirs], sources, runs)
        shared = _shared(rated[theirs], sources)
        if 0 < _size(match) < SAME_SYSTEM * shared:
            raise UserError(
                f"Only {_size(match):,} of the {shared:,} translations that were rated for {name} "
                "are in its output, so the labels are another run's. Give the output that was "
                "rated, or call this system by another name."
            )
        warnings += _left_out(name, rated[theirs], match, sources)
        if _size(match):
            matches[name] = match
    if unused := [name for name, own in unclaimed.items() if not own["is_human"].all()]:
        warnings.append(f"The labels of these systems are not used: {', '.join(unused)}.")
    return matches, [warning.strip() for warning in warnings]


def _shared(own: pd.DataFrame, sources: Sequence[str]) -> int:
    """How many of these rated translations have a line with their source."""
    return (Counter(own["source"]) & Counter(sources)).total()
