"""Tracks the Snakemake processes (launches) in this folder, and cleans up after dead ones.

Each launch holds a lock while it lives, and keeps a JSON note from its first job to a clean exit.
"""

import atexit
import os
import shutil
import signal
import subprocess
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, NoReturn

from filelock import FileLock

from shortmt.errors import UserError
from shortmt.files import is_draft, read_json, write_json
from shortmt.processes import is_held
from shortmt.progress import log
from shortmt.study.cluster import attempts, slurm
from shortmt.study.layout import Layout

FOLDER = Path(".snakemake", "shortmt")
SNAKEMAKES_LOCKS = Path(".snakemake", "locks")
# Holds the file descriptor of a pipe from `shortmt run`. When the pipe closes, the launch stops.
LIFELINE = "SHORTMT_LIFELINE"
# Names a file, to which the launch copies the errors that Snakemake logs.
ERRORS = "SHORTMT_ERRORS"
# A launch that finds one of these variables starts no job. It writes its answer to the file named:
# the jobs that are still to run, or what SLURM says to their requests.
PENDING, REHEARSAL = "SHORTMT_PENDING", "SHORTMT_REHEARSAL"
SECONDS_BETWEEN_LOOKS = 0.2


class Unanswered(UserError):
    """A launch ended before it could answer. The message is what it printed."""


def ask(snakemake: Sequence[str], question: str) -> Any:
    """Start a launch that only answers `question`, which is `PENDING` or `REHEARSAL`."""
    with TemporaryDirectory() as folder:
        file = Path(folder, "answer.json")
        done = subprocess.run(
            [*snakemake, "--nocolor"],
            env=os.environ | {question: str(file)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if not file.exists():
            raise Unanswered(done.stdout.strip())
        return read_json(file)["answer"]


def answer(question: str, value: Any) -> NoReturn:
    """End the launch that `ask` has started."""
    write_json(Path(os.environ[question]), {"answer": value})
    raise SystemExit(0)


def nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists())


def require_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written or created, before Snakemake fails on it."""
    nearest = nearest_existing(folder)
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UserError(
            f"{nearest.resolve()} is read-only, and shortmt has to write there. Make it writable "
            "(chmod -R u+w), or work in a copy. `shortmt show` only reads."
        )


def already_running(study: str) -> str:
    """The error message for when Snakemake's locks are already held."""
    if is_running(study):
        return (
            f"The study '{study}' is already running in this folder. Wait for that run, or stop "
            "it. `shortmt status` shows how far it is."
        )
    return (
        f"{SNAKEMAKES_LOCKS} says that another Snakemake is using these files. If none is running, "
        "delete that folder and run again."
    )


class Note(NamedTuple):
    """What a launch has recorded that has not ended properly."""

    file: Path
    slurm_name: str | None
    """The name of all its SLURM jobs."""
    is_alive: bool


def notes(study: str | None = None) -> Iterator[Note]:
    for file in sorted(FOLDER.glob("*.json")):
        try:
            note = read_json(file)
        except FileNotFoundError:  # It has just ended.
            continue
        if study in (None, note["study"]):
            yield Note(file, note["slurm_name"], is_held(file.with_suffix(".lock")))


def is_running(study: str) -> bool:
    return any(note.is_alive for note in notes(study))


def slurm_names(study: str) -> list[str]:
    return [note.slurm_name for note in notes(study) if note.slurm_name]


def _remove_drafts(layout: Layout) -> None:
    """Delete dead jobs' temporary files. Skip checkpoints: submitit may still be training."""
    if any(lock.parent.name != "train" for lock in attempts.running(layout.logs)):
        return
    for draft in list(filter(is_draft, layout.folder.rglob(".*.part"))):
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif draft.parent.name != "checkpoints":
            draft.unlink(missing_ok=True)


def _wait_for_stopping() -> None:
    """Wait for any launch whose `shortmt run` was killed to save its checkpoints and exit."""
    for mark in FOLDER.glob("*.stopping"):
        if is_held(mark.with_suffix(".lock")):
            log.info("Waiting for the run that was stopped to save its work")
        while is_held(mark.with_suffix(".lock")):
            time.sleep(SECONDS_BETWEEN_LOOKS)
        mark.unlink(missing_ok=True)


class Presence:
    def __init__(self) -> None:
        require_writable(FOLDER)
        _wait_for_stopping()
        locks = list(FOLDER.glob("*.lock"))
        if (locks or any(notes())) and not any(map(is_held, locks)):
            shutil.rmtree(SNAKEMAKES_LOCKS, ignore_errors=True)  # Else Snakemake needs `--unlock`.
            for lock in locks:
                lock.unlink(missing_ok=True)
        self._note = FOLDER / f"{uuid.uuid4().hex}.json"
        self._lock = FileLock(self._note.with_suffix(".lock"))
        self._lock.acquire()
        self._slurm_name: str | None = None
        os.environ[attempts.LAUNCH] = self._note.stem
        self._study: str | None = None
        for suffix in (".lock", ".stopping"):
            atexit.register(self._note.with_suffix(suffix).unlink, missing_ok=True)
        if lifeline := os.environ.pop(LIFELINE, None):
            os.set_inheritable(int(lifeline), False)
            threading.Thread(target=self._stop_when_cut, args=(int(lifeline),), daemon=True).start()

    def _stop_when_cut(self, lifeline: int) -> None:
        """Stop all jobs once the pipe closes, which happens however `shortmt run` ends."""
        os.read(lifeline, 1)
        with suppress(OSError):
            self._note.with_suffix(".stopping").touch()
        # On SIGTERM Snakemake starts no more jobs, but would let a training job run for days.
        os.kill(os.getpid(), signal.SIGTERM)
        asked: set[int] = set()
        while True:
            if self._study:
                running = attempts.processes(Layout.of(self._study).logs, self._note.stem)
                for pid in running - asked:
                    attempts.stop(pid)
                asked |= running
            if self._slurm_name:
                with suppress(UserError):
                    slurm.cancel(self._slurm_name)
            time.sleep(10 if self._slurm_name else SECONDS_BETWEEN_LOOKS)

    def begin(self, study: str, slurm_name: str | None) -> None:
        """Record this launch, and stop dead launches' jobs, which would write the same files."""
        earlier = list(notes(study))
        for file, name, is_alive in earlier:
            if not is_alive:
                if name and (count := slurm.cancel(name)):
                    log.info(f"Stopped {count} job(s) of an earlier Snakemake. Trainings resume.")
                for pid in attempts.processes(Layout.of(study).logs, file.stem):
                    attempts.stop(pid)
                file.unlink(missing_ok=True)
                file.with_suffix(".lock").unlink(missing_ok=True)
        if not any(note.is_alive for note in earlier):
            _remove_drafts(Layout.of(study))
        write_json(self._note, {"study": study, "slurm_name": slurm_name})
        self._study, self._slurm_name = study, slurm_name

    def end(self) -> None:
        """Cancel leftover SLURM jobs, which Snakemake misses if interrupted while polling."""
        with suppress(UserError):  # Then the note stays, and the next launch tries again.
            if self._slurm_name:
                slurm.cancel(self._slurm_name)
            self._note.unlink(missing_ok=True)
