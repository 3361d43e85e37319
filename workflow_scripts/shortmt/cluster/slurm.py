"""SLURM's commands. None of them needs accounting."""

import getpass
import math
import os
import subprocess
import time
from typing import NamedTuple

from shortmt.errors import UserError

ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED"),
    *("NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"),
}
SECONDS_TO_CANCEL = 600


class NoAnswer(UserError):
    """A command of SLURM's is missing, or failed."""

    said = ""


def ask(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    except FileNotFoundError:
        raise NoAnswer(f"`{command[0]}` is not on the PATH. Use a SLURM login node.") from None
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"`{command[0]}` does not answer. Check SLURM with `sinfo`.") from None
    if done.returncode:
        said = (done.stderr.strip().splitlines() or ["no message"])[-1]
        error = NoAnswer(f"`{command[0]}` failed ({said}). Check SLURM with `sinfo`.")
        error.said = said
        raise error
    return done.stdout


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
    """This user's jobs with these names, oldest first. Those that ended stay for some minutes."""
    chosen = [f"--user={getpass.getuser()}", f"--name={','.join(names)}", "--states=all"]
    listed = ask("squeue", "--noheader", "--sort=i", "--format=%i|%T|%j|%r|%k", *chosen)
    return [Queued(*line.split("|", 4)) for line in listed.splitlines()]


def state_of(job: str) -> str:
    """Empty once SLURM has forgotten the job."""
    try:
        return ask("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%T").strip()
    except NoAnswer:
        return ""


def cancel(name: str) -> int:
    """Cancel the jobs of one name, wait until they have stopped writing, and count them."""
    cancelled: set[str] = set()
    deadline = time.monotonic() + SECONDS_TO_CANCEL
    while live := {job.id for job in queue(name) if not job.ended}:
        if time.monotonic() > deadline:
            raise UserError(f"SLURM has not ended the jobs {', '.join(live)}. Wait until it has.")
        if live - cancelled:  # Some may be over by now, which is no error.
            subprocess.run(["scancel", *live], capture_output=True, check=False)
        cancelled |= live
        time.sleep(1)
    return len(cancelled)


def own_job() -> str | None:
    return os.environ.get("SLURM_JOB_ID")


def given_gpus() -> int:
    """How many GPUs SLURM gave this job on this node."""
    if count := os.environ.get("SLURM_GPUS_ON_NODE"):
        return int(count)
    listed = os.environ.get("SLURM_STEP_GPUS") or os.environ.get("SLURM_JOB_GPUS")
    return len(listed.split(",")) if listed else 0


def seconds(text: str) -> float:
    """A time as SLURM prints it: [[days-]hours:]minutes:seconds, or a word for no limit."""
    if not text[:1].isdigit():
        return math.inf
    days, _, clock = text.rpartition("-")
    parts = reversed(clock.split(":"))
    return int(days or 0) * 86400 + sum(int(part) * 60.0**n for n, part in enumerate(parts))


def time_of(job: str) -> tuple[float, float]:
    """A job's time limit, and how much of it is left, in seconds."""
    limit, left = ask("squeue", "--noheader", f"--jobs={job}", "--format=%l %L").split()
    return seconds(limit), 0 if left == "INVALID" else seconds(left)


def configuration() -> dict[str, str]:
    lines = (line.partition("=") for line in ask("scontrol", "show", "config").splitlines())
    return {key.strip(): value.strip() for key, _, value in lines}
