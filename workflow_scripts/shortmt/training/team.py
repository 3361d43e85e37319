"""The processes that train one model together, one on each device, on one node or on several."""

import logging
import multiprocessing
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch

from shortmt import devices
from shortmt.errors import UserError, plainly
from shortmt.progress import log, warn
from shortmt.training.stopping import Stop, Stopped, TimeLimit, signals_held


@dataclass(frozen=True)
class Team:
    """The processes as one of them sees them. All must call each method, in the same order."""

    rank: int = 0
    size: int = 1
    here: int = 1
    """How many of them share this node."""

    @property
    def is_first(self) -> bool:
        """The first process writes the files."""
        return self.rank == 0

    def wait(self) -> None:
        if self.size > 1:
            torch.distributed.barrier()

    def _reduced(self, values: torch.Tensor, operation: Any) -> torch.Tensor:
        if self.size > 1:
            values = values.cuda() if torch.cuda.is_available() else values  # As NCCL needs.
            torch.distributed.all_reduce(values, operation)
        return values

    def sum(self, values: torch.Tensor) -> torch.Tensor:
        return self._reduced(values, torch.distributed.ReduceOp.SUM)

    def largest(self, value: int) -> int:
        return int(self._reduced(torch.tensor(value), torch.distributed.ReduceOp.MAX))

    def smallest(self, value: int) -> int:
        return int(self._reduced(torch.tensor(value), torch.distributed.ReduceOp.MIN))


class Work(NamedTuple):
    """What each process does. It is pickled for them."""

    run: Callable[[Team, Stop], None]
    start_logging: Callable[[], None]
    """Called first in a new process."""
    time_limit: TimeLimit | None = None


@dataclass(frozen=True)
class Nodes:
    """The nodes of a training, as one of them sees them."""

    meeting: Path
    """The rendezvous file through which the processes connect. Each restart needs a new one."""
    processes: int
    """On each node."""
    own: int = 0
    count: int = 1

    def meet(self, device: int) -> Team:
        """Join the process group, and wait for the other processes."""
        team = Team(self.own * self.processes + device, self.count * self.processes, self.processes)
        # torch does not unescape a file:// URL, so a space in the path would break one.
        path = str(self.meeting.resolve())
        store = torch.distributed.FileStore(path, team.size)  # type: ignore[attr-defined]
        store.set_timeout(torch.distributed.default_pg_timeout)
        backend = "nccl" if torch.cuda.is_available() else "gloo"
        torch.distributed.init_process_group(
            backend, store=store, world_size=team.size, rank=team.rank
        )
        return team


def _spawned(device: int, nodes: Nodes, work: Work, errors: Any) -> None:
    work.start_logging()
    is_first = nodes.own == device == 0
    if not is_first:
        log.setLevel(logging.ERROR)
    with Stop(work.time_limit if is_first else None).listening() as stop:
        try:
            devices.take(device)  # Before `meet`, because NCCL uses the current GPU.
            work.run(nodes.meet(device), stop)
        except Stopped as stopped:
            errors.put(stopped)
        except Exception as error:
            if known := plainly(error):
                errors.put(known)
            raise
        torch.distributed.barrier()  # The first may still be saving a checkpoint.
        torch.distributed.destroy_process_group()


def stop_processes() -> None:
    """Ask this node's training processes to save a checkpoint and exit."""
    for process in multiprocessing.active_children():
        os.kill(process.pid or 0, signal.SIGTERM)


def _check_cores(processes: int) -> None:
    if sys.platform == "linux" and (cores := len(os.sched_getaffinity(0))) < processes:
        warn(
            f"{processes} processes share {cores} CPU core(s), so each must wait for the others. "
            "Give the job more cores."
        )


def spawn(nodes: Nodes, work: Work, stop: Stop | None = None) -> None:
    """Start this node's processes, pass on `stop`'s signal, and raise the first one's error."""
    if devices.usable():
        _check_cores(nodes.processes)
    errors = multiprocessing.get_context("spawn").SimpleQueue()
    with signals_held():
        processes = torch.multiprocessing.spawn(  # type: ignore[attr-defined,no-untyped-call]
            _spawned, (nodes, work, errors), nodes.processes, join=False
        )
    try:
        while not processes.join(timeout=1):
            if stop and stop.signalled:
                stop.signalled = False
                stop_processes()
    except Exception:
        if errors.empty():
            raise
    if not errors.empty():
        raise errors.get()


def launch(work: Work, processes: int | None = None, doing: str = "Training") -> None:
    """Do `work` on this machine: by default on each of its GPUs, or else once on the CPU."""
    cards, processes = devices.usable(), processes or devices.count()
    if 0 < cards < processes:
        raise UserError(f"--processes is {processes}, but there are {cards} GPUs. Leave it out.")
    where = f"{processes} GPU(s)" if cards else f"the CPU, in {processes} process(es)"
    log.info("%s on %s", doing, where)
    with tempfile.TemporaryDirectory() as folder, Stop(work.time_limit).listening() as stop:
        if processes == 1:
            devices.take()
            work.run(Team(), stop)
        else:
            spawn(Nodes(Path(folder, "meeting"), processes), work, stop)
