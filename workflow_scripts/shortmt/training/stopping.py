"""Tells long work when to save and stop: on a signal, or as its job's time runs out."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shortmt.errors import UserError
from shortmt.progress import log
from shortmt.study.cluster import slurm

# SLURM sends SIGTERM to cancel, requeue or pre-empt, and SIGUSR2 when submitit asks it to.
SIGNALS = (signal.SIGTERM, signal.SIGUSR2)
SECONDS_TO_SAVE = 300
SECONDS_BETWEEN_LOOKS = 300  # An administrator may change a limit.


class Stopped(UserError):
    """The work was saved, and is not finished."""


class OutOfTime(Stopped):
    """The work stopped itself because its SLURM job was near the time limit."""


def margin(limit: float) -> float:
    """How long before a time limit to stop, in seconds."""
    return min(SECONDS_TO_SAVE, limit / 2)


class Stop:
    """Watches for stop signals and, if `job` is a SLURM job id, for that job's time limit."""

    def __init__(self, job: str | None = None) -> None:
        self.signalled = False
        self._job, self._deadline, self._looked = job, math.inf, -math.inf

    @property
    def out_of_time(self) -> bool:
        now = time.monotonic()
        if self._job and now - self._looked > SECONDS_BETWEEN_LOOKS:
            self._looked = now
            with suppress(slurm.NoAnswer):  # A busy controller must not end a training.
                limit, left = slurm.time_of(self._job)
                self._deadline = now + left - margin(limit)
        return now >= self._deadline

    @contextmanager
    def listening(self) -> Iterator["Stop"]:
        def note(*_: object) -> None:
            self.signalled = True

        before = {number: signal.signal(number, note) for number in SIGNALS}
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
        try:
            yield self
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


@contextmanager
def signals_held() -> Iterator[None]:
    """Block stop signals, so that a process started here gets them only once it has handlers."""
    signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)


def requeue(job: str) -> None:
    """Put this job back in the queue. It keeps its id, so Snakemake counts no failure."""
    log.info("Job %s nears its time limit, so it goes back into the queue", job)
    with Stop().listening() as stop:
        slurm.ask("scontrol", "requeue", job)
        deadline = time.monotonic() + SECONDS_TO_SAVE
        while not stop.signalled and time.monotonic() < deadline:
            time.sleep(0.1)
