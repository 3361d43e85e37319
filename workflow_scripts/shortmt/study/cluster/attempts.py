"""What became of a job's latest attempt, kept beside its log for `shortmt status`."""

import json
import os
import resource
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from filelock import FileLock

from shortmt import gpus
from shortmt.errors import plainly
from shortmt.processes import is_held
from shortmt.progress import log
from shortmt.study.cluster.slurm import Request
from shortmt.training.stopping import Stopped

SIZE = 4096
LAUNCH = "SHORTMT_LAUNCH"  # Tells a job which Snakemake started it.


@dataclass
class Attempt:
    state: str
    """running, done, failed, or stopped from outside."""
    cause: str = ""
    slurm_job: str | None = None
    launch: str | None = None
    host: str = ""
    pid: int = 0
    stage: str = ""
    requested_mb: int | None = None
    """The memory of its SLURM job, which it may share with steps that run before or after it."""
    peak_mb: int | None = None
    """The peak of its largest process. None if it only waited for a job of submitit's."""


def _beside(log_file: Path, kind: str) -> Path:
    return log_file.with_name(f".{log_file.stem}.{kind}")


def benchmark_beside(log_file: Path) -> Path:
    """Where Snakemake writes the job's time and memory, once the job has ended well."""
    return log_file.with_suffix(".benchmark.tsv")


def _write(log_file: Path, attempt: Attempt) -> None:
    # Overwrite in place at a fixed size, so that the state can be written even on a full disk.
    text = json.dumps(asdict(attempt), ensure_ascii=False).encode(errors="replace")
    file = _beside(log_file, "state")
    with file.open("r+b" if file.exists() else "wb") as out:
        out.write(text.ljust(SIZE))


def _largest_process_mb() -> int:
    """The peak of this process or of its largest child, or 0 where the system does not say."""
    try:
        # For this process, `getrusage` would count the Snakemake that it was forked from.
        own = Path("/proc/self/status").read_bytes().partition(b"VmHWM:")[2].split()[0]
    except (OSError, IndexError):
        return 0
    return max(int(own), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) // 1024


@contextmanager
def recorded(log_file: Path, stage: str = "", submitted: Request | None = None) -> Iterator[None]:
    """Record this attempt's state. First wait for any earlier attempt that is still running.

    `submitted` is the request of a job that leaves its work to submitit.
    """
    lock = FileLock(_beside(log_file, "lock"))
    if is_held(Path(lock.lock_file)):
        log.info("Waiting for an earlier start of this job to end")
    process = os.environ.get(LAUNCH), socket.gethostname(), os.getpid()
    memory = submitted.mem_mb if submitted else gpus.given_megabytes()
    attempt = Attempt("running", "", gpus.own_job(), *process, stage, memory)
    with lock:
        with suppress(OSError):  # The work itself will say what is wrong with the disk.
            benchmark_beside(log_file).unlink(missing_ok=True)  # It is an earlier attempt's.
            _write(log_file, attempt)
        try:
            yield
        except Exception as error:
            state = "stopped" if isinstance(error, Stopped) else "failed"
            cause = str(plainly(error) or f"{type(error).__name__}: {error}")[: SIZE // 8]
            with suppress(OSError):
                _write(log_file, replace(attempt, state=state, cause=cause))
            raise
        peak = None if submitted else _largest_process_mb()
        _write(log_file, replace(attempt, state="done", peak_mb=peak))


def latest(log_file: Path) -> Attempt | None:
    try:
        attempt = Attempt(**json.loads(_beside(log_file, "state").read_bytes()))
    except (OSError, ValueError):
        return None
    if attempt.state == "running" and not is_held(_beside(log_file, "lock")):
        return replace(attempt, state="stopped", cause="It was killed.")
    return attempt


def logs_in(logs: Path) -> list[Path]:
    """The log of each job that has been attempted."""
    return [state.with_name(f"{state.stem[1:]}.log") for state in sorted(logs.rglob(".*.state"))]


def running(logs: Path) -> list[Path]:
    return [lock for lock in logs.rglob(".*.lock") if is_held(lock)]


def in_state(logs: Path, *states: str) -> Iterator[tuple[Path, Attempt]]:
    """The log and the latest attempt of each job that is in one of these states."""
    for file in logs_in(logs):
        if (attempt := latest(file)) and attempt.state in states:
            yield file, attempt


def processes(logs: Path, launch: str) -> set[int]:
    """The process ids of the jobs that a launch has running on this machine."""
    here = launch, socket.gethostname()
    return {one.pid for _, one in in_state(logs, "running") if (one.launch, one.host) == here}


def stop(pid: int) -> None:
    """Send SIGTERM to a job. A training job saves a checkpoint before it exits."""
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGTERM)
