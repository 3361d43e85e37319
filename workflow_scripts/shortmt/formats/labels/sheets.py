"""Reads the sheets of `shortmt rating-sheets` back, when raters have filled them in."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from shortmt.errors import UserError
from shortmt.formats import spreadsheet
from shortmt.formats.labels.tidy import Rating
from shortmt.formats.outputs import is_written_by
from shortmt.formats.streams import Input
from shortmt.progress import warn

COLUMNS = ("item", "source", "reference", "translation", "score")
KEY_COLUMNS = ("item", "rater", "pair", "line", "system")
SHEET_SUFFIXES = (".xlsx", ".xls", ".ods", ".csv", ".tsv", ".txt")
SCORE = re.compile(r"([1-4])(?:[.,]0*)?")


def _is_sheet(file: Path) -> bool:
    """Whether a file is a rating sheet, since an earlier run's tables may be in the same folder."""
    return file.suffix.lower() in SHEET_SUFFIXES and not is_written_by("ratings", file)


def sheets_in(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        # An open spreadsheet leaves a lock file beside itself.
        files = (file for file in sorted(path.iterdir()) if not file.name.startswith(("~", ".")))
        yield from filter(_is_sheet, files)


def _filled(sheet: Input, known: set[str], key: Path) -> Iterator[tuple[str, int, str]]:
    blank = 0
    for number, row in spreadsheet.rows(sheet, ("item", "score")):
        if not any(row.values()):
            continue
        place, item = f"{sheet}, row {number}", row["item"].lower()
        if item not in known:
            raise UserError(
                f"{place}: the item {row['item']!r} is not in {key}. Restore that cell, or give "
                "the key that was written with this sheet."
            )
        if not row["score"]:
            blank += 1
        elif match := SCORE.fullmatch(unicodedata.normalize("NFKC", row["score"])):
            yield item, int(match[1]), place
        else:
            raise UserError(f"{place}: the score {row['score']!r} is not 1, 2, 3 or 4. Correct it.")
    if blank:
        warn(f"{sheet}: {blank} rows have no score.")


def read_ratings(paths: Sequence[Path], key: Path, encoding: str | None = None) -> pd.DataFrame:
    """The rows of the key file, with a `score` for each row that was rated."""
    entries = pd.DataFrame([row for _, row in spreadsheet.rows(Input(key), KEY_COLUMNS)])
    known = set(entries.get("item", ()))
    scores: dict[str, int] = {}
    places: dict[str, str] = {}
    for sheet in sheets_in(paths):
        for item, score, place in _filled(Input(sheet, encoding=encoding), known, key):
            if item in scores:
                raise UserError(
                    f"{place}: this item is also rated in {places[item]}. Keep one copy of each "
                    "sheet, and give each rater a sheet of their own."
                )
            scores[item], places[item] = score, place
    if not scores:
        raise UserError(f"No score is filled in in {', '.join(map(str, paths))}. Check the path.")
    return entries.assign(score=entries["item"].map(scores))


def ratings(scored: pd.DataFrame, paths: Sequence[Path], encoding: str | None) -> Iterator[Rating]:
    """Join what `read_ratings` gave with the texts, which only the sheets hold."""
    texts = {
        row["item"].lower(): row
        for sheet in sheets_in(paths)
        for _, row in spreadsheet.rows(Input(sheet, encoding=encoding), COLUMNS)
    }
    for entry in scored.dropna(subset="score").to_dict("records"):
        row = texts[entry["item"]]
        given = row["source"], row["translation"], {"score": entry["score"]}, (row["reference"],)
        yield Rating(entry["system"], entry["line"], "", *given)
