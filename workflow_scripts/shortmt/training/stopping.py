"""Tells long work when to save and stop: on a signal, or as its time runs out."""

import math
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from shortmt.errors import UserError

# SLURM sends SIGTERM to cancel, requeue or pre-empt, and SIGUSR2 when submitit asks it to.
SIGNALS = (signal.SIGTERM, signal.SIGUSR2)
SECONDS_TO_SAVE = 300
SECONDS_BETWEEN_LOOKS = 300  # An administrator may change a limit.
# Tells a time limit and how much is left of it, in seconds, or None if it cannot say just now.
TimeLimit = Callable[[], tuple[float, float] | None]


class Stopped(UserError):
    """The work was saved, and is not finished."""


class OutOfTime(Stopped):
    """The work stopped itself because it was near its time limit."""


def margin(limit: float) -> float:
    """How long before a time limit to stop, in seconds."""
    return min(SECONDS_TO_SAVE, limit / 2)


class Stop:
    """Watches for stop signals and for a time limit."""

    def __init__(self, time_limit: TimeLimit | None = None) -> None:
        self.signalled = False
        self._time_limit, self._deadline, self._looked = time_limit, math.inf, -math.inf

    @property
    def out_of_time(self) -> bool:
        now = time.monotonic()
        if self._time_limit and now - self._looked > SECONDS_BETWEEN_LOOKS:
            self._looked = now
            if known := self._time_limit():
                limit, left = known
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
