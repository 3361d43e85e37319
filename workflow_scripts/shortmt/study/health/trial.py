"""`shortmt doctor --trial`: the study's own rules at toy size, and the speed that they show."""

import math
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from shortmt.files import read_json, write_lines
from shortmt.study.cluster import attempts, slurm
from shortmt.study.health import trial_study, workload
from shortmt.study.health.doctor import Finding, fault, note, ok, set_resources
from shortmt.study.health.trial_study import Subject
from shortmt.study.health.trial_watch import Clock, TrialFailed, Watch
from shortmt.study.layout import Layout, RunFiles
from shortmt.study.receipts import Receipt, Receipts
from shortmt.study.schema.study import Study
from shortmt.systems.candidates import read_chosen
from shortmt.training.checkpoints import Checkpoints

TIMED_SHARE = 1 / 15  # The fraction of the time limit for which training updates are timed.
FEWEST_UPDATES = 3
UPDATES_AFTER_RESUMING = 2
SECONDS_BETWEEN_POLLS = 5  # The executor's own 40 would double the trial's length.
TITLES = {"transformer": "Transformer", "lstm": "LSTM", "pretrained": "pretrained model"}


@dataclass(frozen=True)
class TrialOptions:
    snakemake: Callable[..., list[str]]
    """Gives the command for a study file and its targets."""
    profile: Path | None
    """The SLURM profile's folder; with none, the jobs run here."""
    on_gpu: bool
    minutes: float = 10
    queue_minutes: float = 60


def _launch_options(options: TrialOptions) -> list[str]:
    # A retry would hide a fault, and would restart a training that the trial has stopped.
    fixed = ["--retries", "0", "--keep-going", "--nocolor"]
    if not options.profile:
        return [*fixed, "--cores", "all"]
    # A short job starts sooner. `--set-resources` replaces the profile's list, so repeat that list.
    own = {
        "train_neural:runtime": math.ceil(options.minutes) + 10,
        **set_resources(options.profile),
    }
    fixed += ["--slurm-init-seconds-before-status-checks", str(SECONDS_BETWEEN_POLLS)]
    fixed += ["--profile", str(options.profile), "--set-resources"]
    return [*fixed, *(f"{key}={value}" for key, value in own.items())]


def _title(subject: Subject) -> str:
    return f"{subject.pair}'s {TITLES.get(subject.kind, f'{subject.kind} system')}"


def _where(processes: int, device: str) -> str:
    if device == workload.CPU:
        return f"the CPU, in {processes} processes" if processes > 1 else "the CPU"
    return f"{processes} × {device}"


