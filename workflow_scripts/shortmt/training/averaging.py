"""Checkpoint averaging."""

from collections.abc import Sequence
from pathlib import Path

import torch

from shortmt.backends.fairseq import checkpoints


def mean_weights(files: Sequence[Path]) -> dict[str, torch.Tensor]:
    """The mean of each tensor over the checkpoints, which are read one at a time."""
    sums: dict[str, torch.Tensor] = {}
    for file in files:
        for name, tensor in checkpoints.load(file)["model"].items():
            sums[name] = sums.get(name, 0) + tensor.double()
    return {name: total / len(files) for name, total in sums.items()}
