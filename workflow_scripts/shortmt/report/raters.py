"""Shows the table `raters`: the errors that people marked, beside TER's edits on the same lines."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from shortmt.report.grid import Grid, figure
from shortmt.report.names import EDITS

# Each error that people mark, and the type of TER's edits that the paper takes for it.
TAKEN_FOR = {"addition": "over", "omission": "under", "mistranslation": "mistranslation"}
GAP = "short-rest"


def raters_legend(raters: pd.DataFrame) -> str:
    parts = {
        "The errors that people marked, for each 100 source words.": raters["error"] != "score",
        "Each is followed by the words that TER counts on the same lines. One error may span "
        "several words.": raters["judge"] == "ter",
        "score is people's mean score for a segment, and higher is better. An MQM score adds up a "
        "segment's errors, so it falls with length.": raters["error"] == "score",
    }
    return " ".join(text for text, applies in parts.items() if applies.any())


def _heading(error: str, judge: str) -> str:
    if error not in TAKEN_FOR:
        return error
    return EDITS[TAKEN_FOR[error]] if judge == "ter" else f"{error}s"


def shown(raters: pd.DataFrame) -> pd.DataFrame:
    """The rows for each 100 words, and people's scores, each with its column's `heading`."""
    rows = raters[raters["per"] != "100 segments"]
    return rows.assign(heading=list(map(_heading, rows["error"], rows["judge"])))


def overall(raters: pd.DataFrame) -> str:
    """The name of all rated systems together, or of the only one. Its rows come last."""
    return str(raters["system"].iloc[-1])


def _lines(rows: pd.DataFrame, headings: list[str]) -> Iterator[list[str]]:
    for bucket, some in rows.groupby("bucket", sort=False):
        own: Any = some.set_index("heading").reindex(headings)
        if own["mean"].isna().all():
            continue
        if bucket != GAP:
            rated = f"{some['translations'].max():,}"
            yield [str(bucket), rated, *(figure(value, ".2f") for value in own["mean"])]
            continue
        for name, key in (("short − rest", "mean"), ("  95% from", "low"), ("  to", "high")):
            yield [name, "", *(figure(value, "+.2f") for value in own[key])]


def rater_grids(raters: pd.DataFrame) -> dict[str, Grid]:
    """A table for all rated systems together, and then one for each."""
    rows, grids = shown(raters), {}
    headings = list(rows["heading"].unique())
    for system in dict.fromkeys([overall(raters), *rows["system"]]):
        own = rows[rows["system"] == system]
        parts = own[own["bucket"] != GAP], own[own["bucket"] == GAP]
        groups = [lines for part in parts if (lines := list(_lines(part, headings)))]
        grids[system] = Grid(["bucket", "translations", *headings], groups)
    return grids