class TrialRun:
    def __init__(self, study: Study, options: TrialOptions) -> None:
        self.study, self.options = study, options
        self.layout = Layout.of(f"trial-{uuid.uuid4().hex[:8]}")
        self.subjects = trial_study.subjects(study, options.on_gpu)
        self.trainings = [one for one in self.subjects if one.trains]
        self.timed_seconds = 60 * options.minutes * TIMED_SHARE
        self.layout.folder.mkdir(parents=True)
        self.values = trial_study.toy_study(
            study, self.subjects, self.layout.folder, options.on_gpu, max(self.timed_seconds, 15)
        )
        if not options.profile:
            self.values["launcher"] = "snakemake"
        self.submitit = self.values["launcher"] == "submitit"
        names = {self.files(one).slurm_name for one in self.trainings if self.submitit}
        clock = Clock(60 * options.minutes, 60 * options.queue_minutes)
        self.watch = Watch(self.layout, clock, bool(options.profile), names)
        self.timed: dict[str, dict[str, Any]] = {}  # Each training's progress, once it is stopped.

    def files(self, subject: Subject) -> RunFiles:
        return self.layout.run(subject.toy_pair, subject.kind, 1)

    def _log(self, subject: Subject) -> Path:
        return self.layout.log(f"train/{subject.toy_pair}.{subject.kind}.seed1")

    def _snakemake(
        self, step: str, targets: list[Path], meanwhile: Callable[[], None] = lambda: None
    ) -> tuple[int, Path]:
        file, said = self.layout.folder / "toy.yaml", self.layout.folder / f"{step}.log"
        write_lines(file, [yaml.safe_dump(self.values, sort_keys=False)])
        command = [
            *self.options.snakemake(file, *map(str, targets)),
            *_launch_options(self.options),
        ]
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
            elif self.options.profile:
                slurm.ask("scancel", str(attempt.slurm_job))
            else:
                attempts.stop(attempt.pid)

    def train_and_stop(self) -> Iterator[Finding]:
        targets = [self.files(one).training for one in self.trainings]
        _, said = self._snakemake("train", targets, self._stop_those_timed)
        if len(self.timed) < len(self.trainings):
            stopped = [self._log(one) for one in self.trainings if one.kind in self.timed]
            raise self.watch.why(said, stopped)
        for one in self.trainings:
            store = Checkpoints(self.files(one).checkpoints)
            if not store.last.exists():
                raise TrialFailed(
                    f"The step `stop` failed: {_title(one)} saved no checkpoint before it was "
                    "killed, so each pre-emption would lose all since the last one. On SLURM, ask "
                    f"for a longer KillWait, or use a faster disk. Log: {self.files(one).history}"
                )
            self.timed[one.kind] = found = read_json(store.progress)
            memory = "memory" if found["device"] == workload.CPU else "GPU memory"
            yield ok(
                f"train: {_title(one)} runs at {found['tokens_per_second']:,.0f} tokens a second "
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
        if subject.system.allows("uncertainty"):
            found["uncertainty"] = files.uncertainty
        return found

    def resume_and_decode(self) -> Iterator[Finding]:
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
                receipt = self._receipt(file)
                used = ""
                if {"engine", "device", "peak_memory_mb"} <= receipt.facts.keys():
                    used = ", with {engine} on {device}, and a peak of {peak_memory_mb} MB".format(
                        **receipt.facts
                    )
                yield ok(
                    f"{step}: {_title(one)} took {receipt.seconds:.1f} s for {one.dev_segments} "
                    f"segments{used}."
                )
            if speed := self._speed(one):
                workload.keep(workload.model_key(self.study, one.pair, one.system), speed)
            if speed and not one.trains:
                yield ok(
                    f"It searches {speed.tokens_per_second:,.0f} tokens a second, in all beams."
                )

    def _resumed(self, subject: Subject) -> Finding:
        files, stopped = self.files(subject), self.timed[subject.kind]["update"]
        record = read_json(files.training)
        if record["resumed_at"][-1:] != [stopped]:
            raise TrialFailed(
                f"The step `resume` failed: {_title(subject)} was stopped after update "
                f"{stopped:,}, and its next start did not carry on from there. Log: {files.history}"
            )
        return ok(
            f"resume: {_title(subject)} went on from update {stopped:,} to {record['updates']:,}."
        )

    def _receipt(self, file: Path) -> Receipt:
        if not (receipt := Receipts(self.layout).of_output(file)):
            raise TrialFailed(f"The job that wrote {file} left no receipt. Log: {self.layout.logs}")
        return receipt

    def _speed(self, subject: Subject) -> workload.Speed | None:
        if subject.system.kind != "neural":
            return None
        files = self.files(subject)
        decoding = self._receipt(files.hypotheses("dev"))
        searching = float(decoding.facts["search_seconds"])
        known: dict[str, Any] = {"day": time.strftime("%Y-%m-%d")}
        known["job_start"] = max(0, (decoding.seconds or 0) - searching)
        if not subject.trains:
            written = sum(len(one.subwords) + 1 for one in read_chosen(files.tokens("dev")))
            beam = self.study.for_system(subject.system.name).pair(subject.pair).decoding.beam
            rate = written * (beam + 1) / searching
            device = decoding.facts["device"]
            return workload.Speed(device=device, processes=1, tokens_per_second=rate, **known)
        timed, record = self.timed[subject.kind], read_json(files.training)
        updating = (record["updates"] - timed["update"]) * timed["seconds_per_update"]
        return workload.Speed(
            device=timed["device"],
            processes=timed["processes"],
            tokens_per_second=timed["tokens_per_second"] * subject.work_share,
            # Under submitit the job's time includes its wait in the queue.
            training_start=known["job_start"]
            if self.submitit
            else max(0, (self._receipt(files.training).seconds or 0) - updating),
            **known,
        )


def findings(study: Study, options: TrialOptions) -> Iterator[Finding]:
    trial, failed = TrialRun(study, options), False
    place = f"through the profile {options.profile}" if options.profile else "on this machine"
    try:
        yield note(
            f"Running {' and '.join(map(_title, trial.subjects))} on made-up text, {place}, "
            f"for at most {options.minutes:g} minutes."
        )
        for one in (one for one in trial.subjects if one.pair != one.toy_pair):
            yield note(f"The jobs for {_title(one)} go by the name {one.toy_pair}.")
        if trial.trainings:
            yield from trial.train_and_stop()
        yield from trial.resume_and_decode()
        yield ok(f"The trial took {trial.watch.clock}.")
    except (TrialFailed, slurm.NoAnswer) as error:
        failed = True
        yield fault(str(error))
        yield note(f"Delete {trial.layout.folder} once you have read its logs.")
    finally:
        if not failed:
            shutil.rmtree(trial.layout.folder, ignore_errors=True)
