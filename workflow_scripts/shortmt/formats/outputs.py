"""Writes a command's output into a user's folder without overwriting the user's own files.

A hidden folder records which command wrote each file, and its checksum. Only that command may
replace or remove the file, and only if it is unchanged and is not one of the command's inputs.
Each file has its own record, so commands that run concurrently in one folder need no lock.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from shortmt.errors import UserError
from shortmt.files import checksum, draft_of, file_draft, put_in_place, read_lines, write_lines
from shortmt.progress import warn

RECORDS = ".shortmt-written"
STANDARD_INPUT = Path("/dev/stdin")
MOST_NAMED = 5
FILES_AT_ONCE = 16


def _record_of(path: Path) -> Path:
    return path.parent / RECORDS / path.name


def _recorded(path: Path) -> list[str]:
    """Return the command that wrote `path` and its valid checksums, or [] if it has no record."""
    try:
        return read_lines(_record_of(path))
    except (OSError, ValueError):
        return []


def is_written_by(command: str, path: Path) -> bool:
    record = _recorded(path)
    return record[:1] == [command] and checksum(path) in record[1:]


class Outputs:
    """The output files of one command. They appear only if the `with` block raises no error.

    Args:
        command: The command's name. With None, no records are kept and no file is replaced.
        cure: What the user can do about a file in the way, besides moving it.
        inputs: The files that the command reads.
    """

    def __init__(self, command: str | None, cure: str, inputs: Iterable[Path] = ()) -> None:
        self.command, self.cure = command, cure
        self.inputs = list(inputs)
        self._drafts: dict[Path, Path] = {}
        self._stale: list[Path] = []

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(one.exists() and one.samefile(path) for one in self.inputs)

    def _not_ours(self, path: Path) -> str | None:
        """Return the reason why `path` must not be replaced, or None if it may be."""
        if self._is_input(path):
            return "is the input itself"
        if self.command is None:
            return "exists already"
        if path.is_symlink() or not path.is_file():
            return "is a link" if path.is_symlink() else "is a folder or a device"
        if is_written_by(self.command, path):
            return None
        if record := _recorded(path):
            if record[0] != self.command:
                return f"was written by `shortmt {record[0]}`"
            return "has been changed since shortmt wrote it"
        return "exists, and shortmt has no record of writing it"

    def _in_the_way(self, path: Path) -> str | None:
        reason = self._not_ours(path) if os.path.lexists(path) else None
        if reason and self.command and path.is_file() and not path.is_symlink():
            # An empty file may be replaced, because scripts create one with mktemp.
            return reason if path.stat().st_size or self._is_input(path) else None
        return reason

    def _check_folder(self, folder: Path) -> None:
        nearest = next(one for one in (folder, *folder.parents) if os.path.lexists(one))
        trial = nearest / draft_of(Path("trial")).name
        try:
            trial.touch()
        except OSError as error:
            raise UserError(
                f"Cannot write in {nearest.absolute()}: {error.strerror}. {self.cure}, or make "
                "that a folder in which you may write."
            ) from None
        trial.unlink()

    def check(self, *paths: Path) -> None:
        """Raise UserError if any of `paths` cannot be written. Call this before long work."""
        refused = [f"{path} {reason}" for path in paths if (reason := self._in_the_way(path))]
        if refused:
            more = [f"and {len(refused) - MOST_NAMED} more"] if len(refused) > MOST_NAMED else []
            raise UserError(
                f"{'; '.join(refused[:MOST_NAMED] + more)}. Nothing was written. {self.cure}, or "
                f"move {'them' if len(refused) > 1 else 'it'} away."
            )
        for folder in dict.fromkeys(path.parent for path in paths):
            self._check_folder(folder)
            if self.command and os.path.lexists(folder / RECORDS):
                self._check_folder(folder / RECORDS)

    @contextmanager
    def file(self, path: Path) -> Iterator[Path]:
        """Yield a temporary path to write, which replaces `path` when the command succeeds."""
        draft = self._drafts[path] = self._drafts.get(path) or file_draft(path)
        try:
            yield draft
        except OSError as error:  # Name the final file in the error, not the temporary one.
            error.filename = str(path)
            raise

    def recorded_in(self, folder: Path) -> list[Path]:
        """Return the files in `folder` that this command has written."""
        paths = (folder / record.name for record in sorted((folder / RECORDS).glob("*")))
        return [path for path in paths if _recorded(path)[:1] == [self.command]]

    def clear(self, folder: Path) -> None:
        """At the end, remove from `folder` what an earlier run wrote and this run does not."""
        self._stale += self.recorded_in(folder)

    def adopt(self, path: Path) -> None:
        """Take a file that has no record for this command's own, as it is now."""
        if path.is_file() and not _recorded(path):
            self._record(path, path)

    def _record(self, path: Path, draft: Path) -> None:
        if self.command:
            with suppress(FileExistsError, PermissionError):  # Give it the shared folder's mode.
                (path.parent / RECORDS).mkdir()
                shutil.copymode(path.parent, path.parent / RECORDS)
            # Record the old checksum too, in case the process is killed before the rename.
            sums = [checksum(file) for file in (draft, path) if file.exists()]
            write_lines(_record_of(path), [self.command, *dict.fromkeys(sums)])

    def _publish(self, path: Path, draft: Path) -> None:
        self._record(path, draft)
        put_in_place(draft, path)

    def _remove(self, path: Path) -> None:
        if os.path.lexists(path) and (reason := self._not_ours(path)):
            warn(f"{path} is from an earlier run. It is kept, because it {reason}.")
            return
        path.unlink(missing_ok=True)
        _record_of(path).unlink()

    def __enter__(self) -> "Outputs":
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.check(*self._drafts)  # Check again, since the work may have taken hours.
                with ThreadPoolExecutor(FILES_AT_ONCE) as pool:  # Each waits for the disk, twice.
                    list(pool.map(self._publish, self._drafts, self._drafts.values()))
                for path in self._stale:
                    if path not in self._drafts:
                        self._remove(path)
        finally:
            for draft in self._drafts.values():
                with suppress(OSError):
                    draft.unlink()
            self._drafts, self._stale = {}, []
