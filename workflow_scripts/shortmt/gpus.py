"""The GPUs and the memory that the machine or SLURM offers. This loads no torch."""

import os
import shutil
import subprocess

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
