"""Forecasts the time and disk space of the pending jobs, and states the assumptions.

The trial, `shortmt status` and the end of a dry run all print this one forecast.
"""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median

from shortmt.report.plain_text import wrapped
from shortmt.study.cluster import costs
from shortmt.study.cluster.launches import nearest_existing
from shortmt.study.health import sizes
from shortmt.study.health.pending import RESCORING, REUSING, Pending
from shortmt.study.health.runs import TRAINING, RunState, run_states
from shortmt.study.health.workload import CPU, Speed, TextSize, Workload, text_of
from shortmt.study.jobs import Names, TrainJob
from shortmt.study.layout import Layout
from shortmt.study.models.outlook import Outlook
from shortmt.study.models.steps import Step
from shortmt.study.schema.study import Study
from shortmt.study.schema.systems import System
from shortmt.study.stages.registry import STAGES

KEPT = 3  # Checkpoints: the best two, and the latest.
RESUMABLE = 3  # The last checkpoint has Adam's two moments beside the weights.
FATES = {
    Step.REUSE: "to reuse",
    Step.RESCORE: "to choose again among their checkpoints",
    Step.CONTINUE: "to train further",
    Step.TRAIN: "to train from the start",
}
FORWARD_SHARE = 1 / 3  # Of the operations that training spends on a token.
SHORTEST_GPU_UPDATE = 0.02  # Seconds, assumed. With a small model, the GPU waits for Python.
ASSUMED_START = {True: 30, False: 5}  # Seconds for a job, with a GPU and without.


@dataclass
class Forecast:
    jobs: int
    slurm_jobs: int
    gpu_hours: float
    cpu_hours: float
    """The hours without a GPU, or 0 unless every model has been timed on a CPU."""
    gigabytes: float
    gigabytes_while_training: float
    """The extra disk space for each training job while it runs."""
    basis: list[str]


@dataclass(frozen=True)
class Timings:
    """A model's timings on one device, in seconds."""

    update: float
    forward_token: float
    basis: str
    job_start: float
    training_start: float = 0
    with_validation: bool = False
    """Whether `update` already includes the time of validation and checkpoints."""


def _trial_basis(speed: Speed, work: str) -> str:
    where = "the CPU" if speed.device == CPU else f"{speed.processes} × {speed.device}"
    rate = f"{speed.tokens_per_second:,.0f} tokens a second"
    return f"{work} {rate} on {where}, measured by the trial of {speed.day}"


def _timings(model: Workload, paces: Sequence[float], on_gpu: bool) -> Timings | None:
    """From the `paces` of the study's runs, else a trial, else (on a GPU) the model's size."""
    system, weights, tokens = model.system, model.weights, model.tokens_per_update
    is_spec = system.kind == "external"
    trial = None if is_spec else model.measured(on_gpu)  # No trial times a SPEC.
    start = trial.job_start if trial else ASSUMED_START[on_gpu]
    searching = 2 * weights.used / costs.SEARCH_FLOPS
    if system.pretrained and trial:  # A trial times its search, and never its fine-tuning.
        searching = 1 / trial.tokens_per_second
    if is_spec or (system.pretrained and not system.finetune):
        if trial:
            return Timings(0, searching, _trial_basis(trial, "searches"), start)
        basis = f"is assumed to have {weights.stored / 1e6:,.0f}M weights"
        return Timings(0, searching, basis, start) if on_gpu else None
    gpus = trial.processes if trial and on_gpu else 1
    if paces:
        update = median(paces)
        unit = "GPU-seconds an update" if on_gpu else "seconds an update on the CPU"
        basis = f"takes a measured {amount(update)} {unit}, the median of {len(paces)} run(s)"
    elif trial and not system.pretrained:
        update = tokens * gpus / trial.tokens_per_second
        basis = _trial_basis(trial, "trains at")
    elif on_gpu:
        update = max(SHORTEST_GPU_UPDATE, 6 * weights.used * tokens / costs.GPU_FLOPS)
        floor = f" but at least {update:g} s an update" if update == SHORTEST_GPU_UPDATE else ""
        has, measure = "has", ". `shortmt doctor --trial` on a GPU measures the speed"
        if system.pretrained:
            has, measure = "is assumed to have", ""
        basis = (
            f"{has} {round(weights.stored / 1e6, 1):,g}M weights, at an assumed "
            f"{costs.GPU_FLOPS / 1e12:g} TFLOP/s a GPU{floor}, which is "
            f"{tokens / update:,.0f} tokens a second{measure}"
        )
    elif trial:
        update = tokens * searching / FORWARD_SHARE
        basis = _trial_basis(trial, "is assumed to train at a third of its search's")
    else:
        return None
    # Beam search keeps a CPU as busy as training does, but a GPU far less so.
    forward = searching if on_gpu else FORWARD_SHARE * update / tokens
    training_start = trial.training_start * gpus if trial else 0
    return Timings(update, forward, basis, start, training_start, bool(paces))


