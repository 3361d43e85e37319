"""The folder `checkpoints` of a run. Snakemake does not know of it, and so never deletes it."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from shortmt.errors import UserError
from shortmt.files import (
    in_folder,
    link_or_copy,
    read_json,
    remove_drafts,
    whole_folder,
    write_json,
)
from shortmt.processes import is_held
from shortmt.systems.model_files import ModelFiles
from shortmt.training.convergence import Record


@dataclass(frozen=True)
class Checkpoints:
    """Each file is replaced and never rewritten, so a copy may be made of hard links."""

    folder: Path
    weights_prefix: str = "update"

    best = in_folder("best.pt")
    """The model of a finished training."""
    phrase_model = in_folder("phrase-model")
    last = in_folder("last.pt")
    """The weights and the optimiser's state, from which training goes on."""
    saved = in_folder("saved.json")
    """How far `last` is, for those who load no torch. It is written just before."""
    ended = in_folder("ended.json")
    """The record of a training whose model has to be chosen again among its checkpoints."""
    finished = in_folder("finished.json")
    """The record of a training that has its model."""
    progress = in_folder("progress.json")
    afresh = in_folder("afresh")
    """Tells the run's next job to use no earlier model."""
    origin_file = in_folder("origin.json")
    """Where a study says what the model is made from."""

    def weights(self, update: int) -> Path:
        """It is named after its update, so that a kill cannot part it from `last`."""
        return self.folder / f"{self.weights_prefix}{update}.pt"

    def kept(self) -> list[int]:
        """The updates whose weights are kept."""
        files = self.folder.glob(f"{self.weights_prefix}*.pt")
        return sorted(int(file.stem.removeprefix(self.weights_prefix)) for file in files)

    def keep_only(self, updates: Iterable[int]) -> None:
        for update in set(self.kept()) - set(updates):
            self.weights(update).unlink()

    @property
    def has_model(self) -> bool:
        return self.finished.exists() and (self.best.exists() or self.phrase_model.exists())

    @property
    def has_work(self) -> bool:
        """Whether deleting the folder would lose any training."""
        return any(file.exists() for file in (self.best, self.last, self.phrase_model))

    def record(self) -> Record | None:
        """How far the training is, or None if nothing says."""
        files = (self.finished, self.ended, self.saved)
        return next((read_json(file) for file in files if file.exists()), None)

    def finish(self, record: Record) -> None:
        write_json(self.finished, record)
        self.ended.unlink(missing_ok=True)

    def saved_at(self) -> float:
        return self.last.stat().st_mtime if self.last.exists() else 0

    def remove_drafts(self) -> None:
        remove_drafts(self.folder)


def link(source: Path, path: Path) -> None:
    """Give a file or a folder a second name, in place of whatever has that name."""
    if not source.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
        return link_or_copy(source, path)
    with whole_folder(path) as draft:
        shutil.copytree(
            source,
            draft,
            ignore=shutil.ignore_patterns(".*"),
            copy_function=lambda one, other: link_or_copy(Path(one), Path(other)),
            dirs_exist_ok=True,
        )


@contextmanager
def locked(files: ModelFiles) -> Iterator[None]:
    try:
        lock = FileLock(files.folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"Another job is training in {files.folder}. Wait for it, or stop it."
        ) from None
    with lock:
        yield


def is_busy(files: ModelFiles) -> bool:
    """Whether a job is training in this folder."""
    try:
        return is_held(files.folder / ".lock")
    except OSError:  # A read-only copy.
        return False
