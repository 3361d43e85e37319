"""Copies the user's files that a remedy, a plug-in or a SPEC names into an exported folder."""

import os
import re
import shutil
from pathlib import Path

from shortmt.errors import UserError
from shortmt.extensions import Configured, Extension
from shortmt.study.exporting.models import copy, copy_hub_model
from shortmt.systems.exported import FolderLayout, stored_path, with_strings
from shortmt.systems.huggingface.files import CHAT_FILES, hub_files
from shortmt.systems.live.named_files import files_of
from shortmt.systems.spec import Spec

ABSOLUTE = re.compile(r"""(?<![^\s"'=<>;|&(])(?:~|/(?!dev/))[^\s"';|&<>)]+""")


def with_own_files(extension: Extension, to: Path) -> Configured:
    """Copy an extension's local files under `to`/files, and return its keys for those copies."""
    one, files = extension.configured(), [file.expanduser() for file in extension.local_files()]
    copied: set[Path] = set()
    places: dict[Path, Path] = {}

    def moved(text: str) -> str:
        named = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises for `~nobody`.)
        if not (own := [file for file in files if text and file.is_relative_to(named)]):
            return text
        # Numbered, because two files in different folders may have one name.
        place = places.setdefault(
            named, to / "files" / one.name / str(len(places) + 1) / named.name
        )
        for file in own:
            copy(file, place / file.relative_to(named))
        copied.update(own)
        return stored_path(place, to)

    values = with_strings(one.values, moved)
    for file in (file for file in files if file not in copied):
        raise UserError(
            f"`{one.name}` reads {file}, but none of its keys names that file, so a copy would not "
            "be found. This system cannot be exported."
        )
    return one.model_copy(update={"values": values})


def _copy_script(file: Path, to: Path) -> Path:
    shutil.copymode(file, copy(file, to))
    return to


def _is_local(file: Path) -> bool:
    return not file.is_absolute() and ".." not in file.parts


def _command(spec: Spec, layout: FolderLayout) -> Spec:
    """The command stays as it is, and is run among the copies of its files."""
    files = files_of(spec)
    on_path = {shutil.which(file.name) for file in files if str(file) not in spec.target}
    own = [file for file in files if str(file) not in on_path]
    outside = [str(file) for file in own if not _is_local(file)]
    paths = ABSOLUTE.findall(spec.target)
    outside += [path for path in paths if os.path.exists(os.path.expanduser(path))]  # noqa: PTH110, PTH111
    if outside:
        raise UserError(
            f"The command names {outside[0]}, which another machine would lack. Keep its files "
            "under the study's folder and name them from there, or put a program on the PATH."
        )
    for file in own:
        _copy_script(file, layout.program / file)
    return spec


def _function(spec: Spec, layout: FolderLayout) -> Spec:
    """A module of one file is copied. One that is installed must be installed where it is run."""
    module, _, name = spec.target.rpartition(":")
    files = files_of(spec)
    if module.endswith(".py") and not files:
        raise UserError(f"{module} is missing, so the system cannot be exported. Restore it.")
    if module.endswith(".py") or files == [Path.cwd() / f"{module}.py"]:
        place = _copy_script(files[0], layout.program / files[0].name)
        return spec.model_copy(
            update={"spec": f"python:{stored_path(place, layout.folder)}:{name}"}
        )
    if Path(module.partition(".")[0]).is_dir():
        raise UserError(
            f"{module} is in a package in this folder, and only a module of one file can be "
            "copied. Install the package with pip, and export from another folder."
        )
    return spec


def _hub_model(spec: Spec, layout: FolderLayout) -> Spec:
    to = layout.hub_model
    copy_hub_model(hub_files(spec.hub_model, CHAT_FILES), to, with_weights=True)
    return spec.model_copy(
        update={"spec": f"hf:{stored_path(to, layout.folder)}", "revision": None}
    )


def refuse_if_private(spec: Spec, layout: FolderLayout) -> None:
    """Refuse to pass on, unasked, what could hold a key. Nothing can tell whether it does."""
    if spec.kind == "command":
        what = "the command" + (" and the files that it names" if layout.program.exists() else "")
    elif layout.program.exists():
        what = "the function's module"
    elif spec.is_sealed:
        what = "the whole URL and `request`"
    else:
        return
    raise UserError(
        f"An export of {spec.spec} would hold {what}, with any key that is written there. If "
        "there is none, or the folder's users may have it, add --with-command."
    )


def with_own_program(spec: Spec, layout: FolderLayout) -> Spec:
    """Copy what a SPEC names, and return the SPEC for those copies. A server stays where it is."""
    if spec.kind == "export":
        raise UserError(
            f"{spec.target} is an exported folder already. Copy that, or export a system of the "
            "study that it came from."
        )
    copier = {"command": _command, "python": _function, "hf": _hub_model}.get(spec.kind)
    return copier(spec, layout) if copier else spec
