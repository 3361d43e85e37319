"""Finds the header of a table of labels, whatever its columns are called, and yields its rows."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from shortmt.errors import UserError
from shortmt.formats.delimited import HEADER_WITHIN, _cells
from shortmt.formats.spreadsheet import _grids
from shortmt.formats.streams import Input
from shortmt.formats.text import clean

WORKBOOKS = (".xlsx", ".xls", ".ods")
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
Row = tuple[str, dict[str, str]]


def _names(header: Sequence[str]) -> list[str]:
    names = [re.sub("[ -]", "_", clean(cell).lower()) for cell in header]
    for name, others in ALIASES.items():
        if found := next((one for one in (name, *others) if one in names), None):
            names[names.index(found)] = name
    return names


def _typed(cell: object) -> str:
    """A workbook's cell as it was typed. Whole numbers are stored as floats."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _layouts(file: Input) -> Iterator[Iterator[tuple[int, list[str]]]]:
    """Yield each sheet of a workbook, or a text file split at tabs and then as CSV."""
    if file.path.suffix.lower() in WORKBOOKS:
        for grid in _grids(file):
            yield enumerate((list(map(_typed, row)) for row in grid), 1)
    else:
        yield from (_cells(file, tabs) for tabs in (True, False))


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
    for lines in _layouts(file):
        for number, header in islice(lines, HEADER_WITHIN):
            names = _names(header)
            if {"source", "output"} <= set(names):
                for twice in (name for name in names if name and names.count(name) > 1):
                    raise UserError(
                        f"{file}, line {number}: two columns are '{twice}'. Rename one."
                    )
                return names, _rows(file, names, lines)
    raise UserError(
        f"{file} has no header with the columns `source` and `output` (or `target`). Name the "
        "columns as docs/meta-evaluate.md does."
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
