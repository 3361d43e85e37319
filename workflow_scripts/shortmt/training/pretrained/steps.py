"""The steps of a pretrained Hugging Face model that is fine-tuned.

accelerate does the mixed precision, the scaling of the loss and the clipping. It is not given the
model to wrap in torch's DistributedDataParallel, which exchanges gradients during a backward pass.
Here a process may have no pass to make, or may run out of memory and start again by itself, so the
team sums the gradients afterwards.
"""

import logging
import math
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import GradScalerKwargs

from shortmt.errors import UserError
from shortmt.progress import warn
from shortmt.remedies.base import Remedy
from shortmt.remedies.mix import Indices
from shortmt.systems.fairseq import checkpoints
from shortmt.systems.huggingface.model import HuggingFaceModel
from shortmt.text.hashes import internal_seed
from shortmt.training.batches import Batches, Position, cut
from shortmt.training.checkpoints import Checkpoints
from shortmt.training.convergence import Record
from shortmt.training.loop import Bookmark, Steps, Update, Weights
from shortmt.training.passes import Passes, as_a_pass, deal
from shortmt.training.pretrained.pairs import Pairs
from shortmt.training.pretrained.trainable import Trainable
from shortmt.training.settings import TrainingSettings
from shortmt.training.team import Team

KEY = "finetune.pretrained"
SMALLER = "Set `lora`, or use a GPU with more memory."
CLIP_NORM = 1
FIRST_SCALE = 2.0**14  # In fp16 the loss is scaled up, so that small gradients do not become 0.
T = TypeVar("T")

# It warns of old Linux kernels, for the sake of the processes that it does not run here.
logging.getLogger("accelerate").setLevel(logging.ERROR)


