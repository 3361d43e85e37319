"""The `train` stage: starts one training process on each device, and writes the final model."""

import logging
import multiprocessing
import os
import signal
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from shortmt import devices, gpus
from shortmt.devices import use_threads
from shortmt.errors import UserError, plainly
from shortmt.progress import also_log_to, log, start_logging, warn
from shortmt.study.jobs import TrainJob
from shortmt.study.models import shelf
from shortmt.study.models.origin import starting_model
from shortmt.study.models.steps import Step
from shortmt.study.place import Place
from shortmt.systems.ctranslate2.conversion import converted
from shortmt.training import stopping
from shortmt.training.checkpoints import Checkpoints, locked
from shortmt.training.stopping import OutOfTime, Stop, Stopped


@dataclass(frozen=True)
class Team:
    """The processes of one distributed training job, as seen from one node."""

    meeting: Path
    """The rendezvous file through which the processes connect. Each restart needs a new one."""
    here: int
    node: int = 0
    nodes: int = 1
    timed_job: str | None = None
    """The id of the SLURM job, if training must watch that job's time limit itself."""

    @property
    def size(self) -> int:
        return self.nodes * self.here

    def rank(self, device: int) -> int:
        return self.node * self.here + device

    def meet(self, rank: int) -> None:
        """Join the process group, and wait for the other processes."""
        backend = "nccl" if torch.cuda.is_available() else "gloo"
        # torch does not unescape a file:// URL, so a space in the path would break one.
        path = str(self.meeting.resolve())
        store = torch.distributed.FileStore(path, self.size)  # type: ignore[attr-defined]
        store.set_timeout(torch.distributed.default_pg_timeout)
        torch.distributed.init_process_group(backend, store=store, world_size=self.size, rank=rank)


def _work(device: int, team: Team, job: TrainJob, place: Place, stop: Stop) -> None:
    use_threads(max(1, place.threads // team.here))
    rank, world = team.rank(device), team.size
    files = place.run(job)
    store = Checkpoints(files.checkpoints)
    # fairseq and transformers are slow to import. A job needs one, and a launcher neither.
    if job.tuning:
        from shortmt.training.pretrained.loop import Loop as TuningLoop

        tuning = TuningLoop(job, job.tuning, place, rank, world)
        return tuning.choose_again() if store.ended.exists() else tuning.run(stop)
    from shortmt.training.loop import Loop

    binary, start = place.data(job).binary(job.view), starting_model(job, place.layout)
    loop = Loop(job, binary, store, rank, world, device, start)
    if store.ended.exists():
        loop.choose_again()
    else:
        loop.run(stop, files.tensorboard)
    # Convert to CTranslate2 now, so that no decoding job has to import fairseq.
    if rank == 0 and not job.lstm:
        converted(store.best, files.converted)


def _spawned(device: int, team: Team, job: TrainJob, place: Place, errors: Any) -> None:
    start_logging(place.label, place.log)
    also_log_to(place.run(job).history)
    rank = team.rank(device)
    if rank:
        log.setLevel(logging.ERROR)
    with Stop(None if rank else team.timed_job).listening() as stop:
        try:
            devices.take(device)  # Before `meet`, because NCCL uses the current GPU.
            team.meet(rank)
            _work(device, team, job, place, stop)
        except Stopped as stopped:
            errors.put(stopped)
        except Exception as error:
            if known := plainly(error):
                errors.put(known)
            raise
        torch.distributed.barrier()  # Rank 0 may still be saving a checkpoint.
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


def spawn(team: Team, job: TrainJob, place: Place, stop: Stop | None = None) -> None:
    if devices.usable():
        _check_cores(team.here)
    errors = multiprocessing.get_context("spawn").SimpleQueue()
    with stopping.signals_held():
        processes = torch.multiprocessing.spawn(  # type: ignore[attr-defined,no-untyped-call]
            _spawned, (team, job, place, errors), team.here, join=False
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


def _launch(job: TrainJob, place: Place, step: Step) -> None:
    cards = devices.usable()
    here = place.processes or devices.count()
    if 0 < cards < here:
        raise UserError(f"--processes is {here}, but there are {cards} GPUs. Leave it out.")
    where = f"{here} GPU(s)" if cards else f"the CPU, in {here} process(es)"
    log.info("%s on %s", "Scoring checkpoints" if step == Step.RESCORE else "Training", where)
    timed_job = gpus.own_job() if place.requeue else None
    with tempfile.TemporaryDirectory() as folder, Stop(timed_job).listening() as stop:
        team = Team(Path(folder, "meeting"), here, timed_job=timed_job)
        if here == 1:
            devices.take()
            _work(0, team, job, place, stop)
        else:
            spawn(team, job, place, stop)


def run(job: TrainJob, place: Place, at_most: Step = Step.TRAIN) -> None:
    files = place.run(job)
    also_log_to(files.history)
    with locked(files):
        if (step := shelf.claim(place.layout, "train", job, at_most)) > Step.REUSE:
            try:
                _launch(job, place, step)
            except OutOfTime:
                stopping.requeue(str(gpus.own_job()))
                raise
        shelf.publish(files, job)


def rescore(job: TrainJob, place: Place) -> None:
    """As `run`, for a job whose resources are not those of a training."""
    run(job, place, Step.RESCORE)
