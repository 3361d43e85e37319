"""Reads filled rating sheets, and computes means, confidence intervals and rater agreement."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortmt.errors import UserError
from shortmt.formats import spreadsheet
from shortmt.formats.outputs import Outputs, is_written_by, written_with
from shortmt.formats.streams import Input
from shortmt.formats.text import NotText
from shortmt.metrics.sums import Values, ratio
from shortmt.progress import warn
from shortmt.statistics.intervals import Bootstrap
from shortmt.statistics.settings import Statistics

KEY_COLUMNS = ("item", "rater", "pair", "line", "system")
SHEET_SUFFIXES = (".xlsx", ".xls", ".ods", ".csv", ".tsv", ".txt")
SCORE = re.compile(r"([1-4])(?:[.,]0*)?")
# Each table, and how its header started in the releases that kept no checksums.
TABLES = {
    "ratings.tsv": "pair\tsystem\tratings\tmean\t",
    "agreement.tsv": "raters\toutputs\tkrippendorff_alpha\t",
}


def _unrecorded(path: Path) -> bool:
    (other,) = TABLES.keys() - {path.name}
    return written_with(path, path.with_name(other), TABLES[path.name])


def table_outputs(folder: Path, paths: Sequence[Path], key: Path) -> Outputs:
    """Refuse a folder in which the tables could not be written."""
    outputs = Outputs("ratings", "Choose another --out", [key, *sheets_in(paths)], _unrecorded)
    outputs.check(*(folder / name for name in TABLES))
    return outputs


def _is_sheet(file: Path) -> bool:
    """Whether a file is a rating sheet, since an earlier run's tables may be in the same folder."""
    if file.name in TABLES and (is_written_by("ratings", file) or _unrecorded(file)):
        return False
    return file.suffix.lower() in SHEET_SUFFIXES


def sheets_in(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        # An open spreadsheet leaves a lock file beside itself.
        files = (file for file in sorted(path.iterdir()) if not file.name.startswith(("~", ".")))
        yield from filter(_is_sheet, files)


def _filled(sheet: Path, known: set[str], key: Path) -> Iterator[tuple[str, int, str]]:
    def read(encoding: str | None) -> list[tuple[int, dict[str, str]]]:
        every = spreadsheet.rows(Input(sheet, encoding=encoding), ("item", "score"))
        return [(number, row) for number, row in every if any(row.values())]

    try:
        rows = read(None)
    except NotText:  # Only ids and digits are read, and older encodings agree on those.
        rows = read("latin-1")
    blank = 0
    for number, row in rows:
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


def read_ratings(paths: Sequence[Path], key: Path) -> pd.DataFrame:
    """The rows of the key file, with a `score` for each row that was rated."""
    entries = pd.DataFrame([row for _, row in spreadsheet.rows(Input(key), KEY_COLUMNS)])
    scores: dict[str, int] = {}
    places: dict[str, str] = {}
    for sheet in sheets_in(paths):
        for item, score, place in _filled(sheet, set(entries.get("item", ())), key):
            if item in scores:
                raise UserError(
                    f"{place}: this item is also rated in {places[item]}. Keep one copy of each "
                    "sheet, and give each rater a sheet of their own."
                )
            scores[item], places[item] = score, place
    if not scores:
        raise UserError(f"No score is filled in in {', '.join(map(str, paths))}. Check the path.")
    return entries.assign(score=entries["item"].map(scores))


def krippendorff_alpha(scores: Values) -> float:
    """Krippendorff's alpha for ordinal scores from 1 to 4, by unit and rater. NaN means unrated."""
    counts = np.stack([(scores == value).sum(axis=1) for value in range(1, 5)], axis=1)
    counts = counts[counts.sum(axis=1) > 1]
    totals = counts.sum(axis=0)
    ranks = np.cumsum(totals) - totals / 2
    distances = np.subtract.outer(ranks, ranks) ** 2
    observed = (((counts @ distances) * counts).sum(axis=1) / (counts.sum(axis=1) - 1)).sum()
    return float(1 - ratio(observed * (totals.sum() - 1), totals @ distances @ totals))


def agreement(ratings: pd.DataFrame) -> dict[str, float]:
    # An output that several systems share was rated once, and counts once.
    once = ratings.drop_duplicates("item")
    scores = once.pivot(index=["line", "system"], columns="rater", values="score").to_numpy(float)
    given = (~np.isnan(scores)).sum(axis=1)
    same = (scores[:, :, None] == scores[:, None, :]).sum() - given.sum()
    return {
        "raters": int((~np.isnan(scores)).any(axis=0).sum()),
        "outputs": int((given > 1).sum()),
        "krippendorff_alpha": krippendorff_alpha(scores),
        "exact_agreement": 100 * float(ratio(same, (given * (given - 1)).sum())),
    }


def means(ratings: pd.DataFrame) -> pd.DataFrame:
    """Each system's mean score and difference from the first, with 95% confidence intervals.

    Segments are resampled, and raters are treated as a study's seeds are.
    """
    rated = ratings.dropna(subset="score")
    lines, raters = rated["line"].unique(), rated["rater"].unique()
    systems = list(ratings["system"].unique())
    draws = Bootstrap(np.ones(len(lines), dtype=bool), np.arange(len(lines)), Statistics())
    weights = draws.weights(np.ones(len(lines), dtype=bool))

    def grid(system: str) -> Values:
        own = rated[rated["system"] == system].pivot(index="line", columns="rater", values="score")
        return own.reindex(index=lines, columns=raters).to_numpy(float)

    def estimate(scores: Values, *names: str) -> dict[str, float]:
        scores = scores[:, ~np.isnan(scores).all(axis=0)]
        if not scores.size:
            return {}
        totals, given = weights @ np.nan_to_num(scores), weights @ ~np.isnan(scores)
        whole = given.sum(axis=1, keepdims=True)
        mean = ratio(totals.sum(axis=1, keepdims=True), whole)
        # Each rater's influence on the pooled mean. With full sheets, that rater's own mean.
        found = draws.estimate(mean + scores.shape[1] * ratio(totals - mean * given, whole))
        low, high = np.clip([found.low, found.high], *((-3, 3) if "p" in names else (1, 4)))
        return dict(zip(names, (found.effect, low, high, found.p), strict=False))

    rows: list[dict[str, Any]] = []
    for system in systems:
        scores = grid(system)
        row = {"pair": ratings["pair"].iloc[0], "system": system, "baseline": systems[0]}
        row |= {"ratings": (~np.isnan(scores)).sum(), **estimate(scores, "mean", "low", "high")}
        if system != systems[0]:
            row |= estimate(scores - grid(systems[0]), "delta", "delta_low", "delta_high", "p")
        rows.append(row)
    columns = "pair system ratings mean low high baseline delta delta_low delta_high p"
    return pd.DataFrame(rows, columns=columns.split())
