"""The `train` stage: finds what is left to do for a run's model, and has the loop do it."""

import time
from functools import partial

from shortmt import devices, gpus
from shortmt.progress import also_log_to, log, start_logging
from shortmt.study.cluster import slurm
from shortmt.study.jobs import TrainJob
from shortmt.study.models import shelf
from shortmt.study.models.origin import Origin, starting_model
from shortmt.study.models.steps import Step
from shortmt.study.place import Place
from shortmt.systems.fairseq.trained import TrainedModel
from shortmt.systems.huggingface.model import HuggingFaceModel
from shortmt.training.checkpoints import locked
from shortmt.training.loop import Loop, Steps
from shortmt.training.stopping import SECONDS_TO_SAVE, OutOfTime, Stop, TimeLimit
from shortmt.training.team import Team, Work, launch


def _steps(job: TrainJob, place: Place, team: Team, begun_with: int | None) -> Steps:
    """fairseq and transformers are slow to import. A job needs one, and a launcher neither."""
    data, folder, remedies = place.data(job), place.run(job).checkpoints, job.applied()
    if not job.tuning:
        from shortmt.training.fairseq.steps import FairseqSteps

        start = starting_model(job, place.layout)
        return FairseqSteps(job, remedies, data.binary(job.view), folder, team, begun_with, start)
    from shortmt.training.pretrained.pairs import dev_pairs, training_pairs
    from shortmt.training.pretrained.steps import PretrainedSteps

    files = place.layout.run(job.pair, str(job.base), job.tuning.base_seed)
    base = HuggingFaceModel(job.pair, data, files, _threads(place, team))
    pairs = training_pairs(job.tuning.settings, remedies, base)
    dev = dev_pairs(job.tuning.settings, remedies, base)
    return PretrainedSteps(job, remedies, base, pairs, dev, folder, team, begun_with)


def _threads(place: Place, team: Team) -> int:
    return max(1, place.threads // team.here)


def _train(job: TrainJob, place: Place, team: Team, stop: Stop) -> None:
    devices.use_threads(_threads(place, team))
    files = place.run(job)
    origin = Origin.at(files.store)
    assert origin
    steps = _steps(job, place, team, origin.batch_tokens)
    Loop(steps, origin.dev, origin.first_dev).run(stop, files.tensorboard)
    # Convert to CTranslate2 now, so that no decoding job has to import fairseq.
    if team.is_first and not (job.lstm or job.tuning):
        model = TrainedModel(job.pair, place.data(job), files, _threads(place, team))
        model.converted_from(files.store.best)


def _start_logging(job: TrainJob, place: Place) -> None:
    start_logging(place.label, place.log)
    also_log_to(place.run(job).history)


def work(job: TrainJob, place: Place, time_limit: TimeLimit | None = None) -> Work:
    return Work(partial(_train, job, place), partial(_start_logging, job, place), time_limit)


def _time_limit(slurm_job: str) -> tuple[float, float] | None:
    try:
        return slurm.time_of(slurm_job)
    except slurm.NoAnswer:  # A busy controller must not end a training.
        return None


def _requeue(slurm_job: str) -> None:
    """Put this job back in the queue. It keeps its id, so Snakemake counts no failure."""
    log.info("Job %s nears its time limit, so it goes back into the queue", slurm_job)
    with Stop().listening() as stop:
        slurm.ask("scontrol", "requeue", slurm_job)
        deadline = time.monotonic() + SECONDS_TO_SAVE
        while not stop.signalled and time.monotonic() < deadline:
            time.sleep(0.1)


def train(job: TrainJob, place: Place, at_most: Step = Step.TRAIN) -> None:
    files = place.run(job)
    also_log_to(files.history)
    slurm_job = gpus.own_job() if place.requeue else None
    time_limit = partial(_time_limit, slurm_job) if slurm_job else None
    with locked(files):
        if (step := shelf.claim(place.layout, job, at_most)) > Step.REUSE:
            doing = "Scoring checkpoints" if step == Step.RESCORE else "Training"
            try:
                launch(work(job, place, time_limit), place.processes, doing)
            except OutOfTime:
                _requeue(str(slurm_job))
                raise
        shelf.publish(files, job)


def rescore(job: TrainJob, place: Place) -> None:
    """As `train`, for a job whose resources are not those of a training."""
    train(job, place, Step.RESCORE)
