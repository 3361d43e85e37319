"""Joins another tool's scores to the labels, by their texts."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np
import pandas as pd

from shortmt.errors import UserError
from shortmt.formats.labels.matching import squeezed
from shortmt.formats.labels.table import number_in, open_table
from shortmt.formats.streams import Input
from shortmt.formats.text import clean


def _key(*texts: str) -> tuple[str, ...]:
    # translations.tsv puts a quote before a text that a spreadsheet would take for a formula.
    return tuple(squeezed(clean(text)).lstrip("'") for text in texts)


def outside_scores(tool: str, files: Sequence[Input], table: pd.DataFrame) -> list[float]:
    """The tool's score for each row of `table`, or NaN where it gave none."""
    if not re.fullmatch(r"\w[\w.-]*", tool):
        raise UserError(f"Name the score {tool!r} with letters and digits, such as 'comet'.")
    given = defaultdict(list)
    for file in files:
        names, rows = open_table(file)
        column = tool.lower().replace("-", "_")
        # Without this check, a copy of translations.tsv would pass people's scores as the tool's.
        if column not in names and ("score" not in names or "raters" in names):
            raise UserError(f"{file} has no column `{tool}`. Put the tool's scores in one.")
        for place, row in rows:
            if (value := number_in(row.get(column, row.get("score", "")), place, tool)) is not None:
                given[_key(row["source"], row["output"])].append(value)
    keys = map(_key, table["source"], table["output"])
    found = [fmean(given[key]) if key in given else np.nan for key in keys]
    if np.isnan(found).all():
        raise UserError(
            f"{tool}: no source and output in {', '.join(map(str, files))} is among the labels. "
            "Score the texts of translations.tsv, which --out writes."
        )
    return found
