"""The training loop that each process runs, built on fairseq's Trainer.

`fairseq-train` is not used, for three reasons. A kill while it copies a checkpoint can truncate the
copy. It ends each epoch on a smaller update. It validates at the end of each epoch, and epochs
differ in length between systems.
"""

import math
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from shortmt.backends.fairseq.compat import training_config

# isort: split
from fairseq import tasks, utils
from fairseq.trainer import Trainer

from shortmt.backends.fairseq import checkpoints, lstm  # noqa: F401 (lstm registers its model)
from shortmt.backends.fairseq.arguments import fairseq_arguments
from shortmt.backends.fairseq.binarize import UNITS
from shortmt.backends.fairseq.checkpoints import OURS, Checkpoints
from shortmt.backends.fairseq.collation import collate
from shortmt.backends.fairseq.task import TASK
from shortmt.cluster.stopping import OutOfTime, Stop, Stopped
from shortmt.corpus.sampling import Indices
from shortmt.errors import UserError
from shortmt.files import write_json
from shortmt.hardware import devices, sizing, usage
from shortmt.progress import Progress, log, warn
from shortmt.study.convergence import best_updates, out_of_patience
from shortmt.study.jobs import TrainJob
from shortmt.training.averaging import mean_weights
from shortmt.training.pace import Pace
from shortmt.training.updates import Position, Updates, deal, pool
from shortmt.versions import versions

# fp16 training skips updates while it adjusts its loss scale. More consecutive skips than this mean
# that training has diverged.
MAX_SKIPPED = 100


