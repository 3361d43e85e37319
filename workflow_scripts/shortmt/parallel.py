"""Shares work among forked processes, which inherit the data and send back only their results."""

import ctypes
import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, Pipe, wait
from operator import call
from typing import Any, NoReturn, TypeVar

from threadpoolctl import threadpool_limits

from shortmt.errors import UserError

T = TypeVar("T")
R = TypeVar("R")

MOST_WORKERS = 8  # Each takes memory, and one process must take in the results of all.
RESULTS_AHEAD = 4  # For each worker: how many may wait for an earlier one.
LIMITS = ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK")
FEWEST_TEXTS = 3000  # With fewer, starting the workers takes as long as they save.
PR_SET_PDEATHSIG = 1  # From prctl.h: the signal that a process gets when its parent dies.

_is_worker = False


def cores() -> int:
    """The cores that this process is given. A stage's `--threads` sets OMP_NUM_THREADS."""
    own = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    limits = (os.environ.get(name, "") for name in LIMITS)
    return min([own, *(int(limit) for limit in limits if limit.isdecimal() and int(limit))])


def _can_fork() -> bool:
    """A fork is unsafe on macOS, and beside threads, such as a notebook's or torch's."""
    return sys.platform == "linux" and threading.active_count() == 1 and "torch" not in sys.modules


def workers_for(texts: int | None = None) -> int:
    """How many processes should share the work on so many texts, or work that is always long."""
    is_shared = (texts is None or texts >= FEWEST_TEXTS) and not _is_worker and _can_fork()
    return min(cores(), MOST_WORKERS) if is_shared else 1


def _serve(function: Callable[[T], Any], items: Sequence[T], pipe: Connection) -> NoReturn:
    global _is_worker
    try:
        _is_worker = True
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # An item may take hours.
        gc.freeze()  # A collection would copy every page that is shared with the parent.
        while True:  # Until the parent closes the pipe, or dies.
            index = pipe.recv()
            try:
                pipe.send((function(items[index]), None))
            except Exception as error:
                error.add_note(f"In a worker:\n{traceback.format_exc()}")
                pipe.send((None, error))
    finally:
        os._exit(0)  # The drafts, temporary files and buffers are the parent's to see to.


def _end(pids: Sequence[int]) -> None:
    """Kill all before waiting for any, since each takes a while to give up its memory."""
    for end, how in ((os.kill, signal.SIGKILL), (os.waitpid, 0)):
        for pid in pids:
            with suppress(ProcessLookupError, ChildProcessError):  # The caller may ignore SIGCHLD.
                end(pid, how)


def _started(
    function: Callable[[T], Any], items: Sequence[T], workers: int, ending: ExitStack
) -> list[Connection]:
    with suppress(AttributeError):  # Freed memory that glibc keeps would be copied on its reuse.
        ctypes.CDLL(None).malloc_trim(0)
    ending.enter_context(threadpool_limits(1, "blas"))
    pipes, pids = [], list[int]()
    # Ctrl-C reaches every process. The workers keep it blocked, and the parent ends them.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        for _ in range(workers):
            ours, theirs = Pipe()
            pipes.append(ending.enter_context(ours))
            with theirs:
                if not (pid := os.fork()):
                    for pipe in pipes:
                        pipe.close()
                    _serve(function, items, theirs)
                pids.append(pid)
    finally:
        ending.callback(_end, pids)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    return pipes


def mapped(
    function: Callable[[T], R],
    items: Sequence[T],
    workers: int,
    meanwhile: Callable[[], object] = tuple,
) -> Generator[R, None, None]:
    """Like `map`. Only the results are pickled, and whatever else `function` changes may be lost.

    `meanwhile` is work that must be done in this process, while the workers start on theirs.
    """
    if workers < 2 or not items:
        meanwhile()
        yield from map(function, items)
        return

    with ExitStack() as ending:
        idle = _started(function, items, min(workers, len(items)), ending)
        busy: dict[Any, int] = {}
        done: dict[int, tuple[R, Exception | None]] = {}
        given = 0

        def hand_out(wanted: int) -> None:
            nonlocal given
            while idle and given < min(len(items), wanted + RESULTS_AHEAD * workers):
                busy[pipe := idle.pop()] = given
                with suppress(ConnectionError):  # Its death shows when the result is read.
                    pipe.send(given)
                given += 1

        hand_out(0)
        meanwhile()
        for wanted in range(len(items)):
            hand_out(wanted)
            while wanted not in done:
                pipe: Any = wait(list(busy))[0]
                try:
                    done[busy.pop(pipe)] = pipe.recv()
                except (EOFError, OSError):
                    raise UserError(
                        "A process was killed, most likely for want of memory. Free some, or set "
                        "OMP_NUM_THREADS=1 to use only one process."
                    ) from None
                idle.append(pipe)
                hand_out(wanted)
            result, error = done.pop(wanted)
            if error:
                raise error
            yield result


def results_of(
    tasks: Sequence[Callable[[], R]], workers: int, meanwhile: Callable[[], object] = tuple
) -> list[R]:
    return list(mapped(call, tasks, workers, meanwhile))
