"""The GPUs that a job has. One that was given some and finds none must not go on without."""

import os

import torch

from shortmt.cluster import slurm
from shortmt.cluster.gpus import STAND_IN
from shortmt.errors import UserError


def count() -> int:
    """How many processes this node should run: one for each GPU, or else one."""
    found, given = torch.cuda.device_count(), slurm.given_gpus()
    if given and os.environ.get(STAND_IN):
        return given
    if given and not (found and torch.cuda.is_available()):
        cure = (
            "Check the node's driver with `nvidia-smi`"
            if torch.version.cuda
            else f"torch {torch.__version__} is built without CUDA: install a build that has it"
        )
        raise UserError(f"SLURM gave this job {given} GPU(s), but torch finds none. {cure}.")
    return max(1, found)
