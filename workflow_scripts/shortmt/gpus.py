"""What the machine or SLURM offers, and why torch cannot use a GPU. This loads no torch."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from shortmt.installation import LOCKED_TORCH

# Set on a test cluster whose GPUs are only device files. A CPU process then stands in for each GPU.
STAND_IN = "SHORTMT_STAND_IN_GPUS"


def nvidia_smi(*options: str) -> str:
    """The output of `nvidia-smi`, or its error message. Empty if it is not installed."""
    if not shutil.which("nvidia-smi"):
        return ""
    done = subprocess.run(["nvidia-smi", *options], capture_output=True, text=True, check=False)
    return (done.stdout or done.stderr).strip()


def hidden() -> bool:
    return os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")


def has_gpus() -> bool:
    """Whether this machine has a visible GPU."""
    return not hidden() and nvidia_smi("-L").startswith("GPU")


def stood_in() -> int:
    return given_gpus() if os.environ.get(STAND_IN) else 0


def expected() -> bool:
    """Whether this process is meant to run on a GPU, so that using the CPU would be a fault."""
    if given_gpus():
        return not stood_in()
    if own_job() or hidden():  # A job that requested no GPU may still see the node's.
        return False
    # After an update of the driver and before a reboot, the GPUs are there but are not listed.
    listed = nvidia_smi("-L")
    return listed.startswith("GPU") or "version mismatch" in listed


def own_job() -> str | None:
    return os.environ.get("SLURM_JOB_ID")


def given_gpus() -> int:
    """How many GPUs SLURM gave this job on this node."""
    if count := os.environ.get("SLURM_GPUS_ON_NODE"):
        return int(count)
    listed = os.environ.get("SLURM_STEP_GPUS") or os.environ.get("SLURM_JOB_GPUS")
    return len(listed.split(",")) if listed else 0


def given_megabytes() -> int | None:
    """How much memory SLURM gave this job on this node, if it is a job and has a limit."""
    names = ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_CPUS_ON_NODE")
    whole, each, cores = (int(os.environ.get(name) or 0) for name in names)
    return whole or each * cores or None


# The oldest driver for each major release of CUDA.
DRIVERS = {11: 450, 12: 525, 13: 580}
# Builds of the locked torch: the first has kernels for compute capability 5.0 to 9.x, and the
# others for 7.5 to 12.x. torch lists them in `torch.cuda.PYTORCH_RELEASES_CODE_CC`.
FOR_OLD_CARDS, FOR_OLD_DRIVERS, USUAL = "cu126", "cu129", "cu130"


@dataclass(frozen=True)
class Build:
    """The version of torch, and the CUDA version that it was built for."""

    version: str
    cuda: str | None

    @property
    def oldest_driver(self) -> int | None:
        return DRIVERS.get(int(self.cuda.split(".")[0])) if self.cuda else None


def _reported(field: str) -> list[float]:
    """Return nvidia-smi's value of `field` for each GPU. Old drivers lack some fields."""
    said = nvidia_smi(f"--query-gpu={field}", "--format=csv,noheader")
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


def why_none(build: Build, said: str) -> str:
    """Explain why torch finds no GPU, and how to fix that. `said` is torch's error message."""
    if not build.cuda:
        return f"torch {build.version} is built without CUDA. {cure()}"
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if hidden():
        return f"CUDA_VISIBLE_DEVICES is '{visible}', which hides every GPU. Do not set it."
    listed, driver = nvidia_smi("-L"), _driver()
    if not listed.startswith("GPU"):
        seen = f"says '{listed.splitlines()[0]}'" if listed else "is missing"
        return (
            f"No NVIDIA driver answers: nvidia-smi {seen}. Have the node's driver mended; in a "
            "container, start it with `--nv` (Apptainer) or `--gpus all` (Docker)."
        )
    if driver and driver < (build.oldest_driver or 0):
        return (
            f"torch {build.version} is built for CUDA {build.cuda}, which needs driver "
            f"{build.oldest_driver} or later, and this node has {driver}. {cure()}"
        )
    if visible is not None and "No CUDA GPUs" in said:
        return (
            f"CUDA_VISIBLE_DEVICES is '{visible}', which names none of the GPUs in "
            "`nvidia-smi -L`. Correct it, or do not set it."
        )
    return failure(said)


def failure(said: str) -> str:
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


def missing_kernels(
    build: Build, kernels: Sequence[str], card: str, capability: float
) -> str | None:
    if not kernels or any(_runs(one, capability) for one in kernels):
        return None
    return (
        f"torch {build.version} has no kernels for the {card}, of compute capability "
        f"{capability}: it has {', '.join(kernels)}. {cure([capability])}"
    )
