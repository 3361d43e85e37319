"""Keeps a second study file with the same `name` from replacing the first one's results."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from shortmt.errors import UserError
from shortmt.files import read_json, write_json
from shortmt.study.layout import Layout
from shortmt.study.receipts import Receipt
from shortmt.study.schema import load
from shortmt.study.schema.study import Study
from shortmt.study.staleness import Staleness, job_in


def _recorded(layout: Layout) -> list[Path]:
    """The study files that own this results folder: several after `--configfile a.yaml b.yaml`."""
    with suppress(FileNotFoundError, ValueError, KeyError):
        return [Path(name) for name in read_json(layout.owner)["files"]]
    return []


def _others(name: str, own: Sequence[Path], among: Sequence[Path]) -> Iterator[tuple[Path, Study]]:
    """The files, other than `own`, that hold a study called `name`."""
    for file in among:
        if file.is_file() and not any(map(file.samefile, own)):
            with suppress(UserError):
                if name.encode() in file.read_bytes() and (study := load.load(file)).name == name:
                    yield file, study


def check_owner(
    name: str, files: Sequence[Path], staleness: Staleness, replaced: Sequence[tuple[Receipt, str]]
) -> None:
    """Refuse to overwrite the results of another study file that has the same `name`.

    `replaced` holds the receipt of each job that the study in `files` would run differently,
    with a description of the change.
    """
    layout = staleness.layout
    if not (replaced and files):
        return
    recorded = _recorded(layout)
    # A folder of format 1 does not name its study file, which most likely lies beside this one.
    beside = sorted({one for at in (Path(), files[0].parent) for one in at.glob("*.y*ml")})
    for file, other in _others(name, files, recorded or beside):
        for receipt, change in replaced:
            theirs = job_in(other, receipt.stage, receipt.names)
            if recorded or (theirs and not staleness.in_study(receipt, theirs)):
                raise UserError(
                    f"{files[-1]} has the same `name` as {file}, and would replace that study's "
                    f"results in {layout.folder} ({receipt.label}: {change}).\n"
                    f"Give {files[-1]} another `name`. If the results are to be replaced, make the "
                    f"change in {file}, or give that file another `name`."
                )


def record_owner(name: str, files: Sequence[Path], layout: Layout) -> None:
    """Record `files` as the results folder's owner, unless an earlier owner still uses `name`."""
    recorded = _recorded(layout)
    if files and recorded != list(files) and not any(_others(name, files, recorded)):
        write_json(layout.owner, {"files": [str(file) for file in files]})
