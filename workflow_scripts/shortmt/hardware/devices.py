"""Finds a job's GPUs. An unusable GPU is an error: jobs never fall back to the CPU silently."""

import torch

from shortmt.errors import UserError
from shortmt.hardware import cuda, gpus
from shortmt.study.cluster import slurm


class UnusableGpu(UserError):
    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause  # Includes advice on how to fix the problem.

    def __str__(self) -> str:
        if given := slurm.given_gpus():
            return f"SLURM gave this job {given} GPU(s), and it cannot use them. {self.cause}"
        instead = "To use the CPU instead, set CUDA_VISIBLE_DEVICES=-1."
        return f"This machine has a GPU, which cannot be used. {self.cause} {instead}"


def build() -> cuda.Build:
    return cuda.Build(str(torch.__version__), torch.version.cuda)


def _complaint() -> str:
    """Return the error from initialising CUDA, because `is_available` gives no reason."""
    try:
        torch.cuda.init()  # type: ignore[no-untyped-call]
    except (RuntimeError, AssertionError) as error:
        return str(error)
    return ""


def usable() -> int:
    """Return the number of usable GPUs. This takes no GPU memory, so a launcher may call it."""
    # `device_count` alone would not do: it counts cards even if the driver is too old for torch.
    if not torch.cuda.is_available():
        if gpus.expected():
            raise UnusableGpu(cuda.why_none(build(), _complaint()))
        return 0
    found = torch.cuda.device_count()
    for number in range(found if torch.version.cuda else 0):  # AMD's kernels have other names.
        major, minor = torch.cuda.get_device_capability(number)
        card = torch.cuda.get_device_name(number), major + minor / 10
        if problem := cuda.missing_kernels(build(), torch.cuda.get_arch_list(), *card):
            raise UnusableGpu(problem)
    return found


def count() -> int:
    """How many processes this node should run: one for each GPU, or else one."""
    return gpus.stood_in() or max(1, usable())


def take(number: int | None = None) -> str:
    """Prepare this process to run a model, on GPU `number` or by default on the current GPU.

    Returns `cuda` after a test computation on the GPU, or `cpu` if no GPU is expected.
    """
    # cuDNN's attention, which torch prefers from the H100 on, plans afresh for each shape of batch,
    # and batches of text seldom have the same shape twice.
    torch.backends.cuda.enable_cudnn_sdp(False)
    if not usable():
        return "cpu"
    try:
        if number is not None:
            torch.cuda.set_device(number)
        square = torch.ones(8, 8, device="cuda")
        (square @ square).sum().item()
    except RuntimeError as error:
        raise UnusableGpu(cuda.failure(str(error))) from None
    return "cuda"


def memory() -> int:
    """Return the total memory of this process's GPU, in bytes.

    Free memory varies, so sizing batches by it would give a rerun different batches.
    """
    return int(torch.cuda.get_device_properties(torch.cuda.current_device()).total_memory)


def free_memory() -> int:
    return torch.cuda.mem_get_info()[0]
