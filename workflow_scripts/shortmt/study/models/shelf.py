"""Finds the model that a job wants, and sets aside the one that is in its way."""

import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from shortmt import facts
from shortmt.errors import UserError
from shortmt.files import link_or_copy, read_json, whole_folder, write_json
from shortmt.progress import log
from shortmt.study.jobs import TrainingJob
from shortmt.study.layout import Layout, RunFiles
from shortmt.study.migration import format_2
from shortmt.study.models.origin import TRAINING_STAGES, Origin, holds
from shortmt.study.models.steps import Step, StoredModel, Way, cheapest, is_touched_as, published
from shortmt.study.place import Place
from shortmt.study.staleness import Staleness
from shortmt.training.checkpoints import Checkpoints, link, locked

SET_ASIDE = "set-aside"


def runs_in(layout: Layout) -> list[RunFiles]:
    """Every run's folder, also of the systems and seeds that the study no longer has."""
    return [RunFiles(folder) for folder in sorted(layout.folder.glob("*/*/seed*/"))]


def set_aside_in(layout: Layout) -> list[RunFiles]:
    """What is set aside, the latest first. Each has the files of a run's folder."""
    return [RunFiles(one) for one in sorted((layout.folder / SET_ASIDE).glob("[!.]*/"))[::-1]]


def model_files(files: RunFiles, stage: str) -> tuple[Path, Path]:
    """A run's model: as the stage's output, and among the checkpoints."""
    if stage == "train":
        return files.model, files.store.best
    return files.phrase_model, files.store.phrase_model


def moving(layout: Layout) -> BaseFileLock:
    """Keeps other jobs from looking for a model while this one moves some."""
    return FileLock(layout.folder / ".models.lock")


def set_aside(layout: Layout, files: RunFiles, *parts: Path) -> None:
    """Keep a copy of some of a run's files, at no cost in space while the run has them too."""
    name = f"{time.strftime('%Y%m%d-%H%M%S')}.{'.'.join(files.folder.parts[-3:])}"
    entry = layout.folder / SET_ASIDE / f"{name}.{uuid.uuid4().hex[:4]}"
    with whole_folder(entry) as draft:
        for part in filter(Path.exists, parts):
            link(part, draft / part.name)
        RunFiles(draft).store.afresh.unlink(missing_ok=True)
    log.info("The earlier model is kept in %s", entry)


def _clear(files: RunFiles) -> None:
    files.store.origin_file.unlink(missing_ok=True)  # First, in case this is killed half-way.
    shutil.rmtree(files.checkpoints, ignore_errors=True)


def _bring(layout: Layout, source: StoredModel, files: RunFiles, step: Step) -> None:
    _clear(files)
    log.info("Using what was trained in %s", source.files.folder)
    link(source.files.checkpoints, files.checkpoints)
    files.store.afresh.unlink(missing_ok=True)
    if source.files.tensorboard.exists():
        link(source.files.tensorboard, files.tensorboard)
    if step == Step.REUSE and source.files in set_aside_in(layout):
        remove(source.files)


def remove(entry: RunFiles) -> None:
    _clear(entry)
    shutil.rmtree(entry.folder)


def _reopen(store: Checkpoints, step: Step) -> None:
    """Make a finished training one that has `step` left to do."""
    if step == Step.REUSE:
        return
    for file in filter(Path.exists, (store.finished, store.ended)):
        if step == Step.RESCORE:
            file.replace(store.ended)
        else:
            store.best.unlink(missing_ok=True)
            file.unlink()


