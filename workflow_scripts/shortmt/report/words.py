"""The page's tables on words: the commonest edits, and accuracy by frequency."""

from typing import Any

import pandas as pd

from shortmt.report.grid import Grid, figure, headed
from shortmt.statistics.phrases import KINDS
from shortmt.statistics.word_accuracy import BANDS
from shortmt.text.buckets import ALL
from shortmt.tsv import dicts_of, grouped

MOST_WORDS, MOST_PHRASES = 10, 5
COUNTED_IN = {"train": "the training text", "reference": "the first reference"}


def _edit_grid(kind: str, rows: list[Any], is_baseline: bool) -> Grid:
    columns = {"count": "times", "occurrences": "of"}
    if not is_baseline:
        columns["baseline_count"] = "baseline"

    def cells(row: Any) -> list[str]:
        text = row["phrase"] + (f" → {row['replacement']}" if kind == "changed" else "")
        return [text, *(f"{row[column]:,}" for column in columns)]

    words = [row for row in rows if row["words"] == 1][:MOST_WORDS]
    longer = [row for row in rows if row["words"] > 1][:MOST_PHRASES]
    groups = [list(map(cells, part)) for part in (words, longer) if part]
    return Grid([kind, *columns.values()], groups)


def phrase_grids(phrases: pd.DataFrame, baseline: str) -> dict[str, list[Grid]]:
    """For each system, a table for each kind of edit that it makes."""
    grids = {}
    for system, rows in grouped(dicts_of(phrases), "system").items():
        own = grouped(rows, "kind")
        grids[str(system)] = [_edit_grid(k, own[k], system == baseline) for k in KINDS if k in own]
    return grids


def bands_in(accuracy: pd.DataFrame) -> list[str]:
    """The bands of frequency that hold any of the reference's words."""
    present = set(accuracy[accuracy["reference_words"] > 0]["frequency"])
    return [band for band in BANDS if band in present]


def _accuracy(row: Any) -> list[str]:
    bounds = "" if pd.isna(row["low"]) else f"{row['low']:.1f} to {row['high']:.1f}"
    return [row["system"], *(figure(row[k], ".1f") for k in ("precision", "recall", "f1")), bounds]


def accuracy_grids(accuracy: pd.DataFrame, short: str) -> dict[str, Grid]:
    head = ["frequency", "reference words", "system", "precision", "recall", "F", "95% interval"]
    grids = {}
    for name, bucket in (("short texts", short), ("all texts", ALL)):
        rows, groups = accuracy[accuracy["bucket"] == bucket], []
        by_band = grouped(dicts_of(rows), "frequency")
        for band in bands_in(rows):
            own = by_band[band]
            groups.append(headed([band, f"{own[0]['reference_words']:,.10g}"], map(_accuracy, own)))
        if groups:
            grids[name] = Grid(head, groups, (0, 2))
    return grids
