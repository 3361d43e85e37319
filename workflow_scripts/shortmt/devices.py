"""Sets torch up on a GPU or the CPU.

An unusable GPU is an error, with its cause and its cure: jobs never fall back to the CPU silently.
"""

import ctypes
import os
import platform
import re
import shlex
import sys
from collections.abc import Sequence

import torch

from shortmt import gpus
from shortmt.errors import UserError
from shortmt.installation import LOCKED_TORCH

# The oldest driver for each major release of CUDA.
DRIVERS = {11: 450, 12: 525, 13: 580}
# Builds of the locked torch: the first has kernels for compute capability 5.0 to 9.x, and the
# others for 7.5 to 12.x. torch lists them in `torch.cuda.PYTORCH_RELEASES_CODE_CC`.
FOR_OLD_CARDS, FOR_OLD_DRIVERS, USUAL = "cu126", "cu129", "cu130"


class UnusableGpu(UserError):
    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause  # Includes advice on how to fix the problem.

    def __str__(self) -> str:
        if given := gpus.given_gpus():
            return f"SLURM gave this job {given} GPU(s), and it cannot use them. {self.cause}"
        instead = "To use the CPU instead, set CUDA_VISIBLE_DEVICES=-1."
        return f"This machine has a GPU, which cannot be used. {self.cause} {instead}"


def oldest_driver() -> int | None:
    """The oldest on which this build of torch runs."""
    return DRIVERS.get(int(torch.version.cuda.split(".")[0])) if torch.version.cuda else None


def _reported(field: str) -> list[float]:
    """Return nvidia-smi's value of `field` for each GPU. Old drivers lack some fields."""
    said = gpus.nvidia_smi(f"--query-gpu={field}", "--format=csv,noheader")
    return [float(number) for number in re.findall(r"^\d+\.\d+", said, re.MULTILINE)]


def _driver() -> int | None:
    return next(map(int, _reported("driver_version")), None)


def _install(tag: str) -> str:
    index = f"https://download.pytorch.org/whl/{tag}"
    pip = f"{shlex.quote(sys.executable)} -m pip"
    return f"{pip} install torch=={LOCKED_TORCH}+{tag} --index-url {index}"


def cure(capabilities: Sequence[float] = ()) -> str:
    """Return advice on installing a build of torch that suits this node's driver and GPUs."""
    driver, cards = _driver(), capabilities or _reported("compute_cap")
    if driver and driver < DRIVERS[12]:
        return f"Ask for driver {DRIVERS[12]} or later: no supported torch runs on {driver}."
    if cards and min(cards) < 5:
        return "No supported torch has kernels for so old a GPU. Use another."
    if not driver and not cards:
        return (
            f"For driver {DRIVERS[13]} or later, run `{_install(USUAL)}`, and then `shortmt "
            f"setup`. For an older driver or a V100, put {FOR_OLD_CARDS} in place of {USUAL}."
        )
    if cards and min(cards) < 7.5:
        tag = FOR_OLD_CARDS
    elif driver and driver < DRIVERS[13]:
        tag = FOR_OLD_DRIVERS if cards and max(cards) >= 10 else FOR_OLD_CARDS
    else:
        tag = USUAL
    return f"Run `{_install(tag)}`, and then `shortmt setup`."


def why_none(said: str = "") -> str:
    """Explain why torch finds no GPU, and how to fix that. `said` is torch's error message."""
    if not torch.version.cuda:
        return f"torch {torch.__version__} is built without CUDA. {cure()}"
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if gpus.hidden():
        return f"CUDA_VISIBLE_DEVICES is '{visible}', which hides every GPU. Do not set it."
    listed, driver = gpus.nvidia_smi("-L"), _driver()
    if not listed.startswith("GPU"):
        seen = f"says '{listed.splitlines()[0]}'" if listed else "is missing"
        return (
            f"No NVIDIA driver answers: nvidia-smi {seen}. Have the node's driver mended; in a "
            "container, start it with `--nv` (Apptainer) or `--gpus all` (Docker)."
        )
    if driver and driver < (oldest_driver() or 0):
        return (
            f"torch {torch.__version__} is built for CUDA {torch.version.cuda}, which needs driver "
            f"{oldest_driver()} or later, and this node has {driver}. {cure()}"
        )
    if visible is not None and "No CUDA GPUs" in said:
        return (
            f"CUDA_VISIBLE_DEVICES is '{visible}', which names none of the GPUs in "
            "`nvidia-smi -L`. Correct it, or do not set it."
        )
    return _failure(said)


def _failure(said: str) -> str:
    first = (said.strip().splitlines() or ["no message"])[0]
    return (
        f"CUDA fails ({first}). See with `nvidia-smi` whether another process holds the GPU; if "
        "none does, report the node."
    )


def _runs(kernels: str, capability: float) -> bool:
    """Whether kernels for an architecture such as `sm_80` run on a GPU of this compute capability.

    Machine code (`sm_`) runs on later GPUs of the same generation, and PTX on any later GPU.
    """
    kind, number = kernels.split("_")[:2]
    built, card = int(number.rstrip("af")), round(10 * capability)
    return built <= card and (kind == "compute" or built // 10 == card // 10)


def missing_kernels(kernels: Sequence[str], card: str, capability: float) -> str | None:
    if not kernels or any(_runs(one, capability) for one in kernels):
        return None
    return (
        f"torch {torch.__version__} has no kernels for the {card}, of compute capability "
        f"{capability}: it has {', '.join(kernels)}. {cure([capability])}"
    )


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
            raise UnusableGpu(why_none(_complaint()))
        return 0
    found = torch.cuda.device_count()
    for number in range(found if torch.version.cuda else 0):  # AMD's kernels have other names.
        major, minor = torch.cuda.get_device_capability(number)
        card = torch.cuda.get_device_name(number), major + minor / 10
        if problem := missing_kernels(torch.cuda.get_arch_list(), *card):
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
        raise UnusableGpu(_failure(str(error))) from None
    return "cuda"


def memory() -> int:
    """Return the total memory of this process's GPU, in bytes.

    Free memory varies, so sizing batches by it would give a rerun different batches.
    """
    return int(torch.cuda.get_device_properties(torch.cuda.current_device()).total_memory)


def free_memory() -> int:
    return torch.cuda.mem_get_info()[0]


def has_bfloat16() -> bool:
    """Whether the CPU multiplies bfloat16 itself. Elsewhere torch emulates it, which is slower."""
    if not (torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()):  # type: ignore[no-untyped-call]
        return False
    # This alone would also pass a CPU that emulates it. It fails if oneDNN is held to AVX2.
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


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
