"""Cuts the batches of an update into forward passes, which the devices share and which fit them.

However it is cut, the update keeps its pairs, and so its gradient.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import ParamSpec, TypeVar

import numpy as np
import torch

from shortmt.errors import UserError
from shortmt.progress import log
from shortmt.remedies.mix import Indices
from shortmt.training.settings import Model
from shortmt.usage import SHARE

WORTH_A_CUT = 0.15  # Split a batch if that saves this much padding, as a share of the token limit.
# The largest forward pass, as a multiple of `training.batch_tokens`. A larger one would only add
# padding. The cap also ensures that lowering that setting fixes an out-of-memory error.
LARGEST_PASS = 4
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


def _within(batch: Indices, sizes: Indices, limit: int) -> list[Indices]:
    """Split a batch until each piece has at most `limit` padded tokens, and little padding."""
    if len(batch) == 1:
        return [batch]
    batch = batch[np.argsort(sizes[batch], kind="stable")]
    longest = sizes[batch[-1]]
    savings = np.arange(1, len(batch)) * (longest - sizes[batch[:-1]])
    if savings.max() > WORTH_A_CUT * limit:
        cut = int(savings.argmax()) + 1
    elif len(batch) * longest > limit:
        cut = len(batch) // 2
    else:
        return [batch]
    return _within(batch[:cut], sizes, limit) + _within(batch[cut:], sizes, limit)


def deal(batches: list[Indices], sizes: Indices, limit: int, devices: int) -> list[list[Indices]]:
    """Share an update among devices, in pieces of at most `limit` tokens with their padding."""
    ways = math.ceil(devices / len(batches))
    pieces = [
        piece
        for batch in batches
        for part in np.array_split(batch, min(ways, len(batch)))
        for piece in _within(part, sizes, limit)
    ]
    return [pieces[device::devices] for device in range(devices)]


def _filled(ordered: Indices, limit: int) -> list[int]:
    """Split descending sizes into the fewest pieces of `limit` padded tokens; return their ends."""
    ends = [0]
    while ends[-1] < len(ordered):
        ends.append(ends[-1] + max(1, limit // int(ordered[ends[-1]])))
    return ends[1:]


def pool(batches: list[Indices], sizes: Indices, limit: int, devices: int) -> list[list[Indices]]:
    """Like `deal`, but merge the batches first, so that each device runs the fewest passes.

    The update has the same pairs, and so the same gradient. The pieces are as even as possible.
    """
    pairs = np.concatenate(batches)
    pairs = pairs[np.argsort(-sizes[pairs], kind="stable")]
    ordered = sizes[pairs]
    most = devices * math.ceil(len(_filled(ordered, limit)) / devices)
    even = bisect_left(range(limit + 1), True, key=lambda n: len(_filled(ordered, n)) <= most)
    pieces = np.split(pairs, _filled(ordered, even)[:-1])
    return [pieces[device::devices] for device in range(devices)]


def training_bytes(model: Model, vocabulary: int) -> int:
    """Estimate the bytes that one token needs for the backward pass, in float32.

    This counts the activations, and the logits and log probabilities with their gradients.
    """
    layers = model.encoder_layers + model.decoder_layers
    return 4 * (4 * vocabulary + layers * (20 * model.width + 3 * model.feed_forward))


def training_tokens(memory: int, model: Model, vocabulary: int, batch_tokens: int) -> int:
    """Return the maximum tokens in one forward pass, including padding."""
    fit = int(SHARE * memory / training_bytes(model, vocabulary))
    return min(fit, LARGEST_PASS * batch_tokens)
