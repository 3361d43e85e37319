"""Reads and writes shortmt's own files. Writes are atomic: a file is complete or absent."""

import hashlib
import json
import os
import re
import shutil
import stat
import uuid
import weakref
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from typing import Any, TextIO, cast


def in_folder(name: str) -> Path:
    """In the body of a class that has a `folder`: the property for the path `folder / name`."""
    return cast(Path, property(lambda self: self.folder / name))


def draft_of(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")


def keep_access(old: Path, new: Path) -> None:
    """Open `new` to no more people than `old`, which it is to replace. Its owner may write it."""
    if not (old.exists() and old.is_dir() == new.is_dir()):
        return
    then = old.stat()
    with suppress(PermissionError):  # Only root may give a file away.
        os.chown(new, -1, then.st_gid)
        os.chown(new, then.st_uid, -1)
    with suppress(PermissionError):  # Some file systems, such as FAT, have no modes.
        shutil.copystat(old, new)  # The mode alone would lose an access control list.
        os.utime(new)
        mode = stat.S_IMODE(then.st_mode) | stat.S_IWUSR
        new.chmod(mode if new.stat().st_gid == then.st_gid else mode & ~stat.S_IRWXG)
    for inner in new.iterdir() if new.is_dir() else ():
        if not inner.is_symlink():
            keep_access(old / inner.name, inner)


def file_draft(path: Path) -> Path:
    """A temporary path for a file. From the start it is as private as what it replaces."""
    draft = draft_of(path)
    if path.is_file():
        draft.touch(0o600)
        keep_access(path, draft)
    return draft


def put_in_place(draft: Path, path: Path) -> None:
    with draft.open("rb") as written:
        os.fsync(written.fileno())
    keep_access(path, draft)  # Again, since some writers make their file anew.
    draft.replace(path)


def is_draft(path: Path) -> bool:
    """Whether `path` is a shortmt temporary file. Other programs use the suffix `.part` too."""
    return bool(re.fullmatch(r"\..+\.[0-9a-f]{8}\.part", path.name))


@contextmanager
def _naming(path: Path, draft: Path) -> Iterator[None]:
    """Make a write error name the final `path`, instead of the temporary file or no file."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = str(path)
        raise


def remove_drafts(folder: Path) -> None:
    """Delete the temporary files of killed writers. The caller must have locked the folder."""
    for draft in filter(is_draft, folder.glob(".*.part")):
        draft.unlink()


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and rename it to `path` if the block succeeds."""
    if is_draft(path):  # Its owner puts it in place, so the disk is waited for only once.
        yield path
        return
    draft = file_draft(path)
    try:
        with _naming(path, draft):
            yield draft
            put_in_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """As `whole`, for a folder of files that belong together.

    The folder's old contents are deleted, so use this only for a job's folder in a study's
    results. For a path that the user chooses, use `shortmt.formats.outputs`.
    """
    draft = draft_of(path)
    draft.mkdir()
    try:
        with _naming(path, draft):
            keep_access(path, draft)
            yield draft
            shutil.rmtree(path, ignore_errors=True)
            draft.rename(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def link_or_copy(source: Path, path: Path) -> None:
    """Give `source` a second name, `path`, at no cost in space where that is possible."""
    path.unlink(missing_ok=True)
    try:
        os.link(source, path)
    except OSError:  # Not every file system has hard links.
        with whole(path) as draft:
            shutil.copyfile(source, draft)


@contextmanager
def text_writer(path: Path) -> Iterator[TextIO]:
    with whole(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as out:
        yield out


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with text_writer(path) as out:
        out.writelines(f"{line}\n" for line in lines)


def iter_lines(path: Path) -> Iterator[str]:
    """The lines of a file that the product wrote. Users' files go through `shortmt.formats`."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        for line in lines:
            yield line.removesuffix("\n")


def count_lines(path: Path) -> int:
    count, last = 0, b"\n"
    with path.open("rb") as content:
        while block := content.read(1 << 20):
            count, last = count + block.count(b"\n"), block[-1:]
    return count + (last != b"\n")


class LinesOnDisk:
    """Random access to the lines of a file that shortmt wrote. Only offsets are kept in memory."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as content:
            self._starts = array("q", accumulate(map(len, content), initial=0))
        self._file = path.open("rb")
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, row: int) -> str:
        start, end = self._starts[row], self._starts[row + 1]
        return os.pread(self._file.fileno(), end - start, start).decode().removesuffix("\n")


def read_lines(path: Path) -> list[str]:
    return list(iter_lines(path))


def write_json(path: Path, value: object) -> None:
    write_lines(path, [json.dumps(value, indent=2, ensure_ascii=False)])


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def checksum(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(
            content, lambda: hashlib.new(algorithm, usedforsecurity=False)
        ).hexdigest()
