"""The training loop that each process runs, built on fairseq's Trainer.

`fairseq-train` is not used, for three reasons. A kill while it copies a checkpoint can truncate the
copy. It ends each epoch on a smaller update. It validates at the end of each epoch, and epochs
differ in length between systems.
"""

import math
import time
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from shortmt.systems.fairseq.compat import training_config

# isort: split
from fairseq import tasks, utils
from fairseq.trainer import Trainer

from shortmt import devices, usage
from shortmt.errors import UserError
from shortmt.files import link_or_copy, read_json, write_json
from shortmt.progress import Progress, log, warn
from shortmt.remedies.mix import Indices, Mix
from shortmt.study.jobs import TrainJob
from shortmt.study.models.steps import last_update, scheduled, to_choose
from shortmt.systems.fairseq import (
    checkpoints,
    lstm,  # noqa: F401 (lstm registers its model)
)
from shortmt.systems.fairseq.checkpoints import OURS
from shortmt.text.hashes import internal_seed
from shortmt.training import sizing
from shortmt.training.checkpoints import Checkpoints, Record
from shortmt.training.choosing import Choice, Weights, weights_in
from shortmt.training.convergence import best_updates
from shortmt.training.fairseq.arguments import fairseq_arguments
from shortmt.training.fairseq.binarize import UNITS
from shortmt.training.fairseq.collation import collate
from shortmt.training.fairseq.task import TASK, SampledPairs
from shortmt.training.pace import Pace
from shortmt.training.passes import Passes, as_a_pass
from shortmt.training.stopping import OutOfTime, Stop, Stopped
from shortmt.training.updates import Position, Updates, deal, pool
from shortmt.versions import versions

