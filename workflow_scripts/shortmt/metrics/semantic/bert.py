"""BERT's forward pass, over texts that are laid end to end with no padding.

transformers' own pads each batch, and takes longer to import than this takes for a thousand texts.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from shortmt.errors import UserError
from shortmt.files import read_json

PROJECTIONS = ("query", "key", "value")


class Bert:
    """Only the matrix products and attention are in `dtype`. The states stay in float32."""

    def __init__(self, folder: Path, device: str, dtype: torch.dtype) -> None:
        self._config, self._device, self._dtype = read_json(folder / "config.json"), device, dtype
        if (self._config.get("model_type"), self._config.get("hidden_act")) != ("bert", "gelu"):
            raise UserError(f"{folder} holds another model than the encoder. Give a copy of that.")
        # The file is mapped, so of the word embeddings, which are most of it, few rows are read.
        self._weights = weights = load_file(folder / "model.safetensors")
        self._layers = [f"encoder.layer.{n}" for n in range(self._config["num_hidden_layers"])]
        for layer in self._layers:
            for kind in ("weight", "bias"):
                own = [weights.pop(f"{layer}.attention.self.{one}.{kind}") for one in PROJECTIONS]
                weights[f"{layer}.attention.self.{kind}"] = torch.cat(own)
        for name, tensor in weights.items():
            if "LayerNorm" in name:
                weights[name] = tensor.to(device)
            elif name.startswith("encoder."):
                weights[name] = tensor.to(device, dtype)

    def _of(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _linear(self, name: str, states: Tensor) -> Tensor:
        return functional.linear(states.to(self._dtype), *self._of(name))

    def _normed(self, name: str, states: Tensor) -> Tensor:
        weight, bias = self._of(f"{name}.LayerNorm")
        epsilon = self._config["layer_norm_eps"]
        return functional.layer_norm(states, weight.shape, weight, bias, epsilon)

    def _added(self, name: str, states: Tensor, found: Tensor) -> Tensor:
        return self._normed(name, states + self._linear(f"{name}.dense", found))

    def _attended(self, projected: Tensor, shapes: Sequence[tuple[int, int]]) -> Iterator[Tensor]:
        """On short texts, a CPU takes several times as long for torch's fused attention."""
        heads = self._config["num_attention_heads"]
        runs = torch.split(projected, [count * length for count, length in shapes])
        for shape, run in zip(shapes, runs, strict=True):
            by_head = run.view(*shape, len(PROJECTIONS), heads, -1).permute(2, 0, 3, 1, 4)
            queries, keys, values = by_head.contiguous().unbind()
            scores = (keys @ queries.mT).mul_(keys.shape[-1] ** -0.5)
            # With the keys outermost, the softmax is vectorised however short the texts are.
            shares = scores.movedim(-2, 0).softmax(0).movedim(0, -2).contiguous()
            found = shares.mT @ values
            yield found.transpose(1, 2).reshape(len(run), -1)

    def hidden_states(self, texts: Sequence[Sequence[int]]) -> Iterator[Tensor]:
        """A row for each token, after the embeddings and then after each layer.

        Neighbours of the same length attend in one call, so sort the texts by length.
        """
        lengths = list(map(len, texts))
        shapes = [(len(list(run)), length) for length, run in groupby(lengths)]
        rows = {"word": [*chain(*texts)], "position": [*chain(*map(range, lengths))]}
        words, positions, types = (
            self._weights[f"embeddings.{name}_embeddings.weight"][torch.tensor(own)]
            for name, own in (rows | {"token_type": [0]}).items()
        )
        yield (states := self._normed("embeddings", (words + types + positions).to(self._device)))
        for layer in self._layers:
            projected = self._linear(f"{layer}.attention.self", states)
            attended = torch.cat([*self._attended(projected, shapes)])
            states = self._added(f"{layer}.attention.output", states, attended)
            inner = functional.gelu(self._linear(f"{layer}.intermediate.dense", states))
            yield (states := self._added(f"{layer}.output", states, inner))
