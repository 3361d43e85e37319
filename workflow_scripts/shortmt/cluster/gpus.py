"""Looks for GPUs without loading torch."""

import os
import shutil
import subprocess

# Set on a test cluster, whose GPUs are only device files. Each is then stood for by a CPU process.
STAND_IN = "SHORTMT_STAND_IN_GPUS"


def has_gpus() -> bool:
    """Whether this machine has any."""
    if not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False)
    return listed.stdout.startswith("GPU")
