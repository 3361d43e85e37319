"""The training loop: updates, validation, checkpoints, stopping, resuming and choosing the model.

Every process of a team runs it. `Steps` is what it needs of fairseq or of a pretrained model.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import torch

from shortmt import usage
from shortmt.errors import UserError
from shortmt.files import link_or_copy, read_json, write_json
from shortmt.progress import Progress, log, warn
from shortmt.remedies.base import Remedy
from shortmt.remedies.mix import Indices
from shortmt.training.batches import Batches, Position
from shortmt.training.checkpoints import Checkpoints
from shortmt.training.convergence import Curve, Record, Schedule, best_updates, note_rescoring
from shortmt.training.monitor import Monitor, Pace
from shortmt.training.settings import TrainingSettings
from shortmt.training.stopping import OutOfTime, Stop, Stopped
from shortmt.training.team import Team
from shortmt.versions import versions

# fp16 training skips updates while it adjusts its loss scale. More consecutive skips than this mean
# that training has diverged.
MAX_SKIPPED = 100
FEWEST_KEPT = 2  # So that there is a runner-up to score if dev changes.
TALLIED = ("drawn", "source_tokens", "target_tokens", "seconds")
SAVED = {"updates", "train_pairs", "dev_losses", "earlier_dev_losses"}
Weights = dict[str, torch.Tensor]


class Update(NamedTuple):
    loss: float
    """In nats per target token."""
    learning_rate: float


class Bookmark(NamedTuple):
    """What the last checkpoint holds for the loop, beside the weights and the optimiser's state."""

    record: Record
    position: Position
    pace: dict[str, Any] | None


@dataclass
class Steps(ABC):
    """A model with its optimiser and its pairs, in one process of a team.

    All processes call `update` and `dev_loss` together. Only the first one saves.
    """

    is_pretrained: ClassVar[bool]
    """Whether the model comes from elsewhere. Then it is a candidate as it came, so that a worse
    one is never kept. And its learning rate falls to 0, so that no longer training can go on from
    its checkpoints, and only the best of them is kept."""

    settings: TrainingSettings
    remedies: Sequence[Remedy]
    store: Checkpoints
    team: Team
    device: str
    """`cpu` or `cuda`."""
    precision: str
    """That of its matrix products, such as `bf16`."""

    @abstractmethod
    def batches(self) -> Batches:
        """The training pairs. Choosing among stored checkpoints does without them."""

    @abstractmethod
    def update(self, batches: list[Indices], number: int) -> Update | None:
        """Make the update `number`, counted from 1. Return None if fp16 overflowed instead."""

    @abstractmethod
    def dev_loss(self) -> float:
        """The cross-entropy on dev in nats per target token, smoothed as in training."""

    @abstractmethod
    def diverged(self) -> UserError:
        """The error for a loss that is no number, with its cure."""

    @abstractmethod
    def save_weights(self, file: Path) -> None: ...

    @abstractmethod
    def weights_in(self, file: Path) -> Weights:
        """Read what `save_weights` or `save_model` wrote."""

    @abstractmethod
    def restore(self, weights: Weights) -> None: ...

    @abstractmethod
    def save(self, bookmark: Bookmark) -> None:
        """Write `store.last`, with all that training needs to go on."""

    @abstractmethod
    def bookmark(self) -> Bookmark:
        """Read `store.last`, and raise `UserError` if training cannot go on from it here."""

    @abstractmethod
    def resume(self) -> None:
        """Take the weights and the optimiser's state from `store.last`."""

    @abstractmethod
    def save_model(self) -> None:
        """Write `store.best`, the model to translate with. No more training may follow."""

    def warnings(self) -> list[str]:
        """What the user should know about the pairs."""
        return []

    def conclude(self, record: Record) -> None:  # noqa: B027 (it is optional)
        """Add what only this library knows to the record of a training that has its model."""


