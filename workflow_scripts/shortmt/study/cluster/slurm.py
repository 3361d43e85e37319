"""Wrappers for SLURM's commands. All but `accounted` work without SLURM accounting."""

import getpass
import math
import os
import re
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from shortmt.errors import UserError

ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
}
SECONDS_TO_CANCEL = 600
# A user's defaults for these commands, such as SQUEUE_PARTITION, would hide some of our jobs.
FILTERS = ("SQUEUE_", "SINFO_", "SACCT_", "SCANCEL_")
# How sbatch names the limits on jobs in the queue: AssocMaxSubmitJobLimit, QOSGrpSubmitJobsLimit
# and the like. The second is the whole cluster's MaxJobCount.
NO_ROOM = re.compile(r"\w*SubmitJob\w*|Resource temporarily unavailable")


# Each GPU has a process of its own, which needs cores for Python, CUDA and NCCL to keep it busy.
CPUS_PER_GPU = 4


class Request(BaseModel):
    """The resources that a training job requests through submitit, named as in a profile."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    mem_mb: int
    runtime: int
    """In minutes."""
    gpu: int = 0
    """GPUs on each node."""
    cpus_per_gpu: int = CPUS_PER_GPU
    gpu_model: str | None = None
    submitit_nodes: int = 1
    slurm_account: str | None = None
    slurm_partition: str | None = None
    constraint: str | None = None
    qos: str | None = None


class NoAnswer(UserError):
    """A command of SLURM's is missing, or failed."""


class JobRefused(UserError):
    """SLURM did not take a job."""

    def __init__(self, said: str) -> None:
        self.said = _one_line(said)
        super().__init__(f"SLURM refused the job ({self.said}). Run `shortmt doctor`.")

    @property
    def full_queue(self) -> str | None:
        """The limit that was reached, if SLURM may take the same job once others have ended."""
        found = NO_ROOM.search(self.said)
        return found[0] if found else None


def _one_line(said: str) -> str:
    lines = (line.removeprefix("sbatch: error: ").strip() for line in said.splitlines())
    return "; ".join(filter(None, lines)) or "no message"


def _run(*command: str) -> "subprocess.CompletedProcess[str]":
    plain = {name: value for name, value in os.environ.items() if not name.startswith(FILTERS)}
    try:
        return subprocess.run(
            command, capture_output=True, text=True, timeout=120, check=False, env=plain
        )
    except FileNotFoundError:
        raise NoAnswer(f"`{command[0]}` is not on the PATH. Use a SLURM login node.") from None
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"`{command[0]}` does not answer. Check SLURM with `sinfo`.") from None


def ask(*command: str) -> str:
    done = _run(*command)
    if done.returncode:
        said = (done.stderr.strip().splitlines() or ["no message"])[-1]
        raise NoAnswer(f"`{command[0]}` failed ({said}). Check SLURM with `sinfo`.")
    return done.stdout


def sbatch(command: str, script: str) -> str:
    """Run a shell command that starts with `sbatch` on a job's script, and give what it prints."""
    done = subprocess.run(
        command, shell=True, input=script, capture_output=True, text=True, check=False
    )
    if done.returncode or "submission failed" in done.stderr:  # Some sites' wrappers exit with 0.
        raise JobRefused(done.stderr)
    return done.stdout


def locators() -> dict[str, str]:
    """The variables that locate the cluster. The SLURM plugin and submitit unset all of SLURM_*."""
    names = ("SLURM_CONF", "SLURM_CONF_SERVER")
    return {name: os.environ[name] for name in names if name in os.environ}


def _squeue(*options: str) -> str:
    """Without `--all`, an ordinary user is not shown their jobs in hidden partitions."""
    return ask("squeue", "--all", "--noheader", *options)


class Queued(NamedTuple):
    id: str
    state: str
    name: str
    reason: str
    comment: str

    @property
    def ended(self) -> bool:
        return self.state in ENDED


def queue(*names: str) -> list[Queued]:
    """This user's jobs with these names, oldest first. Ended jobs stay listed for some minutes."""
    chosen = [f"--user={getpass.getuser()}", f"--name={','.join(names)}", "--states=all"]
    listed = _squeue("--sort=i", "--format=%i|%T|%j|%r|%k", *chosen)
    return [Queued(*line.split("|", 4)) for line in listed.splitlines()]


def accounted(jobs: Iterable[str], *names: str) -> dict[str, str]:
    """The states that accounting holds for these jobs, if there is any accounting."""
    chosen = [f"--jobs={','.join(jobs)}"]
    if names:  # An id is unique only within one cluster.
        chosen += ["--allclusters", f"--name={','.join(names)}"]
    try:
        listed = ask("sacct", "-X", "--noheader", "--parsable2", "--format=JobIDRaw,State", *chosen)
    except NoAnswer:
        return {}
    # A state may go on, as in "CANCELLED by 1000".
    return dict(re.findall(r"^(\d+)\|([A-Z_]+)", listed, re.MULTILINE))


def states(name: str, jobs: Iterable[str]) -> dict[str, str]:
    """The states of these jobs, which share `name`. A job that SLURM has forgotten is left out.

    The queue is asked first, as accounting lags behind a requeue. The queue forgets a job
    MinJobAge seconds after its end, and SLURM 22.05 takes MinJobAge=0 for two seconds.
    """
    found = {job.id: job.state for job in queue(name)}
    forgotten = [job for job in jobs if job not in found]
    return found | (accounted(forgotten, name) if forgotten else {})


def state_of(job: str) -> str:
    """A job's SLURM state, or an empty string once SLURM has forgotten the job."""
    state = ""
    with suppress(NoAnswer):
        state = _squeue("--states=all", f"--jobs={job}", "--format=%T").strip()
    return state or accounted([job]).get(job, "")


def cancel(name: str) -> int:
    """Cancel the jobs of one name, wait until they have stopped writing, and count them."""
    cancelled: set[str] = set()
    deadline = time.monotonic() + SECONDS_TO_CANCEL
    while live := {job.id for job in queue(name) if not job.ended}:
        if time.monotonic() > deadline:
            raise UserError(f"SLURM has not ended the jobs {', '.join(live)}. Wait until it has.")
        if live - cancelled:  # Some may be over by now, which is no error.
            _run("scancel", *live)
        cancelled |= live
        time.sleep(1)
    return len(cancelled)


def seconds(text: str) -> float:
    """A time as SLURM prints it: [[days-]hours:]minutes:seconds, or a word for no limit."""
    if not text[:1].isdigit():
        return math.inf
    days, _, clock = text.rpartition("-")
    parts = reversed(clock.split(":"))
    return int(days or 0) * 86400 + sum(int(part) * 60.0**n for n, part in enumerate(parts))


def time_of(job: str) -> tuple[float, float]:
    """A job's time limit, and how much of it is left, in seconds."""
    limit, left = _squeue(f"--jobs={job}", "--format=%l %L").split()
    return seconds(limit), 0 if left == "INVALID" else seconds(left)


def partitions() -> dict[str, float]:
    """Every partition's time limit in seconds. The default partition's name ends in `*`."""
    listed = ask("sinfo", "--all", "--noheader", "--format=%P %l").splitlines()
    return {name: seconds(limit) for name, limit in map(str.split, listed)}


def configuration() -> dict[str, str]:
    lines = (line.partition("=") for line in ask("scontrol", "show", "config").splitlines())
    return {key.strip(): value.strip() for key, _, value in lines}
