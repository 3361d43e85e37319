"""Job receipts: records of the settings and files that each job's outputs were made from.

A receipt lies beside the outputs, in a folder `jobs`, so it travels with any copy of them. Files
are known by their checksums, and a results folder by the number of its format.
"""

import hashlib
import json
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from shortmt import facts
from shortmt.errors import UserError
from shortmt.files import checksum, read_json, write_json, write_lines
from shortmt.first_defaults import stored_job
from shortmt.sealing import sealed_settings
from shortmt.study.jobs import Job
from shortmt.study.layout import Layout
from shortmt.study.migration import format_2
from shortmt.study.stages.registry import NAMING_KEYS, job_class
from shortmt.versions import __version__, versions

# Raise FORMAT only with a migration, and add a folder of the new format to tests/stored.
FORMAT = 3
FOLDER = "jobs"
WORTH_CACHING = 1 << 20  # Bytes. A smaller file is read as quickly as its entry in the cache.
WORTH_A_MESSAGE = 200 << 20
# Some file systems keep whole seconds, so a second write this soon may leave the same time.
SETTLED_SECONDS = 2
# These say where downloaded files lie, which differs between machines and shapes no result.
LISTS_OF_DOWNLOADS = ("downloads.json", "pretrained.json")


JobNames = dict[str, str | int]


def _without_paths(file: Path) -> str:
    def placeless(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in pairs if key != "path"}

    try:
        listed = json.loads(file.read_bytes(), object_pairs_hook=placeless)
    except ValueError:  # The job that reads it will say that it is damaged.
        return checksum(file)
    return hashlib.sha256(json.dumps(listed).encode()).hexdigest()


class Checksums:
    """Checksums, cached in the folder `cache`.

    An instance reads each path only once, so make a new instance after writing a file.
    """

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._known: dict[Path, str | None] = {}

    def of(self, path: Path) -> str | None:
        """The SHA-256 of a file, or of a folder's names and files. None if there is neither."""
        if path not in self._known:
            try:
                self._known[path] = self._of_folder(path) if path.is_dir() else self._of_file(path)
            except FileNotFoundError:
                self._known[path] = None
        return self._known[path]

    def _of_folder(self, folder: Path) -> str:
        # Hidden files are Snakemake's time stamp, and what file managers leave behind.
        files = sorted(file for file in folder.iterdir() if not file.name.startswith("."))
        listing = "".join(f"{file.name}\0{self.of(file)}\n" for file in files)
        return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()

    def _of_file(self, file: Path) -> str:
        if file.name in LISTS_OF_DOWNLOADS:
            return _without_paths(file)
        stat = file.stat()
        if stat.st_size < WORTH_CACHING:
            return checksum(file)
        # A program can set a file's mtime back, but not its ctime.
        state = f"{stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        entry = self._cache / hashlib.sha256(bytes(file.resolve())).hexdigest()[:32]
        with suppress(OSError):
            then, _, found = entry.read_text().strip().rpartition(" ")
            if then == state:
                return found
        if stat.st_size >= WORTH_A_MESSAGE:
            print(f"[checksum] Reading {file} ({stat.st_size / 1e9:.1f} GB)", file=sys.stderr)
        settled = time.time() - stat.st_ctime > SETTLED_SECONDS
        found = checksum(file)
        # A dry run of a new study must create no folder. A read-only study goes without the cache.
        if settled and self._cache.parent.is_dir():
            with suppress(OSError):
                write_lines(entry, [f"{state} {found}"])
        return found


class Receipt(BaseModel):
    stage: str
    names: JobNames
    """The wildcards that tell this job from the others of its stage."""
    version: int
    settings: dict[str, Any]
    """Every setting that the job's results depend on."""
    format: int = 2
    """The results format of the receipt. Format 2 did not say."""
    inputs: dict[str, str | None] = {}
    """Checksums, by path inside the results folder."""
    local_files: list[tuple[str, str | None]] = []
    """The path and checksum of each of the user's own files, in the order of the settings."""
    outputs: dict[str, str | None] = {}
    started: float = 0
    """The start time, in seconds since 1970."""
    finished: bool = False
    facts: dict[str, str] = {}
    """Facts learned at run time, such as which decoding engine was used."""
    seconds: float | None = None
    versions: dict[str, str] = {}
    inferred_from: str | None = None
    """For a job that ran before receipts existed: the evidence that this receipt is based on."""
    touched: bool = False
    """Whether the job did not run like this, and `snakemake --touch` declared it up to date."""

    def upgraded(self, layout: Layout) -> "Receipt":
        """The receipt in today's format, unless its stage is a plug-in's that is missing here."""
        sealed = self.model_copy(update={"settings": sealed_settings(self.settings)})
        if self.format == FORMAT:
            return sealed
        try:
            changes = format_2.upgraded(self.stage, self.version, sealed.settings, layout)
        except (KeyError, ValidationError):
            return sealed
        return sealed.model_copy(update=changes)

    @property
    def job(self) -> Any:
        return stored_job(job_class(self.stage), self.settings)

    @property
    def label(self) -> str:
        return " ".join([self.stage, *_words(self.names)])


def names_of(stage: str, job: Job) -> JobNames:
    keys = {key for key in (*NAMING_KEYS, "prefix") if getattr(job, key, "") != ""}
    # `view` and `beam` identify only some jobs. For the others they are plain settings.
    keys -= {"view"} if "system" in keys else set()
    keys -= {"beam"} if stage != "search" else set()
    return {key: getattr(job, key) for key in ("prefix", *NAMING_KEYS) if key in keys}


def _words(names: JobNames) -> list[str]:
    return [f"{key}{value}" if isinstance(value, int) else value for key, value in names.items()]


