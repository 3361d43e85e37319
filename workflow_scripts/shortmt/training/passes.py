"""Splits the forward passes of an update until they fit in a device's memory.

The update keeps its pairs, and so its gradient.
"""

import math
from collections.abc import Callable, Sequence
from typing import ParamSpec, TypeVar

import torch

from shortmt.errors import UserError
from shortmt.progress import log
from shortmt.remedies.mix import Indices

P = ParamSpec("P")
T = TypeVar("T")


class PassTooLarge(RuntimeError):
    """A forward or backward pass ran out of memory, before the processes had exchanged anything.

    So one process can try again by itself, while the others wait for its gradients.
    """


def as_a_pass(work: Callable[P, T]) -> Callable[P, T]:
    """`work`, raising `PassTooLarge` where it runs out of memory."""

    def guarded(*arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            return work(*arguments, **keywords)
        except torch.OutOfMemoryError:
            raise PassTooLarge from None

    return guarded


class Passes:
    def __init__(self, cure: str) -> None:
        """`cure` says what to do if not even one pair fits."""
        self._cure, self._limit = cure, math.inf

    def _within_limit(self, piece: Indices, sizes: Indices) -> list[Indices]:
        if len(piece) == 1 or len(piece) * sizes[piece].max() <= self._limit:
            return [piece]
        halves = piece[: len(piece) // 2], piece[len(piece) // 2 :]
        return [part for half in halves for part in self._within_limit(half, sizes)]

    def run(
        self, work: Callable[[list[Indices]], T], pieces: Sequence[Indices], sizes: Indices
    ) -> T:
        """Call `work`, which must begin by clearing any gradients, with pieces that fit."""
        while True:
            own = [part for piece in pieces for part in self._within_limit(piece, sizes)]
            try:
                return work(own)
            except PassTooLarge:
                pass  # The exception holds the pass's tensors until this block ends.
            divisible = [len(piece) * int(sizes[piece].max()) for piece in own if len(piece) > 1]
            if not divisible:
                raise UserError(f"The GPU ran out of memory on a single pair. {self._cure}")
            self._limit = max(divisible) // 2
            torch.cuda.empty_cache()
            log.info("Out of memory, so a pass now has at most %s tokens", self._limit)
