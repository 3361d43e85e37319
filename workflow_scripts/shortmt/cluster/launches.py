"""Which Snakemakes are alive in this folder, and what the dead ones left behind.

Each holds a lock for as long as it lives, and keeps a note from its first job to its proper end.
"""

import atexit
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from shortmt.cluster import attempts, slurm
from shortmt.errors import UserError
from shortmt.files import read_json, write_json
from shortmt.progress import log
from shortmt.study.layout import Layout

FOLDER = Path(".snakemake", "shortmt")
SNAKEMAKES_LOCKS = Path(".snakemake", "locks")


def notes(study: str | None = None) -> Iterator[tuple[Path, dict[str, Any], bool]]:
    """The file and note of each launch that has not ended properly, and whether it is alive."""
    for file in sorted(FOLDER.glob("*.json")):
        try:
            note = read_json(file)
        except FileNotFoundError:  # It has just ended.
            continue
        if study in (None, note["study"]):
            yield file, note, attempts.is_held(file.with_suffix(".lock"))


def _remove_drafts(layout: Layout) -> None:
    """A training clears its own, and may be alive under submitit."""
    if any(lock.parent.name != "train" for lock in attempts.running(layout.logs)):
        return
    for draft in list(layout.folder.rglob(".*.part")):
        if draft.is_dir():
            shutil.rmtree(draft, ignore_errors=True)
        elif draft.parent.name != "checkpoints":
            draft.unlink(missing_ok=True)


class Presence:
    def __init__(self) -> None:
        alive = any(map(attempts.is_held, FOLDER.glob("*.lock")))
        if not alive and any(notes()):  # Its locks would ask for `--unlock`.
            shutil.rmtree(SNAKEMAKES_LOCKS, ignore_errors=True)
        self._note = FOLDER / f"{uuid.uuid4().hex}.json"
        self._lock = FileLock(self._note.with_suffix(".lock"))
        self._lock.acquire()
        self._slurm_name: str | None = None
        os.environ[attempts.LAUNCH] = self._note.stem
        atexit.register(Path(self._lock.lock_file).unlink, missing_ok=True)

    def begin(self, study: str, slurm_name: str | None) -> None:
        """Stop the jobs of dead launches, which would write beside this one's."""
        earlier = list(notes(study))
        for file, note, alive in earlier:
            if not alive:
                if note["slurm_name"] and (count := slurm.cancel(note["slurm_name"])):
                    log.info(f"Stopped {count} job(s) of an earlier Snakemake. Trainings resume.")
                attempts.stop_orphans(Layout.of(study).logs, file.stem)
                file.unlink(missing_ok=True)
                file.with_suffix(".lock").unlink(missing_ok=True)
        if not any(alive for *_, alive in earlier):
            _remove_drafts(Layout.of(study))
        write_json(self._note, {"study": study, "slurm_name": slurm_name})
        self._slurm_name = slurm_name

    def end(self) -> None:
        """Snakemake misses jobs if it is interrupted while it asks SLURM about them."""
        with suppress(UserError):  # Then the note stays, and the next launch tries again.
            if self._slurm_name:
                slurm.cancel(self._slurm_name)
            self._note.unlink(missing_ok=True)
