"""Mixed precision on a CPU: linear layers multiply in bfloat16, and all else stays in float32.

torch's autocast would not do. oneDNN compiles a kernel for each shape of product, which takes
longer than a small product and keeps most of a megabyte, and batches of text seldom have the same
shape twice. So rows are padded to a few sizes here, and attention is left to float32.
"""

from collections.abc import Collection
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from shortmt import devices

NARROWEST = 128  # Narrower products are too cheap to be worth converting for.


def precision(setting: str, width: int) -> str:
    """What the setting `cpu_precision` means on this CPU, for a model of this width."""
    return "bf16" if setting == "auto" and width >= NARROWEST and devices.has_bfloat16() else "fp32"


def _rows(values: Tensor) -> Tensor:
    """A matrix in bfloat16, with rows of zeros up to one of 16 sizes in each doubling."""
    count = values.shape[:-1].numel()
    step = max(16, 1 << count.bit_length() >> 5)
    rows = values.new_empty((count + -count % step, values.shape[-1]), dtype=torch.bfloat16)
    rows[:count].view(values.shape).copy_(values)
    rows[count:].zero_()
    return rows


def _shaped(rows: Tensor, shape: torch.Size, dtype: torch.dtype) -> Tensor:
    return rows[: shape.numel()].view(*shape, rows.shape[1]).to(dtype)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, dtype: Any) -> Tensor:
        rows, weight = _rows(x), weight.bfloat16()
        ctx.save_for_backward(rows if ctx.needs_input_grad[1] else None, weight)
        ctx.dtype = x.dtype
        y = torch.nn.functional.linear(rows, weight, None if bias is None else bias.bfloat16())
        return _shaped(y, x.shape[:-1], dtype)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (rows, weight), wanted, own = ctx.saved_tensors, ctx.needs_input_grad, _rows(gradient)
        return (
            _shaped(own @ weight, gradient.shape[:-1], ctx.dtype) if wanted[0] else None,
            own.T @ rows if wanted[1] else None,
            own.sum(0) if wanted[2] else None,
            None,
        )


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, dtype: Any = torch.float32) -> Any:
    return _Product.apply(x, weight, bias, dtype)  # type: ignore[no-untyped-call]


def _through(layer: torch.nn.Linear, dtype: torch.dtype, x: Tensor) -> Any:
    return linear(x, layer.weight, layer.bias, dtype)


def dropout(layer: Any, x: Tensor) -> Tensor:
    """From 16 bits of a fast generator for each value. Drawing takes most of torch's time."""
    if not (layer.training and 0 < layer.p < 1):
        return torch.nn.functional.dropout(x, layer.p, layer.training)
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-x.numel() // 4))
    draws = torch.from_numpy(bits.view(np.int16)[: x.numel()]).view(x.shape)
    kept = draws.ge_(int(layer.p * 2**16) - 2**15).to(x.dtype)
    return x * kept.mul_(1 / (1 - layer.p))


def use_in(
    model: torch.nn.Module, unconverted: Collection[object], dropouts: type = torch.nn.Dropout
) -> None:
    """The layers in `unconverted` give bfloat16, which spares converting their wide outputs."""
    for layer in model.modules():
        if type(layer) is torch.nn.Linear and min(layer.weight.shape) >= NARROWEST:
            dtype = torch.bfloat16 if layer in unconverted else torch.float32
            layer.forward = partial(_through, layer, dtype)  # type: ignore[method-assign]
        elif type(layer) is dropouts:
            layer.forward = partial(dropout, layer)
