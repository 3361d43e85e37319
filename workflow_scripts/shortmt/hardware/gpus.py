"""Looks for GPUs without loading torch."""

import os
import shutil
import subprocess

from shortmt.study.cluster import slurm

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
    return slurm.given_gpus() if os.environ.get(STAND_IN) else 0


def expected() -> bool:
    """Whether this process is meant to run on a GPU, so that using the CPU would be a fault."""
    if slurm.given_gpus():
        return not stood_in()
    if slurm.own_job() or hidden():  # A job that requested no GPU may still see the node's.
        return False
    # After an update of the driver and before a reboot, the GPUs are there but are not listed.
    listed = nvidia_smi("-L")
    return listed.startswith("GPU") or "version mismatch" in listed
