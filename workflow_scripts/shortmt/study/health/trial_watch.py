"""Runs Snakemake for a trial: keeps the time, shows progress, and leaves no job behind."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from shortmt.errors import UserError, reported_in
from shortmt.progress import SECONDS_BETWEEN_REPORTS, log
from shortmt.study.cluster import attempts, launches, slurm
from shortmt.study.layout import Layout

SECONDS_BETWEEN_LOOKS = {True: 2, False: 0.2}  # With SLURM, and without.
SECONDS_TO_END = 20


class TrialFailed(UserError):
    """The trial cannot go on. The message names the step, the cause and the log."""


@dataclass
class Clock:
    """Counts working time and time in the SLURM queue separately, each against its own limit."""

    limit: float
    waiting_limit: float
    worked: float = 0
    waited: float = 0
    _read: float = field(default_factory=time.monotonic)

    def tick(self, waiting: bool) -> None:
        before, self._read = self._read, time.monotonic()
        if waiting:
            self.waited += self._read - before
        else:
            self.worked += self._read - before

    def __str__(self) -> str:
        waited = f", and {self.waited:.0f} s of waiting for SLURM" if self.waited else ""
        return f"{self.worked:.0f} s of work{waited}"


def _errors_beside(said: Path) -> Path:
    return said.with_suffix(".errors")


@dataclass
class Watch:
    layout: Layout
    clock: Clock
    on_slurm: bool
    slurm_names: set[str]
    """The SLURM job names to watch: submitit's training jobs, and one name for each launch."""
    queue: list[slurm.Queued] = field(default_factory=list)
    _reported: float = field(default_factory=time.monotonic)

    def jobs(self, *states: str) -> Iterator[tuple[Path, attempts.Attempt]]:
        for file in attempts.logs_in(self.layout.logs):
            if (attempt := attempts.latest(file)) and attempt.state in states:
                yield file, attempt

    def _step(self, file: Path) -> str:
        return " ".join(file.relative_to(self.layout.logs).with_suffix("").parts)

    def _note_names(self) -> None:
        self.slurm_names.update(launches.slurm_names(self.layout.folder.name))

    def _look(self, said: Path) -> None:
        self._note_names()
        if self.on_slurm and self.slurm_names:
            with suppress(slurm.NoAnswer):  # Jobs outlive a restart of SLURM's controller.
                self.queue = [job for job in slurm.queue(*self.slurm_names) if not job.ended]
        running = list(self.jobs("running"))
        # Local jobs such as downloads count as work. A local `train` job only waits for submitit.
        here = any(not one.slurm_job and file.parent.name != "train" for file, one in running)
        started = any(job.state != "PENDING" for job in self.queue)
        waiting = self.on_slurm and not (here or started)
        self.clock.tick(waiting)
        doing = ", ".join(self._step(file) for file, _ in running) or "starting a job"
        if waiting:
            reasons = ", ".join(sorted({job.reason for job in self.queue} - {"None"}))
            doing = f"waiting for SLURM ({reasons})" if reasons else "waiting for SLURM"
        if self.clock.worked > self.clock.limit:
            raise TrialFailed(
                f"The trial was still at this step after {self.clock}: {doing}. Allow it more "
                f"with --minutes. Log: {running[0][0] if running else said}"
            )
        if self.clock.waited > self.clock.waiting_limit:
            raise TrialFailed(
                f"The trial was still {doing} after {self.clock}. Choose a partition that is less "
                f"busy, or allow more with --queue-minutes. Log: {said}"
            )
        if time.monotonic() - self._reported > SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            log.info(f"  ...    {doing}, after {self.clock}")

    def _failure(self, file: Path, attempt: attempts.Attempt) -> TrialFailed:
        cause = attempt.cause
        if attempt.slurm_job and attempt.state == "stopped":
            cause += f" SLURM job {attempt.slurm_job}: {slurm.state_of(attempt.slurm_job)}."
        return TrialFailed(f"The step `{self._step(file)}` failed: {cause} Log: {file}")

    def why(self, said: Path, expected: Sequence[Path] = ()) -> TrialFailed:
        """The error for a failed Snakemake run. `expected` has logs of jobs stopped on purpose."""
        for file, attempt in self.jobs("failed", "stopped"):
            if file not in expected:
                return self._failure(file, attempt)
        printed, errors = (
            file.read_text(encoding="utf-8", errors="replace").strip().splitlines()
            for file in (said, _errors_beside(said))
        )
        lines = (reported_in(printed) or errors)[:3] or printed[-3:]
        cause = " ".join(" ".join(lines).split())
        return TrialFailed(f"Snakemake could not run the step `{said.stem}`: {cause} Log: {said}")

    def run(self, command: Sequence[str], said: Path, meanwhile: Callable[[], None]) -> int:
        """Run Snakemake and return its exit status. However it ends, no job is left running."""
        _errors_beside(said).touch()
        with said.open("wb") as out:
            # In a session of its own, so that it and its jobs can be signalled together.
            snakemake = subprocess.Popen(
                command,
                env=os.environ | {launches.ERRORS: str(_errors_beside(said))},
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                start_new_session=True,
            )
        try:
            while snakemake.poll() is None:
                for file, attempt in self.jobs("failed"):
                    raise self._failure(file, attempt)
                self._look(said)
                meanwhile()
                time.sleep(SECONDS_BETWEEN_LOOKS[self.on_slurm])
            return snakemake.returncode
        finally:
            self._end(snakemake)

    def _end(self, snakemake: "subprocess.Popen[bytes]") -> None:
        self._note_names()
        try:
            if snakemake.poll() is None:
                log.info("  ...    stopping the trial's jobs")
                os.killpg(snakemake.pid, signal.SIGINT)
                with suppress(subprocess.TimeoutExpired):
                    snakemake.wait(SECONDS_TO_END)
        finally:  # A second Ctrl-C only cuts the wait short.
            with suppress(ProcessLookupError):
                os.killpg(snakemake.pid, signal.SIGKILL)
            snakemake.wait()
            self._note_names()
            for name in self.slurm_names if self.on_slurm else ():
                slurm.cancel(name)
            for note in launches.notes(self.layout.folder.name):
                note.file.unlink(missing_ok=True)
