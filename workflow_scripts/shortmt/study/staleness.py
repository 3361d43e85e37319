"""Decides whether stored results are up to date, from job receipts and not from file dates."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

from pydantic import ValidationError

from shortmt import first_defaults
from shortmt.study.jobs import Job, Names, ObtainJob
from shortmt.study.layout import Layout
from shortmt.study.plan import every_pair
from shortmt.study.receipts import Checksums, JobNames, Receipt, Receipts
from shortmt.study.schema.study import Study
from shortmt.study.schema.systems import System
from shortmt.study.stages.registry import job_class

MOST_NAMED = 3  # The most changed settings that one message lists.
LONGEST_VALUE = 60
GONE = "the study no longer has this job"


def portable(settings: Any) -> Any:
    """Reduce paths to file names, so that a study can move. Contents are compared by checksum.

    `batch_tokens` is left out: it fits a training to a device, and the experiment stays the same.
    """
    if isinstance(settings, list):
        return [portable(value) for value in settings]
    if not isinstance(settings, dict):
        return settings
    if settings.get("engine") == "fairseq":  # A study may name the same engine either way.
        settings = settings | {"engine": "torch"}
    return {
        key: PurePath(value).name if key == "path" and isinstance(value, str) else portable(value)
        for key, value in settings.items()
        if key != "batch_tokens"
    }


def _shown(value: Any) -> str:
    text = "unset" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}..."


def _differences(then: Any, now: Any, key: str = "") -> Iterator[str]:
    if then == now:
        return
    if isinstance(then, list) and isinstance(now, list):
        if all(isinstance(one, dict) and "name" in one for one in (*then, *now)):
            names = [[one["name"] for one in side] for side in (then, now)]
            if names[0] != names[1]:
                then, now = names
        if len(then) == len(now) and all(isinstance(one, dict) for one in (*then, *now)):
            for index, (before, after) in enumerate(zip(then, now, strict=True)):
                yield from _differences(before, after, f"{key}[{before.get('name') or index}]")
            return
    if isinstance(then, dict) and isinstance(now, dict):
        for name in then | now:
            yield from _differences(then.get(name), now.get(name), f"{key}.{name}".lstrip("."))
    else:
        yield f"`{key.removeprefix('study.')}` was {_shown(then)} and is now {_shown(now)}"


def changed_settings(then: dict[str, Any], job: Job) -> str | None:
    """Describe how a job's settings differ from those of its last run, `then`. None if equal."""
    if portable(then) == (now := portable(job.resolved())):
        return None
    try:
        whole = first_defaults.resolved(type(job), then)
    except ValidationError:
        return "its settings have changed"
    found = list(_differences(portable(whole), now))
    return ", ".join(found[:MOST_NAMED]) or None


# The stages that make a system's model and translations, and which systems each one serves.
_SERVES: dict[str, Callable[[System], object]] = {
    "obtain": lambda one: one.kind == "neural" and one.pretrained,
    "train": lambda one: one.kind == "neural" and one.trains,
    "decode": lambda one: one.kind == "neural" and one.is_decoded_plainly,
    "choose": lambda one: one.kind == "neural" and one.chooses and not one.translates_text,
    "phrase-train": lambda one: one.kind == "phrase-based",
    "phrase-decode": lambda one: one.kind == "phrase-based" and not one.translates_text,
    "adopt": lambda one: one.kind == "ready-made",
    "translate": lambda one: one.kind != "neural" and one.translates_text,
    "translate-neural": lambda one: one.translates_text,  # A SPEC may run a model too.
}


def job_in(study: Study, stage: str, names: JobNames) -> Job | None:
    """A job as the study sets it, or None if the study has no such job."""
    try:
        if stage in _SERVES and not _SERVES[stage](study.system(str(names["system"]))):
            return None
        job: Job = job_class(stage).of(study, Names(names))
    except (LookupError, StopIteration, ValidationError):  # Its pair, system or view has gone.
        return None
    return job


class Staleness:
    """Explains why a job has to run again. An instance reads each file only once."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.receipts, self.checksums = Receipts(layout), Checksums(layout.checksums)

    def checksum_of(self, name: str) -> str | None:
        """A result file's checksum, taken from its receipt if it was deleted to save space."""
        file = self.layout.folder / name
        if found := self.checksums.of(file):
            return found
        maker = self.receipts.of_output(file)
        return maker.outputs[name] if maker else None

    def in_study(self, receipt: Receipt, job: Job) -> str | None:
        """Describe the setting or user file that has changed since the job ran, or return None."""
        if changed := changed_settings(receipt.settings, job):
            return changed
        # A missing file, as in a copy of the results alone, does not count as changed.
        files, then = job.local_files(), receipt.local_files
        if isinstance(job, ObtainJob) and 0 < len(files) < len(then):
            return "a file of the model has gone"
        if len(files) != len(then):
            known = dict(then)
            then = [(str(file), known.get(str(file))) for file in files]
        for file, (_, checksum) in zip(files, then, strict=True):
            if self.checksums.of(file) not in (checksum, None):
                return f"{file} has changed"
        return None

    def of(self, receipt: Receipt | None, job: Job, inputs: Sequence[str]) -> str | None:
        """Why the job is stale, or None if it is up to date. Upstream jobs are not checked."""
        if receipt is None:
            return "no receipt says what its outputs were made with"
        if not receipt.finished:
            return "it did not finish"
        if changed := self.in_study(receipt, job):
            return changed
        if receipt.version != job.version:
            return f"another release of shortmt ran it, and `{receipt.stage}` has since changed"
        for name in inputs:
            if name not in receipt.inputs or receipt.inputs[name] != self.checksum_of(name):
                return f"{self.layout.folder / name} has changed"
        return None

    def behind(self, study: Study, files: Iterable[Path]) -> list[str]:
        """Why `files` are out of date, with each cause named once, at its earliest job."""
        causes: dict[str, str] = {}
        stale: set[str] = set()
        present = {(pair.name, one.name) for pair in every_pair(study) for one in pair.systems}
        for receipt in self.receipts.behind(files):
            if stale.isdisjoint(receipt.inputs):
                names, job = receipt.names, None
                if "system" not in names or (names["pair"], names["system"]) in present:
                    job = job_in(study, receipt.stage, names)
                cause = self.of(receipt, job, list(receipt.inputs)) if job else GONE
                if cause is None:
                    continue
                causes.setdefault(cause, receipt.label)
            stale.update(receipt.outputs)
        return [f"{label}: {cause}" for cause, label in causes.items()]

    def replaced_under(self, files: Iterable[Path]) -> Path | None:
        """A file that was made anew after one of `files` had been made from it."""
        for receipt in self.receipts.behind(files):
            for name, then in receipt.inputs.items():
                if then and self.checksum_of(name) not in (then, None):
                    return self.layout.folder / name
        return None

    def edited(self, receipt: Receipt) -> list[Path]:
        """The outputs that something else has changed since the job wrote them."""
        changed = (name for name, then in receipt.outputs.items() if self.checksum_of(name) != then)
        return [self.layout.folder / name for name in changed] if receipt.finished else []
