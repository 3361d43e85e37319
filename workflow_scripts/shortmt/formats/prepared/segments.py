"""The table that says, for each line of a split, where it is from and how long its source is."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shortmt.files import iter_lines
from shortmt.formats.prepared.files import DataFiles
from shortmt.text.buckets import Buckets

if TYPE_CHECKING:
    import pandas as pd

# `document` is a number, and 0 where the corpus has no ids. `run` is 1 where it has none, and
# a run of lines that was held out together stands for the document.
COLUMNS = ("line", "part", "document", "run", "origin", "words", "subwords")


def read_segments(data: DataFiles, split: str, columns: Sequence[str] = COLUMNS) -> "pd.DataFrame":
    import pandas as pd  # It takes longer to load than a short search takes.

    types = {column: str if column in ("part", "origin") else np.int32 for column in columns}
    return pd.read_csv(
        data.segments(split), sep="\t", usecols=list(columns), dtype=types, keep_default_na=False
    )


def read_lengths(data: DataFiles, split: str, unit: str = "subwords") -> list[int]:
    rows = (line.split("\t") for line in iter_lines(data.segments(split)))
    column = next(rows).index(unit)
    return [int(row[column]) for row in rows]


def bucket_indices(lengths: ArrayLike, buckets: Buckets) -> NDArray[np.intp]:
    return np.searchsorted(buckets.edges, np.asarray(lengths), side="left")
