"""An exported folder's layout, and the manifest that lists its files and says how to run them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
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


@dataclass(frozen=True)
class FolderLayout:
    folder: Path

    @property
    def data(self) -> DataFiles:
        return DataFiles(self.folder / "data")

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def rewards(self) -> Path:
        return self.model / "rewards.json"

    @property
    def program(self) -> Path:
        """The folder of the files that a command or a function is made of."""
        return self.folder / "program"

    @property
    def hub_model(self) -> Path:
        return self.model / "hub"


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


def stored_path(file: Path, folder: Path) -> str:
    return f"{HERE}/{file.relative_to(folder).as_posix()}"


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


def first_fault(manifest: Manifest, folder: Path, skip: str = "") -> str | None:
    """Describe the first listed file that is missing or has changed, or return None."""
    for name in (name for name in manifest.files if name != skip):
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
