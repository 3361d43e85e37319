"""The experiment `thin`: drops short training pairs, to test if their rarity harms short texts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from shortmt.errors import UserError
from shortmt.formats.prepared import bucket_indices
from shortmt.remedies.base import Remedy

if TYPE_CHECKING:
    from shortmt.remedies.mix import Mix


class Thinning(Remedy):
    systems: ClassVar[dict[str, dict[str, Any]]] = {
        "thin": {"thin": 0.1},
        "thin-30": {"thin": 0.3},
        "thin-1": {"thin": 0.01},
    }

    thin: float | None = Field(default=None, gt=0, le=1)
    """As an experiment, keep only this share of the short training pairs."""

    def drawn(self, mix: Mix) -> Mix:
        """With the same seed, a smaller share keeps a subset of what a larger share keeps.

        Pairs that remedies added are never dropped.
        """
        import numpy as np

        assert self.thin
        short = np.flatnonzero(bucket_indices(mix.lengths[: mix.given], mix.buckets) == 0)
        order = np.random.default_rng(mix.seed).permutation(short)
        thinned = mix.without(order[round(self.thin * len(short)) :])
        if not thinned.pairs:
            raise UserError("`thin` leaves no training pair. Raise it.")
        return thinned