def learning_rate(peak: float, update: int, total: int) -> float:
    """The rate of an update, counted from 1. It rises for a tenth of them, and then falls."""
    warmup = max(1, total // 10)
    return peak * min(update / warmup, (total + 1 - update) / (total + 1 - warmup))


def accelerator_on(device: str, gpu_precision: str) -> Any:
    precision = "no" if device == "cpu" or gpu_precision == "fp32" else gpu_precision
    if precision == "bf16" and not torch.cuda.is_bf16_supported(False):
        raise UserError(f"This GPU has no bf16. Set `{KEY}.gpu_precision` to fp32 or fp16.")
    # The scale never grows, so that it is all that a checkpoint must hold of the scaler.
    scaling = GradScalerKwargs(init_scale=FIRST_SCALE, growth_interval=2**31 - 1)
    return Accelerator(device_placement=False, mixed_precision=precision, kwargs_handlers=[scaling])


class PretrainedSteps(Steps):
    is_pretrained = True

    def __init__(
        self,
        settings: TrainingSettings,
        remedies: Sequence[Remedy],
        base: HuggingFaceModel,
        pairs: Pairs,
        dev: Pairs,
        folder: Path,
        team: Team,
        begun_with: int | None = None,
    ) -> None:
        """`folder` takes the checkpoints. `begun_with` is `batch_tokens` as the training began."""
        assert settings.tuning
        self.tuning, self.pairs, self.dev = settings.tuning, pairs, dev
        store, own = Checkpoints(folder, weights_prefix="best-"), self.tuning.settings
        torch.manual_seed(internal_seed(settings.seed, "weights"))
        # A finished model has its LoRA merged into the weights.
        self._lora = None if store.ended.exists() else self.tuning.lora
        self.model = Trainable(base, self._lora, own.dropout)
        device = self.model.device
        precision = self.model.on_cpu(own.cpu_precision) if device == "cpu" else own.gpu_precision
        super().__init__(settings, remedies, store, team, device, precision)
        self._weights = list(self.model.trained.values())
        self.accelerator = accelerator_on(self.device, own.gpu_precision)
        self.optimizer = self.accelerator.prepare(torch.optim.Adam(self._weights, fused=True))
        self._scale_by(FIRST_SCALE)
        self._per_update = math.ceil(own.tokens_per_update / (begun_with or own.batch_tokens))
        self._passes = Passes(SMALLER)

    def batches(self) -> Batches:
        mix = self.settings.mix(self.pairs.lengths, self.pairs.given, self.remedies)
        return Batches(
            mix,
            self.pairs.source_sizes,
            self.pairs.target_sizes,
            self.pairs.lengths,
            lambda epoch: np.random.default_rng([mix.seed, epoch, 1]),
            per_update=self._per_update,
            tokens=self.tuning.settings.tokens_per_update / self._per_update,
        )

    def _in_passes(
        self, work: Callable[[list[Indices]], T], pairs: Pairs, batches: list[Indices]
    ) -> T:
        """Call `work` with this process's share of `batches`."""
        sizes, limit = pairs.longer_sizes, 2 * self.tuning.settings.batch_tokens
        own = deal(batches, sizes, limit, self.team.size)[self.team.rank]
        return self._passes.run(as_a_pass(work), own, sizes)

    def _loss(self, pairs: Pairs, piece: Indices) -> torch.Tensor:
        sources, targets = ([side[row] for row in piece] for side in (pairs.sources, pairs.targets))
        with self.accelerator.autocast():
            return self.model.loss(sources, targets, self.tuning.settings.label_smoothing)

    def _gradients(self, batches: list[Indices], seed: int) -> float:
        """Set the weights' gradients, and return the loss, both for one target token."""
        tokens = sum(int(self.pairs.target_sizes[batch].sum()) for batch in batches)

        def backward(pieces: list[Indices]) -> torch.Tensor:
            total = torch.zeros((), device=self.device)
            self.optimizer.zero_grad()
            torch.manual_seed(seed)  # So that a checkpoint need not hold any generator's state.
            for piece in pieces:
                loss = self._loss(self.pairs, piece) / tokens
                if loss.requires_grad:  # LayerDrop may have skipped every layer that has LoRA.
                    self.accelerator.backward(loss)
                total += loss.detach()
            return total

        total = self._in_passes(backward, self.pairs, batches)
        for weight in self._weights:
            # A dropped layer has no gradient, and every process must send one.
            own = torch.zeros_like(weight) if weight.grad is None else weight.grad
            weight.grad = self.team.sum(own)
        return float(self.team.sum(total))

    @property
    def _scale(self) -> float:
        return float(self.accelerator.scaler.get_scale()) if self.accelerator.scaler else 1

    def _scale_by(self, scale: float) -> None:
        """Also make the scaler's tensors, which a process with no pass to make would lack."""
        if scaler := self.accelerator.scaler:
            scaler.load_state_dict(scaler.state_dict() | {"scale": scale})
            scaler.scale(torch.zeros((), device=self.device))

    def update(self, batches: list[Indices], number: int) -> Update | None:
        self.model.model.train()
        seed = internal_seed(self.settings.seed, f"dropout {number - 1} {self.team.rank}")
        loss = self._gradients(batches, seed)
        overflowed = not self.accelerator.clip_grad_norm_(self._weights, CLIP_NORM).isfinite()
        if overflowed and self._scale <= 1:
            raise self.diverged()
        rate = learning_rate(self.tuning.learning_rate, number, self.tuning.settings.updates)
        self.optimizer.param_groups[0]["lr"] = rate
        try:
            self.optimizer.step()  # After an overflow, this only halves the scale.
        except torch.OutOfMemoryError:
            raise UserError(f"The GPU cannot hold the optimiser's state. {SMALLER}") from None
        return None if overflowed else Update(loss, rate)

    @torch.no_grad()
    def dev_loss(self) -> float:
        self.model.model.eval()
        dev = self.dev
        ordered = np.lexsort((dev.source_sizes, dev.target_sizes))
        batches = cut(ordered, dev.target_sizes, self.tuning.settings.batch_tokens / 4)
        own = self._in_passes(
            lambda pieces: sum(float(self._loss(dev, piece)) for piece in pieces), dev, batches
        )
        total = self.team.sum(torch.tensor(own, dtype=torch.float64))
        return float(total) / int(dev.target_sizes.sum())

    def diverged(self) -> UserError:
        cure = f"Lower `{KEY}.{'lora_learning_rate' if self.tuning.lora else 'learning_rate'}`"
        if self.accelerator.mixed_precision == "fp16":
            cure += f", or set `{KEY}.gpu_precision` to bf16"
        return UserError(f"Fine-tuning diverged: the loss is no number. {cure}.")

    def save_weights(self, file: Path) -> None:
        checkpoints.save(file, self.model.weights())

    def weights_in(self, file: Path) -> Weights:
        return checkpoints.load(file)

    def restore(self, weights: Weights) -> None:
        self.model.model.load_state_dict(weights, strict=False)

    def save(self, bookmark: Bookmark) -> None:
        state = {
            "weights": self.model.weights(),
            "optimizer": self.optimizer.state_dict(),
            "scale": self._scale,
            "position": [bookmark.position.epoch, bookmark.position.batch],
            "record": bookmark.record,
            "pace": bookmark.pace,
        }
        checkpoints.save(self.store.last, state)

    def bookmark(self) -> Bookmark:
        saved = checkpoints.load(self.store.last)
        if saved["weights"].keys() != self.model.trained.keys():
            raise UserError(
                f"{self.store.last} is of a fine-tuning that trained other weights than this one. "
                "Delete it, and the fine-tuning starts again."
            )
        return Bookmark(saved["record"], Position(*saved["position"]), saved["pace"])

    def resume(self) -> None:
        saved = checkpoints.load(self.store.last)
        self.restore(saved["weights"])
        self.optimizer.load_state_dict(saved["optimizer"])
        self._scale_by(min(self._scale, float(saved["scale"])))

    def save_model(self) -> None:
        checkpoints.save(self.store.best, self.model.merged())

    def warnings(self) -> list[str]:
        return self.pairs.warnings + self.dev.warnings

    def conclude(self, record: Record) -> None:
        record.setdefault("trained_weights", sum(weight.numel() for weight in self._weights))
        if self._lora:
            record["versions"] = record["versions"] | {"peft": version("peft")}
        record["pretrained"] = True
        record["left_out"] = {"train": self.pairs.dropped, "dev": self.dev.dropped}
        record["warnings"] = [*self.warnings(), *self.batches().mix.warnings]
        before, best = record["starting_dev_loss"], record["dev_loss"]
        if best >= before:
            kept = "The model was chosen on an earlier dev set"
            if not record["best_update"]:
                kept = "The model is kept as it came"
                best = min(loss for _, loss in record["dev_losses"])
            record["warnings"].append(
                f"fine-tuning did not lower the dev loss, which was {before:.3f} and is "
                f"{best:.3f} at best. {kept}. Try a lower learning rate."
            )
            warn(record["warnings"][-1])
