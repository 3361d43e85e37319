"""One system's per-segment counts over all its seeds, and their sums."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.metrics.sums import Values
from shortmt.spool import Array

Mask = NDArray[np.bool_]
ROWS_AT_ONCE = 16_384


@dataclass(frozen=True)
class Counts:
    columns: list[str]
    """The column names. The first, `segments`, is 1 for a segment with a record and otherwise 0."""
    values: Array
    """The counts, with the shape (segment, seed, column). A large diagnosis has them on disk."""

    @classmethod
    def of(cls, seeds: Sequence[pd.DataFrame], segments: int) -> "Counts":
        """From one frame of counts for each seed, indexed by segment."""
        columns = [name for name in seeds[0].columns if all(name in frame for frame in seeds)]
        values = np.zeros((segments, len(seeds), 1 + len(columns)))
        for seed, frame in enumerate(seeds):
            values[frame.index, seed, 0] = 1
            values[frame.index, seed, 1:] = frame[columns].to_numpy(float)
        return cls(["segments", *columns], values)

    def _blocks(self, rows: Mask) -> Iterator[Values]:
        """At least one block, which may be empty."""
        segments = np.arange(self.values.shape[0])[rows]
        for start in range(0, len(segments) or 1, ROWS_AT_ONCE):
            yield self.values[segments[start : start + ROWS_AT_ONCE]]

    def column(self, name: str, rows: Mask) -> Values:
        """One column of `rows`, with the shape (segment, seed)."""
        index = self.columns.index(name)
        return np.concatenate([block[..., index].copy() for block in self._blocks(rows)])

    def sums(self, rows: Mask, weights: Values | None = None) -> dict[str, Values]:
        """Sum each column over `rows` by seed, and also by resample if `weights` are given."""
        if weights is None:
            totals = np.zeros(self.values.shape[1:])
            for block in self._blocks(rows):  # Row by row, so that blocks change no rounding.
                totals = np.concatenate([totals[None], block]).sum(axis=0)
        else:
            totals = np.tensordot(weights, self.values[rows], 1)
        return {column: totals[..., index] for index, column in enumerate(self.columns)}
