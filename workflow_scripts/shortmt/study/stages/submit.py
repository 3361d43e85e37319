"""Training through submitit: one SLURM job on any number of nodes, which requeues itself.

`run` stays on the submitting node, loads no torch, and waits for that job.
"""

import io
import multiprocessing
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, redirect_stderr, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import submitit

from shortmt.errors import UserError, plainly
from shortmt.files import write_lines
from shortmt.progress import also_log_to, log, start_logging
from shortmt.study.cluster import slurm
from shortmt.study.cluster.slurm import Request
from shortmt.study.jobs import TrainJob
from shortmt.study.models import shelf
from shortmt.study.models.origin import Origin, holds
from shortmt.study.place import Place
from shortmt.study.staleness import Staleness
from shortmt.training import stopping
from shortmt.training.checkpoints import locked
from shortmt.training.stopping import Stopped

LONGEST_WAIT = 60  # Seconds. The interval between polls of the queue grows from 1 to this.
# The states of a job that the cluster ended and did not requeue.
CUT_SHORT = ("NODE_FAIL", "PREEMPTED", "TIMEOUT")


@dataclass
class Node:
    """What each node of the job runs."""

    job: TrainJob
    place: Place
    mark: str
    """The job's `Origin.mark`. A job with other settings may since own the folder."""

    def __call__(self) -> None:
        from shortmt import devices
        from shortmt.study.stages import train
        from shortmt.training import team

        where, files = submitit.JobEnvironment(), self.place.run(self.job)
        store, first = files.store, where.global_rank == 0
        start_logging(self.place.label, self.place.log)
        also_log_to(files.history)
        if store.finished.exists() or not holds(store, self.mark):
            return
        start = f"{where.job_id}.{os.environ.get('SLURM_RESTART_COUNT', 0)}"
        try:
            nodes = team.Nodes(
                files.submitit / f"{start}.meeting",
                devices.count(),
                where.global_rank,
                where.num_tasks,
            )
            with ExitStack() as stack:
                if first:
                    stack.enter_context(locked(files))
                    if not holds(store, self.mark):
                        raise UserError(f"{files.folder} now belongs to other settings.")
                    store.remove_drafts()
                    log.info(
                        "Job %s: %s process(es) on %s node(s)",
                        where.job_id,
                        nodes.processes,
                        nodes.count,
                    )
                team.spawn(nodes, train.work(self.job, self.place))
        except Stopped:
            # Only the first node raises: a failure on another node would end the job before it is
            # requeued.
            if first:
                raise
        except Exception as error:
            with suppress(OSError):
                cause = plainly(error) or f"{type(error).__name__}: {str(error).strip()[-300:]}"
                write_lines(files.submitit / f"{where.job_id}.cause", [str(cause)])
            raise

    def checkpoint(self) -> Any:
        """Save a checkpoint. submitit calls this on SLURM's warning signal, and then requeues."""
        from shortmt.training import team

        team.stop_processes()
        deadline = time.monotonic() + stopping.SECONDS_TO_SAVE
        for process in multiprocessing.active_children():
            process.join(max(0, deadline - time.monotonic()))
        return submitit.helpers.DelayedSubmission(self)


def _send(
    work: Callable[[], None], folder: Path, request: Request, threads: int, **more: Any
) -> str:
    """Submit one job, with `more` as extra sbatch options, and return its id."""
    executor = submitit.SlurmExecutor(folder.resolve(), max_num_timeout=10**9)
    gpus = ":".join(map(str, filter(None, (request.gpu_model, request.gpu))))
    cores = max(threads, request.gpu * request.cpus_per_gpu)
    executor.update_parameters(
        account=request.slurm_account,
        partition=request.slurm_partition,
        constraint=request.constraint,
        qos=request.qos,
        nodes=request.submitit_nodes,
        ntasks_per_node=1,
        cpus_per_task=cores,
        gpus_per_node=gpus if request.gpu else None,
        mem=f"{request.mem_mb}M",
        time=request.runtime,
        signal_delay_s=int(stopping.margin(60 * request.runtime)),
        stderr_to_stdout=True,
        srun_args=["--kill-on-bad-exit", f"--cpus-per-task={cores}"],
        wckey=None,
        additional_parameters={"requeue": True, "chdir": str(Path.cwd()), **more},
    )
    locators = slurm.locators()
    try:
        # submitit echoes sbatch's errors, so stderr is hidden.
        with submitit.helpers.clean_env(), redirect_stderr(io.StringIO()):
            os.environ.update(locators)
            return str(executor.submit(work).job_id)
    except submitit.core.utils.FailedJobError as error:
        raise slurm.JobRefused(str(error)) from None


