"""The checks that an exported folder must pass before it is used.

They take and give plain data. `remedies.recipe` reads the stored settings, and opens the system.
"""

import shlex
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from shortmt.errors import UserError
from shortmt.systems.exported.manifest import (
    CARD,
    COPY_AGAIN,
    MANIFEST,
    FolderLayout,
    Manifest,
    first_fault,
    read_manifest,
    resolved,
)
from shortmt.systems.spec import Spec
from shortmt.text.languages import codes_of

# The libraries of each extra that an exported folder may need.
EXTRAS = {
    "run": ("ctranslate2", "subword_nmt", "transformers"),
    "hf": ("ctranslate2", "torch", "transformers"),
    "semantic": ("py3langid", "torch", "transformers"),
    "train": ("torch", "machine"),
}
# The format has these keys under `job`, and opening ignores them.
IGNORED_KEYS = ("seed", "split", "owner", "own_pool", "reuses")


def checked_manifest(spec: Spec, pair: str) -> Manifest:
    """The manifest of the folder that `spec` names, if that is whole and translates `pair`."""
    assert spec.folder
    manifest = read_manifest(spec.folder)
    if codes_of(pair) != codes_of(manifest.pair):
        raise UserError(f"{spec.target} translates {manifest.pair}, not {pair}. Correct the pair.")
    if fault := first_fault(manifest, spec.folder, skip=CARD):
        raise UserError(f"{fault}. {COPY_AGAIN}")
    return manifest


def stored_settings(manifest: Manifest, folder: Path) -> dict[str, Any]:
    """The settings that say how it translates, as JSON whose paths point into `folder`."""
    job = resolved(manifest.job, folder)
    return {key: value for key, value in job.items() if key not in IGNORED_KEYS}


def check_listed(files: Iterable[Path], manifest: Manifest, folder: Path) -> None:
    listed = {folder / name for name in manifest.files}
    for file in (file for file in files if file not in listed):
        raise UserError(f"{folder / MANIFEST} names {file}, which it does not list. {COPY_AGAIN}")


def permitted(spec: Spec, given: Spec, layout: FolderLayout) -> Spec:
    """The folder's own `spec`, ready to open. `given` names the folder, with the user's options.

    Refuses to run a program, or to send text and keys to a server, unless the user said so.
    """
    is_own_model = spec.spec == f"hf:{layout.hub_model}"
    if not (given.trust or is_own_model):
        does = "runs" if spec.kind in ("command", "python") else "calls"
        key = f" with the key in {spec.key_variable}" if spec.key_variable else ""
        raise UserError(
            f"{given.target} {does} {spec.spec!r}{key}, as its {MANIFEST} states in full. If you "
            "trust that, and the folder's files, add --trust, or `trust: true` in a study, or "
            "`trust=True` in Python."
        )
    changes: dict[str, Any] = {"cache": spec.cache and given.cache}
    if spec.kind == "command" and layout.program.is_dir():
        changes["spec"] = f"command:cd {shlex.quote(str(layout.program))} || exit; {spec.target}"
    return spec.model_copy(update=changes)


def check_libraries(manifest: Manifest, name: str) -> None:
    wanted = [library for extra in manifest.extras for library in EXTRAS[extra]]
    if manifest.needs_fairseq:
        wanted.append("fairseq")
    if missing := [library for library in dict.fromkeys(wanted) if find_spec(library) is None]:
        raise UserError(
            f"{name} needs {', '.join(missing)}. Install shortmt again with what it needs: in a "
            f"clone, {manifest.installation}"
        )
