"""Each run's state, from the files that its jobs leave and from SLURM's queue."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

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


def troubles(jobs: Sequence[Pending]) -> Iterator[tuple[Pending, attempts.Attempt]]:
    """The jobs whose latest attempt did not end well."""
    for job in jobs:
        attempt = attempts.latest(job.log)
        if attempt and attempt.state in ("failed", "stopped"):
            if attempt.slurm_job and attempt.state == "stopped":
                state = slurm.state_of(attempt.slurm_job)
                if state and state not in slurm.ENDED:  # It was requeued.
                    continue
                fate = f" ended as {state}" if state else ""
                attempt.cause += f" SLURM job {attempt.slurm_job}{fate}."
            yield job, attempt


def _add_progress(run: RunState, outlook: Outlook, is_trained: bool) -> None:
    """Fill in a neural run's figures, counting what it will take over from a stored model."""
    job = TrainJob.of(outlook.study, Names(pair=run.pair, system=run.system, seed=run.seed))
    data, pairs = outlook.layout.data(job.pair), size_of(outlook.study, job.pair).pairs
    if data.prepared.exists():
        pairs = read_json(data.prepared)["segments"]["train"]
    run.updates, run.total = 0, job.updates(pairs)
    with suppress(FileNotFoundError):
        if is_trained:
            note = read_json(outlook.files(job).training)
        elif not (source := (way := outlook.way(job)).source):
            return
        elif source.has_model or source.files.store.ended.exists():
            note = source.record
        else:
            note = read_json(source.files.store.progress)
        if "update" in note:  # It is under way.
            run.updates, run.seconds_per_update = note["update"], note.get("seconds_per_update")
        else:
            run.updates, run.seconds_per_update = note["updates"], note["seconds"] / note["updates"]
            if is_trained or way.step < Step.CONTINUE:
                run.total = run.updates  # It may have stopped early.
        run.dev_loss = note.get("dev_loss")
        run.gpus = 0 if note["device"] == "CPU" else note["processes"]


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
    if bad := {attempt.state for _, attempt in troubles(own)}:
        return min(bad)
    return "waiting" if untrained else "trained"


def run_states(
    study: Study, jobs: Sequence[Pending], outlook: Outlook | None = None
) -> list[RunState]:
    layout, queue, found = Layout.of(study.name), queued(study), []
    outlook = outlook or Outlook(study, Staleness(layout))
    untrained = {job.run for job in jobs if job.stage in TRAINING}
    by_run = defaultdict(list)
    for job in jobs:
        by_run[job.run].append(job)
    for pair, system, seed in runs(plan(study, [])):
        own = by_run[pair.name, system.name, str(seed)]
        state = _state(own, layout.run(pair.name, system.name, seed), queue)
        if state == "trained" and (pair.name, system.base, str(seed)) in untrained:
            state = "waiting"
        found.append(run := RunState(pair.name, system.name, seed, state))
        if system.kind == "neural" and system.trains:
            _add_progress(run, outlook, (pair.name, system.name, str(seed)) not in untrained)
    return found