def rehearse(request: Request, threads: int) -> None:
    """Raises `slurm.JobRefused` if SLURM would not take this training. Nothing is submitted."""
    # submitit raises an error because it finds no job id in the output of `sbatch --test-only`.
    with TemporaryDirectory() as folder, suppress(submitit.core.utils.FailedSubmissionError):
        _send(print, Path(folder), request, threads, test_only=True)


def _submit(job: TrainJob, place: Place, request: Request, mark: str) -> str:
    files, pause = place.run(job), 1.0
    names = {"job_name": files.slurm_name, "comment": mark}
    while True:
        try:
            return _send(Node(job, place, mark), files.submitit, request, place.threads, **names)
        except slurm.JobRefused as refusal:
            # submitit leaves a script and a pickle behind whenever sbatch refuses a job.
            for pattern in (".submission_file_*.sh", f"{'[0-9a-f]' * 32}.pkl"):
                for file in files.submitit.glob(pattern):
                    if not file.is_symlink():
                        file.unlink()
            if not refusal.full_queue:
                raise
            if pause == 1:
                log.info("SLURM takes no more jobs for now (%s), so this waits", refusal.full_queue)
        time.sleep(pause)
        pause = min(LONGEST_WAIT, pause * 1.5)


def _wait(name: str, job_id: str) -> str:
    """Wait for a job to end. Return its final state, or `unknown` if SLURM has forgotten it."""
    pause, seen = 1.0, ""
    while True:
        with suppress(slurm.NoAnswer):  # Jobs keep running while the SLURM controller restarts.
            state = slurm.states(name, [job_id]).get(job_id)
            if state is None or state in slurm.ENDED:
                return state or "unknown"
            if state != seen:
                log.info("Job %s is %s", job_id, state.lower())
                pause, seen = 1.0, state
        time.sleep(pause)
        pause = min(LONGEST_WAIT, pause * 1.1)


def _train(job: TrainJob, place: Place, request: Request, mark: str) -> None:
    files = place.run(job)
    store, name = files.store, files.slurm_name
    while True:
        live = [one for one in slurm.queue(name) if not one.ended]
        if live and live[0].comment == mark and holds(store, mark) and not store.afresh.exists():
            job_id = live[0].id
            log.info("Found this run's job, %s, in the queue", job_id)
        else:
            slurm.cancel(name)  # Any job that is still queued has other settings.
            with locked(files):
                shelf.claim(place.layout, job)
            if store.finished.exists():
                return
            job_id = _submit(job, place, request, mark)
        before = store.saved_at()
        state = _wait(name, job_id)
        if store.finished.exists():
            return
        if (cause := files.submitit / f"{job_id}.cause").exists():
            raise UserError(cause.read_text(encoding="utf-8").strip())
        if state not in CUT_SHORT or store.saved_at() == before:
            raise Stopped(f"Job {job_id} ended early ({state}). Its log is in {files.submitit}.")
        log.info("Job %s ended as %s, so another carries on", job_id, state)


def run(job: TrainJob, place: Place, request: Request) -> None:
    files = place.run(job)
    also_log_to(files.history)
    try:
        _train(job, place, request, Origin.of(job, Staleness(place.layout)).mark)
    except KeyboardInterrupt:  # Cancel the job, as Snakemake cancels the jobs that it submitted.
        slurm.cancel(files.slurm_name)
        raise
    with locked(files):
        shelf.publish(files, job)
