"""Reads a table of labels, whatever its columns are called.

Unless it is MQM's, each row is one rating: a score, yes/no labels or counts, or both.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from shortmt.errors import UserError
from shortmt.formats.delimited import HEADER_WITHIN, csv_cells, tsv_cells
from shortmt.formats.labels.tidy import HUMAN, KINDS, Rating, Row, chosen_references
from shortmt.formats.registry import format_of
from shortmt.formats.roles import OUTSIDE
from shortmt.formats.spreadsheet import tables_in
from shortmt.formats.streams import Input
from shortmt.progress import warn
from shortmt.text.cleaning import clean

# Each column's other names, in order of preference.
ALIASES = {
    "source": ("src", "source_text", "source_segment"),
    "output": ("mt", "translation", "hypothesis", "hyp", "target", "tgt", "target_segment"),
    "system": ("system_id", "system_name", "sys", "model"),
    "document": ("doc", "document_id", "doc_name", "doc_id", "docid"),
    "segment": ("globalsegid", "seg_id", "segment_id", "line", "line_id", "docsegid"),
    "rater": ("rater_id", "annotator", "annotator_id"),
    "pair": ("lp", "langs", "language_pair"),
    "score": ("human_score", "esa", "esa_score", "da", "da_score", "rating"),
    "addition": ("additions",),
    "omission": ("omissions",),
    "mistranslation": ("mistranslations",),
    "hallucination": ("hallucinations",),
    "wrong_language": ("untranslated",),
    "severe": ("severe_error", "severe_errors"),
    "errors": ("error",),
}


ANSWERS = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}
REFERENCE = re.compile(r"ref(erence)?_?([a-z]|\d*)")
TOTAL = re.compile("(?i)(grand )?total:?|sum:?|average:?|mean:?")
# The corpus of Guerreiro et al. (2023) has three kinds of hallucination, and one other error.
HALLUCINATIONS = ("repetitions", "strong_unsupport", "full_unsupport")
COUNTED = (*KINDS, *HALLUCINATIONS, "named_entities", "errors")


def _names(header: Sequence[str]) -> list[str]:
    names = [re.sub("[ -]", "_", clean(cell).lower()) for cell in header]
    for name, others in ALIASES.items():
        if found := next((one for one in (name, *others) if one in names), None):
            names[names.index(found)] = name
    return names


def _rows(file: Input, names: list[str], lines: Iterable[tuple[int, list[str]]]) -> Iterator[Row]:
    # WMT's later headers end in a comment, which has no cells below it.
    needed = max(n for n, name in enumerate(names, 1) if name and not name.startswith("#"))
    needed -= names[needed - 1] in ("comment", "metadata")
    for number, cells in lines:
        place = f"{file}, line {number}"
        if not "".join(cells).strip() or _is_header(cells, names):
            continue
        if len(cells) < needed or "".join(cells[len(names) :]).strip():
            raise UserError(
                f"{place}: {len(cells)} columns, where the header has {len(names)}. Remove or "
                "quote the delimiter inside the text, or add the missing column."
            )
        yield place, dict(zip(names, [*cells, *[""] * len(names)], strict=False))


def _is_header(cells: list[str], names: list[str]) -> bool:
    """Whether a row repeats the header, as it does in files that were joined."""
    word = clean(cells[names.index("source")]).lower() if len(cells) == len(names) else ""
    return word in ("source", *ALIASES["source"]) and _names(cells) == names


def open_table(file: Input) -> tuple[list[str], Iterator[Row]]:
    """Return the columns' standard names, and each row with its place in the file."""
    is_tsv = format_of(replace(file, column="source")) == "tsv"
    for lines in tables_in(file, tsv_cells if is_tsv else csv_cells):
        for number, header in islice(lines, HEADER_WITHIN):
            names = _names(header)
            if {"source", "output"} <= set(names):
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise UserError(
                        f"{file}, line {number}: two columns are '{twice[0]}'. Rename one."
                    )
                return names, _rows(file, names, lines)
    cure = " If no tabs part its cells, end its name in .csv." if is_tsv else ""
    raise UserError(
        f"{file} has no header with the columns `source` and `output` (or `target`). Name the "
        f"columns as docs/human-evaluation.md does.{cure}"
    )


def number_in(cell: str, place: str, column: str) -> float | None:
    """A cell's number, or None if it is blank. A decimal comma is read as a point."""
    text = clean(cell).replace("\N{MINUS SIGN}", "-")
    if text.lower() in ("", "none", "null", "nan", "na", "n/a", "#n/a"):
        return None
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise UserError(f"{place}: `{column}` is {text!r}. Give a number, or leave it empty.")
    return value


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
    names: Sequence[str], rows: Sequence[Row], references: Sequence[str], file: object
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
        if row is rows[-1][1] and TOTAL.fullmatch(clean(row["source"] + row["output"])):
            raise UserError(f"{place} looks like a total. Remove it or, if it is none, move it up.")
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
