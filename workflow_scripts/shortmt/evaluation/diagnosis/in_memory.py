"""Texts that come from Python: lists, arrays, series and data frames.

They are written to scratch files of JSON Lines, so that they get the same checks as any file.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from shortmt.errors import UserError

Data: TypeAlias = "Sequence[Any] | np.ndarray[Any, Any] | pd.Series[Any] | pd.DataFrame"
ARRAYS = (np.ndarray, pd.Index, pd.Series, pd.DataFrame)


def _cell(value: object, name: str) -> str:
    if not pd.api.types.is_scalar(value) or isinstance(value, bytes):
        raise UserError(f"{name} holds a {type(value).__name__}. Give one string for each segment.")
    if pd.isna(value):
        return ""
    return str(value)


def write(data: Data, path: Path, name: str, exact: bool = False) -> None:
    """With `exact`, 1.125 is written so that it cannot be taken for 1,125."""

    def text(value: object) -> str:
        is_fraction = exact and isinstance(value, float | np.floating) and np.isfinite(value)
        return f"{value:.17e}" if is_fraction else _cell(value, name)

    rows: list[Any]
    if isinstance(data, pd.DataFrame):
        names = list(map(str, data.columns))
        if len(set(names)) < len(names):
            raise UserError(f"{name} has two columns of one name. Rename one.")
        cells = data.itertuples(index=False, name=None)
        rows = [dict(zip(names, map(text, row), strict=True)) for row in cells]
    else:
        rows = list(map(text, data))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def check_order(first: "pd.Index[Any]", other: "pd.Index[Any]", name: str) -> None:
    """Rows are paired by position. pandas would pair these by their index, so refuse to guess."""
    if len(first) == len(other) and not first.equals(other) and set(first) == set(other):
        raise UserError(
            f"{name} has the index of the source in another order. Sort both alike, or pass a list."
        )
