"""Reads a table with a row for each rating: a score, yes/no labels or counts, or both."""

import re
from collections.abc import Iterable, Iterator, Sequence

from shortmt.errors import UserError
from shortmt.formats.labels.mqm import HUMAN
from shortmt.formats.labels.table import Row, number_in
from shortmt.formats.labels.tidy import KINDS, Rating, chosen_references
from shortmt.formats.text import clean
from shortmt.metrics.measures import OUTSIDE
from shortmt.progress import warn

ANSWERS = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}
REFERENCE = re.compile(r"ref(erence)?_?([a-z]|\d*)")
# The corpus of Guerreiro et al. (2023) has three kinds of hallucination, and one other error.
HALLUCINATIONS = ("repetitions", "strong_unsupport", "full_unsupport")
COUNTED = (*KINDS, *HALLUCINATIONS, "named_entities", "errors")


def _count(cell: str, place: str, column: str) -> float | None:
    if (answer := clean(cell).lower()) in ANSWERS:
        return ANSWERS[answer]
    refusal = UserError(f"{place}: `{column}` is {clean(cell)!r}. Write yes, no, or a count.")
    try:
        count = number_in(cell, place, column)
    except UserError:
        raise refusal from None
    if count is not None and count < 0:
        raise refusal
    return count


def _figures(place: str, row: dict[str, str]) -> dict[str, float]:
    cells = {name: _count(row[name], place, name) for name in COUNTED if name in row}
    counts = {name: count for name, count in cells.items() if count is not None}
    found = {name: count for name, count in counts.items() if name in KINDS}
    if parts := [counts[name] for name in HALLUCINATIONS if name in counts]:
        found.setdefault("hallucination", max(parts))
    # A row with a blank label is not known to be correct. The kinds may overlap, so none are added.
    if any(counts.values()) or "errors" in counts or (counts and len(counts) == len(cells)):
        found["errors"] = max(counts.values())
    if (score := number_in(row.get("score", ""), place, "score")) is not None:
        found["score"] = score
    return found


def ratings(
    names: Sequence[str], rows: Iterable[Row], references: Sequence[str], file: object
) -> Iterator[Rating]:
    if not {"score", *COUNTED} & set(names):
        raise UserError(
            f"{file} has no column of labels. Add `score`, or any of {', '.join(KINDS)}; or, for "
            "MQM, `category` and `severity`."
        )
    wanted = [re.sub("[ -]", "_", name.lower()) for name in references]
    used = chosen_references(wanted, list(filter(REFERENCE.fullmatch, names)), file)
    outputs: dict[tuple[str, ...], list[str]] = {}
    blank = []
    for place, row in rows:
        found = _figures(place, row)
        if not found or any(not clean(row[name]) for name in KINDS if name in row):
            blank.append(place)
        if not found:
            continue
        if not clean(row["source"] + row["output"]):
            raise UserError(f"{place} has labels but no texts. Remove it, if it is a total.")
        for tool in (name for name in names if name.startswith(OUTSIDE)):
            if (score := number_in(row[tool], place, tool)) is not None:
                found[tool] = score
        system = clean(row.get("system", "system"))
        if not system:
            raise UserError(f"{place}: the system is empty. Name it in every row.")
        segment = tuple(clean(row.get(name, "")) for name in ("document", "segment", "source"))
        # A system's second translation of the same source is another segment, not another rating.
        output, seen = clean(row["output"]), outputs.setdefault((system, *segment), [])
        if output not in seen:
            seen.append(output)
        yield Rating(
            system,
            (*segment, seen.index(output)),
            segment[0],
            segment[2],
            output,
            found,
            tuple(filter(None, (clean(row[name]) for name in used))),
            is_human=bool(HUMAN.fullmatch(system)),
        )
    if blank:
        warn(f"{blank[0]}: an empty label means unrated, not no. Rows like this: {len(blank)}.")
