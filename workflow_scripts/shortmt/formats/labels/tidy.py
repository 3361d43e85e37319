"""The tidy form of people's labels, and how single ratings are averaged into it."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shortmt.errors import UserError, suggest
from shortmt.text.languages import codes_of, same_pair

KINDS = ("addition", "omission", "mistranslation", "hallucination", "wrong_language", "severe")
FIGURES = ("score", "errors", *KINDS)
Span = tuple[int, int]


# Such as ref, refB, ref-A, ref.A, refA.en and Human-B.
HUMAN = re.compile(r"(?i:ref(erence)?|human)([-_. ]?[A-Za-z0-9]([-_.].*)?)?")
Row = tuple[str, dict[str, str]]
"""A row of a table of labels: its place in the file, and its cells by column."""


@dataclass(frozen=True)
class Rating:
    """One person's judgement of one translation."""

    system: str
    segment: Hashable
    document: str
    source: str
    output: str
    figures: Mapping[str, float]
    """Those of `FIGURES` that the rater gave, and any other tool's `score_<tool>`."""
    references: tuple[str, ...] = ()
    added: Sequence[Span] = ()
    omitted: Sequence[Span] = ()
    is_human: bool = False


@dataclass(frozen=True)
class Labels:
    """People's labels, with a row of `table` for each translation that was rated.

    The columns are:

    - `system`, `segment` (a number that all translations of a source share) and `document`.
    - `source`, `output`, and `references`, a tuple.
    - `is_human`: whether the translation is itself a reference translation.
    - `raters`, and their mean `score`. Higher is better.
    - `errors`, and each of `KINDS`: the mean count of such errors per rater, where a yes counts
      as 1. NaN means that the raters were not asked.
    - `added` and `omitted`: the character spans of additions in `output`, and of omissions in
      `source`.
    - `score_<tool>`: another tool's score, or NaN where it gave none.
    """

    table: pd.DataFrame
    pair: str | None = None
    """The language pair, if it was given or the labels state it."""
    files: Sequence[Path] = ()

    def where(self, rows: ArrayLike) -> "Labels":
        """The labels of only some translations. `rows` has a truth value for each."""
        return replace(self, table=self.table.loc[np.asarray(rows, bool)].reset_index(drop=True))

    @property
    def kinds(self) -> list[str]:
        """The kinds of error that the raters were asked about."""
        return [kind for kind in KINDS if self.table[kind].notna().any()]


def averaged(ratings: Iterable[Rating], place: object) -> pd.DataFrame:
    """Build the table of `Labels` from single ratings."""
    numbers: dict[Hashable, int] = {}
    groups: dict[tuple[str, int], list[Rating]] = {}
    for rating in ratings:
        number = numbers.setdefault(rating.segment, len(numbers) + 1)
        groups.setdefault((rating.system, number), []).append(rating)
    if not groups:
        raise UserError(
            f"{place} holds no rated translation. Fill the labels in, or check the path."
        )
    rows = []
    for (system, number), group in groups.items():
        first = group[0]
        row: dict[str, object] = {
            "system": system,
            "segment": number,
            "document": first.document,
            "source": first.source,
            "output": first.output,
            "references": first.references,
            "is_human": first.is_human,
            "raters": len(group),
            "added": tuple(sorted({span for one in group for span in one.added})),
            "omitted": tuple(sorted({span for one in group for span in one.omitted})),
        }
        for name in dict.fromkeys([*FIGURES, *(name for one in group for name in one.figures)]):
            given = [one.figures[name] for one in group if name in one.figures]
            # Sums of 0.1 differ in their last bits by order, which would break ties.
            row[name] = round(sum(given) / len(given), 9) if given else float("nan")
        rows.append(row)
    return pd.DataFrame(rows)


def chosen_references(wanted: Sequence[str], known: Sequence[str], place: object) -> list[str]:
    """The references that the user named, or else all of them."""
    for name in wanted:
        if name not in known:
            raise UserError(f"{place} has no reference '{name}'. {suggest(name, known)}")
    return list(dict.fromkeys(wanted or known))


def chosen_pair(wanted: str | None, stated: Iterable[str], place: object, what: str) -> str:
    """The pair to read, of those that the labels state. `what` is what a message calls them."""
    known = list(dict.fromkeys(stated))
    fitting = [one for one in known if wanted is None or same_pair(one, wanted)]
    if not fitting:
        raise UserError(f"{place} has no {what} for {wanted}. {suggest(wanted, known)}")
    if wanted in fitting:
        return wanted
    if wanted and len(fitting) > 1:  # They may differ in their regions or scripts.
        fitting = [one for one in fitting if codes_of(one) == codes_of(wanted)] or fitting
    if len(fitting) > 1:
        raise UserError(f"{place} has several pairs. Choose --pair from {', '.join(fitting)}.")
    return fitting[0]
