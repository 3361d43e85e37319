"""What is left to do to make a stored model, or a part of a training, the one that a job wants."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum

from shortmt.files import read_json
from shortmt.study.jobs import TrainJob
from shortmt.study.layout import RunFiles
from shortmt.study.models.origin import Origin
from shortmt.training.checkpoints import is_busy
from shortmt.training.convergence import Record, curve_of

# The keys of a record that only serve to use the model again, and stay out of training.json.
PRIVATE = ("dev", "tallies")


class Step(IntEnum):
    """In order of cost."""

    REUSE = 1
    RESCORE = 2
    """Score the kept checkpoints on dev, and choose among them. Nothing is trained."""
    CONTINUE = 3
    TRAIN = 4


@dataclass(frozen=True)
class StoredModel:
    """A model, or a part of a training, in a run's folder or set aside."""

    files: RunFiles
    origin: Origin
    record: Record | None
    has_model: bool

    @classmethod
    def at(cls, files: RunFiles) -> "StoredModel | None":
        origin = Origin.at(store := files.store)
        return cls(files, origin, store.record(), store.has_model) if origin else None

    @property
    def is_being_forced(self) -> bool:
        """Whether it is a training that the user asked for, which no earlier model may replace."""
        return self.origin.forced and not self.has_model


@dataclass(frozen=True)
class Way:
    step: Step = Step.TRAIN
    source: StoredModel | None = None


def chosen_in(record: Record) -> list[int]:
    """What `Schedule.to_choose` gave when the model was made."""
    return list(record.get("averaged") or record.get("not_averaged") or [record["best_update"]])


def _by_the_curve(stored: StoredModel, record: Record, job: TrainJob, same_dev: bool) -> Step:
    schedule = job.schedule(record["train_pairs"], job.applied())
    wanted, store = schedule.to_choose(record), stored.files.store
    are_kept, end = set(wanted) <= set(store.kept()), schedule.last_update(record)
    made = [one for one in schedule.points(curve_of(record)) if not end or one[0] <= end]
    is_other_average = schedule.average != stored.origin.ending["average"]
    if is_other_average and len(wanted) < min(len(made), schedule.average):
        return Step.TRAIN  # Too few were kept and scored again.
    has_ended = stored.has_model or store.ended.exists()
    if end is None:
        goes_on = store.last.exists() and record["updates"] <= schedule.updates
        return Step.CONTINUE if goes_on and are_kept else Step.TRAIN
    if not has_ended:
        return Step.CONTINUE if store.last.exists() and wanted and are_kept else Step.TRAIN
    if (stored.has_model or store.best.exists()) and wanted == chosen_in(record):
        return Step.REUSE if same_dev and stored.has_model else Step.RESCORE
    return Step.RESCORE if wanted and are_kept else Step.TRAIN


def _may_go_on(stored: StoredModel, wanted: Origin) -> bool:
    """For a training whose curve only torch can read."""
    then, now, store = stored.origin.ending, wanted.ending, stored.files.store
    if "updates" in then and store.progress.exists():  # It is written no later than a checkpoint.
        then["updates"] = read_json(store.progress)["update"]
    lengths = ("updates", "epochs")
    fits = (now[key] >= then[key] if key in lengths else now[key] == then[key] for key in now)
    return store.last.exists() and all(fits)


def is_touched_as(stored: Origin, wanted: Origin) -> bool:
    """What the user has declared of one system's model holds for no other."""
    name = wanted.settings["system"]
    return any((one.settings["system"], one.mark) == (name, wanted.mark) for one in stored.touched)


def step_from(stored: StoredModel, wanted: Origin) -> Step:
    origin, record = stored.origin, stored.record
    if stored.has_model and is_touched_as(origin, wanted):
        return Step.REUSE
    if not wanted.has_train(origin.train) or not origin.runs_as(wanted):
        return Step.TRAIN
    job, same_dev = wanted.job, wanted.has_dev(origin.dev)
    if stored.has_model and same_dev and origin.ending == wanted.ending:
        return Step.REUSE
    if not isinstance(job, TrainJob):  # A phrase-based system's weights are tuned on dev.
        return Step.TRAIN
    if job.tuning and (stored.has_model or stored.files.store.ended.exists()):
        return Step.RESCORE
    if record is None or job.tuning:
        return Step.CONTINUE if _may_go_on(stored, wanted) else Step.TRAIN
    return _by_the_curve(stored, record, job, same_dev)


def cheapest(stored: Iterable[StoredModel], wanted: Origin, own: RunFiles) -> Way:
    """The way that leaves least to do. Of equal ones the run's own wins, and then the first."""
    # The files of another run's training come and go while it is under way.
    free = (one for one in stored if one.files == own or one.has_model or not is_busy(one.files))
    ways = [Way(step_from(one, wanted), one) for one in free]
    for way in ways:
        if way.source and way.source.files == own and way.source.is_being_forced:
            if way.step < Step.TRAIN:
                return way
            if way.source.origin.mark == wanted.mark:  # It was killed before its first checkpoint.
                return Way()

    def cost(way: Way) -> tuple[object, ...]:
        assert way.source
        ahead = (way.source.record or {}).get("updates", 0) if way.step == Step.CONTINUE else 0
        return way.step, -ahead, way.source.files != own

    return min((way for way in ways if way.step < Step.TRAIN), key=cost, default=Way())


def published(record: Record, job: object) -> Record:
    """A record as training.json gives it: up to where the settings of `job` end the training."""
    found = {key: value for key, value in record.items() if key not in PRIVATE}
    if not isinstance(job, TrainJob) or job.tuning:
        return found
    schedule = job.schedule(record["train_pairs"], job.applied())
    if not (end := schedule.last_update(record)):
        return found
    if end < record["updates"] and str(end) not in record.get("tallies", {}):
        note = (
            f"the model was trained for {record['updates']:,} updates. Its settings now end at "
            f"{end:,}, which gives the same model."
        )
        return found | {"warnings": [*record["warnings"], note]}
    if end < record["updates"]:
        found |= record["tallies"][str(end)] | {"updates": end}
        for curve in {"dev_losses", "earlier_dev_losses"} & found.keys():
            found[curve] = [point for point in found[curve] if point[0] <= end]
    if end < schedule.updates:
        return found | {"stopped_early": True}
    return {key: value for key, value in found.items() if key != "stopped_early"}
