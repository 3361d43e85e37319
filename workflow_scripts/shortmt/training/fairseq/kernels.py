"""Puts faster kernels into fairseq's model, loss and optimiser. Checkpoints keep their form."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam

import shortmt.systems.fairseq.compat  # noqa: F401

# isort: split
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.modules import FairseqDropout, MultiheadAttention
from fairseq.optim.adam import Adam

from shortmt.training import bfloat16
from shortmt.training.loss import cross_entropy

VECTOR = 16  # torch's softmax along the last axis is several times slower on fewer values.


@torch.no_grad()
def _fused_step(optimizer: Any, closure: None = None) -> None:
    for group in optimizer.param_groups:
        by_step: dict[int, list[Any]] = {}  # LayerDrop leaves some weights without a gradient.
        for weight in (one for one in group["params"] if one.grad is not None):
            if not (state := optimizer.state[weight]):
                state |= {key: torch.zeros_like(weight) for key in ("exp_avg", "exp_avg_sq")}
            by_step.setdefault(state.get("step", 0), []).append(weight)
            state["step"] = state.get("step", 0) + 1
        for made, weights in by_step.items():
            states, (beta1, beta2) = [optimizer.state[one] for one in weights], group["betas"]
            adam(
                weights,
                [weight.grad for weight in weights],
                [state["exp_avg"] for state in states],
                [state["exp_avg_sq"] for state in states],
                [],
                list(torch.full([len(weights)], float(made), device=weights[0].device)),
                fused=True,
                decoupled_weight_decay=True,
                amsgrad=False,
                maximize=False,
                beta1=beta1,
                beta2=beta2,
                lr=group["lr"],
                weight_decay=group["weight_decay"],
                # fairseq adds it before correcting the bias, and torch after.
                eps=group["eps"] / (1 - beta2 ** (made + 1)) ** 0.5,
            )


def fuse(optimizer: Any) -> None:
    """If it is fairseq's Adam, have torch's fused kernel make the same steps."""
    if type(optimizer) is Adam:
        optimizer.step = partial(_fused_step, optimizer)


def _loss(criterion: Any, model: Any, output: Any, sample: Any, reduce: bool) -> Any:
    floor = criterion.eps / (output[0].shape[-1] - 1)
    return cross_entropy(output[0], sample["target"], criterion.padding_idx, floor)


def _attention(
    module: Any,
    linear: Callable[..., Tensor],
    query: Tensor,
    key: Tensor,
    key_padding_mask: Tensor | None = None,
    attn_mask: Tensor | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Attention over whole segments. On short ones, torch's fused kernel is slower on a CPU."""

    def heads(x: Tensor, *layers: Any) -> tuple[Tensor, ...]:
        weight, bias = (torch.cat([getattr(one, n) for one in layers]) for n in ("weight", "bias"))
        shape = len(x), -1, len(layers), module.num_heads, module.head_dim
        return linear(x, weight, bias).view(shape).permute(2, 1, 3, 0, 4).flatten(1, 2).unbind()

    if module.self_attention:
        q, k, v = heads(query, module.q_proj, module.k_proj, module.v_proj)
    else:
        (q,), (k, v) = heads(query, module.q_proj), heads(key, module.k_proj, module.v_proj)
    mask = q.new_zeros(()) if attn_mask is None else attn_mask
    if key_padding_mask is not None:
        padding = key_padding_mask.repeat_interleave(module.num_heads, 0)
        mask = torch.where(padding.unsqueeze(1), -math.inf, mask)
    scores = torch.baddbmm(mask, q, k.mT, alpha=module.scaling)
    if len(key) < VECTOR:
        weights = scores.permute(2, 0, 1).softmax(0).permute(1, 2, 0).contiguous()
    else:
        weights = scores.softmax(-1)
    mixed = torch.bmm(module.dropout_module(weights), v)
    return module.out_proj(mixed.transpose(0, 1).reshape(query.shape)), None


def use_in(model: Any, criterion: Any, on_cpu: bool, in_bfloat16: bool) -> None:
    if type(criterion) is LabelSmoothedCrossEntropyCriterion:
        criterion.compute_loss = partial(_loss, criterion)
    linear = bfloat16.linear if in_bfloat16 else torch.nn.functional.linear
    for module in model.modules():
        if on_cpu and isinstance(module, MultiheadAttention):
            module.forward = partial(_attention, module, linear)
    if in_bfloat16:
        wide = [layer.fc1 for layer in (*model.encoder.layers, *model.decoder.layers)]
        bfloat16.use_in(model, [*wide, model.decoder.output_projection], FairseqDropout)
