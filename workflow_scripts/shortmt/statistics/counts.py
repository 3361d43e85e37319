"""One system's per-segment counts over all its seeds, and their sums."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.metrics.scorer import NOT_COUNTS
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
    resampled: dict[Hashable, Values] = field(default_factory=dict, init=False, compare=False)
    """The sums that `Bootstrap` keeps, since several tables need the same."""

    @classmethod
    def of(
        cls,
        seeds: Sequence[pd.DataFrame | Iterable[pd.DataFrame]],
        segments: int,
        weights: Values | None = None,
        zeros: Callable[[tuple[int, ...]], Array] = np.zeros,
    ) -> "Counts":
        """From each seed's records, whole or in blocks, which are indexed by segment."""
        blocks = [iter([own] if isinstance(own, pd.DataFrame) else own) for own in seeds]
        firsts = [next(own) for own in blocks]
        shared = (name for name in firsts[0].columns if all(name in first for first in firsts))
        names = [name for name in shared if name not in NOT_COUNTS]
        columns = ["segments", *names] + ([] if weights is None else ["weight"])
        values = zeros((segments, len(seeds), len(columns)))
        for seed, first in enumerate(firsts):
            for block in chain([first], blocks[seed]):
                rows = np.ones((len(block), len(columns)))
                rows[:, 1 : 1 + len(names)] = block[names].to_numpy(float)
                if weights is not None:
                    rows[:, 1:] *= weights[block.index, None]  # All but `segments`.
                values[block.index, seed] = rows
        return cls(columns, values)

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
