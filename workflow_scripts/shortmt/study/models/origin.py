"""What a model is made from: its settings, and the checksums of what its training reads."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from shortmt import first_defaults
from shortmt.files import read_json, write_json
from shortmt.formats.prepared import SIDES
from shortmt.study.jobs import TrainingJob, TrainJob
from shortmt.study.layout import Layout
from shortmt.study.receipts import Receipt, inside
from shortmt.study.stages.registry import job_class
from shortmt.study.staleness import Staleness, portable
from shortmt.training.checkpoints import Checkpoints

TRAINING_STAGES = ("train", "phrase-train")
TEXT_STAGES = ("collect", "prepare", "retrieve", "fragments", "binarize")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def text_inputs(job: TrainingJob, layout: Layout) -> list[Path]:
    """The result files that a training reads, apart from a model that the study trained."""
    data = layout.data(job.pair)
    if not isinstance(job, TrainJob):
        return [data.words(split, side) for split in ("train", "dev") for side in SIDES]
    if job.tuning:
        return job.tuning.inputs(layout, job.pair, str(job.base))
    return [data.binary(job.view)]


def starting_model(job: TrainingJob, layout: Layout) -> Path | None:
    """The model of the study's own that a job fine-tunes."""
    if not (isinstance(job, TrainJob) and job.base):
        return None
    base = layout.run(job.pair, job.base, job.tuning.base_seed if job.tuning else job.seed)
    is_as_it_came = job.tuning and not read_json(base.pretrained).get("finetuned")
    return None if is_as_it_came else base.model


def _pretrained_content(file: Path) -> dict[str, Any]:
    """A pretrained.json without the model's name and paths, which differ between machines."""
    about = {key: value for key, value in read_json(file).items() if key not in ("model", "commit")}
    return about | {"files": [one["sha256"] for one in about["files"].values()]}


def _text_receipts(inputs: Sequence[Path], staleness: Staleness) -> list[Receipt]:
    """The jobs that made `inputs`, or none if one of them has run again since the next one did."""
    chain = staleness.receipts.behind(inputs)
    direct = inside(staleness.layout, inputs)
    found = [
        one
        for one in chain
        if one.stage in TEXT_STAGES or (one.stage == "obtain" and one.outputs.keys() & direct)
    ]
    made = {name: checksum for one in chain for name, checksum in one.outputs.items()}
    in_step = all(made.get(name) == then for one in found for name, then in one.inputs.items())
    if not (in_step and all(one.finished for one in found) and made.keys() >= set(direct)):
        return []
    brief = {"stage", "names", "version", "settings", "local_files", "format"}
    return [Receipt(**one.model_dump(include=brief)) for one in found]


def _whole(checksums: Iterable[str | None]) -> str:
    return digest(sorted(map(str, checksums)))


def read_text(job: TrainingJob, staleness: Staleness) -> dict[str, Any]:
    """The fields of an `Origin` that describe the text, as it lies in the results folder."""
    inputs, found = text_inputs(job, staleness.layout), list[tuple[str, object]]()
    for file in inputs:
        if file.parent.name == "binary":
            found += read_json(file / "checksums.json").items()
        elif file.name == "pretrained.json":
            found.append((file.name, _pretrained_content(file)))
        elif checksum := staleness.checksums.of(file):
            found.append((file.name, checksum))
        else:
            raise FileNotFoundError(2, "No such file or directory", str(file))
    dev = [one for one in found if one[0].startswith(("dev.", "valid."))]
    return {
        "train": digest([one for one in found if one not in dev]),
        "dev": digest(dev),
        "whole": _whole(map(staleness.checksums.of, inputs)),
        "text_jobs": _text_receipts(inputs, staleness),
    }