def path_of(layout: Layout, stage: str, names: JobNames) -> Path:
    rest = dict(names)
    folder = layout.folder / str(rest.pop("prefix", ""))
    if "system" in rest:
        folder = layout.run(str(rest.pop("pair")), str(rest.pop("system")), rest.pop("seed")).folder
    elif "pair" in rest:
        folder = layout.data(str(rest.pop("pair"))).folder
    return folder / FOLDER / ".".join([stage, *_words(rest), "json"])


def inside(layout: Layout, files: Iterable[str | Path]) -> list[str]:
    """Those of `files` that lie in the results folder, by their paths inside it."""
    start = f"{layout.folder}/"
    return [name.removeprefix(start) for name in map(str, files) if name.startswith(start)]


def _read(file: Path) -> Receipt | None:
    try:
        return Receipt.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):  # A job with no valid receipt runs again.
        return None


def write(layout: Layout, receipt: Receipt) -> None:
    write_json(path_of(layout, receipt.stage, receipt.names), receipt.model_dump(mode="json"))


class Receipts:
    """A study's receipts, read from disk once, on first use."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._upgraded: list[Path] = []

    @cached_property
    def _by_path(self) -> dict[Path, Receipt]:
        # The study's own, those of the target `length`, each pair's data, and each run.
        depths = ("", "*/", "*/data/", "*/*/seed*/")
        files = (file for at in depths for file in self.layout.folder.glob(f"{at}{FOLDER}/*.json"))
        found = {file: receipt for file in sorted(files) if (receipt := _read(file))}
        today = {file: receipt.upgraded(self.layout) for file, receipt in found.items()}
        self._upgraded = [file for file in found if found[file] != today[file]]
        return today

    def save_upgraded(self) -> None:
        """Write in today's format the receipts that were read in an earlier one."""
        for file, receipt in self._by_path.items():
            # A job that an earlier launch left in the queue may have written its own since.
            if file in self._upgraded and (now := _read(file)) and now.started == receipt.started:
                write_json(file, receipt.model_dump(mode="json"))

    @cached_property
    def _by_output(self) -> dict[str, Receipt]:
        return {name: receipt for receipt in self._by_path.values() for name in receipt.outputs}

    def add(self, receipt: Receipt) -> None:
        """Add a receipt in memory, without writing it to disk."""
        self._by_path[path_of(self.layout, receipt.stage, receipt.names)] = receipt
        self._by_output.update(dict.fromkeys(receipt.outputs, receipt))

    def of_job(self, stage: str, names: JobNames) -> Receipt | None:
        return self._by_path.get(path_of(self.layout, stage, names))

    def of_output(self, file: Path) -> Receipt | None:
        return next((self._by_output.get(name) for name in inside(self.layout, [file])), None)

    def behind(self, files: Iterable[Path]) -> list[Receipt]:
        """The receipts of the jobs that made `files` and of all upstream jobs, earliest first."""
        found: dict[int, Receipt] = {}
        seen: set[int] = set()

        def visit(name: str) -> None:
            if (receipt := self._by_output.get(name)) and id(receipt) not in seen:
                seen.add(id(receipt))
                for earlier in receipt.inputs:
                    visit(earlier)
                found[id(receipt)] = receipt

        for name in inside(self.layout, files):
            visit(name)
        return list(found.values())


def _withdraw_others(layout: Layout, receipt: Receipt) -> None:
    """Delete other stages' receipts for the same outputs, as after a change of back end."""
    own = path_of(layout, receipt.stage, receipt.names)
    for file in own.parent.glob("*.json"):
        if file != own and (other := _read(file)) and other.outputs.keys() & receipt.outputs:
            file.unlink(missing_ok=True)


def begun(stage: str, job: Job, inputs: Mapping[str, str | None], checksums: Checksums) -> Receipt:
    """The receipt of a job that starts now."""
    return Receipt(
        stage=stage,
        names=names_of(stage, job),
        version=job.version,
        settings=job.resolved(),
        format=FORMAT,
        inputs=dict(inputs),
        local_files=[(str(file), checksums.of(file)) for file in job.local_files()],
        started=time.time(),
        versions=versions(),
    )


@contextmanager
def receipted(
    layout: Layout, stage: str, job: Job, inputs: Sequence[str], outputs: Sequence[str]
) -> Iterator[None]:
    """Write the receipt of the job that runs in this block, marked unfinished until the end."""
    before = Checksums(layout.checksums)
    receipt = begun(stage, job, {name: before.of(layout.folder / name) for name in inputs}, before)
    receipt.outputs = dict.fromkeys(outputs)
    write(layout, receipt)
    _withdraw_others(layout, receipt)
    start = time.monotonic()
    with facts.collected() as receipt.facts:
        yield
    receipt.touched = bool(receipt.facts.pop("touched", None))
    receipt.seconds, receipt.finished = round(time.monotonic() - start, 2), True
    after = Checksums(layout.checksums)
    receipt.outputs = {name: after.of(layout.folder / name) for name in outputs}
    write(layout, receipt)


def format_of(layout: Layout) -> int:
    """The format version of a results folder. A folder without format.json is of format 1."""
    if not layout.format.exists():
        return 1
    try:
        return int(read_json(layout.format)["format"])
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{layout.format} is damaged. Restore it, or delete it.") from None


def check_format(layout: Layout) -> None:
    if (found := format_of(layout)) > FORMAT:
        raise UserError(
            f"{layout.folder} is of format {found}, and shortmt {__version__} reads up "
            f"to {FORMAT}. Upgrade shortmt, or give the study another name."
        )


def write_format(layout: Layout) -> None:
    if format_of(layout) < FORMAT:
        write_json(layout.format, {"format": FORMAT})
