"""`shortmt doctor` on the packages, the GPUs and the disk."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path

from filelock import FileLock
from packaging.requirements import Requirement

from shortmt.cluster.gpus import has_gpus
from shortmt.health.finding import Finding, fault, note, ok
from shortmt.health.forecast import Forecast, free_gigabytes, nearest_folder
from shortmt.installation import FAIRSEQ
from shortmt.study.schema import Study

# In a process of its own, since a broken driver or build can crash the one that loads it.
PROBE = """
import json, torch, shortmt.model.loop
names = [torch.cuda.get_device_name(n) for n in range(torch.cuda.device_count())]
if names: (torch.ones(8, 8, device="cuda") @ torch.ones(8, 8, device="cuda")).sum().item()
print(json.dumps([torch.__version__, torch.version.cuda, names]))
"""
TRY_LOCK = "import sys, filelock; filelock.FileLock(sys.argv[1]).acquire(blocking=False)"


def packages() -> Iterator[Finding]:
    wanted = [Requirement(text) for text in (*(requires("shortmt") or ()), FAIRSEQ)]
    wrong = []
    for one in wanted:
        if one.marker is None or one.marker.evaluate({"extra": "train"}):
            try:
                if version(one.name) not in one.specifier:
                    wrong.append(f"{one.name} is {version(one.name)}, not {one.specifier}")
            except PackageNotFoundError:
                wrong.append(f"{one.name} is missing")
    if wrong:
        yield fault(f"{'; '.join(wrong)}. Install shortmt[train] again, and run `shortmt setup`.")
    else:
        yield ok(f"Python {sys.version.split()[0]} has every package, in a version that fits.")


def gpus(asks_slurm_for_gpus: bool) -> Iterator[Finding]:
    done = subprocess.run(
        [sys.executable, "-c", PROBE], capture_output=True, text=True, check=False
    )
    if done.returncode:
        said = (done.stderr.strip().splitlines() or ["it crashed"])[-1]
        yield fault(
            f"torch and fairseq do not load ({said}). Run `shortmt setup` in a new install."
        )
        return
    torch, cuda, names = json.loads(done.stdout.splitlines()[-1])
    if names:
        yield ok(
            f"torch {torch} computes on {len(names)} GPU(s): {', '.join(dict.fromkeys(names))}."
        )
    elif not cuda and (asks_slurm_for_gpus or has_gpus()):
        yield fault(
            f"torch {torch} is built without CUDA. Install a build that has it, to use GPUs."
        )
    elif has_gpus():
        yield fault(f"torch finds none of this node's GPUs. Install a driver for CUDA {cuda}.")
    elif asks_slurm_for_gpus:
        yield note("This node has no GPU. To check one that has: srun --gpus=1 shortmt doctor")
    else:
        yield note(f"torch {torch} and fairseq load. There is no GPU, so training uses the CPU.")


def disk(study: Study, ahead: Forecast | None) -> Iterator[Finding]:
    nearest = nearest_folder(study)
    try:
        with tempfile.TemporaryDirectory(dir=nearest) as scratch:
            lock = Path(scratch, "lock")
            with FileLock(lock):
                command = [sys.executable, "-c", TRY_LOCK, str(lock)]
                excludes = subprocess.run(command, capture_output=True, check=False).returncode
    except (OSError, NotImplementedError) as error:
        yield fault(f"{nearest} cannot be written and locked ({error}). Run in another folder.")
        return
    if not excludes:
        yield fault(f"File locks do nothing in {nearest}. Run on a file system mounted with flock.")
    free = free_gigabytes(study)
    needed = ahead.gigabytes + ahead.gigabytes_while_training if ahead else 0
    if free < needed:
        yield fault(f"{nearest} has {free:,.2f} GB free, of {needed:,.2f} needed. Free some space.")
    else:
        yield ok(
            f"{nearest} has {free:,.1f} GB free" + f", of {needed:,.1f} needed" * bool(ahead) + "."
        )
