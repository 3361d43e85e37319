"""Each run's state, from the files that its jobs leave and from SLURM's queue."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from shortmt.files import read_json
from shortmt.study.cluster import attempts, launches, slurm
from shortmt.study.cluster.costs import size_of
from shortmt.study.health.pending import RESCORING, REUSING, Pending
from shortmt.study.jobs import Names, TrainJob
from shortmt.study.layout import Layout, RunFiles
from shortmt.study.models.origin import TRAINING_STAGES
from shortmt.study.models.outlook import Outlook
from shortmt.study.models.steps import Step
from shortmt.study.plan import plan, runs
from shortmt.study.schema.study import Study
from shortmt.study.staleness import Staleness

TRAINING = (*TRAINING_STAGES, RESCORING, *REUSING)


@dataclass
class RunState:
    pair: str
    system: str
    seed: int
    state: str
    updates: int | None = None
    total: int | None = None
    dev_loss: float | None = None
    seconds_per_update: float | None = None
    gpus: int = 0
    """The number of GPUs on which `seconds_per_update` was measured."""

    @property
    def seconds_left(self) -> float | None:
        if self.seconds_per_update is None or self.total is None or self.updates == self.total:
            return None
        return (self.total - (self.updates or 0)) * self.seconds_per_update


@dataclass(frozen=True)
class Trouble:
    job: Pending
    state: str
    cause: str


def queued(study: Study) -> list[slurm.Queued]:
    """The study's jobs that SLURM knows, whether or not their Snakemake is alive."""
    names = launches.slurm_names(study.name)
    if study.launcher == "submitit":
        layout = Layout.of(study.name)
        every = runs(plan(study, []))
        names += [layout.run(pair.name, system.name, n).slurm_name for pair, system, n in every]
    with suppress(slurm.NoAnswer):
        return slurm.queue(*names) if names else []
    return []


def troubles(jobs: Sequence[Pending]) -> Iterator[Trouble]:
    """The jobs whose latest attempt did not end well."""
    for job in jobs:
        attempt = attempts.latest(job.log)
        if attempt and attempt.state in ("failed", "stopped"):
            cause = attempt.cause
            if attempt.slurm_job and attempt.state == "stopped":
                state = slurm.state_of(attempt.slurm_job)
                if state and state not in slurm.ENDED:  # It was requeued.
                    continue
                cause += f" SLURM job {attempt.slurm_job}{f' ended as {state}' if state else ''}."
            yield Trouble(job, attempt.state, cause)


def _figures(outlook: Outlook, named: dict[str, Any], trained: bool) -> dict[str, Any]:
    """A neural run's training progress, counting what it will take over from a stored model."""
    study = outlook.study
    job = TrainJob.of(study, Names(named))
    data, pairs = outlook.layout.data(job.pair), size_of(study, job.pair).pairs
    if data.prepared.exists():
        pairs = read_json(data.prepared)["segments"]["train"]
    found: dict[str, Any] = {"updates": 0, "total": job.updates(pairs)}
    with suppress(FileNotFoundError):
        if trained:
            note = read_json(outlook.files(job).training)
        elif not (source := (way := outlook.way(job)).source):
            return found
        elif source.has_model or source.files.store.ended.exists():
            note = dict(source.record or {})
        else:
            note = read_json(source.files.store.progress)
        if "update" not in note:
            note |= {"update": note["updates"]}
            note |= {"seconds_per_update": note["seconds"] / note["updates"]}
            if trained or way.step < Step.CONTINUE:
                found["total"] = note["updates"]  # It may have stopped early.
        found |= {key: note.get(key) for key in ("dev_loss", "seconds_per_update")}
        gpus = 0 if note["device"] == "CPU" else note["processes"]
        found |= {"updates": note["update"], "gpus": gpus}
    return found


def untrained_state(study: Study, job: Pending) -> RunState:
    """The state of a run that is requested by its path, with a seed that the study lacks."""
    pair, system, seed = job.run
    total = TrainJob.of(study, Names(job.wildcards)).updates(size_of(study, pair).pairs)
    return RunState(pair, system, int(seed), "waiting", 0, total)


def _state(own: list[Pending], files: RunFiles, queue: Sequence[slurm.Queued]) -> str:
    if not own:
        return "done"
    untrained = any(job.stage in TRAINING and job.stage not in REUSING for job in own)
    mark = f"wildcards_{'_'.join(own[0].run)}"
    live = [
        job
        for job in queue
        if not job.ended and (job.name == files.slurm_name or job.comment.endswith(mark))
    ]
    if untrained and live and all(job.state == "PENDING" for job in live):
        return "queued"
    if any((attempt := attempts.latest(job.log)) and attempt.state == "running" for job in own):
        return "training" if untrained else "analysing"
    if untrained and live:
        return "training"
    if bad := {trouble.state for trouble in troubles(own)}:
        return min(bad)
    return "waiting" if untrained else "trained"


def run_states(
    study: Study, jobs: Sequence[Pending], outlook: Outlook | None = None
) -> list[RunState]:
    layout, queue, found = Layout.of(study.name), queued(study), []
    outlook = outlook or Outlook(study, Staleness(layout))
    for pair, system, seed in runs(plan(study, [])):
        own = [job for job in jobs if job.run == (pair.name, system.name, str(seed))]
        files = layout.run(pair.name, system.name, seed)
        named: dict[str, Any] = {"pair": pair.name, "system": system.name, "seed": seed}
        trained = not any(job.stage in TRAINING for job in own)
        shown = system.kind == "neural" and system.trains
        figures = _figures(outlook, named, trained) if shown else {}
        state = _state(own, files, queue)
        base = (pair.name, system.base, str(seed))
        if state == "trained" and any(job.run == base and job.stage in TRAINING for job in jobs):
            state = "waiting"
        found.append(RunState(**named, state=state, **figures))
    return found