def _forward_tokens(study: Study, job: Pending, text: TextSize) -> float:
    """The tokens that a job other than a training processes, with every hypothesis in a beam."""
    study = study.for_system(job.wildcards["system"])
    beam, split = study.pair(job.wildcards["pair"]).decoding.beam, job.wildcards.get("split", "dev")
    if job.stage == RESCORING:
        return KEPT * text.tokens["dev"]
    if job.stage.startswith("search"):
        width = int(job.wildcards.get("beam", 0)) or STAGES[job.stage].passes(study)
        return text.short_tokens[split] * width
    if job.stage == "uncertainty":
        return text.tokens["dev"] * STAGES[job.stage].passes(study)
    if "split" not in job.wildcards:  # The analyses of stopping score a reference and an output.
        return 2 * sum(text.tokens.values())
    passes = {"decode": beam + 1, "propose": beam + study.candidates.beam}
    return text.tokens[split] * passes.get(job.stage, 1)


def _seconds(model: Workload, job: Pending, run: RunState | None, pace: Timings) -> float:
    if job.stage != "train":
        return pace.job_start + pace.forward_token * _forward_tokens(model.study, job, model.text)
    if run:
        left = (run.total or 0) - (run.updates or 0)
    else:  # It is requested by its path, with a seed that the study lacks.
        pairs = costs.size_of(model.study, model.name).pairs
        left = TrainJob.of(model.study, Names(job.wildcards)).updates(pairs)
    dev = model.validated_tokens(left) / model.tokens_per_update
    validation = 0 if pace.with_validation else FORWARD_SHARE * dev
    return pace.training_start + (left + validation) * pace.update


def _title(system: System) -> str:
    if system.kind == "external":
        return f"The model of '{system.name}'"
    if system.pretrained:
        return f"The {'fine-tuned' if system.finetune else 'pretrained'} model of '{system.name}'"
    kind = "The LSTM" if system.architecture == "lstm" else "The Transformer"
    has_own_sizes = system.settings.keys() & {"model", "training", "lstm"}
    return f"{kind} of '{system.name}'" if has_own_sizes else kind


def _hours(
    jobs: Sequence[Pending],
    states: Sequence[RunState],
    model_of: Callable[[str, str], Workload],
    on_gpu: bool,
) -> tuple[float, dict[tuple[str, object], str]]:
    """The time of the jobs that run a neural model, and the speed of each pair's models.

    There is neither, if any model's speed is unknown.
    """

    @cache
    def pace_of(model: Workload) -> Timings | None:
        paces = [
            run.seconds_per_update * max(1, run.gpus)
            for run in states
            if run.seconds_per_update
            and bool(run.gpus) == on_gpu
            and run.pair == model.name
            and model_of(run.pair, run.system).speed_class == model.speed_class
        ]
        return _timings(model, paces, on_gpu)

    by_run = {(state.pair, state.system, str(state.seed)): state for state in states}
    seconds, basis = 0.0, dict[tuple[str, object], str]()
    # A metric's model is left out, since the systems' speeds say nothing of it.
    for job in (job for job in jobs if job.stage in {*costs.ON_GPU, RESCORING} - {"score-neural"}):
        if not (pace := pace_of(model := model_of(*job.run[:2]))):
            return 0, {}
        seconds += _seconds(model, job, by_run.get(job.run), pace)
        basis.setdefault((model.name, model.speed_class), f"{_title(model.system)} {pace.basis}.")
    return seconds / 3600, basis


