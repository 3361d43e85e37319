"""The SLURM checks of `shortmt doctor`: whether the profile's jobs would start and finish."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from shortmt import sealing
from shortmt.errors import UserError
from shortmt.files import read_json
from shortmt.installation import WORKFLOW
from shortmt.study.cluster import slurm
from shortmt.study.cluster.request import REHEARSAL
from shortmt.study.health.finding import Finding, fault, note, ok
from shortmt.study.health.pending import STAGES, Pending
from shortmt.study.schema import Study

LONGEST_POLL = 180  # Seconds between two looks at the queue, if the controller is slow to answer.
RULES = {stage: rule for rule, stage in STAGES.items()}


def read_profile(folder: Path) -> dict[str, Any]:
    file = folder / "config.yaml"
    try:
        profile = yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{file} cannot be read as a profile: {error}") from None
    if not isinstance(profile, dict):
        raise UserError(f"{file} holds no profile. Start from profiles/slurm/config.yaml.")
    for rule in _mapping(profile.get("set-resources")):
        if not str(own_resources(profile, rule).get("gpu", 0)).isdecimal():
            raise UserError(f"{file}: {rule}'s `gpu` is a number. Give the type as `gpu_model`.")
    return profile


def _mapping(written: Any) -> dict[str, Any]:
    """Snakemake also takes a list of `key=value`."""
    return (
        dict(one.split("=", 1) for one in written) if isinstance(written, list) else written or {}
    )


def own_resources(profile: dict[str, Any], rule: str) -> dict[str, Any]:
    return _mapping(_mapping(profile.get("set-resources")).get(rule))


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
        spared = ", but for a training that has saved since it began" * (
            study.launcher == "submitit"
        )
        yield note(
            f"Pre-empted jobs are cancelled here. Each time uses one of the job's retries{spared}. "
            "Raise the profile's `retries` if pre-emption is common."
        )


def _bare_command(study: Study, profile: dict[str, Any], folder: Path) -> list[str]:
    """Write the study and the profile into `folder`, and return a Snakemake command for them."""
    file = folder / "study.json"
    sealing.hand_on()
    file.write_text(study.model_dump_json(exclude_unset=True, by_alias=True), encoding="utf-8")
    (folder / "config.yaml").write_text(json.dumps(profile), encoding="utf-8")
    options = ["--snakefile", WORKFLOW / "Snakefile", "--configfile", file, "--profile", folder]
    return [sys.executable, "-m", "snakemake", *map(str, options)]


def _rehearse(snakemake: Sequence[str], answer: Path) -> list[Finding]:
    """Start the real launch, whose executor then only tests its jobs: see cli/rehearsal.py."""
    done = subprocess.run(
        [*snakemake, "--executor", "slurm", "--nolock", "--nocolor"],
        env=os.environ | {REHEARSAL: str(answer)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if not answer.exists():
        said = " ".join(done.stdout.strip().splitlines()[-5:])
        return [fault(f"Snakemake cannot start with this profile. {said}")]
    return [Finding(*finding) for finding in read_json(answer)["findings"]]


def cluster(
    study: Study, profile: dict[str, Any], jobs: Sequence[Pending], snakemake: Sequence[str] = ()
) -> Iterator[Finding]:
    """`snakemake` is the command that would run the study, with its `--profile`."""
    try:
        yield from _settings(study, slurm.configuration())
    except slurm.NoAnswer as error:
        yield fault(str(error))
        return
    if jobs:
        with TemporaryDirectory() as name:
            command = snakemake or _bare_command(study, profile, Path(name))
            yield from _rehearse(command, Path(name, "findings.json"))
