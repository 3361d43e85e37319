"""The label-smoothed cross-entropy, with a gradient that is made in place.

Autograd would make several more tensors of the logits' size, the largest of a pass.
"""

import math
from typing import Any

import torch
from torch import Tensor


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, logits: Tensor, labels: Tensor, ignored: int, floor: float
    ) -> tuple[Tensor, Tensor]:
        counts = labels.ne(ignored).unsqueeze(-1)
        labels, peak = labels.unsqueeze(-1) * counts, 1 - floor * logits.shape[-1]
        scores = logits.to(torch.float32, copy=True)
        scores -= scores.amax(-1, keepdim=True)
        right = scores.gather(-1, labels)
        expected = peak * right + floor * scores.sum(-1, keepdim=True) if floor else right
        odds = scores.mul_(1 / math.log(2)).exp2_()  # On a CPU, `exp` takes four times as long.
        total = odds.sum(-1, keepdim=True)
        ctx.save_for_backward(odds, total, labels, counts)
        ctx.floor, ctx.peak = floor, peak
        smoothed, plain = ((total.log() - one).where(counts, 0).sum() for one in (expected, right))
        ctx.mark_non_differentiable(plain)
        return smoothed, plain

    @staticmethod
    def backward(ctx: Any, scale: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        odds, total, labels, counts = ctx.saved_tensors
        scale = scale * counts
        gradient = odds.mul_(scale / total).scatter_add_(-1, labels, -ctx.peak * scale)
        return gradient.sub_(ctx.floor * scale) if ctx.floor else gradient, None, None, None


def cross_entropy(
    logits: Tensor, labels: Tensor, ignored: int, floor: float
) -> tuple[Tensor, Tensor]:
    """The loss in nats with smoothing and without, summed over the labels that are not `ignored`.

    `floor` is the probability that smoothing gives each wrong symbol.
    """
    return _CrossEntropy.apply(logits, labels, ignored, floor)  # type: ignore[no-untyped-call,no-any-return]