def forecast(study: Study, jobs: Sequence[Pending], states: Sequence[RunState]) -> Forecast:
    """Estimate the cost of `jobs`. A training that is not in `states` is taken to start at 0."""
    named = {job.run[0] for job in jobs}
    texts = {name: text_of(study, name) for name in study.pairs if name in named}

    @cache
    def model_of(name: str, system: str) -> Workload:
        return Workload(study, name, study.owner(system), texts[name])

    disk = spare = 0.0
    may_stop = False
    for job in (job for job in jobs if job.stage in STAGES):
        own, lasting = costs.cost(study, job.stage, job.wildcards).disk_megabytes, 1
        if job.stage == "train":
            model, kept = model_of(*job.run[:2]), RESUMABLE + KEPT
            if not model.system.pretrained:  # Once fine-tuned, that keeps nothing but itself.
                kept = lasting = RESUMABLE + max(KEPT, model.schedule.average + 1)
                may_stop |= model.schedule.patience is not None
            spare = max(spare, (kept - lasting + RESUMABLE + 1) * own / 1e3)
        disk += lasting * own
    submitted = {
        costs.group_of(job.stage, job.wildcards) or job.log
        for job in jobs
        if job.stage not in (*costs.LOCAL, *REUSING)
    }
    gpu_hours, on_gpu = _hours(jobs, states, model_of, on_gpu=True)
    cpu_hours, on_cpu = _hours(jobs, states, model_of, on_gpu=False)
    basis = {name: f"{name}: {text.basis}." for name, text in texts.items()}
    for (name, _), speed in (*on_gpu.items(), *on_cpu.items()):
        basis[name] += f" {speed}"
    early = ["Every update is counted, but early stopping may need fewer."] if may_stop else []
    said = [*basis.values(), *early]
    return Forecast(len(jobs), len(submitted), gpu_hours, cpu_hours, disk / 1e3, spare, said)


def amount(value: float) -> str:
    """Format an estimate with two significant figures."""
    return f"{float(f'{value:.2g}'):,.15g}" if value >= 0.01 or not value else "under 0.01"


def forecast_lines(
    study: Study, jobs: Sequence[Pending], states: Sequence[RunState]
) -> Iterator[str]:
    found = forecast(study, jobs, states)
    yield "To expect:"
    yield f"  jobs       {found.jobs:,}, or {found.slurm_jobs:,} once grouped for SLURM"
    yield f"  GPU-hours  {amount(found.gpu_hours)}"
    if found.cpu_hours:
        threads = study.resources.model_threads
        yield f"  or, with no GPU, {amount(found.cpu_hours)} hours on {threads} core(s) a job"
    disk = f"{amount(found.gigabytes)} GB"
    if spare := found.gigabytes_while_training:
        disk += f", and {amount(spare)} GB for each training under way"
    yield f"  disk       {disk} ({free_gigabytes(study):,.1f} GB are free)"
    if found.basis:
        yield "That rests on:"
        yield from (wrapped(text, "  - ") for text in found.basis)
        yield wrapped(
            f"Decoding on a GPU is at an assumed {costs.SEARCH_FLOPS / 1e12:g} TFLOP/s, unless a "
            "search is measured above. The hours cover the jobs that run a neural model, and not "
            "the queue. Disk is for news text, without downloads.",
            "  - ",
        )
    yield from (wrapped(text, "Warning: ") for text in sizes.doubts(study, jobs))


def model_lines(pending: Sequence[Pending], outlook: Outlook) -> Iterator[str]:
    """What becomes of the models that exist."""
    counts, unsure = Counter[Step](), 0
    for one in (job for job in pending if job.stage in TRAINING):
        job = outlook.training(Names(one.wildcards))
        counts[step := outlook.way(job).step] += 1
        unsure += step == Step.TRAIN and bool(outlook.hopes(job))
    if counts:
        yield f"Models: {', '.join(f'{counts[one]:,} {FATES[one]}' for one in sorted(counts))}."
    if unsure:
        yield wrapped(
            f"Of those to train, {unsure:,} may not need it. That shows once their text, or the "
            "model that they start from, is made: a stored model is used if it had the same. "
            "`--until binarize` makes the text.",
            "",
        )


def dry_run_summary(study: Study, pending: Sequence[Pending], outlook: Outlook) -> str:
    """The forecast that ends a dry run. Pass the whole study: `pending` may have `length` jobs."""
    states = [
        state for part in study.parts.values() for state in run_states(part, pending, outlook)
    ]
    return "\n".join([*model_lines(pending, outlook), *forecast_lines(study, pending, states)])


def nearest_folder(study: Study) -> Path:
    """The study's results folder or, if that does not exist yet, its nearest existing parent."""
    return nearest_existing(Layout.of(study.name).folder.resolve())


def free_gigabytes(study: Study) -> float:
    return shutil.disk_usage(nearest_folder(study)).free / 1e9
