"""Puts faster kernels into fairseq's model, loss and optimiser. Checkpoints keep their form."""

from functools import partial
from typing import Any

import torch
from torch.optim.adam import adam

import shortmt.systems.fairseq.compat  # noqa: F401

# isort: split
from fairseq.criterions.label_smoothed_cross_entropy import LabelSmoothedCrossEntropyCriterion
from fairseq.modules import FairseqDropout
from fairseq.optim.adam import Adam

from shortmt.training import bfloat16
from shortmt.training.fairseq.packing import Packing
from shortmt.training.loss import cross_entropy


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


def fuse_adam(optimizer: Any) -> None:
    """If it is fairseq's Adam, have torch's fused kernel make the same steps."""
    if type(optimizer) is Adam:
        optimizer.step = partial(_fused_step, optimizer)


def _loss(criterion: Any, model: Any, output: Any, sample: Any, reduce: bool) -> Any:
    floor = criterion.eps / (output[0].shape[-1] - 1)
    return cross_entropy(output[0], sample["target"], criterion.padding_idx, floor)


def fuse_loss(criterion: Any) -> None:
    """A plug-in may have chosen another criterion, which stays as it is."""
    if type(criterion) is LabelSmoothedCrossEntropyCriterion:
        criterion.compute_loss = partial(_loss, criterion)


def use_bfloat16(model: Any) -> None:
    """Set a Transformer up for bfloat16 on a CPU. From then on it takes `packed` samples."""
    wide = [layer.fc1 for layer in (*model.encoder.layers, *model.decoder.layers)]
    bfloat16.use_in(model, [*wide, model.decoder.output_projection], FairseqDropout)
    Packing(model, bfloat16.linear)
