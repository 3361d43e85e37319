"""The steps of a model that fairseq's Trainer updates.

`fairseq-train` is not used, for three reasons. A kill while it copies a checkpoint can truncate the
copy. It ends each epoch on a smaller update. It validates at the end of each epoch, and epochs
differ in length between systems.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from shortmt.systems.fairseq.compat import training_config

# isort: split
from fairseq import tasks, utils
from fairseq.trainer import Trainer

from shortmt import devices
from shortmt.errors import UserError
from shortmt.remedies.base import Remedy
from shortmt.remedies.mix import Indices
from shortmt.systems.fairseq import (
    checkpoints,
    lstm,  # noqa: F401 (lstm registers its model)
)
from shortmt.systems.fairseq.checkpoints import OURS
from shortmt.training import bfloat16
from shortmt.training.batches import Batches, Position
from shortmt.training.checkpoints import Checkpoints
from shortmt.training.fairseq import kernels, packing
from shortmt.training.fairseq.arguments import fairseq_arguments
from shortmt.training.fairseq.binarize import added_pairs, source_lengths
from shortmt.training.loop import Bookmark, Steps, Update, Weights
from shortmt.training.passes import Passes, as_a_pass, deal, pool, training_tokens
from shortmt.training.settings import TrainingSettings
from shortmt.training.team import Team

SMALLER = "make the model smaller, or use a GPU with more memory."


def _padded(texts: Any, indices: Indices, pad: int, left: bool) -> torch.Tensor:
    """`texts` is one of fairseq's memory-mapped datasets."""
    tokens = np.frombuffer(texts._bin_buffer, texts._index.dtype)
    sizes = texts.sizes[indices, None]
    places = np.arange(sizes.max())
    if left:
        places = places - (sizes.max() - sizes)
    inside = (places >= 0) & (places < sizes)
    starts = texts._index._pointers[indices, None] // tokens.itemsize
    rows = np.full(inside.shape, pad, np.int64)
    rows[inside] = tokens[(starts + places)[inside]]
    return torch.from_numpy(rows)


def collate(pairs: Any, indices: Indices) -> dict[str, Any]:
    """Return the same batch as `pairs.collater` would, where `pairs` is a `LanguagePairDataset`.

    That makes a dozen tensors for each pair, which takes about as long as a GPU needs to train on
    the pair.
    """
    pad = pairs.src_dict.pad()
    source = _padded(pairs.src, indices, pad, left=True)
    lengths, order = source.ne(pad).sum(1).sort(descending=True)
    ordered = indices[order.numpy()]
    target = _padded(pairs.tgt, ordered, pad, left=False)
    # The decoder's input is the target with its end-of-sentence token moved to the front.
    fed = target.clone()
    fed[np.arange(len(fed)), pairs.tgt_sizes[ordered].astype(np.int64) - 1] = pad
    fed = fed.roll(1, dims=1)
    fed[:, 0] = pairs.eos
    inputs = {"src_tokens": source[order], "src_lengths": lengths, "prev_output_tokens": fed}
    return {
        "id": torch.from_numpy(ordered.astype(np.int64)),
        "nsentences": len(indices),
        "ntokens": int(target.ne(pad).sum()),
        "net_input": inputs,
        "target": target,
    }