# fp16 training skips updates while it adjusts its loss scale. More consecutive skips than this mean
# that training has diverged.
MAX_SKIPPED = 100
TALLIED = ("drawn", "source_tokens", "target_tokens", "seconds")
SAVED = {"updates", "train_pairs", "dev_losses", "earlier_dev_losses"}
SMALLER = "make the model smaller, or use a GPU with more memory."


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
        origin = store.origin()
        assert origin
        self.dev, self.first_dev = origin.dev, origin.first_dev
        begun = {"batch_tokens": origin.batch_tokens or job.training.batch_tokens}
        as_begun = job.model_copy(update={"training": job.training.model_copy(update=begun)})
        arguments = fairseq_arguments(as_begun, binary, TASK, torch.cuda.is_available())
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
        task.load_dataset("valid")
        model, criterion = task.build_model(cfg.model), task.build_criterion(cfg.criterion)
        if start_from:
            weights = weights_in(start_from)
            for remedy in job.applied():
                weights = remedy.first_weights(weights)
            model.load_state_dict(weights)
        task.train_step = as_a_pass(task.train_step)
        self.trainer = Trainer(cfg, task, model, criterion)
        self.device = self.trainer.device.type
        self.batch_tokens = min(cfg.dataset.max_tokens, job.training.batch_tokens)
        self.passes = Passes(f"Lower `prepare.max_tokens`, or {SMALLER}")
        self.record: Record = {}

    @property
    def choice(self) -> Choice:
        return Choice(self.job, self.store, self.record, self._dev_loss_with)

    def _begin(self) -> None:
        cfg, task = self.cfg, self.task
        task.load_dataset("train")
        job, seed = self.job, internal_seed(self.job.seed, "sampling")
        lengths, repeats = task.source_lengths(job.buckets.unit), job.training.max_repeats
        mix = Mix.of(lengths, task.given_pairs(), job.buckets, seed, repeats, job.applied())
        self.pairs = task.datasets["train"] = SampledPairs(task.dataset("train"), mix)
        self.trainer.reset_dummy_batch(collate(self.pairs, np.arange(1)))
        self.sizes = np.maximum(self.pairs.src_sizes, self.pairs.tgt_sizes).astype(np.int64)
        self.lengths = {unit: task.source_lengths(unit) for unit in UNITS}
        self.record |= {
            "train_pairs": self.pairs.mix.pairs,
            "drawn": {unit: [0] * (int(n.max()) + 1) for unit, n in self.lengths.items()},
            "source_tokens": 0,
            "target_tokens": 0,
            "seconds": 0.0,
            "dev_losses": [],
            "resumed_at": [],
            "tallies": {},
        }
        self.pace = Pace({"device": usage.device_name(self.device), "processes": self.world})
        self.pass_tokens = self._pass_tokens()
        start = self._resume() if self.store.last.exists() else Position()
        self.record["dev"] = self.dev
        self.updates = Updates(
            task,
            cfg.dataset.max_tokens,
            cfg.optimization.update_freq[0],
            cfg.common.seed,
            start,
            cfg.dataset.batch_size,
        )

    def _resume(self) -> Position:
        record, store = self.record, self.store
        began = checkpoints.load(store.last)["cfg"]["common"]
        if any(began[key] != self.cfg.common[key] for key in ("fp16", "bf16")):
            raise UserError(
                f"{store.folder} was begun on {'the CPU' if began['cpu'] else 'a GPU'}, in "
                "another precision. Carry on there, or start afresh with Snakemake's "
                f"`--forcerun {store.folder.with_name('model.pt')}`."
            )
        saved = self.trainer.load_checkpoint(str(store.last))[OURS]
        record |= saved["record"] | {"updates": self.trainer.get_num_updates()}
        record["dev_losses"] = scheduled(self.job, record, record["dev_losses"])
        self.pace = Pace.resumed(saved.get("pace"), self.pace.hardware)
        if "dev" not in record and record["dev_losses"]:  # Format 2 kept the best as best.pt.
            best = store.weights(best_updates(record["dev_losses"], 1)[0])
            if self.rank == 0 and store.best.exists() and not best.exists():
                link_or_copy(store.best, best)
            self._wait_for_all()
        if record["dev_losses"] and record.get("dev", self.first_dev) != self.dev:
            self.choice.rescore(self.dev)
            self.trainer.get_model().load_state_dict(weights_in(store.last))
        if record["updates"] > self.job.updates(record["train_pairs"]):
            raise UserError(f"{store.last} is past the last update. Raise `updates`.")
        for file in map(store.weights, to_choose(self.job, record)):
            if not file.exists():
                raise UserError(f"{file} has gone. Delete its folder to start afresh.")
        record["resumed_at"].append(record["updates"])
        log.info("Resuming after update %s", record["updates"])
        return Position(**saved["position"])

    def _wait_for_all(self) -> None:
        if self.world > 1:
            torch.distributed.barrier()

    def _pass_tokens(self) -> int:
        """Return how many tokens fit in one forward pass on every device; 0 means do not merge."""
        if self.device == "cpu" or self.job.lstm:  # An LSTM's update is one batch already.
            return 0
        memory = torch.tensor(devices.memory(), device=self.trainer.device)
        if self.world > 1:  # All processes must split an update in the same way.
            torch.distributed.all_reduce(memory, torch.distributed.ReduceOp.MIN)
        vocabulary = len(self.task.tgt_dict)
        return sizing.training_tokens(int(memory), self.job.model, vocabulary, self.batch_tokens)

    def _own_pieces(self, batches: list[Indices]) -> list[Indices]:
        unmerged = 2 * self.batch_tokens
        if self.pass_tokens > unmerged:
            return pool(batches, self.sizes, self.pass_tokens, self.world)[self.rank]
        return deal(batches, self.sizes, unmerged, self.world)[self.rank]

    def _train_on(self, pieces: list[Indices]) -> Any:
        if self.world > 1:  # An exception leaves fairseq's `no_sync` switched on.
            self.trainer.model.module.accumulate_grads = False
        # fairseq miscounts tokens if a device gets both real and dummy batches, so never mix them.
        samples = [collate(self.pairs, piece) for piece in pieces] or [{}]
        return self.trainer.train_step(samples, raise_oom=True)

    def _step(self) -> float | None:
        """Run one update. Return its loss in nats per token, or None if fp16 skipped the update."""
        batches, before = self.updates.next(), self.trainer.get_num_updates()
        try:
            output = self.passes.run(self._train_on, self._own_pieces(batches), self.sizes)
        except FloatingPointError:
            raise self._diverged() from None
        except torch.OutOfMemoryError:
            raise UserError(f"The GPU cannot hold the optimiser's state, so {SMALLER}") from None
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

        def summed(pieces: list[Indices]) -> torch.Tensor:
            totals = torch.zeros(2, dtype=torch.float64, device=self.trainer.device)
            for piece in pieces:
                sample = collate(dev, piece)
                sample = utils.move_to_cuda(sample) if self.trainer.cuda else sample
                totals[0] += self.task.valid_step(sample, model, self.trainer.get_criterion())[0]
                totals[1] += sample["ntokens"]
            return totals

        # A source whose target is only the end of the sentence has no reference.
        rows = np.flatnonzero((dev.tgt_sizes > 1) | (dev.src_sizes == 1))
        pieces = deal([rows], sizes, self.job.training.batch_tokens, self.world)
        totals = self.passes.run(as_a_pass(summed), pieces[self.rank], sizes)
        if self.world > 1:
            torch.distributed.all_reduce(totals)
        return float(totals[0] / totals[1])

    def _dev_loss_with(self, weights: Weights) -> float:
        self.trainer.get_model().load_state_dict(weights)
        return self._dev_loss()

    def _validate(self, update: int) -> None:
        loss = self._dev_loss()
        if not math.isfinite(loss):
            raise self._diverged()
        self.record["dev_losses"].append([update, loss])
        # So that other settings, which end the training here, can have the same model and record.
        self.record["tallies"][str(update)] = deepcopy({key: self.record[key] for key in TALLIED})

    def _has_ended(self) -> bool:
        return last_update(self.job, self.record) is not None

    def _state(self) -> dict[str, Any]:
        self.trainer.consolidate_optimizer()
        return dict(utils.move_to_cpu(self.trainer.state_dict()))

    def _write(self, path: Path, state: dict[str, Any], ours: dict[str, Any], at: Position) -> None:
        iterator = {"version": 2, "epoch": at.epoch, "iterations_in_epoch": at.batch}
        checkpoints.save(path, state | {"extra_state": {"train_iterator": iterator, OURS: ours}})

    def _save(self) -> None:
        if self.rank != 0:
            return
        record, state, kept = self.record, self._state(), self.choice.to_keep()
        if record["updates"] in kept:
            checkpoints.save(self.store.weights(record["updates"]), {"model": state["model"]})
        write_json(self.store.saved, {key: record[key] for key in record.keys() & SAVED})
        position = self.updates.position
        ours = {"position": asdict(position), "record": record, "pace": asdict(self.pace)}
        self._write(self.store.last, state, ours, position)
        # Only now, because a resume from the previous checkpoint could still need the others.
        self.store.keep_only(kept)

    def _save_model(self, weights: Weights) -> None:
        """Leave the file alone if it has these weights, since other models may start from it."""
        self.trainer.get_model().load_state_dict(weights)
        state, best = self._state(), self.store.best
        before = weights_in(best) if best.exists() else {}
        if not (before and all(before[n].to(w).equal(w) for n, w in state["model"].items())):
            # The checkpoint includes its vocabularies, so it cannot be run with the wrong ones.
            symbols = {"src": self.task.src_dict.symbols, "tgt": self.task.tgt_dict.symbols}
            state.pop("last_optimizer_state", None)
            self._write(best, state, {"symbols": symbols}, Position())
        if "averaged" not in self.record:  # One file for both.
            link_or_copy(best, self.store.weights(self.record["best_update"]))

    def _finish(self) -> None:
        self._wait_for_all()  # Until the last checkpoint is written.
        weights = self.choice.choose()
        self._wait_for_all()
        if self.rank == 0:
            self._save_model(weights)
            self.store.finish(self.record)

    def choose_again(self) -> None:
        """Make the model of a training that has ended, after a change to dev or to `average`."""
        self.record |= read_json(self.store.ended)
        if self.choice.only_an_average_is_kept():
            self.choice.rescore_the_average(self.dev)
            return self.store.finish(self.record) if self.rank == 0 else None
        if self.record.get("dev", self.first_dev) != self.dev:
            self.choice.rescore(self.dev)
        self._finish()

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
        self._begin()
        training, stop, losses = self.job.training, stop or Stop(), self.record["dev_losses"]
        warnings = self.pairs.mix.warnings
        for warning in warnings:
            warn(warning)
        total = self.job.updates(self.pairs.mix.pairs)
        update, since = self.trainer.get_num_updates(), time.monotonic()
        progress, monitor = Progress("update", total, update), None
        first = update + 1
        if self.rank == 0 and tensorboard:
            from shortmt.training.monitor import Monitor

            known = {"dev_loss": losses[-1][1]} if losses else {}
            monitor = Monitor(self.store.progress, tensorboard, update, known, self._measured)
        if update == total and not self._has_ended():  # It was stopped here, with more to do then.
            self._validate(update)
            self._save()
        has_ended = self._has_ended()
        while not has_ended:
            began, tokens = time.monotonic(), self.record["target_tokens"]
            loss = self._next_loss()
            self.record["updates"] = update = update + 1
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
                if due:
                    self._validate(update)
                    has_ended = self._has_ended()
                self._share_peak_memory()
                if monitor and due:
                    monitor.validated(update, losses[-1][1])
                self._save()
            if reason and not has_ended:
                if monitor:
                    monitor.note(update)
                raise reason(f"Stopped and saved after update {update:,}. The next start resumes.")
            progress.advance(
                detail=f"dev loss {losses[-1][1]:.2f}" if losses else f"loss {loss:.2f}"
            )
        if update < total:
            log.info("Stopped early, after update %s of %s", update, total)
        self.record |= self._measured() | {"warnings": warnings, "versions": versions()}
        self._finish()