class Origin(BaseModel):
    """Lies beside a model's checkpoints, so that it is found under any name and in any folder."""

    stage: str
    version: int
    settings: dict[str, Any]
    local_files: list[str | None] = []
    start: str | None = None
    """The checksum of the model that is fine-tuned, if the study trained it."""
    train: str | None = None
    dev: str | None = None
    """Checksums of the text. In a plan they are None if that is known only once it is made."""
    whole: str | None = None
    """A checksum of both. It stands for each where the text had gone before they were known."""
    text_jobs: list[Receipt] = []
    """What the text was made with, from which a plan can tell whether it will come out the same."""
    batch_tokens: int | None = None
    """As the training began. It decides which pairs share an update, so it holds to the end."""
    first_dev: str | None = None
    """`dev` as the training began."""
    forced: bool = False
    """Whether the user asked for this training, with `--forcerun`."""
    touched: list["Origin"] = []
    """The other origins that the user has declared it to have, with `--touch`."""

    @classmethod
    def planned(cls, job: TrainingJob, staleness: Staleness, **known: Any) -> Self:
        """The origin that `job` asks for, as far as its settings and `known` say."""
        return cls(
            stage=job.stage,
            version=job.version,
            settings=job.resolved(),
            local_files=[staleness.checksums.of(file) for file in job.local_files()],
            batch_tokens=job.batch_tokens,
            first_dev=known.get("dev"),
            **known,
        )

    @classmethod
    def of(cls, job: TrainingJob, staleness: Staleness) -> Self:
        """The origin that `job` would give its model now. Its inputs must exist."""
        model = starting_model(job, staleness.layout)
        start = model and staleness.checksums.of(model)
        return cls.planned(job, staleness, start=start, **read_text(job, staleness))

    @classmethod
    def by_receipt(cls, receipt: Receipt, staleness: Staleness) -> Self:
        """The origin of the model that a job made. Its text may have gone or changed since."""
        job, layout = receipt.job, staleness.layout
        inputs = text_inputs(job, layout)
        read = {name: receipt.inputs.get(name) for name in inside(layout, inputs)}
        text: dict[str, Any] = dict.fromkeys(("train", "dev", "whole"), _whole(read.values()))
        if all(staleness.checksum_of(name) == then for name, then in read.items()):
            text["text_jobs"] = _text_receipts(inputs, staleness)
            with suppress(FileNotFoundError):
                text = read_text(job, staleness)
        start = next((then for name, then in receipt.inputs.items() if name not in read), None)
        if isinstance(job, TrainJob) and job.tuning:  # Its base's `obtain` read the model, if any.
            obtain = staleness.receipts.of_output(inputs[0])
            models = (obtain.inputs if obtain else {}).items()
            start = next((then for name, then in models if name.endswith("model.pt")), None)
        own = {"version": receipt.version, "local_files": [then for _, then in receipt.local_files]}
        return cls.planned(job, staleness, start=start, **text).model_copy(update=own)

    @classmethod
    def at(cls, store: Checkpoints) -> Self | None:
        """The origin that lies with these checkpoints, unless it is missing or damaged."""
        try:
            origin = cls.model_validate_json(store.origin_file.read_bytes())
            return origin if origin.job else None
        except (FileNotFoundError, ValidationError):
            return None

    def label(self, store: Checkpoints) -> None:
        write_json(store.origin_file, self.model_dump(mode="json"))

    @cached_property
    def job(self) -> Any:
        return first_defaults.stored_job(job_class(self.stage), self.settings)

    @cached_property
    def course(self) -> object:
        """What decides the weights after each update, apart from the text and the start."""
        job = self.job
        settings = portable(job.resolved())
        for name in ("system", "base", "view"):
            settings.pop(name, None)
        for key in job.free_keys:
            del settings["lstm" if job.lstm else "training"][key]
        return self.stage, self.version, settings, self.local_files

    def runs_as(self, other: "Origin") -> bool:
        """Whether the two have the same weights after each update, given the same text."""
        return self.start == other.start and self.course == other.course

    @property
    def ending(self) -> dict[str, Any]:
        """What decides where training ends, and which checkpoints make the model."""
        job = self.job
        return {key: getattr(job.lstm or job.training, key) for key in job.free_keys}

    @property
    def mark(self) -> str:
        """Equal for two jobs that ask for the same model."""
        return digest([self.course, self.start, self.ending, self.train, self.dev])

    def has_train(self, checksum: str | None) -> bool:
        return checksum is not None and checksum in (self.train, self.whole)

    def has_dev(self, checksum: str | None) -> bool:
        return checksum is not None and checksum in (self.dev, self.whole)


def holds(store: Checkpoints, mark: str) -> bool:
    """Whether the checkpoints are those of a job with this `Origin.mark`."""
    origin = Origin.at(store)
    return origin is not None and origin.mark == mark