class Loop:
    def __init__(self, steps: Steps, dev: str | None = None, first_dev: str | None = None) -> None:
        """`dev` and `first_dev` are checksums of the dev set, now and as the training began."""
        self.steps, self.store, self.team = steps, steps.store, steps.team
        self.dev, self.first_dev = dev, first_dev
        self.record: Record = {}
        self.pace = Pace({"device": usage.device_name(steps.device), "processes": self.team.size})

    @cached_property
    def batches(self) -> Batches:
        return self.steps.batches()

    @cached_property
    def schedule(self) -> Schedule:
        return self.steps.settings.schedule(self.record["train_pairs"], self.steps.remedies)

    def run(self, stop: Stop, tensorboard: Path) -> None:
        """Do whatever the checkpoints leave to do until they hold the model, or raise `Stopped`."""
        if self.store.ended.exists():
            return self._choose_again()
        warnings = [*self.steps.warnings(), *self.batches.mix.warnings]
        for warning in warnings:
            warn(warning)
        self._begin()
        self._train(stop, tensorboard)
        self.record |= self._measured() | {"warnings": warnings, "versions": versions()}
        self._finish()

    # Beginning and resuming

    def _begin(self) -> None:
        self.record |= self.batches.empty_tally() | {
            "updates": 0,
            "train_pairs": self.batches.mix.pairs,
            "seconds": 0.0,
            "dev_losses": [],
            "resumed_at": [],
            "tallies": {},
        }
        if self.store.last.exists():
            self._resume()
        elif self.steps.is_pretrained:
            self.record["starting_dev_loss"] = loss = self._dev_loss()
            log.info("The dev loss before fine-tuning is %.3f", loss)
            if self.team.is_first:
                self.steps.save_weights(self.store.weights(0))
        self.record["dev"] = self.dev
        if self.steps.precision not in (used := self.record.get("precision", "").split(", ")):
            self.record["precision"] = ", ".join(filter(None, [*used, self.steps.precision]))

    def _resume(self) -> None:
        record, store, saved = self.record, self.store, self.steps.bookmark()
        record |= saved.record
        if self.steps.device == "cpu":  # Where an earlier release had no other.
            record.setdefault("precision", "fp32")
        record["dev_losses"] = self.schedule.points(record["dev_losses"])
        self.batches.position = saved.position
        self.pace = Pace.resumed(saved.pace, self.pace.hardware)
        if "dev" not in record and record["dev_losses"]:  # Format 2 kept the best as best.pt.
            best = store.weights(best_updates(record["dev_losses"], 1)[0])
            if self.team.is_first and store.best.exists() and not best.exists():
                link_or_copy(store.best, best)
            self.team.wait()
        if self._candidates() and self._dev_has_changed():
            self._rescore()
        if record["updates"] > self.schedule.updates:
            raise UserError(f"{store.last} is past the last update. Raise `updates`.")
        for file in map(store.weights, self._chosen()):
            if not file.exists():
                raise UserError(f"{file} has gone. Delete its folder to start afresh.")
        self.steps.resume()
        record["resumed_at"].append(record["updates"])
        log.info("Resuming after update %s", record["updates"])

    # Training

    def _train(self, stop: Stop, tensorboard: Path) -> None:
        record, total, losses = self.record, self.schedule.updates, self.record["dev_losses"]
        before, since = record["updates"], time.monotonic()
        progress, monitor = Progress("update", total, before), None
        if self.team.is_first:
            known = {"dev_loss": losses[-1][1]} if losses else {}
            monitor = Monitor(self.store.progress, tensorboard, before, known, self._measured)
        if before == total and not self._has_ended():  # It was stopped here, with more to do then.
            self._validate()
            self._save()
        has_ended = self._has_ended()
        while not has_ended:
            began, tokens = time.monotonic(), record["target_tokens"]
            loss, rate = self._update()
            update, tokens = record["updates"], record["target_tokens"] - tokens
            reason = self._reason_to_stop(stop) if update < total else None
            if update > before + 1:  # The first update loads kernels and allocates memory.
                self.pace.add(tokens, time.monotonic() - began)
            if monitor:
                monitor.updated(update, loss, rate, tokens)
            # Validate only on schedule, so that a stop cannot change the best checkpoint.
            due = self.schedule.is_due(update)
            if due or reason:
                record["seconds"] += time.monotonic() - since
                since = time.monotonic()
                if due:
                    self._validate()
                    has_ended = self._has_ended()
                self._share_peak_memory()
                if monitor and due:
                    monitor.validated(update, losses[-1][1])
                self._save()
            if reason and not has_ended:
                if monitor:
                    monitor.note(update)
                raise reason(f"Stopped and saved after update {update:,}. The next start resumes.")
            detail = f"dev loss {losses[-1][1]:.2f}" if losses else f"loss {loss:.2f}"
            progress.advance(detail=detail)
        if record["updates"] < total:
            log.info("Stopped early, after update %s of %s", record["updates"], total)

    def _update(self) -> Update:
        for _ in range(1 + MAX_SKIPPED):
            batches = self.batches.next()
            if made := self.steps.update(batches, self.record["updates"] + 1):
                self.record["updates"] += 1
                self.batches.tally(batches, self.record)
                return made
        raise self.steps.diverged()

    def _dev_loss(self, weights: Weights | None = None) -> float:
        if weights:
            self.steps.restore(weights)
        if not math.isfinite(loss := self.steps.dev_loss()):
            raise self.steps.diverged()
        return loss

    def _validate(self) -> None:
        record = self.record
        record["dev_losses"].append([record["updates"], self._dev_loss()])
        # So that other settings, which end the training here, can have the same model and record.
        record["tallies"][str(record["updates"])] = deepcopy({key: record[key] for key in TALLIED})

    def _has_ended(self) -> bool:
        return self.schedule.last_update(self.record) is not None

    def _reason_to_stop(self, stop: Stop) -> type[Stopped] | None:
        """All processes must stop after the same update, even if only one was told to."""
        asked = torch.tensor([stop.signalled, stop.out_of_time], dtype=torch.int32)
        signalled, out_of_time = self.team.sum(asked).tolist()
        return Stopped if signalled else OutOfTime if out_of_time else None

    def _share_peak_memory(self) -> None:
        peak = self.team.largest(usage.peak_memory_mb(self.steps.device))
        self.pace.peak_memory_mb = max(self.pace.peak_memory_mb, peak)

    def _measured(self) -> dict[str, Any]:
        peak = max(self.pace.peak_memory_mb, usage.peak_memory_mb(self.steps.device))
        return self.pace.hardware | {
            "tokens_per_second": self.pace.tokens_per_second,
            "tokens_per_update": self.record["target_tokens"] / self.record["updates"],
            "peak_memory_mb": peak,
        }

    def _save(self) -> None:
        if not self.team.is_first:
            return
        record, kept = self.record, self._to_keep()
        if record["updates"] in kept:
            self.steps.save_weights(self.store.weights(record["updates"]))
        write_json(self.store.saved, {key: record[key] for key in record.keys() & SAVED})
        self.steps.save(Bookmark(record, self.batches.position, asdict(self.pace)))
        # Only now, because a resume from the previous checkpoint could still need the others.
        self.store.keep_only(kept)

    # Choosing the model. Every process makes the same choice, from files that all can read.

    def _candidates(self) -> Curve:
        """The updates that may make the model, with their dev losses."""
        start = [[0, self.record["starting_dev_loss"]]] if 0 in self.store.kept() else []
        return [*start, *self.record["dev_losses"]]

    def _chosen(self) -> list[int]:
        return self.schedule.to_choose(self.record | {"dev_losses": self._candidates()})

    def _to_keep(self) -> set[int]:
        """The best checkpoints that a longer training would have too, and the latest."""
        curve, schedule = self._candidates(), self.schedule
        if self.steps.is_pretrained:
            return {*best_updates(curve, 1)}
        regular = [point for point in curve if point[0] % schedule.checkpoint_every == 0]
        best = best_updates(regular, max(schedule.average, FEWEST_KEPT))
        return {*best, *(int(update) for update, _ in curve[-1:])}

    def _weights(self, update: int) -> Weights:
        return self.steps.weights_in(self.store.weights(update))

    def _mean_weights(self, updates: Sequence[int]) -> Weights:
        """The mean of each tensor over the checkpoints, which are read one at a time."""
        sums: Weights = {}
        for update in updates:
            for name, tensor in self._weights(update).items():
                sums[name] = sums.get(name, 0) + tensor.double()
        return {name: total / len(updates) for name, total in sums.items()}

    def _choose(self) -> Weights:
        """The best checkpoint, or the mean of the best few. Note the choice in the record."""
        record, chosen, wanted = self.record, self._chosen(), self.schedule.average
        loss, best = min((loss, int(at)) for at, loss in self._candidates() if at in chosen)
        record |= {"best_update": best, "dev_loss": loss}
        for key in ("averaged", "not_averaged", "averaged_dev_loss"):
            record.pop(key, None)
        record["warnings"] = [text for text in record["warnings"] if "`average`" not in text]
        if len(chosen) < wanted:
            record["warnings"].append(
                f"`average` is {wanted}, but only {len(chosen)} can be averaged. "
                "Lower `checkpoint_every`."
            )
        if len(chosen) > 1:
            mean = self._mean_weights(chosen)
            self.steps.restore(mean)
            record["averaged_dev_loss"] = loss = self.steps.dev_loss()
            log.info("The average of %s checkpoints has dev loss %.3f", len(chosen), loss)
            if loss <= record["dev_loss"]:
                record["averaged"] = chosen
                return mean
            record["not_averaged"] = chosen
            log.info("The best checkpoint has a lower one, and is used")
        return self._weights(best)

    def _finish(self) -> None:
        store = self.store
        self.team.wait()  # Until the last checkpoint is written.
        weights = self._choose()
        self.team.wait()
        if not self.team.is_first:
            return
        self.steps.restore(weights)
        self.steps.save_model()
        if not (self.steps.is_pretrained or "averaged" in self.record):  # One file for both.
            link_or_copy(store.best, store.weights(self.record["best_update"]))
        self._conclude()
        if self.steps.is_pretrained:
            store.keep_only([])
            store.last.unlink()

    def _conclude(self) -> None:
        if self.team.is_first:
            self.steps.conclude(self.record)
            self.store.finish(self.record)

    # After a change to dev or to `average`

    def _dev_has_changed(self) -> bool:
        return bool(self.record.get("dev", self.first_dev) != self.dev)

    def _rescore(self) -> None:
        """Score the kept checkpoints again. The model must still have its starting weights."""
        if self.steps.is_pretrained:
            self.record["starting_dev_loss"] = self._dev_loss()
        updates = sorted({*self.store.kept()} & {int(at) for at, _ in self._candidates()})
        log.info("Dev has changed, so %s kept checkpoint(s) are scored again", len(updates))
        losses = [[update, self._dev_loss(self._weights(update))] for update in updates]
        note_rescoring(self.record, losses, self.dev)

    def _choose_again(self) -> None:
        """Make the model of a training that has ended."""
        record, store = self.record, self.store
        record |= read_json(store.ended)
        if self.steps.is_pretrained:  # Only its model is kept, so only its dev loss can change.
            log.info("Dev has changed, so the best checkpoint is scored again")
            record["starting_dev_loss"] = self._dev_loss()
            record["dev_loss"] = loss = self._dev_loss(self.steps.weights_in(store.best))
            note_rescoring(record, [[record["best_update"], loss]], self.dev)
            self._conclude()
        elif store.best.exists() and not store.kept():  # Format 2 kept only the average.
            loss = self._dev_loss(self.steps.weights_in(store.best))
            record |= {"averaged_dev_loss": loss, "dev_loss": None, "dev": self.dev, "rescored": []}
            self._conclude()
        else:
            if self._dev_has_changed():
                self._rescore()
            self._finish()
