"""What each training job will have to do, told before the jobs that make its text have run."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from shortmt.files import read_json
from shortmt.study.jobs import CollectJob, Names, PhraseTrainJob, TrainingJob, TrainJob
from shortmt.study.layout import RunFiles
from shortmt.study.migration import format_2
from shortmt.study.models import shelf
from shortmt.study.models.origin import TRAINING_STAGES, Origin, read_text, text_inputs
from shortmt.study.models.steps import Step, StoredModel, Way, cheapest, published
from shortmt.study.receipts import Receipt, inside
from shortmt.study.schema.study import Study
from shortmt.study.staleness import Staleness, job_in, portable
from shortmt.training.checkpoints import is_busy

# The keys of a pair that play no part in a split's text, unless the splits are made disjoint.
APART = {"train": {"dev", "test", "halves", "halves_in_order"}, "dev": {"test"}}
# In place of the checksum of a starting model that is yet to be trained, or may be a stored one.
NEW, UNSURE = "new", "unsure"


def _collects_alike(receipt: Receipt, now: CollectJob, split: str, staleness: Staleness) -> bool:
    then = receipt.job
    apart = set() if then.corpus.is_disjoint or now.corpus.is_disjoint else APART[split]

    def own(job: CollectJob) -> tuple[Any, list[Path]]:
        settings = {k: v for k, v in job.resolved()["corpus"].items() if k not in apart}
        sources = (one for (key, _), one in job.corpus.sources().items() if key not in apart)
        paths = (file.path for one in sources for file in one.files().values())
        return portable(settings), [Path(path).expanduser() for path in paths if path]

    (old, read), (new, files), known = own(then), own(now), dict(receipt.local_files)
    return old == new and all(
        staleness.checksums.of(file) in (known.get(str(before)), None)
        for before, file in zip(read, files, strict=True)
    )


class Outlook:
    """`earlier` are studies that may have trained the models of which no receipt tells."""

    def __init__(self, study: Study, staleness: Staleness, earlier: Sequence[Study] = ()) -> None:
        self.study, self.staleness, self.layout = study, staleness, staleness.layout
        self._studies = [study, *earlier]
        self.forced: set[RunFiles] = set()
        """The runs that the user wants trained anew."""
        self._wanted: dict[RunFiles, Origin] = {}
        self._texts: dict[tuple[Path, ...], dict[str, Any] | None] = {}

    def files(self, job: TrainingJob) -> RunFiles:
        return job.run_in(self.layout)

    def training(self, names: Names) -> TrainingJob:
        is_neural = self.study.system(names["system"]).kind == "neural"
        return TrainJob.of(self.study, names) if is_neural else PhraseTrainJob.of(self.study, names)

    def _recovered(self, files: RunFiles) -> StoredModel | None:
        """A model with no origin: one up to format 2, or one whose `checkpoints` were deleted."""
        staleness, store = self.staleness, files.store
        pair, system, seed = files.folder.parts[-3:]
        names = Names(pair=pair, system=system, seed=seed.removeprefix("seed"))
        guesses: Iterable[Any] = (job_in(study, "train", names) for study in self._studies)
        receipt = staleness.receipts.of_output(files.training)
        with suppress(ValidationError, FileNotFoundError):
            if receipt and receipt.stage in TRAINING_STAGES:
                output, model = shelf.model_files(files, receipt.stage)
                (name,) = inside(self.layout, [output])
                own = (model, store.finished) if store.has_model else (output, files.training)
                is_its = staleness.checksums.of(own[0]) == receipt.outputs.get(name)
                if receipt.finished and is_its and (store.has_model or not store.last.exists()):
                    origin = Origin.by_receipt(receipt, staleness)
                    return StoredModel(files, origin, read_json(own[1]), True)
                guesses = [receipt.job, *guesses]
        for job in filter(None, guesses):  # Only a fingerprint confirms what has trained here.
            if format_2.fingerprint_agrees(job, self.layout):
                origin = Origin.of(job, staleness)
                return StoredModel(files, origin, store.record(), store.has_model)
        return None

    @cached_property
    def _in_runs(self) -> list[StoredModel]:
        runs = shelf.runs_in(self.layout)
        begun = (files for files in runs if files.checkpoints.exists() or files.training.exists())
        return [one for files in begun if (one := StoredModel.at(files) or self._recovered(files))]

    @cached_property
    def _stored(self) -> list[StoredModel]:
        return [*self._in_runs, *filter(None, map(StoredModel.at, shelf.set_aside_in(self.layout)))]

    def _rivals(self, job: TrainingJob) -> list[StoredModel]:
        run = job.stage, job.pair, job.seed
        named = ((one, one.origin.job) for one in self._stored)
        return [one for one, then in named if (then.stage, then.pair, then.seed) == run]

    def _comes_out_alike(self, receipt: Receipt, job: TrainingJob, split: str) -> bool:
        """Whether a job that made a model's text would make the same of `split` today."""
        names, same = dict(receipt.names), dict[str, Any]()
        if receipt.stage == "obtain":
            names["system"] = str(job.base)
        now = job_in(self.study, receipt.stage, names)
        if isinstance(now, CollectJob):
            return _collects_alike(receipt, now, split, self.staleness)
        if now is None:
            return False
        if receipt.stage == "obtain":
            same = {key: getattr(now, key) for key in ("system", "origin")}
        if receipt.stage == "prepare":
            shards = now.resolved()["prepare"]["shards"]
            same = {"prepare": receipt.settings["prepare"] | {"shards": shards}}
        alike = receipt.model_copy(update={"settings": receipt.settings | same})
        return self.staleness.in_study(alike, now) is None

    def _foreseen(self, job: TrainingJob, start: str | None) -> dict[str, Any]:
        """The text's checksums, from any stored model whose text was made in the same way."""
        found: dict[str, Any] = {}
        for stored in self._rivals(job):
            for origin in (stored.origin, *stored.origin.touched):
                is_alike = (origin.start, _kind_of_text(origin.job)) == (start, _kind_of_text(job))
                if not (origin.text_jobs and is_alike):
                    continue
                for split in APART.keys() - found.keys():
                    if all(self._comes_out_alike(one, job, split) for one in origin.text_jobs):
                        found[split] = getattr(origin, split)
        return found

    def _present(self, job: TrainingJob) -> dict[str, Any] | None:
        """The text's checksums, if it is there and up to date."""
        inputs = tuple(text_inputs(job, self.layout))
        if inputs not in self._texts:
            self._texts[inputs] = None
            are_made = all(self.staleness.receipts.of_output(file) for file in inputs)
            if are_made and not self.staleness.behind(self.study, inputs):
                with suppress(FileNotFoundError):
                    self._texts[inputs] = read_text(job, self.staleness)
        return self._texts[inputs]

    def _start(self, job: TrainingJob) -> str | None:
        if not (job.base and self.study.system(job.base).trains):
            return None
        base = TrainJob.of(self.study, Names(pair=job.pair, system=job.base, seed=job.seed))
        way = self.way(base)
        if way.source is None or way.step > Step.RESCORE:
            return UNSURE if self.hopes(base) else NEW
        if way.step == Step.RESCORE and len(way.source.files.store.kept()) > 1:
            return UNSURE
        sums = map(self.staleness.checksums.of, shelf.model_files(way.source.files, "train")[::-1])
        return next(filter(None, sums), NEW)

    def wanted(self, job: TrainingJob) -> Origin:
        if (files := self.files(job)) not in self._wanted:
            start = self._start(job)
            text = self._present(job) or self._foreseen(job, start)
            self._wanted[files] = Origin.planned(job, self.staleness, start=start, **text)
        return self._wanted[files]

    def way(self, job: TrainingJob) -> Way:
        files, rivals = self.files(job), self._rivals(job)
        if files in self.forced or not rivals:
            return Way()
        return cheapest(rivals, self.wanted(job), files)

    def hopes(self, job: TrainingJob) -> list[StoredModel]:
        """The stored models that may serve after all, once the job's text and start are made."""
        rivals = self._rivals(job)
        if self.files(job) in self.forced or not rivals:
            return []
        wanted = self.wanted(job)
        if wanted.start == UNSURE:
            return [one for one in rivals if one.origin.course == wanted.course]
        if wanted.train is None:
            return [one for one in rivals if one.origin.runs_as(wanted)]
        return []

    def as_it_is(self, job: TrainingJob) -> StoredModel | None:
        """The run's own model, if the job would only write the outputs that the run has."""
        way, files = self.way(job), self.files(job)
        if way.step != Step.REUSE or not way.source or way.source.files != files:
            return None
        record = published(way.source.record or {}, job)
        is_written = files.training.exists() and read_json(files.training) == record
        return way.source if is_written else None

    def secure(self, starting: Iterable[RunFiles]) -> None:
        """Before any job starts. `starting` are the runs whose training jobs are planned."""
        with shelf.moving(self.layout):
            for stored in self._in_runs:
                if not is_busy(stored.files):
                    shelf.secure(stored)
            for files in starting:
                shelf.keep_strangers(files, self.staleness)
                files.store.afresh.unlink(missing_ok=True)
                if files in self.forced:
                    files.checkpoints.mkdir(parents=True, exist_ok=True)
                    files.store.afresh.touch()


def _kind_of_text(job: TrainingJob) -> object:
    """What decides which jobs make a training's text."""
    if isinstance(job, TrainJob):
        return job.view, job.tuning and (job.tuning.fragments, bool(job.tuning.adding))
    return None
