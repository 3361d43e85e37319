"""The checks of `shortmt doctor` on packages, GPUs and the disk."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path

from filelock import FileLock
from packaging.requirements import Requirement

from shortmt.gpus import hidden
from shortmt.installation import FAIRSEQ, NO_CUBLAS, lacks_cublas
from shortmt.study.health.finding import Finding, fault, note, ok
from shortmt.study.health.forecast import Forecast, free_gigabytes, nearest_folder
from shortmt.study.schema import Study

# Runs in a subprocess, since a broken driver or build can crash the process that loads it.
PROBE = "import shortmt.training.checkup as checkup; checkup.main()"
TRY_LOCK = "import sys, filelock; filelock.FileLock(sys.argv[1]).acquire(blocking=False)"


def packages() -> Iterator[Finding]:
    wanted = [Requirement(text) for text in (*(requires("shortmt") or ()), FAIRSEQ)]
    wrong = []
    for one in wanted:
        if one.marker is None or one.marker.evaluate({"extra": "train"}):
            try:
                if not one.specifier.contains(version(one.name), prereleases=True):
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
    found = json.loads(done.stdout.splitlines()[-1])
    torch, names = f"torch {found['torch']}", found["names"]
    if found["problem"]:
        yield fault(found["problem"])
    elif names:
        yield ok(f"{torch} computes on {len(names)} GPU(s): {', '.join(dict.fromkeys(names))}.")
        if problem := found["ctranslate2"]:
            yield fault(problem)
        else:
            yield ok("CTranslate2 translates on the GPU.")
    elif not asks_slurm_for_gpus:
        absent = "CUDA_VISIBLE_DEVICES hides any GPU" if hidden() else "There is no GPU"
        yield note(f"{torch} and fairseq load. {absent}, so training uses the CPU.")
    elif found["for_the_cpu"]:
        yield fault(found["for_the_cpu"])
    else:
        needs = f"{torch} needs driver {found['driver']} or later. " * bool(found["driver"])
        yield note(
            f"This node has no GPU. {needs}To check a node that has: srun --gpus=1 shortmt doctor"
        )
        if lacks_cublas():
            yield fault(NO_CUBLAS)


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
