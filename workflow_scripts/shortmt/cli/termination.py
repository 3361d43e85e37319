"""Lets a command clean up when it is told to end, as it does after Ctrl-C."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class Terminated(BaseException):
    """Not a `KeyboardInterrupt`, which would also cancel a training that waits in SLURM's queue."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Raise `Terminated` on a signal, so that drafts are deleted and child processes ended."""
    process, on_leaving = os.getpid(), ExitStack()

    def unwind(number: int, _: object) -> None:
        if os.getpid() != process:  # A forked worker must leave its parent's files alone.
            os._exit(128 + number)
        if not isinstance(sys.exception(), Terminated):  # `timeout` sends its signal twice.
            from shortmt.processes import descendants, kill  # psutil would slow every start.

            on_leaving.callback(kill, descendants(process))  # Later, some lose their parents.
            raise Terminated(number)

    is_main = threading.current_thread() is threading.main_thread()
    # Under `nohup`, SIGHUP is ignored, and stays so.
    numbers = [n for n in SIGNALS if is_main and signal.getsignal(n) == signal.SIG_DFL]
    with on_leaving:
        for number in numbers:
            signal.signal(number, unwind)
            on_leaving.callback(signal.signal, number, signal.SIG_DFL)
        yield
