"""`shortmt doctor --trial`: the study's own rules at toy size, and the speed that they show."""

import math
import os
import shutil
import signal
import subprocess
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from shortmt.errors import UserError, reported_in
from shortmt.files import read_json, write_lines
from shortmt.progress import SECONDS_BETWEEN_REPORTS, log
from shortmt.study.cluster import attempts, launches, slurm
from shortmt.study.health import trial_study
from shortmt.study.health.doctor import Finding, fault, note, ok, set_resources
from shortmt.study.health.trial_study import Subject
from shortmt.study.health.workload import CPU, Speed
from shortmt.study.layout import Layout, RunFiles
from shortmt.study.receipts import Receipt, Receipts
from shortmt.study.schema.study import Study
from shortmt.systems.candidates import read_chosen
from shortmt.training.checkpoints import Checkpoints

TIMED_SHARE = 1 / 15  # The fraction of the time limit for which training updates are timed.
FEWEST_UPDATES = 3
UPDATES_AFTER_RESUMING = 2
SECONDS_BETWEEN_POLLS = 5  # The executor's own 40 would double the trial's length.
SECONDS_BETWEEN_LOOKS = {True: 2, False: 0.2}  # With SLURM, and without.
SECONDS_TO_END = 20
USED = ", with {engine} on {device}, and a peak of {peak_memory_mb} MB"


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
    """Runs Snakemake: keeps the time, shows progress, and leaves no job behind."""

    layout: Layout
    clock: Clock
    on_slurm: bool
    slurm_names: set[str]
    """The SLURM job names to watch: submitit's training jobs, and one name for each launch."""
    queue: list[slurm.Queued] = field(default_factory=list)
    _reported: float = field(default_factory=time.monotonic)

    def _step(self, file: Path) -> str:
        return " ".join(file.relative_to(self.layout.logs).with_suffix("").parts)

    def _note_names(self) -> None:
        self.slurm_names.update(launches.slurm_names(self.layout.folder.name))

    def _look(self, said: Path) -> None:
        self._note_names()
        if self.on_slurm and self.slurm_names:
            with suppress(slurm.NoAnswer):  # Jobs outlive a restart of SLURM's controller.
                self.queue = [job for job in slurm.queue(*self.slurm_names) if not job.ended]
        running = list(attempts.in_state(self.layout.logs, "running"))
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
        for file, attempt in attempts.in_state(self.layout.logs, "failed", "stopped"):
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
                for file, attempt in attempts.in_state(self.layout.logs, "failed"):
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
            for left in launches.notes(self.layout.folder.name):
                left.file.unlink(missing_ok=True)


def _where(processes: int, device: str) -> str:
    if device == CPU:
        return f"the CPU, in {processes} processes" if processes > 1 else "the CPU"
    return f"{processes} × {device}"


