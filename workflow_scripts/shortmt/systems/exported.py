"""An exported folder: its layout, its manifest, and the checks that it must pass to be used.

All take and give plain data. `remedies.recipe` reads the stored settings, and opens the system.
"""

import json
import shlex
from collections.abc import Callable, Container, Iterable
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, JsonValue, ValidationError

from shortmt.errors import UserError
from shortmt.files import checksum
from shortmt.formats.prepared import DataFiles
from shortmt.sections import Section, explain
from shortmt.systems.spec import Spec
from shortmt.text.languages import codes_of
from shortmt.versions import __version__

FORMAT = 1  # Raise this when an earlier release could misread the folders that this one writes.
MANIFEST, CARD = "shortmt-export.json", "README.md"
HERE = "<this folder>"  # Starts each stored path, so that the folder can move.
Extra = Literal["run", "hf", "train", "semantic"]
COPY_AGAIN = "Copy the folder again, whole and unchanged, or export it again."
# The libraries of each extra that an exported folder may need.
EXTRAS = {
    "run": ("ctranslate2", "subword_nmt", "transformers"),
    "hf": ("ctranslate2", "torch", "transformers"),
    "semantic": ("py3langid", "torch", "transformers"),
    "train": ("torch", "machine"),
}
# The format has these keys under `job`, and opening ignores them.
IGNORED_KEYS = ("seed", "split", "owner", "own_pool", "reuses")


class FolderLayout:
    def __init__(self, folder: Path) -> None:
        self.folder, self.data, self.model = folder, DataFiles(folder / "data"), folder / "model"
        self.rewards = self.model / "rewards.json"
        self.hub_model = self.model / "hub"
        self.program = folder / "program"
        """The folder of the files that a command or a function is made of."""

    def stored_path(self, file: Path) -> str:
        return f"{HERE}/{file.relative_to(self.folder).as_posix()}"


def _inside(name: str) -> str:
    if (path := PurePosixPath(name)).is_absolute() or ".." in path.parts:
        raise ValueError(f"{name} lies outside the folder.")
    return name


def _pair(name: str) -> str:
    codes_of(name)
    return name


class Manifest(Section):
    format: int
    """The version of the folder's layout."""
    shortmt: str
    """The release that wrote the folder."""
    pair: Annotated[str, AfterValidator(_pair)]
    """The languages that the system translates between, such as en-de."""
    extras: list[Extra]
    """The extras that shortmt must be installed with."""
    needs_fairseq: bool
    """Whether `shortmt setup` must have installed fairseq."""
    job: dict[str, JsonValue]
    """The settings with which the system translates: its back end, decoding and remedies."""
    job_version: int
    """The version of those settings in the release that wrote the folder."""
    files: dict[Annotated[str, AfterValidator(_inside)], str]
    """The SHA-256 of every other file."""

    @property
    def installation(self) -> str:
        """The commands that install all that the folder needs, from a clone."""
        extras = f"'.[{','.join(self.extras)}]'" if self.extras else "."
        return f"pip install {extras}" + (" && shortmt setup" if self.needs_fairseq else "")


def with_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with `change` applied to each string but the keys."""
    if isinstance(value, dict):
        return {key: with_strings(one, change) for key, one in value.items()}
    if isinstance(value, list):
        return [with_strings(one, change) for one in value]
    return change(value) if isinstance(value, str) else value


def resolved(value: Any, folder: Path) -> Any:
    """A JSON value whose stored paths point into `folder`."""
    return with_strings(value, lambda text: text.replace(HERE, str(folder)))


def damaged(file: Path, error: ValidationError, written_by: object) -> UserError:
    key, problem = explain(error.errors()[0])
    cure = COPY_AGAIN
    if written_by != __version__:  # A later release may add a key to the same format.
        cure = f"shortmt {written_by} wrote it, and this is {__version__}. Install that release."
    return UserError(f"{file} cannot be read at `{'.'.join(map(str, key))}`: {problem}\n{cure}")


def read_manifest(folder: Path) -> Manifest:
    file = folder / MANIFEST
    if not folder.is_dir():
        raise UserError(f"{folder} is no folder. Give the one that `shortmt export` wrote.")
    if not file.is_file():
        is_hub_model = (folder / "config.json").is_file()
        other = f" A Hugging Face model's folder is given as hf:{folder}." if is_hub_model else ""
        raise UserError(
            f"{folder} has no {MANIFEST}. Give a folder that `shortmt export` wrote.{other}"
        )
    try:
        written = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file} is not JSON ({error}). {COPY_AGAIN}") from None
    found = written.get("format") if isinstance(written, dict) else None
    if not isinstance(found, int):
        raise UserError(f"{file} is damaged: it states no `format`. {COPY_AGAIN}")
    if found > FORMAT:
        raise UserError(
            f"{folder} is in format {found}, from shortmt {written.get('shortmt')}, and shortmt "
            f"{__version__} reads up to format {FORMAT}. Upgrade shortmt."
        )
    try:
        return Manifest.model_validate(written)
    except ValidationError as error:
        raise damaged(file, error, written.get("shortmt")) from None


def first_fault(manifest: Manifest, folder: Path, skip: Container[str]) -> str | None:
    """Describe the first listed file that is missing or has changed, or return None."""
    for name in (name for name in manifest.files if name not in skip):
        if not (folder / name).is_file():
            return f"{folder / name} is missing"
        if checksum(folder / name) != manifest.files[name]:
            return f"{folder / name} has changed since it was exported"
    return None


def pair_of(spec: Spec) -> str:
    """The pair of an exported folder. No other kind of system knows its own."""
    if spec.folder is None:
        raise UserError("Give the languages, as in --pair en-de.")
    return read_manifest(spec.folder).pair


def checked_manifest(spec: Spec, pair: str) -> Manifest:
    """The manifest of the folder that `spec` names, if that is whole and translates `pair`."""
    assert spec.folder
    manifest = read_manifest(spec.folder)
    if codes_of(pair) != codes_of(manifest.pair):
        raise UserError(f"{spec.target} translates {manifest.pair}, not {pair}. Correct the pair.")
    if fault := first_fault(manifest, spec.folder, skip=[CARD]):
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
    if given.precision and spec.kind == "hf":
        changes["precision"] = given.precision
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
