"""Reads the filled sheets of `shortmt rating-sheets` as labels."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from shortmt.evaluation.ratings.scores import sheets_in
from shortmt.evaluation.ratings.sheets import COLUMNS
from shortmt.formats import spreadsheet
from shortmt.formats.labels.tidy import Rating
from shortmt.formats.streams import Input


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
