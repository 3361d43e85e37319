"""Sets torch up on a GPU or the CPU.

An unusable GPU is an error: jobs never fall back to the CPU silently.
"""

import ctypes
import platform

import torch

from shortmt import gpus
from shortmt.errors import UserError


class UnusableGpu(UserError):
    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause  # Includes advice on how to fix the problem.

    def __str__(self) -> str:
        if given := gpus.given_gpus():
            return f"SLURM gave this job {given} GPU(s), and it cannot use them. {self.cause}"
        instead = "To use the CPU instead, set CUDA_VISIBLE_DEVICES=-1."
        return f"This machine has a GPU, which cannot be used. {self.cause} {instead}"


def build() -> gpus.Build:
    return gpus.Build(str(torch.__version__), torch.version.cuda)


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
            raise UnusableGpu(gpus.why_none(build(), _complaint()))
        return 0
    found = torch.cuda.device_count()
    for number in range(found if torch.version.cuda else 0):  # AMD's kernels have other names.
        major, minor = torch.cuda.get_device_capability(number)
        card = torch.cuda.get_device_name(number), major + minor / 10
        if problem := gpus.missing_kernels(build(), torch.cuda.get_arch_list(), *card):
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
        raise UnusableGpu(gpus.failure(str(error))) from None
    return "cuda"


def memory() -> int:
    """Return the total memory of this process's GPU, in bytes.

    Free memory varies, so sizing batches by it would give a rerun different batches.
    """
    return int(torch.cuda.get_device_properties(torch.cuda.current_device()).total_memory)


def free_memory() -> int:
    return torch.cuda.mem_get_info()[0]


# The parameters of glibc's `mallopt`, from malloc.h.
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3


def use_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    if platform.libc_ver()[0] == "glibc":
        # By default malloc maps and unmaps every large tensor, causing page faults each time.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 << 20)
        libc.mallopt(M_TOP_PAD, 256 << 20)
        libc.mallopt(M_TRIM_THRESHOLD, 1 << 30)