class FairseqSteps(Steps):
    is_pretrained = False

    def __init__(
        self,
        settings: TrainingSettings,
        remedies: Sequence[Remedy],
        binary: Path,
        folder: Path,
        team: Team,
        begun_with: int | None = None,
        start_from: Path | None = None,
    ) -> None:
        """`binary` is what `binarize` wrote, and `folder` takes the checkpoints.

        `begun_with` is `batch_tokens` as the training began, and `start_from` a model to fine-tune.
        """
        as_begun, on_gpu = settings.begun_with(begun_with), torch.cuda.is_available()
        self.cfg = cfg = training_config(
            fairseq_arguments(as_begun, remedies, binary, on_gpu),
            distributed_world_size=team.size,
            distributed_rank=team.rank,
            device_id=team.rank % team.here,
            save_dir=str(folder),
            load_checkpoint_on_all_dp_ranks=True,
        )
        utils.set_torch_seed(cfg.common.seed)
        self.task = task = tasks.setup_task(cfg.task)
        task.load_dataset("valid")
        self.model, criterion = task.build_model(cfg.model), task.build_criterion(cfg.criterion)
        if start_from:
            weights = self.weights_in(start_from)
            for remedy in remedies:
                weights = remedy.first_weights(weights)
            self.restore(weights)
        if on_gpu or settings.lstm:
            precision = next((one for one in ("fp16", "bf16") if cfg.common[one]), "fp32")
        else:
            precision = bfloat16.precision(settings.training.cpu_precision, settings.model.width)
        self._packs = precision == "bf16" and not on_gpu
        if self._packs:
            kernels.use_bfloat16(self.model)
        kernels.fuse_loss(criterion)
        task.train_step = as_a_pass(task.train_step)
        self.trainer = Trainer(cfg, task, self.model, criterion)
        # With several processes, the model stays on the CPU until fairseq is asked for its wrapper.
        # Checkpoints may be scored before any update has asked.
        self._wrapped = self.trainer.model
        device = self.trainer.device.type
        super().__init__(settings, remedies, Checkpoints(folder), team, device, precision)
        self._binary = binary
        self._batch_tokens = min(cfg.dataset.max_tokens, settings.training.batch_tokens)
        self._merged_tokens = self._pass_tokens()
        self._passes = Passes(f"Lower `prepare.max_tokens`, or {SMALLER}")

    @cached_property
    def _pairs(self) -> Any:
        self.task.load_dataset("train")
        return self.task.dataset("train")

    @cached_property
    def _sizes(self) -> Indices:
        return np.array(np.maximum(self._pairs.src_sizes, self._pairs.tgt_sizes), np.int64)

    def batches(self) -> Batches:
        pairs = self._pairs
        self.trainer.reset_dummy_batch(self._samples(pairs, [np.arange(1)])[0])
        lengths, given = source_lengths(self._binary), len(pairs) - added_pairs(self._binary)
        return Batches(
            self.settings.mix(lengths, given, self.remedies),
            pairs.src_sizes,
            pairs.tgt_sizes,
            lengths,
            lambda epoch: np.random.RandomState(self.cfg.common.seed + epoch),  # As in fairseq.
            per_update=self.cfg.optimization.update_freq[0],
            tokens=self.cfg.dataset.max_tokens,
            pairs=self.cfg.dataset.batch_size,
        )

    def _pass_tokens(self) -> int:
        """Return how many tokens fit in one forward pass on every device; 0 means do not merge."""
        if self.device == "cpu" or self.settings.lstm:  # An LSTM's update is one batch already.
            return 0
        memory = self.team.smallest(devices.memory())  # All must split an update in the same way.
        vocabulary = len(self.task.tgt_dict)
        return training_tokens(memory, self.settings.model, vocabulary, self._batch_tokens)

    def _own_pieces(self, batches: list[Indices]) -> list[Indices]:
        unmerged, team = 2 * self._batch_tokens, self.team
        if self._merged_tokens > unmerged:
            return pool(batches, self._sizes, self._merged_tokens, team.size)[team.rank]
        return deal(batches, self._sizes, unmerged, team.size)[team.rank]

    def _samples(self, pairs: Any, pieces: list[Indices]) -> list[packing.Sample]:
        """One for each pass."""
        samples = [collate(pairs, piece) for piece in pieces]
        return packing.in_passes(samples, self._batch_tokens) if self._packs else samples

    def _train_on(self, pieces: list[Indices]) -> Any:
        if self.team.size > 1:  # An exception leaves fairseq's `no_sync` switched on.
            self._wrapped.module.accumulate_grads = False
        kernels.fuse_adam(self.trainer.optimizer.optimizer)  # It is built late, and anew to resume.
        # fairseq miscounts tokens if a device gets both real and dummy batches, so never mix them.
        samples = self._samples(self._pairs, pieces) or [{}]
        return self.trainer.train_step(samples, raise_oom=True)

    def update(self, batches: list[Indices], number: int) -> Update | None:
        try:
            output = self._passes.run(self._train_on, self._own_pieces(batches), self._sizes)
        except FloatingPointError:
            raise self.diverged() from None
        except torch.OutOfMemoryError:
            raise UserError(f"The GPU cannot hold the optimiser's state, so {SMALLER}") from None
        if self.trainer.get_num_updates() < number:
            return None
        bits = float(output["nll_loss" if self.settings.lstm else "loss"])
        return Update(bits * math.log(2), float(self.trainer.get_lr()))

    def dev_loss(self) -> float:
        dev, criterion = self.task.dataset("valid"), self.trainer.get_criterion()
        sizes = np.maximum(dev.src_sizes, dev.tgt_sizes)

        def summed(pieces: list[Indices]) -> torch.Tensor:
            totals = torch.zeros(2, dtype=torch.float64, device=self.trainer.device)
            for sample in self._samples(dev, pieces):
                sample = utils.move_to_cuda(sample) if self.trainer.cuda else sample
                totals[0] += self.task.valid_step(sample, self.model, criterion)[0]
                totals[1] += sample["ntokens"]
            return totals

        # A source whose target is only the end of the sentence has no reference.
        rows = np.flatnonzero((dev.tgt_sizes > 1) | (dev.src_sizes == 1))
        pieces = deal([rows], sizes, self.settings.training.batch_tokens, self.team.size)
        own = self._passes.run(as_a_pass(summed), pieces[self.team.rank], sizes)
        loss, tokens = self.team.sum(own)
        return float(loss / tokens)

    def diverged(self) -> UserError:
        (self.store.folder / "crash.pt").unlink(missing_ok=True)
        cure = "`training.learning_rate`, or raise `training.warmup`"
        return UserError(
            f"Training diverged at update {self.trainer.get_num_updates()}: the loss is not a "
            f"number. Lower {'`lstm.learning_rate`' if self.settings.lstm else cure}."
        )

    def save_weights(self, file: Path) -> None:
        checkpoints.save(file, {"model": utils.move_to_cpu(self.model.state_dict())})

    def weights_in(self, file: Path) -> Weights:
        return dict(checkpoints.load(file)["model"])

    def restore(self, weights: Weights) -> None:
        self.model.load_state_dict(weights)

    def _state(self, ours: dict[str, Any], at: Position) -> dict[str, Any]:
        self.trainer.consolidate_optimizer()
        iterator = {"version": 2, "epoch": at.epoch, "iterations_in_epoch": at.batch}
        state = dict(utils.move_to_cpu(self.trainer.state_dict()))
        return state | {"extra_state": {"train_iterator": iterator, OURS: ours}}

    def save(self, bookmark: Bookmark) -> None:
        ours = bookmark._asdict() | {"position": asdict(bookmark.position)}
        checkpoints.save(self.store.last, self._state(ours, bookmark.position))

    def bookmark(self) -> Bookmark:
        state, folder = checkpoints.load(self.store.last), self.store.folder
        began, ours = state["cfg"]["common"], state["extra_state"][OURS]
        if any(began[key] != self.cfg.common[key] for key in ("fp16", "bf16")):
            raise UserError(
                f"{folder} was begun on {'the CPU' if began['cpu'] else 'a GPU'}, in "
                "another precision. Carry on there, or start afresh with Snakemake's "
                f"`--forcerun {folder.with_name('model.pt')}`."
            )
        record = ours["record"] | {"updates": state["optimizer_history"][-1]["num_updates"]}
        return Bookmark(record, Position(**ours["position"]), ours.get("pace"))

    def resume(self) -> None:
        self.trainer.load_checkpoint(str(self.store.last))

    def save_model(self) -> None:
        """Leave the file alone if it has these weights, since other models may start from it."""
        # The checkpoint includes its vocabularies, so it cannot be run with the wrong ones.
        symbols = {"src": self.task.src_dict.symbols, "tgt": self.task.tgt_dict.symbols}
        state, best = self._state({"symbols": symbols}, Position()), self.store.best
        state.pop("last_optimizer_state", None)
        before = self.weights_in(best) if best.exists() else {}
        if not (before and all(before[n].to(w).equal(w) for n, w in state["model"].items())):
            checkpoints.save(best, state)
