"""Checks an exported folder, and opens the bare system that it holds.

The manifest stores the settings with which a study translated. The remedies among those are put
around the bare system by `remedies.recipe`.
"""

import shlex
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from shortmt import first_defaults
from shortmt.errors import UserError
from shortmt.files import checksum
from shortmt.progress import warn_once
from shortmt.systems.exported.manifest import (
    CARD,
    COPY_AGAIN,
    MANIFEST,
    FolderLayout,
    Manifest,
    damaged,
    first_fault,
    read_manifest,
    resolved,
)
from shortmt.systems.registry import BACKENDS, Setup
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Usage, Wrapper
from shortmt.text.languages import codes_of

# The libraries of each extra that an exported folder may need.
EXTRAS = {
    "run": ("ctranslate2", "subword_nmt", "transformers"),
    "hf": ("ctranslate2", "torch", "transformers"),
    "semantic": ("py3langid", "torch", "transformers"),
    "train": ("torch", "machine"),
}
# These keys of the stored job only told the study where its files were.
OF_THE_STUDY = ("seed", "split", "owner", "own_pool", "reuses")
S = TypeVar("S", bound=Setup)


def _stored(kind: type[S], manifest: Manifest, folder: Path) -> S:
    job = first_defaults.completed("TranslateJob", resolved(manifest.job, folder))
    try:
        own = {key: value for key, value in job.items() if key not in OF_THE_STUDY}
        setup = first_defaults.stored_job(kind, own)
        extensions = setup.extensions()
    except ValidationError as error:
        raise damaged(folder / MANIFEST, error, manifest.shortmt) from None
    changed = [then.name for then, now in extensions if then.version != now.version]
    if manifest.job_version != setup.version:
        changed.append("translate")
    for name in changed:
        warn_once(
            f"shortmt {manifest.shortmt} exported {folder}, and `{name}` differs in this release. "
            "It translates as this release does, so its card's scores are those of the earlier one."
        )
    listed = {folder / name for name in manifest.files}
    for _, now in extensions:
        # What a SPEC names may be installed, and runs only with the user's trust.
        for file in () if now.name == "live" else now.local_files():
            if file not in listed:
                raise UserError(
                    f"{folder / MANIFEST} names {file}, which it does not list. {COPY_AGAIN}"
                )
    return setup


def _permitted(setup: S, given: Spec, layout: FolderLayout) -> S:
    """Refuse to run a program, or to send text and keys to a server, unless the user said so."""
    if not (spec := setup.spec):
        return setup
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
    return setup.with_spec(spec.model_copy(update=changes))


def _check_libraries(manifest: Manifest, name: str) -> None:
    wanted = [library for extra in manifest.extras for library in EXTRAS[extra]]
    if manifest.needs_fairseq:
        wanted.append("fairseq")
    if missing := [library for library in dict.fromkeys(wanted) if find_spec(library) is None]:
        raise UserError(
            f"{name} needs {', '.join(missing)}. Install shortmt again with what it needs: in a "
            f"clone, {manifest.installation}"
        )


class ExportedFolder(Wrapper, Generic[S]):
    """The bare system of a folder that has been checked. `setup` has the folder's settings."""

    def __init__(self, spec: Spec, pair: str, threads: int, kind: type[S]) -> None:
        """`kind` is the class that reads the stored settings, the remedies' among them."""
        assert spec.folder
        manifest, layout = read_manifest(spec.folder), FolderLayout(spec.folder.resolve())
        if codes_of(pair) != codes_of(manifest.pair):
            raise UserError(
                f"{spec.target} translates {manifest.pair}, not {pair}. Correct the pair."
            )
        if fault := first_fault(manifest, spec.folder, skip=CARD):
            raise UserError(f"{fault}. {COPY_AGAIN}")
        self.layout = layout
        self.setup = _permitted(_stored(kind, manifest, layout.folder), spec, layout)
        _check_libraries(manifest, spec.target)
        self.task = self.setup.task(layout.data, layout.model, threads, exported=True)
        super().__init__(self.setup.backend.load(BACKENDS).open(self.task))
        self.usage = Usage()  # It counts the folder's strings, and not what its remedies ask.
        self._settings = {"spec": spec.spec, "manifest": checksum(layout.folder / MANIFEST)}

    def settings(self) -> dict[str, Any]:
        return self._settings
