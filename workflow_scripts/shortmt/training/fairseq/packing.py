"""Sends several batches through fairseq's Transformer in one pass on a CPU, with no more padding.

A small model spends much of a pass on calling its kernels. So the batches are laid end to end, as
one long segment. Only positions and attention need to know where each lies.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from shortmt.training.passes import LARGEST_PASS

MOST_TOKENS = 2048  # A larger pass is no faster for each token.
VECTOR = 16  # torch's softmax along the last axis is several times slower on fewer values.
Sample = dict[str, Any]


def _joined(batches: Iterable[Tensor]) -> Tensor:
    """One row, in which each batch has its first tokens first, as fairseq's layers order them."""
    return torch.cat([batch.transpose(0, 1).flatten(0, 1) for batch in batches]).unsqueeze(0)


def packed(samples: Sequence[Sample]) -> Sample:
    """One sample for a model that `Packing` has set up."""
    inputs = [one["net_input"] for one in samples]
    sides = {key: [one[key] for one in inputs] for key in ("src_tokens", "prev_output_tokens")}
    return {
        "net_input": sides,
        "target": _joined(one["target"] for one in samples),
        **{key: sum(one[key] for one in samples) for key in ("nsentences", "ntokens")},
    }


def in_passes(samples: Sequence[Sample], batch_tokens: int) -> list[Sample]:
    """Pack neighbours together, while they make a small pass."""
    groups: list[list[Sample]] = []
    room = 0
    for sample in samples:
        tokens = max(sample["net_input"]["src_tokens"].numel(), sample["target"].numel())
        if tokens > room:
            groups.append([])
            room = min(MOST_TOKENS, LARGEST_PASS * batch_tokens)
        groups[-1].append(sample)
        room -= tokens
    return list(map(packed, groups))


class Packing:
    def __init__(self, model: Any, linear: Callable[..., Any]) -> None:
        """Set `model` up to take `packed` samples. Its attention projects with `linear`."""
        self._linear, self._forward = linear, model.forward
        self._batches: dict[str, list[Tensor]] = {}
        self._pad = model.encoder.padding_idx
        model.forward = self._pass
        model.decoder.buffered_future_mask = lambda _: None  # It would span the whole row.
        for half, side in ((model.encoder, "source"), (model.decoder, "target")):
            positions = half.embed_positions
            positions.forward = partial(self._positions, positions.forward, side)
            for layer in half.layers:
                layer.self_attn.forward = partial(self._attention, layer.self_attn, side, side)
        for module in (layer.encoder_attn for layer in model.decoder.layers):
            module.forward = partial(self._attention, module, "target", "source")

    def _pass(self, src_tokens: list[Tensor], prev_output_tokens: list[Tensor]) -> Any:
        self._batches = {"source": src_tokens, "target": prev_output_tokens}
        return self._forward(_joined(src_tokens), None, _joined(prev_output_tokens))

    def _positions(self, embed: Callable[..., Tensor], side: str, *_: Any, **__: Any) -> Tensor:
        return _joined(map(embed, self._batches[side]))

    def _heads(self, x: Tensor, side: str, heads: int, *layers: Any) -> list[tuple[Tensor, ...]]:
        """For each batch, each layer's projection of `x`, as (segment and head, token, unit)."""
        weight, bias = (torch.cat([getattr(one, n) for one in layers]) for n in ("weight", "bias"))
        batches = self._batches[side]
        whole, sizes = self._linear(x, weight, bias), [batch.numel() for batch in batches]
        parts = whole.split(sizes) if len(sizes) > 1 else [whole]  # A split copies its gradient.
        shapes = ((batch.shape[1], len(batch), len(layers), heads, -1) for batch in batches)
        shaped = map(Tensor.view, parts, shapes)
        return [one.permute(2, 1, 3, 0, 4).flatten(1, 2).unbind() for one in shaped]

    def _attention(
        self, module: Any, asking: str, asked: str, query: Tensor, key: Tensor, **_: Any
    ) -> tuple[Tensor, None]:
        """On short segments, torch's fused kernel is slower on a CPU than these products."""
        heads, layers = module.num_heads, (module.q_proj, module.k_proj, module.v_proj)
        if asking == asked:
            projected = self._heads(query, asking, heads, *layers)
        else:
            queries = self._heads(query, asking, heads, layers[0])
            others = self._heads(key, asked, heads, *layers[1:])
            projected = [(*q, *rest) for q, rest in zip(queries, others, strict=True)]
        outputs = []
        for (q, k, v), tokens in zip(projected, self._batches[asked], strict=True):
            length = tokens.shape[1]
            if asked == "target":  # Its padding comes last, so it is hidden with the future.
                mask = torch.full([length, length], -math.inf).triu_(1)
            else:
                padding = tokens.eq(self._pad).repeat_interleave(heads, 0).unsqueeze(1)
                mask = torch.where(padding, -math.inf, 0)
            scores = torch.baddbmm(mask, q, k.mT, alpha=module.scaling)
            if length < VECTOR:
                weights = scores.permute(2, 0, 1).softmax(0).permute(1, 2, 0).contiguous()
            else:
                weights = scores.softmax(-1)
            mixed = torch.bmm(module.dropout_module(weights), v)
            outputs.append(mixed.transpose(0, 1).reshape(-1, 1, module.embed_dim))
        return module.out_proj(torch.cat(outputs) if len(outputs) > 1 else outputs[0]), None
