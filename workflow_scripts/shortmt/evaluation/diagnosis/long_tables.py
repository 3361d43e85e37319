"""The tables of a diagnosis that have a row for each output, and so may not fit in memory."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

Blocks = Callable[[], Iterable[pd.DataFrame]]


class LongTable:
    """A field that reads as a data frame. If it is given as blocks, its first use joins them."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, diagnosis: object, owner: object = None) -> pd.DataFrame:
        if diagnosis is None:  # A dataclass's field has no value in the class.
            raise AttributeError(self._name)
        fields: dict[str, Any] = vars(diagnosis)
        if not isinstance(fields[self._name], pd.DataFrame):
            fields[self._name] = pd.concat(fields[self._name](), ignore_index=True)
        table: pd.DataFrame = fields[self._name]
        return table

    def __set__(self, diagnosis: object, table: pd.DataFrame | Blocks) -> None:
        vars(diagnosis)[self._name] = table


def blocks_of(diagnosis: object, name: str) -> Iterable[pd.DataFrame]:
    """Any table of a diagnosis in blocks of rows, without joining a long one."""
    table = vars(diagnosis)[name]
    return [table] if isinstance(table, pd.DataFrame) else table()
