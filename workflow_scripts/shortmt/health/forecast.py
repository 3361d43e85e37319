"""What the jobs that are still to run will take, and what that estimate rests on."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from shortmt.cluster import costs
from shortmt.cluster.groups import LOCAL, group_of
from shortmt.health.pending import Pending
from shortmt.health.runs import RunState
from shortmt.study.layout import Layout
from shortmt.study.schema import Study

CHECKPOINTS_WHILE_TRAINING = 6  # Weights and Adam's two moments, in the last one and its draft.


@dataclass
class Forecast:
    jobs: int
    slurm_jobs: int
    gpu_hours: float
    gigabytes: float
    gigabytes_while_training: float
    """More, for each training that is under way."""
    basis: list[str]


def _training_seconds(study: Study, run: RunState, states: Sequence[RunState]) -> tuple[float, str]:
    """GPU time that a run has left, and where its speed comes from."""
    pair, system, total = study.pair(run.pair), study.system(run.system), run.total or 1
    left = total - (run.updates or 0)
    alike = [
        state
        for state in states
        if state.gpus
        and state.seconds_per_update
        and (state.pair, study.system(state.system).architecture) == (run.pair, system.architecture)
    ]
    if paces := [(state.seconds_per_update or 0) * state.gpus for state in alike]:
        basis = f"{median(paces):.2g} GPU-seconds an update, the median of {len(paces)} run(s)"
        return left * median(paces), basis
    basis = (
        f"{costs.weights(pair, system).stored / 1e6:,.1f}M weights, at an assumed "
        f"{costs.GPU_FLOPS / 1e12:g} TFLOP/s a GPU, since no run has measured one yet"
    )
    whole = costs.cost(study, "train", {"pair": run.pair, "system": run.system})
    return 60 * whole.minutes * left / total, basis


def forecast(study: Study, jobs: Sequence[Pending], states: Sequence[RunState]) -> Forecast:
    by_run = {(state.pair, state.system, str(state.seed)): state for state in states}
    seconds = disk = largest = 0.0
    speeds: dict[str, str] = {}
    for job in jobs:
        expected = costs.cost(study, job.stage, job.wildcards)
        disk += expected.disk_megabytes
        if job.stage == "train":
            run = by_run[job.run]
            own, speeds[run.pair] = _training_seconds(study, run, states)
            seconds, largest = seconds + own, max(largest, expected.disk_megabytes)
        elif job.stage in costs.ON_GPU:
            seconds += 60 * expected.minutes
    submitted = {
        group_of(job.stage, job.wildcards) or job.log for job in jobs if job.stage not in LOCAL
    }
    basis = []
    for name in (name for name in study.pairs if any(job.run[0] == name for job in jobs)):
        size = costs.size_of(study, name)
        speed = f"; {speeds[name]}" if name in speeds else ""
        basis.append(f"{name}: {size.pairs:,} training pairs ({size.basis}){speed}.")
    spare = CHECKPOINTS_WHILE_TRAINING * largest / 1e3
    return Forecast(len(jobs), len(submitted), seconds / 3600, disk / 1e3, spare, basis)


def nearest_folder(study: Study) -> Path:
    """The study's own, or else the one in which that will be made."""
    folder = Layout.of(study.name).folder.resolve()
    return next(path for path in (folder, *folder.parents) if path.exists())


def free_gigabytes(study: Study) -> float:
    return shutil.disk_usage(nearest_folder(study)).free / 1e9
