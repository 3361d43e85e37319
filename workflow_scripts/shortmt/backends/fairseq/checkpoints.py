"""Manages a run's best and last checkpoints, and discards any made with other settings."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from shortmt.errors import UserError
from shortmt.files import (
    checksum,
    link_or_copy,
    read_json,
    remove_drafts,
    whole,
    write_json,
    write_lines,
)
from shortmt.progress import log
from shortmt.study.jobs import TrainJob
from shortmt.study.layout import Layout, RunFiles

OURS = "shortmt"  # Our key in a checkpoint's `extra_state`.
NAMING = ("model", "commit")  # The keys that only name a model in its pretrained.json.


def fingerprint(job: TrainJob, binary: Path, start: Path | None = None) -> str:
    """Return a hash of the job's settings, data, starting model and stage version."""
    data = (binary / "checksums.json").read_text() + (checksum(start) if start else "")
    data += "".join(map(checksum, job.local_files()))
    return hashlib.sha256(f"{job.version} {job.dump()} {data}".encode()).hexdigest()


def starting_model(job: TrainJob, layout: Layout) -> Path | None:
    return layout.run(job.pair, job.base, job.seed).model if job.base else None


def _tuning_fingerprint(job: TrainJob, inputs: Iterable[Path]) -> str:
    """As `fingerprint`, for the fine-tuning of a pretrained model, which reads raw text."""
    start, *data = inputs
    # Without the model's name and paths, since the same files may lie elsewhere next time.
    about = {key: value for key, value in read_json(start).items() if key not in NAMING}
    about["files"] = [file["sha256"] for file in about["files"].values()]
    files = (file for one in data for file in (sorted(one.iterdir()) if one.is_dir() else [one]))
    checksums = "".join(map(checksum, [*files, *job.local_files()]))
    return hashlib.sha256(f"{job.version} {job.dump()} {about} {checksums}".encode()).hexdigest()


def fingerprint_in(job: TrainJob, layout: Layout) -> str:
    if job.tuning:
        return _tuning_fingerprint(job, job.tuning.inputs(layout, job.pair, str(job.base)))
    return fingerprint(job, layout.data(job.pair).binary(job.view), starting_model(job, layout))


def load(path: Path) -> dict[str, Any]:
    import shortmt.backends.fairseq.compat  # noqa: F401

    return tensors_in(path)


def tensors_in(path: Path) -> dict[str, Any]:
    """As `load`, for a checkpoint that holds none of fairseq's classes."""
    import torch  # Only here and in `save`, so that a login node can look at a run without it.

    try:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except RuntimeError as error:
        raise UserError(
            f"{path} is damaged ({error}). Delete its run's folder to train it again."
        ) from None
    return state


def save(path: Path, state: dict[str, Any]) -> None:
    import torch

    with whole(path) as draft, draft.open("wb") as out:
        try:
            torch.save(state, out)
        except RuntimeError as error:  # torch wraps a full disk's OSError in a RuntimeError.
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    @property
    def best(self) -> Path:
        """The checkpoint with the lowest dev loss. At the end, an average may take its place."""
        return self.folder / "best.pt"

    @property
    def last(self) -> Path:
        return self.folder / "last.pt"

    @property
    def finished(self) -> Path:
        """The record of a training that ran to its end."""
        return self.folder / "finished.json"

    @property
    def progress(self) -> Path:
        return self.folder / "progress.json"

    def to_average(self, update: int) -> Path:
        return self.folder / f"update{update}.pt"

    def keep_to_average(self, updates: Iterable[int]) -> None:
        """Delete the weights that were saved for averaging, except those of `updates`."""
        for file in set(self.folder.glob("update*.pt")) - set(map(self.to_average, updates)):
            file.unlink()

    def holds(self, wanted: str) -> bool:
        """Whether the checkpoints come from a job with the `wanted` fingerprint."""
        mark = self.folder / "fingerprint"
        return mark.exists() and mark.read_text().strip() == wanted

    def saved_at(self) -> float:
        return self.last.stat().st_mtime if self.last.exists() else 0

    def remove_drafts(self) -> None:
        remove_drafts(self.folder)

    def claim(self, wanted: str) -> None:
        """Delete the checkpoints, unless they have the `wanted` fingerprint and are usable."""
        mark = self.folder / "fingerprint"
        usable = self.best.exists() or (self.last.exists() and not self.finished.exists())
        if not (self.holds(wanted) and usable):
            if mark.exists() and not self.holds(wanted):
                log.info("The settings or the data have changed, so training starts afresh")
            mark.unlink(missing_ok=True)  # First, in case this is killed half-way.
            shutil.rmtree(self.folder, ignore_errors=True)
            write_lines(mark, [wanted])
        self.remove_drafts()

    def publish(self, model: Path) -> None:
        """Link or copy the best checkpoint to `model`, and delete the other checkpoints."""
        link_or_copy(self.best, model)
        self.last.unlink(missing_ok=True)
        self.keep_to_average([])


@contextmanager
def locked(files: RunFiles) -> Iterator[None]:
    try:
        lock = FileLock(files.folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"Another job is training in {files.folder}. Wait for it, or stop it."
        ) from None
    with lock:
        yield


def publish(files: RunFiles) -> None:
    """Write the outputs of a training that has ended."""
    store = Checkpoints(files.checkpoints)
    store.publish(files.model)
    record = read_json(store.finished)
    write_json(files.training, record)
    log.info("Best dev loss %.3f, at update %s", record["dev_loss"], record["best_update"])
