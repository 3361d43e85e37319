"""The loop that each process runs: updates, checkpoints, and stopping and resuming."""

import time
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from shortmt import usage
from shortmt.errors import UserError
from shortmt.files import read_json
from shortmt.progress import Progress, log, warn
from shortmt.study.jobs import TrainJob
from shortmt.study.models.steps import note_rescoring
from shortmt.study.place import Place
from shortmt.systems.fairseq import checkpoints
from shortmt.systems.huggingface.model import HuggingFaceModel
from shortmt.text.hashes import internal_seed
from shortmt.training.checkpoints import Checkpoints
from shortmt.training.monitor import Monitor
from shortmt.training.pace import Pace
from shortmt.training.pretrained.batches import Batches
from shortmt.training.pretrained.pairs import dev_pairs, training_pairs
from shortmt.training.pretrained.steps import Steps, learning_rate
from shortmt.training.pretrained.trainable import Trainable
from shortmt.training.stopping import OutOfTime, Stop, Stopped
from shortmt.training.tuning import Tuning
from shortmt.versions import versions


class Loop:
    def __init__(
        self, job: TrainJob, tuning: Tuning, place: Place, rank: int = 0, world: int = 1
    ) -> None:
        self.job, self.tuning, self.rank, self.files = job, tuning, rank, place.run(job)
        self.store = Checkpoints(self.files.checkpoints)
        origin = self.store.origin()
        assert origin
        self.dev_checksum, self.first_dev = origin.dev, origin.first_dev
        start = place.layout.run(job.pair, str(job.base), tuning.base_seed)
        base = HuggingFaceModel(job.pair, place.data(job), start, torch.get_num_threads())
        self.pairs, self.dev = training_pairs(tuning, base), dev_pairs(tuning, base)
        as_begun = tuning.settings.model_copy(update={"batch_tokens": origin.batch_tokens})
        self.batches = Batches(job, as_begun, self.pairs)
        torch.manual_seed(internal_seed(job.seed, "weights"))
        # A finished model has its LoRA merged into the weights.
        lora = None if self.store.ended.exists() else tuning.lora
        self.model = Trainable(base, lora, tuning.settings.dropout)
        self.steps = Steps(self.model, tuning, rank, world)
        self.pace = Pace({"device": usage.device_name(self.model.device), "processes": world})
        self.record: dict[str, Any] = {
            "updates": 0,
            "drawn": {unit: [0] * (int(n.max()) + 1) for unit, n in self.pairs.lengths.items()},
            "source_tokens": 0,
            "target_tokens": 0,
            "seconds": 0.0,
            "dev_losses": [],
            "resumed_at": [],
        }

    def _resume(self) -> None:
        saved = checkpoints.tensors_in(self.store.last)
        if saved["weights"].keys() != self.model.trained.keys():
            raise UserError(
                f"{self.store.last} is of a fine-tuning that trained other weights than this one. "
                "Delete it, and the fine-tuning starts again."
            )
        self.steps.optimizer.load_state_dict(saved["optimizer"])
        self.steps.scale = min(self.steps.scale, saved["scale"])
        self.batches.epoch, self.batches.done = saved["position"]
        self.record, self.pace = saved["record"], Pace.resumed(saved["pace"], self.pace.hardware)
        if self.record.get("dev", self.first_dev) != self.dev_checksum:
            self._rescore(self._best_weights)
        self.model.restore(saved["weights"])
        self.record["resumed_at"].append(self.record["updates"])
        log.info("Resuming after update %s", self.record["updates"])

    def _rescore(self, best: Path) -> None:
        """Score the starting weights, and then the best checkpoint, on a changed dev set."""
        record = self.record
        record["starting_dev_loss"] = self.steps.dev_loss(self.dev)
        if "best_update" in record:
            log.info("Dev has changed, so the best checkpoint is scored again")
            self.model.restore(checkpoints.tensors_in(best))
            record["dev_loss"] = loss = self.steps.dev_loss(self.dev)
            note_rescoring(record, [[record["best_update"], loss]], self.dev_checksum)

    def choose_again(self) -> None:
        """Only the model is kept of a finished fine-tuning, so only its dev loss can change."""
        self.record = read_json(self.store.ended)
        self._rescore(self.store.best)
        self.record["left_out"]["dev"] = self.dev.dropped
        if self.rank == 0:
            self.store.finish(self.record | {"warnings": self._warnings()})

    @property
    def _best_weights(self) -> Path:
        """Named after its update, so that a kill cannot part it from the last checkpoint."""
        return self.store.folder / f"best-{self.record.get('best_update')}.pt"

    def _save(self) -> None:
        self.pace.peak_memory_mb = self._measured()["peak_memory_mb"]
        if self.record.get("best_update") == self.record["updates"]:
            checkpoints.save(self._best_weights, self.model.weights())
        state = {
            "weights": self.model.weights(),
            "optimizer": self.steps.optimizer.state_dict(),
            "scale": self.steps.scale,
            "position": [self.batches.epoch, self.batches.done],
            "record": self.record,
            "pace": asdict(self.pace),
        }
        checkpoints.save(self.store.last, state)
        for earlier in set(self.store.folder.glob("best-*.pt")) - {self._best_weights}:
            earlier.unlink()

    def _update(self, rate: float) -> tuple[float, int]:
        """Make the next update. Return its loss and its target tokens."""
        record, batches = self.record, self.batches.next()
        seed = internal_seed(self.job.seed, f"dropout {record['updates']} {self.rank}")
        loss = self.steps.update(self.pairs, batches, rate, seed)
        drawn = np.concatenate(batches)
        tokens = int(self.pairs.target_sizes[drawn].sum())
        record["updates"] += 1
        record["source_tokens"] += int(self.pairs.source_sizes[drawn].sum())
        record["target_tokens"] += tokens
        for unit, counts in record["drawn"].items():
            for length in self.pairs.lengths[unit][drawn]:
                counts[length] += 1
        return loss, tokens

    def _validate(self) -> float:
        record, loss = self.record, self.steps.dev_loss(self.dev)
        record["dev_losses"].append([record["updates"], loss])
        if loss < record.get("dev_loss", np.inf):
            record |= {"dev_loss": loss, "best_update": record["updates"]}
        return loss

    def _reason_to_stop(self, stop: Stop) -> type[Stopped] | None:
        """All processes must stop after the same update, even if only one was told to."""
        asked = torch.tensor([stop.signalled, stop.out_of_time], dtype=torch.int32)
        signalled, out_of_time = self.steps.summed(asked).tolist()
        return Stopped if signalled else OutOfTime if out_of_time else None

    def _measured(self) -> dict[str, Any]:
        peak = max(self.pace.peak_memory_mb, usage.peak_memory_mb(self.model.device))
        return self.pace.hardware | {
            "tokens_per_second": self.pace.tokens_per_second,
            "tokens_per_update": self.record["target_tokens"] / self.record["updates"],
            "peak_memory_mb": peak,
        }

    def _data_warnings(self) -> list[str]:
        found = [*self.pairs.warnings("training"), *self.dev.warnings("dev")]
        return found + list(self.batches.mix.warnings)

    def _warnings(self) -> list[str]:
        warnings = self._data_warnings()
        before, best = self.record["starting_dev_loss"], self.record["dev_loss"]
        if best >= before:
            kept = "The model was chosen on an earlier dev set"
            if not self.record["best_update"]:
                kept = "The model is kept as it came"
                best = min(loss for _, loss in self.record["dev_losses"])
            warnings.append(
                f"fine-tuning did not lower the dev loss, which was {before:.3f} and is "
                f"{best:.3f} at best. {kept}. Try a lower learning rate."
            )
            warn(warnings[-1])
        return warnings

    def _finish(self) -> None:
        self.model.restore(checkpoints.tensors_in(self._best_weights))
        checkpoints.save(self.store.best, self.model.merged())
        summary = {
            "pretrained": True,
            "train_pairs": self.batches.mix.pairs,
            "left_out": {"train": self.pairs.dropped, "dev": self.dev.dropped},
            "trained_weights": sum(weight.numel() for weight in self.model.trained.values()),
            "warnings": self._warnings(),
            "versions": versions() | ({"peft": version("peft")} if self.tuning.lora else {}),
        }
        self.store.finish(summary | self._measured() | self.record)
        # The learning rate has fallen to 0, so no longer training can go on from here.
        for file in (self._best_weights, self.store.last):
            file.unlink()

    def run(self, stop: Stop) -> None:
        if self.store.last.exists():
            self._resume()
        self.record["dev"] = self.dev_checksum
        settings, record, since = self.tuning.settings, self.record, time.monotonic()
        total, before, losses = settings.updates, record["updates"], record["dev_losses"]
        for warning in self._data_warnings():
            warn(warning)
        if not before:
            record["starting_dev_loss"] = self.steps.dev_loss(self.dev)
            log.info("The dev loss before fine-tuning is %.3f", record["starting_dev_loss"])
            # The model as it came is a candidate too, so that a worse one is never kept.
            record |= {"dev_loss": record["starting_dev_loss"], "best_update": 0}
            if self.rank == 0:
                checkpoints.save(self._best_weights, self.model.weights())
        progress, monitor = Progress("update", total, before), None
        if self.rank == 0:
            known = {"dev_loss": losses[-1][1]} if losses else {}
            monitor = Monitor(
                self.store.progress, self.files.tensorboard, before, known, self._measured
            )
        for update in range(before + 1, total + 1):
            began, rate = time.monotonic(), learning_rate(self.tuning.learning_rate, update, total)
            loss, tokens = self._update(rate)
            if update > before + 1:  # The first update loads kernels and allocates memory.
                self.pace.add(tokens, time.monotonic() - began)
            reason = self._reason_to_stop(stop) if update < total else None
            # Validate only on schedule, so that a stop cannot change the best checkpoint.
            if due := update % settings.checkpoint_every == 0 or update == total:
                log.info("Update %s: dev loss %.3f", update, self._validate())
            if monitor:
                monitor.updated(update, loss, rate, tokens)
                if due:
                    monitor.validated(update, losses[-1][1])
                if due or reason:
                    record["seconds"] += time.monotonic() - since
                    since = time.monotonic()
                    self._save()
                    monitor.note(update)
            if reason:
                raise reason(f"Stopped and saved after update {update:,}. The next start resumes.")
            progress.advance(detail=f"loss {loss:.2f}")
        if self.rank == 0:
            self._finish()