@dataclass
class Trial:
    study: Study
    snakemake: Callable[..., list[str]]
    """Gives the command for a study file and its targets."""
    profile: Path | None
    """The SLURM profile's folder; with none, the jobs run here."""
    on_gpu: bool
    minutes: float = 10
    queue_minutes: float = 60

    def __post_init__(self) -> None:
        self.layout = Layout.of(f"trial-{uuid.uuid4().hex[:8]}")
        self.subjects = trial_study.subjects(self.study, self.on_gpu)
        self.trainings = [one for one in self.subjects if one.trains]
        self.timed_seconds = 60 * self.minutes * TIMED_SHARE
        self.timed: dict[str, dict[str, Any]] = {}  # Each training's progress, once it is stopped.
        self.layout.folder.mkdir(parents=True)
        self.values = trial_study.toy_study(
            self.study, self.subjects, self.layout.folder, self.on_gpu, max(self.timed_seconds, 15)
        )
        if not self.profile:
            self.values["launcher"] = "snakemake"
        self.submitit = self.values["launcher"] == "submitit"
        names = {self.files(one).slurm_name for one in self.trainings if self.submitit}
        clock = Clock(60 * self.minutes, 60 * self.queue_minutes)
        self.watch = Watch(self.layout, clock, bool(self.profile), names)

    def findings(self) -> Iterator[Finding]:
        failed = False
        place = f"through the profile {self.profile}" if self.profile else "on this machine"
        try:
            yield note(
                f"Running {' and '.join(map(str, self.subjects))} on made-up text, {place}, "
                f"for at most {self.minutes:g} minutes."
            )
            for one in (one for one in self.subjects if one.model.name != one.toy_pair):
                yield note(f"The jobs for {one} go by the name {one.toy_pair}.")
            if self.trainings:
                yield from self._train_and_stop()
            yield from self._resume_and_decode()
            yield ok(f"The trial took {self.watch.clock}.")
        except (TrialFailed, slurm.NoAnswer) as error:
            failed = True
            yield fault(str(error))
            yield note(f"Delete {self.layout.folder} once you have read its logs.")
        finally:
            if not failed:
                shutil.rmtree(self.layout.folder, ignore_errors=True)

    def files(self, subject: Subject) -> RunFiles:
        return self.layout.run(subject.toy_pair, subject.kind, 1)

    def _log(self, subject: Subject) -> Path:
        return self.layout.log(f"train/{subject.toy_pair}.{subject.kind}.seed1")

    def _snakemake(
        self, step: str, targets: list[Path], meanwhile: Callable[[], None] = lambda: None
    ) -> tuple[int, Path]:
        file, said = self.layout.folder / "toy.yaml", self.layout.folder / f"{step}.log"
        write_lines(file, [yaml.safe_dump(self.values, sort_keys=False)])
        command = self.snakemake(file, *map(str, targets))
        # A retry would hide a fault, and would restart a training that the trial has stopped.
        command += ["--retries", "0", "--keep-going", "--nocolor"]
        if self.profile:
            # A short job starts sooner. `--set-resources` replaces the profile's, so repeat those.
            runtime = {"train_neural:runtime": math.ceil(self.minutes) + 10}
            resources = {**runtime, **set_resources(self.profile)}
            command += ["--slurm-init-seconds-before-status-checks", str(SECONDS_BETWEEN_POLLS)]
            command += ["--profile", str(self.profile), "--set-resources"]
            command += (f"{key}={value}" for key, value in resources.items())
        else:
            command += ["--cores", "all"]
        return self.watch.run(command, said, meanwhile), said

    def _stop_those_timed(self) -> None:
        """Stop each training that has been timed for long enough, as SLURM's pre-emption would."""
        for one in (one for one in self.trainings if one.kind not in self.timed):
            files, attempt = self.files(one), attempts.latest(self._log(one))
            noted = Checkpoints(files.checkpoints).progress
            if not (attempt and attempt.state == "running" and noted.exists()):
                continue
            progress = read_json(noted)
            spent = progress["update"] * (progress["seconds_per_update"] or 0)
            if progress["update"] < FEWEST_UPDATES or spent < self.timed_seconds:
                continue
            self.timed[one.kind] = progress
            if self.submitit:
                slurm.ask("scancel", f"--name={files.slurm_name}")
            elif self.profile:
                slurm.ask("scancel", str(attempt.slurm_job))
            else:
                attempts.stop(attempt.pid)

    def _train_and_stop(self) -> Iterator[Finding]:
        targets = [self.files(one).training for one in self.trainings]
        _, said = self._snakemake("train", targets, self._stop_those_timed)
        if len(self.timed) < len(self.trainings):
            stopped = [self._log(one) for one in self.trainings if one.kind in self.timed]
            raise self.watch.why(said, stopped)
        for one in self.trainings:
            store = Checkpoints(self.files(one).checkpoints)
            if not store.last.exists():
                raise TrialFailed(
                    f"The step `stop` failed: {one} saved no checkpoint before it was "
                    "killed, so each pre-emption would lose all since the last one. On SLURM, ask "
                    f"for a longer KillWait, or use a faster disk. Log: {self.files(one).history}"
                )
            self.timed[one.kind] = found = read_json(store.progress)
            memory = "memory" if found["device"] == CPU else "GPU memory"
            yield ok(
                f"train: {one} runs at {found['tokens_per_second']:,.0f} tokens a second "
                f"on {_where(found['processes'], found['device'])}, with a peak of "
                f"{found['peak_memory_mb']:,} MB of {memory} in a process. An update has "
                f"{found['tokens_per_update']:,.0f} tokens, and the vocabulary {one.vocabulary:,}."
            )
            yield from map(note, trial_study.caveats(one))
            yield ok(f"stop: it saved a checkpoint after update {found['update']:,}.")

    def _shorten(self, subject: Subject) -> None:
        """Set a stopped training to end a few updates after its checkpoint."""
        own = self.values["pairs"][subject.toy_pair]
        updates = self.timed[subject.kind]["update"] + UPDATES_AFTER_RESUMING
        pairs = read_json(self.layout.data(subject.toy_pair).prepared)["segments"]["train"]
        own["training"]["updates"] = updates
        own["lstm"]["epochs"] = math.ceil(updates / math.ceil(pairs / own["lstm"]["batch"]))

    def _outputs(self, subject: Subject) -> dict[str, Path]:
        files = self.files(subject)
        found = {"adopt" if subject.kind == "ready-made" else "decode": files.hypotheses("dev")}
        if subject.model.system.allows("uncertainty"):
            found["uncertainty"] = files.uncertainty
        return found

    def _resume_and_decode(self) -> Iterator[Finding]:
        for one in self.trainings:
            self._shorten(one)
        targets = [file for one in self.subjects for file in self._outputs(one).values()]
        status, said = self._snakemake("resume" if self.trainings else "decode", targets)
        if status:
            raise self.watch.why(said)
        for one in self.subjects:
            if one.trains:
                yield self._resumed(one)
            for step, file in self._outputs(one).items():
                receipt, used = self._receipt(file), ""
                if {"engine", "device", "peak_memory_mb"} <= receipt.facts.keys():
                    used = USED.format(**receipt.facts)
                took = f"{receipt.seconds:.1f} s for {one.dev_segments} segments"
                yield ok(f"{step}: {one} took {took}{used}.")
            if one.model.system.kind == "neural":
                one.model.keep(speed := self._speed(one))
                if not one.trains:
                    rate = f"{speed.tokens_per_second:,.0f} tokens a second"
                    yield ok(f"It searches {rate}, in all beams.")

    def _resumed(self, subject: Subject) -> Finding:
        files, stopped = self.files(subject), self.timed[subject.kind]["update"]
        record = read_json(files.training)
        if record["resumed_at"][-1:] != [stopped]:
            raise TrialFailed(
                f"The step `resume` failed: {subject} was stopped after update "
                f"{stopped:,}, and its next start did not carry on from there. Log: {files.history}"
            )
        return ok(f"resume: {subject} went on from update {stopped:,} to {record['updates']:,}.")

    def _receipt(self, file: Path) -> Receipt:
        if not (receipt := Receipts(self.layout).of_output(file)):
            raise TrialFailed(f"The job that wrote {file} left no receipt. Log: {self.layout.logs}")
        return receipt

    def _speed(self, subject: Subject) -> Speed:
        files = self.files(subject)
        decoding = self._receipt(files.hypotheses("dev"))
        searching = float(decoding.facts["search_seconds"])
        job_start = training_start = max(0, (decoding.seconds or 0) - searching)
        if subject.trains:
            timed, record = self.timed[subject.kind], read_json(files.training)
            device, processes = timed["device"], timed["processes"]
            rate = timed["tokens_per_second"] * subject.work_share
            if not self.submitit:  # Under submitit the job's time includes its wait in the queue.
                updating = (record["updates"] - timed["update"]) * timed["seconds_per_update"]
                training_start = max(0, (self._receipt(files.training).seconds or 0) - updating)
        else:
            device, processes, training_start = decoding.facts["device"], 1, 0
            written = sum(len(one.subwords) + 1 for one in read_chosen(files.tokens("dev")))
            rate = written * (subject.model.pair.decoding.beam + 1) / searching
        return Speed(
            device=device,
            processes=processes,
            tokens_per_second=rate,
            training_start=training_start,
            job_start=job_start,
            day=time.strftime("%Y-%m-%d"),
        )
