"""Makes fairseq run out of memory as on a GPU, which no test machine has."""

import torch

import shortmt.systems.fairseq.compat  # noqa: F401
from shortmt.training import team

# isort: split
from fairseq.criterions.label_smoothed_cross_entropy import (
    LabelSmoothedCrossEntropyCriterion as CRITERION,
)

FORWARD, SPAWNED = CRITERION.forward, team._spawned


def holding(tokens, error=torch.OutOfMemoryError):
    def forward(self, model, sample, *more, **options):
        if sample["target"].numel() > tokens:
            raise error("CUDA out of memory.")
        return FORWARD(self, model, sample, *more, **options)

    return forward


def spawned(device, *arguments):
    """Only the first process is short of memory, so the others must wait for it."""
    if device == 0:
        CRITERION.forward = holding(60)
    SPAWNED(device, *arguments)
