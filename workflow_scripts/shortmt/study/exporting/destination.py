"""Puts an exported folder in its place whole, and never over a file of the user's."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shortmt.errors import UserError
from shortmt.files import draft_of, keep_access
from shortmt.systems.exported import MANIFEST, first_fault, read_manifest


def _in_the_way(out: Path) -> str | None:
    """Why `out` must not be replaced. An empty folder may be, and so may an unchanged export."""
    if not os.path.lexists(out):
        return None
    if out.is_symlink() or not out.is_dir():
        return f"{out} is a link" if out.is_symlink() else f"{out} is a file"
    if Path.cwd().is_relative_to(out.resolve()):
        return f"{out} holds the working folder"
    if not any(out.iterdir()):
        return None
    try:
        manifest = read_manifest(out)
    except UserError:
        return f"{out} is not empty"
    ours = {out / name for name in (MANIFEST, *manifest.files)}
    for file in out.rglob("*"):
        is_cache = file.parent.name == "__pycache__" and file.suffix == ".pyc"
        if not (file in ours or is_cache or (file.is_dir() and not file.is_symlink())):
            return f"{file} is no part of the earlier export"
    return first_fault(manifest, out, skip={n for n in manifest.files if not (out / n).exists()})


def _check(out: Path) -> None:
    if reason := _in_the_way(out):
        raise UserError(f"{reason}. Nothing was written. Give --out a new folder.")


@contextmanager
def whole_export(out: Path) -> Iterator[Path]:
    """Yield an empty folder, which becomes `out` if the block succeeds."""
    _check(out)
    place = out.resolve()
    draft, earlier = draft_of(place), draft_of(place)
    try:
        draft.mkdir()
        keep_access(place, draft)
        yield draft
        _check(out)  # Again, since copying may have taken minutes.
        keep_access(place, draft)  # Again, for the files in it.
        if place.exists():
            place.rename(earlier)
        draft.rename(place)
    except OSError as error:
        if error.filename is None or str(error.filename).startswith(str(draft)):
            error.filename = str(out)
        raise
    finally:
        if earlier.exists() and not place.exists():
            earlier.rename(place)
        for folder in (draft, earlier):
            shutil.rmtree(folder, ignore_errors=True)