def claim(layout: Layout, job: TrainingJob, at_most: Step = Step.TRAIN) -> Step:
    """Put into the run's `checkpoints` the best start that `job` can have. Hold the run's lock."""
    files, staleness = job.run_in(layout), Staleness(layout)
    store, wanted = files.store, Origin.of(job, staleness)
    with moving(layout):
        if not Origin.at(store) and format_2.fingerprint_agrees(job, layout):
            wanted.label(store)
        stored = filter(None, map(StoredModel.at, (*runs_in(layout), *set_aside_in(layout))))
        way = Way() if store.afresh.exists() else cheapest(stored, wanted, files)
        if way.step > at_most:
            raise UserError(
                f"{files.folder} needs more work than was planned, since its text or its starting "
                "model came out otherwise. Nothing is lost. Run the study again."
            )
        source, before = way.source, StoredModel.at(files)
        is_retry = before is not None and before.is_being_forced and holds(store, wanted.mark)
        is_forced = store.afresh.exists() or is_retry
        is_own = source is not None and source.files == files
        is_replaced = not is_own or (store.has_model and way.step != Step.REUSE)
        if is_replaced and store.has_work:
            set_aside(layout, files, files.checkpoints, files.tensorboard)
        if source is None:
            _clear(files)
            wanted.model_copy(update={"forced": is_forced}).label(store)
            return way.step
        if not is_own:
            _bring(layout, source, files, way.step)
        _reopen(store, way.step)
        if is_touched_as(source.origin, wanted):
            facts.note(touched="yes")
        else:
            kept: dict[str, Any] = source.origin.model_dump(include={"batch_tokens", "first_dev"})
            kept["forced"] = source.is_being_forced
            if is_own and way.step == Step.REUSE:
                kept["touched"] = source.origin.touched
            wanted.model_copy(update=kept).label(store)
    store.remove_drafts()
    if way.step == Step.REUSE:
        log.info("Already trained, with the same settings and text")
    return way.step


def begun_otherwise(origin: Origin, job: TrainingJob) -> dict[str, str]:
    """A fact for the receipt of `job`, if its `batch_tokens` is not what the model began with."""
    if origin.batch_tokens == job.batch_tokens:
        return {}
    return {"begun_with_batch_tokens": str(origin.batch_tokens)}


def publish(files: RunFiles, job: TrainingJob) -> None:
    """Write the outputs of a training that has its model."""
    origin, record = Origin.at(files.store), read_json(files.store.finished)
    assert origin
    output, model = model_files(files, origin.stage)
    link(model, output)
    write_json(files.training, record := published(record, origin.job))
    if origin.stage != "train":
        return
    measured = ("device", "precision", "peak_memory_mb")
    known = {key: str(record[key]) for key in measured if key in record}
    engine = "transformers" if origin.job.tuning else "fairseq"
    facts.note(engine=engine, **known, **begun_otherwise(origin, job))
    if record["dev_loss"] is not None:
        log.info("Best dev loss %.3f, at update %s", record["dev_loss"], record["best_update"])


def take_in(files: RunFiles, stage: str) -> None:
    """Put a run's outputs among its checkpoints, unless they are there."""
    if not files.store.has_model:
        link(*model_files(files, stage))
        link(files.training, files.store.finished)


def secure(stored: StoredModel) -> None:
    """Make sure that a run loses no model when Snakemake deletes the outputs of its training."""
    store, record = stored.files.store, stored.record if stored.has_model else None
    if not Origin.at(store):
        if stored.has_model:
            take_in(stored.files, stored.origin.stage)
        stored.origin.label(store)
    # The best checkpoint may be left only as the model.
    is_best = record and "best_update" in record and not {"averaged", "pretrained"} & record.keys()
    if record and is_best and not store.weights(record["best_update"]).exists():
        link_or_copy(store.best, store.weights(record["best_update"]))


def keep_strangers(files: RunFiles, staleness: Staleness) -> None:
    """Set aside an output that is not among the checkpoints, such as one put there by hand."""
    for output, model in (model_files(files, stage) for stage in TRAINING_STAGES):
        is_apart = output.exists() and not (model.exists() and output.samefile(model))
        if is_apart and staleness.checksums.of(output) != staleness.checksums.of(model):
            set_aside(staleness.layout, files, output, files.training)


def touch(job: TrainingJob, staleness: Staleness) -> None:
    """Let a run's model serve `job` too, as the user says. It keeps its true origin."""
    store = job.run_in(staleness.layout).store
    if not (store.has_model and (origin := Origin.at(store))):
        return
    with suppress(FileNotFoundError):  # Its text has been deleted.
        wanted = Origin.of(job, staleness)
        if wanted.mark != origin.mark and not is_touched_as(origin, wanted):
            origin.model_copy(update={"touched": [*origin.touched, wanted]}).label(store)


def reuse(job: TrainingJob, place: Place) -> None:
    """The whole of a training job whose model exists. It loads no torch."""
    with locked(place.run(job)):
        claim(place.layout, job, Step.REUSE)
        publish(place.run(job), job)
