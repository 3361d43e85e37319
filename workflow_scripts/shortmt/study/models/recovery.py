"""Works out the origin of a model that has none beside it.

That is so up to results format 2, and where a user has deleted `checkpoints` to save space.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from shortmt import first_defaults
from shortmt.files import link_or_copy, read_json
from shortmt.study.jobs import RunJob, TrainJob
from shortmt.study.layout import RunFiles
from shortmt.study.migration import format_2
from shortmt.study.models import shelf
from shortmt.study.models.origin import (
    TRAINING_STAGES,
    Origin,
    read_text,
    text_inputs,
    text_receipts,
    whole_checksum,
)
from shortmt.study.models.steps import StoredModel
from shortmt.study.receipts import Receipt, inside
from shortmt.study.stages.registry import job_class
from shortmt.study.staleness import Staleness
from shortmt.training.checkpoints import Checkpoints


def job_of(receipt: Receipt) -> RunJob:
    job: RunJob = first_defaults.stored_job(job_class(receipt.stage), receipt.settings)
    return job


def _by_receipt(receipt: Receipt, staleness: Staleness) -> Origin:
    job, layout = job_of(receipt), staleness.layout
    inputs = text_inputs(job, layout)
    read = {name: receipt.inputs.get(name) for name in inside(layout, inputs)}
    whole = whole_checksum(read.values())
    text: dict[str, Any] = {"train": whole, "dev": whole, "whole": whole, "text_jobs": []}
    if all(staleness.checksum_of(name) == then for name, then in read.items()):
        text["text_jobs"] = text_receipts(inputs, staleness)
        with suppress(FileNotFoundError):
            text = read_text(job, staleness)
    start = next((then for name, then in receipt.inputs.items() if name not in read), None)
    if isinstance(job, TrainJob) and job.tuning:  # Its base's `obtain` read the model, if any.
        obtain = staleness.receipts.of_output(inputs[0])
        models = (obtain.inputs if obtain else {}).items()
        start = next((then for name, then in models if name.endswith("model.pt")), None)
    found = Origin.planned(receipt.stage, job, staleness, start=start, **text)
    own = {"version": receipt.version, "local_files": [then for _, then in receipt.local_files]}
    return found.model_copy(update=own)


def recovered(
    files: RunFiles, staleness: Staleness, guesses: Iterable[RunJob]
) -> StoredModel | None:
    """`guesses` are jobs that may have trained here. Only a fingerprint confirms one."""
    store, receipt = Checkpoints(files.checkpoints), staleness.receipts.of_output(files.training)
    with suppress(ValidationError, FileNotFoundError):
        if receipt and receipt.stage in TRAINING_STAGES:
            output, model = shelf.model_files(files, receipt.stage)
            (name,) = inside(staleness.layout, [output])
            own = (model, store.finished) if store.has_model else (output, files.training)
            is_its = staleness.checksums.of(own[0]) == receipt.outputs.get(name)
            if receipt.finished and is_its and (store.has_model or not store.last.exists()):
                return StoredModel(files, _by_receipt(receipt, staleness), read_json(own[1]), True)
            guesses = [job_of(receipt), *guesses]
    for job in guesses:
        if format_2.fingerprint_agrees(job, staleness.layout):
            return StoredModel(
                files, Origin.of("train", job, staleness), store.record(), store.has_model
            )
    return None


def secure(files: RunFiles, stored: StoredModel | None) -> None:
    """Make sure that a run loses no model when Snakemake deletes the outputs of its training."""
    store = Checkpoints(files.checkpoints)
    if stored and not Origin.at(store):
        if stored.has_model:
            shelf.take_in(files, stored.origin.stage)
        stored.origin.label(store)
    record = stored.record if stored and stored.has_model else None
    # The best checkpoint may be left only as the model.
    is_best = record and "best_update" in record and not {"averaged", "pretrained"} & record.keys()
    if record and is_best and not store.weights(record["best_update"]).exists():
        link_or_copy(store.best, store.weights(record["best_update"]))


def keep_strangers(files: RunFiles, staleness: Staleness) -> None:
    """Set aside an output that is not among the checkpoints, such as one put there by hand."""

    def differs(output: Path, model: Path) -> bool:
        if not output.exists() or (model.exists() and output.samefile(model)):
            return False
        return staleness.checksums.of(output) != staleness.checksums.of(model)

    for stage in TRAINING_STAGES:
        output, model = shelf.model_files(files, stage)
        if differs(output, model):
            shelf.set_aside(staleness.layout, files, output, files.training)