class Loop:
    def __init__(
        self,
        job: TrainJob,
        binary: Path,
        store: Checkpoints,
        rank: int,
        world: int,
        device: int | None = None,
        start_from: Path | None = None,
    ) -> None:
        """`device` is the GPU's number on its node. On a single node that is the rank."""
        self.job, self.store, self.rank, self.world = job, store, rank, world
        self.schedule = job.lstm or job.training
        arguments = fairseq_arguments(job, binary, TASK, torch.cuda.is_available())
        self.cfg = cfg = training_config(
            arguments,
            distributed_world_size=world,
            distributed_rank=rank,
            device_id=rank if device is None else device,
            save_dir=str(store.folder),
            load_checkpoint_on_all_dp_ranks=True,
        )

        utils.set_torch_seed(cfg.common.seed)
        self.task = task = tasks.setup_task(cfg.task)
        task.load_dataset("train")
        task.load_dataset("valid")
        model, criterion = task.build_model(cfg.model), task.build_criterion(cfg.criterion)
        if start_from:
            model.load_state_dict(checkpoints.load(start_from)["model"])
        self.trainer = Trainer(cfg, task, model, criterion)
        self.pairs = task.dataset("train")
        self.trainer.reset_dummy_batch(collate(self.pairs, np.arange(1)))
        self.sizes = np.maximum(self.pairs.src_sizes, self.pairs.tgt_sizes).astype(np.int64)
        self.lengths = {unit: task.source_lengths(unit) for unit in UNITS}

        self.record: dict[str, Any] = {
            "drawn": {unit: [0] * (int(n.max()) + 1) for unit, n in self.lengths.items()},
            "source_tokens": 0,
            "target_tokens": 0,
            "seconds": 0.0,
            "dev_losses": [],
            "resumed_at": [],
        }
        self.best: dict[str, Any] = {"dev_loss": math.inf}
        self.device = self.trainer.device.type
        self.pace = Pace({"device": usage.device_name(self.device), "processes": world})
        self.pass_tokens = self._pass_tokens()
        start = self._resume() if store.last.exists() else Position()
        self.updates = Updates(
            task,
            cfg.dataset.max_tokens,
            cfg.optimization.update_freq[0],
            cfg.common.seed,
            start,
            cfg.dataset.batch_size,
        )

    def _resume(self) -> Position:
        # The best checkpoint is saved before the last checkpoint, so it may be the newer one.
        if self.store.best.exists():
            self.best = checkpoints.load(self.store.best)["extra_state"][OURS]["best"]
        began = checkpoints.load(self.store.last)["cfg"]["common"]
        if any(began[key] != self.cfg.common[key] for key in ("fp16", "bf16")):
            raise UserError(
                f"{self.store.folder} was begun on {'the CPU' if began['cpu'] else 'a GPU'}, in "
                "another precision. Carry on there, or delete that folder to start afresh."
            )
        saved = self.trainer.load_checkpoint(str(self.store.last))[OURS]
        self.record = saved["record"]
        self.pace = Pace.resumed(saved.get("pace"), self.pace.hardware)
        kept = [self.store.best, *map(self.store.to_average, self._to_average())]
        for file in kept if self.record["dev_losses"] else ():
            if not file.exists():
                raise UserError(f"{file} has gone. Delete its folder to start afresh.")
        self.record["resumed_at"].append(self.trainer.get_num_updates())
        log.info("Resuming after update %s", self.trainer.get_num_updates())
        return Position(**saved["position"])

    def _pass_tokens(self) -> int:
        """Return how many tokens fit in one forward pass on every device; 0 means do not merge."""
        if self.device == "cpu" or self.job.lstm:  # An LSTM's update is one batch already.
            return 0
        memory = torch.tensor(devices.memory(), device=self.trainer.device)
        if self.world > 1:  # All processes must split an update in the same way.
            torch.distributed.all_reduce(memory, torch.distributed.ReduceOp.MIN)
        vocabulary, batch = len(self.task.tgt_dict), self.cfg.dataset.max_tokens
        return sizing.training_tokens(int(memory), self.job.model, vocabulary, batch)

    def _own_pieces(self, batches: list[Indices]) -> list[Indices]:
        unmerged = 2 * self.cfg.dataset.max_tokens
        if self.pass_tokens > unmerged:
            return pool(batches, self.sizes, self.pass_tokens, self.world)[self.rank]
        return deal(batches, self.sizes, unmerged, self.world)[self.rank]

    def _step(self) -> float | None:
        """Run one update. Return its loss in nats per token, or None if fp16 skipped the update."""
        batches = self.updates.next()
        # fairseq miscounts tokens if a device gets both real and dummy batches, so never mix them.
        samples = [collate(self.pairs, piece) for piece in self._own_pieces(batches)] or [{}]
        before = self.trainer.get_num_updates()
        try:
            output = self.trainer.train_step(samples, raise_oom=True)
        except FloatingPointError:
            raise self._diverged() from None
        except torch.OutOfMemoryError:
            key = "lstm.batch" if self.job.lstm else "training.batch_tokens"
            raise UserError(f"The GPU ran out of memory. Lower `{key}`.") from None
        if self.trainer.get_num_updates() == before:
            return None
        drawn = np.concatenate(batches)
        self.record["source_tokens"] += int(self.pairs.src_sizes[drawn].sum())
        self.record["target_tokens"] += int(self.pairs.tgt_sizes[drawn].sum())
        for unit, counts in self.record["drawn"].items():
            more = np.bincount(self.lengths[unit][drawn], minlength=len(counts))
            counts[:] = (more + counts).tolist()
        # From bits to nats.
        return float(output["nll_loss" if self.job.lstm else "loss"]) * math.log(2)

    def _diverged(self) -> UserError:
        (self.store.folder / "crash.pt").unlink(missing_ok=True)
        cure = "`training.learning_rate`, or raise `training.warmup`"
        return UserError(
            f"Training diverged at update {self.trainer.get_num_updates()}: the loss is not a "
            f"number. Lower {'`lstm.learning_rate`' if self.job.lstm else cure}."
        )

    def _dev_loss(self) -> float:
        """Return the label-smoothed cross-entropy on dev, in nats per token, unrounded."""
        dev, model = self.task.dataset("valid"), self.trainer.get_model()
        sizes = np.maximum(dev.src_sizes, dev.tgt_sizes)
        pieces = deal([np.arange(len(dev))], sizes, self.job.training.batch_tokens, self.world)
        totals = torch.zeros(2, dtype=torch.float64, device=self.trainer.device)
        for piece in pieces[self.rank]:
            sample = collate(dev, piece)
            sample = utils.move_to_cuda(sample) if self.trainer.cuda else sample
            totals[0] += self.task.valid_step(sample, model, self.trainer.get_criterion())[0]
            totals[1] += sample["ntokens"]
        if self.world > 1:
            torch.distributed.all_reduce(totals)
        return float(totals[0] / totals[1])

    def _validate(self, update: int) -> bool:
        """Record the dev loss, and return whether it is the lowest so far."""
        loss = self._dev_loss()
        if not math.isfinite(loss):
            raise self._diverged()
        self.record["dev_losses"].append([update, loss])
        if improved := loss < self.best["dev_loss"]:
            self.best = {"dev_loss": loss, "best_update": update}
        return bool(improved)

    def _out_of_patience(self) -> bool:
        return out_of_patience(self.record["dev_losses"], self.schedule.patience)

    def _to_average(self) -> list[int]:
        """The updates whose checkpoints would be averaged if training ended now."""
        count = self.schedule.average
        return best_updates(self.record["dev_losses"], count) if count > 1 else []

    def _state(self) -> dict[str, Any]:
        self.trainer.consolidate_optimizer()
        return dict(utils.move_to_cpu(self.trainer.state_dict()))

    def _write(self, path: Path, state: dict[str, Any], ours: dict[str, Any]) -> None:
        position = self.updates.position
        iterator = {"version": 2, "epoch": position.epoch, "iterations_in_epoch": position.batch}
        checkpoints.save(path, state | {"extra_state": {"train_iterator": iterator, OURS: ours}})

    def _save_as_best(self, state: dict[str, Any]) -> None:
        # The checkpoint includes its vocabularies, so that it cannot be run with the wrong ones.
        symbols = {"src": self.task.src_dict.symbols, "tgt": self.task.tgt_dict.symbols}
        lean = {key: value for key, value in state.items() if key != "last_optimizer_state"}
        self._write(self.store.best, lean, {"best": self.best, "symbols": symbols})

    def _save(self, improved: bool) -> None:
        if self.rank != 0:
            return
        state, update, kept = self._state(), self.trainer.get_num_updates(), self._to_average()
        if improved:
            self._save_as_best(state)
        if update in kept:
            checkpoints.save(self.store.to_average(update), {"model": state["model"]})
        position = asdict(self.updates.position)
        ours = {"position": position, "record": self.record, "pace": asdict(self.pace)}
        self._write(self.store.last, state, ours)
        # Only now, because a resume from the previous checkpoint could still need the others.
        self.store.keep_to_average(kept)

    def _average(self, warnings: list[str]) -> dict[str, Any]:
        """Put the mean of the best checkpoints in place of the best, and return its record.

        The checkpoints stay until the model is published, so a killed job can do this again.
        """
        if not (updates := self._to_average()):
            return {}
        model = self.trainer.get_model()
        if self.rank == 0:
            model.load_state_dict(mean_weights([self.store.to_average(one) for one in updates]))
            self._save_as_best(self._state())
        for tensor in model.parameters() if self.world > 1 else ():
            torch.distributed.broadcast(tensor.data, 0)
        loss = self._dev_loss()
        log.info("The average of %s checkpoint(s) has dev loss %.3f", len(updates), loss)
        if len(updates) < self.schedule.average:
            warnings.append(
                f"`average` is {self.schedule.average}, but training made only {len(updates)} "
                "checkpoint(s). Lower `checkpoint_every`."
            )
        if len(updates) > 1 and loss > self.best["dev_loss"]:
            warnings.append(
                "The averaged model has a higher dev loss than its best checkpoint. Lower "
                "`average` or `checkpoint_every`."
            )
        return {"averaged": updates, "averaged_dev_loss": loss}

    def _reason_to_stop(self, stop: Stop) -> type[Stopped] | None:
        """Return the exception to stop with, or None to continue.

        All processes must stop after the same update, even if only one of them got the signal.
        """
        asked = torch.tensor([stop.signalled, stop.out_of_time], dtype=torch.int32)
        if self.world > 1:
            asked = asked.to(self.trainer.device)
            torch.distributed.all_reduce(asked)
        signalled, out_of_time = asked.tolist()
        return Stopped if signalled else OutOfTime if out_of_time else None

    def _share_peak_memory(self) -> None:
        """Record the highest peak memory of any process. Every process must call this."""
        peak = torch.tensor(usage.peak_memory_mb(self.device), device=self.trainer.device)
        if self.world > 1:
            torch.distributed.all_reduce(peak, torch.distributed.ReduceOp.MAX)
        self.pace.peak_memory_mb = max(self.pace.peak_memory_mb, int(peak))

    def _measured(self) -> dict[str, Any]:
        return self.pace.hardware | {
            "tokens_per_second": self.pace.tokens_per_second,
            "tokens_per_update": self.record["target_tokens"] / self.trainer.get_num_updates(),
            "peak_memory_mb": max(self.pace.peak_memory_mb, usage.peak_memory_mb(self.device)),
        }

    def _next_loss(self) -> float:
        for _ in range(1 + MAX_SKIPPED):
            if (loss := self._step()) is not None:
                return loss
        raise self._diverged()

    def run(self, stop: Stop | None = None, tensorboard: Path | None = None) -> None:
        training, stop, losses = self.job.training, stop or Stop(), self.record["dev_losses"]
        warnings = self.pairs.sampler.warnings()
        for warning in warnings:
            warn(warning)
        total = self.job.updates(self.pairs.sampler.pairs)
        update, since = self.trainer.get_num_updates(), time.monotonic()
        progress, monitor = Progress("update", total, update), None
        first = update + 1
        if self.rank == 0 and tensorboard:
            from shortmt.training.monitor import Monitor

            known = {"dev_loss": losses[-1][1]} if losses else {}
            monitor = Monitor(self.store.progress, tensorboard, update, known, self._measured)
        while update < total and not self._out_of_patience():
            began, tokens = time.monotonic(), self.record["target_tokens"]
            loss = self._next_loss()
            update += 1
            due = update % training.checkpoint_every == 0 or update == total
            reason = self._reason_to_stop(stop) if update < total else None
            tokens = self.record["target_tokens"] - tokens
            # Do not time the first update, which loads kernels and allocates memory.
            if update > first:
                self.pace.add(tokens, time.monotonic() - began)
            if monitor:
                monitor.updated(update, loss, float(self.trainer.get_lr()), tokens)
            if due or reason:
                self.record["seconds"] += time.monotonic() - since
                since = time.monotonic()
                # Validate only on schedule, so that a stop cannot change the best checkpoint.
                improved = due and self._validate(update)
                self._share_peak_memory()
                if monitor and due:
                    monitor.validated(update, losses[-1][1])
                self._save(improved)
            if reason and not self._out_of_patience():
                if monitor:
                    monitor.note(update)
                raise reason(f"Stopped and saved after update {update:,}. The next start resumes.")
            progress.advance(
                detail=f"dev loss {losses[-1][1]:.2f}" if losses else f"loss {loss:.2f}"
            )
        ending = self._average(warnings)
        if update < total:
            ending["stopped_early"] = True
            log.info("Stopped early, after update %s of %s", update, total)
        if self.rank == 0:
            pairs = self.pairs.sampler.pairs
            summary = {"updates": update, "train_pairs": pairs, "warnings": warnings}
            summary |= self._measured() | {"versions": versions()}
            write_json(self.store.finished, summary | ending | self.best | self.record)
