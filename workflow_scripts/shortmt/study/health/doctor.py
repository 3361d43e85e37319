"""The checks of `shortmt doctor`: packages, GPUs, the disk, the data and SLURM."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from importlib.metadata import PackageNotFoundError, requires, version
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock
from packaging.requirements import Requirement

from shortmt.errors import UserError
from shortmt.formats.corpora.download import Download, in_mirror, kept_at, why_unreachable
from shortmt.formats.corpora.files import local_checksums
from shortmt.formats.corpora.readers import reader_of
from shortmt.gpus import hidden
from shortmt.installation import FAIRSEQ, NO_CUBLAS, lacks_cublas
from shortmt.study.cluster import launches, slurm
from shortmt.study.health.forecast import Forecast, free_gigabytes, nearest_folder
from shortmt.study.health.pending import Pending
from shortmt.study.layout import Layout
from shortmt.study.schema import load
from shortmt.study.schema.study import Study


class Finding(NamedTuple):
    level: Literal["ok", "note", "FAULT"]
    text: str
    """The message. For a fault, it also says how to fix the problem."""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def note(text: str) -> Finding:
    return Finding("note", text)


def fault(text: str) -> Finding:
    return Finding("FAULT", text)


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
        needs = f"{torch} needs driver {found['driver']} or later. " if found["driver"] else ""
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
        of_needed = f", of {needed:,.1f} needed" if ahead else ""
        yield ok(f"{nearest} has {free:,.1f} GB free{of_needed}.")


def _download(download: Download, study: Study, offline: bool) -> Finding:
    mirrors, kept = load.mirrors(study), kept_at(download, Layout.of(study.name).downloads)
    if found := in_mirror(download, mirrors):
        return ok(f"{download.address} is in the mirror, as {found}.")
    if kept.is_file() and download.accepts(kept):
        return ok(f"{download.address} has been downloaded.")
    if offline or "://" not in download.address:
        return note(f"{download.address} is still to be downloaded, and was not tried.")
    if error := why_unreachable(download.address):
        return fault(
            f"{download.address} does not answer ({error}). Check the address and any proxy, or "
            f"put the file, named {download.names[0]}, in the folder that SHORTMT_MIRROR names."
        )
    return ok(f"{download.address} answers.")


def sources(study: Study, file: Path, offline: bool) -> Iterator[Finding]:
    try:
        load.check_files(study, [file], list(study.pairs))
        if local := local_checksums(one for *_, one in load.named_files(study)):
            yield ok(f"All {len(local)} local files are there.")
    except UserError as error:
        yield from map(fault, str(error).splitlines())
    seen = set()
    for name, pair in study.pairs.items():
        for source in pair.sources().values():
            try:
                for download in reader_of(source, name).downloads():
                    if download.address not in seen:
                        seen.add(download.address)
                        yield _download(download, study, offline)
            except UserError as error:
                yield fault(str(error))


LONGEST_POLL = 180  # Seconds between two looks at the queue, if the controller is slow to answer.


def set_resources(profile: Path) -> dict[str, str]:
    """A profile's `set-resources` as Snakemake reads them, by keys such as `train_neural:gpu`."""
    from snakemake.profiles import ProfileConfigFileParser

    file = profile / "config.yaml"
    try:
        with file.open(encoding="utf-8") as stream:
            listed = ProfileConfigFileParser().parse(stream).get("set-resources", [])
        found = dict(str(one).split("=", 1) for one in listed)
    except Exception as error:  # Snakemake, its argument parser and the system each have their own.
        cure = "Start from profiles/slurm/config.yaml."
        raise UserError(f"{file} cannot be read as a profile: {error}\n{cure}") from None
    for name, value in found.items():
        rule, _, key = name.partition(":")
        if key == "gpu" and not value.strip("'").isdecimal():
            raise UserError(f"{file}: {rule}'s `gpu` is a number. Give the type as `gpu_model`.")
    return found


def asks_for_gpus(profile: Path) -> bool:
    return int(set_resources(profile).get("train_neural:gpu", "0").strip("'")) > 0


def _settings(study: Study, found: dict[str, str]) -> Iterator[Finding]:
    accounting = "slurmdbd" in found.get("AccountingStorageType", "")
    yield ok(
        f"SLURM {found.get('SLURM_VERSION')} answers, with{'' if accounting else 'out'} accounting."
    )
    age = int(found.get("MinJobAge", "300").split()[0])
    if 0 < age <= LONGEST_POLL and not accounting:
        yield fault(
            f"SLURM forgets a job {age} s after its end, so Snakemake may take it for failed. Ask "
            "the administrators for MinJobAge=300, or for accounting."
        )
    if "CANCEL" in found.get("PreemptMode", ""):
        resumes = study.launcher == "submitit"
        spared = ", but for a training that has saved since it began" if resumes else ""
        yield note(
            f"Pre-empted jobs are cancelled here. Each time uses one of the job's retries{spared}. "
            "Raise the profile's `retries` if pre-emption is common."
        )


def cluster(study: Study, jobs: Sequence[Pending], snakemake: Sequence[str]) -> Iterator[Finding]:
    """`snakemake` is the command that would run the study, with its `--profile`."""
    try:
        yield from _settings(study, slurm.configuration())
        if jobs:  # The real launch, whose executor only tests: see cli/workflow/rehearsal.py.
            found = launches.ask(
                [*snakemake, "--executor", "slurm", "--nolock"], launches.REHEARSAL
            )
            yield from map(Finding._make, found)
    except slurm.NoAnswer as error:
        yield fault(str(error))
    except launches.Unanswered as error:
        said = " ".join(str(error).splitlines()[-5:])
        yield fault(f"Snakemake cannot start with this profile. {said}")
