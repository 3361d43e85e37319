"""One update of a pretrained model, and its loss on dev, in any number of processes."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
import torch

from shortmt.errors import UserError
from shortmt.remedies.mix import Indices
from shortmt.training.passes import Passes, as_a_pass
from shortmt.training.pretrained.batches import cut
from shortmt.training.pretrained.pairs import Pairs
from shortmt.training.pretrained.trainable import Trainable
from shortmt.training.tuning import Tuning
from shortmt.training.updates import deal

KEY = "finetune.pretrained"
SMALLER = "Set `lora`, or use a GPU with more memory."
T = TypeVar("T")
CLIP_NORM = 1
FIRST_SCALE = 2.0**14  # In fp16 the loss is scaled up, so that small gradients do not become 0.
PRECISIONS = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": None}


def learning_rate(peak: float, update: int, total: int) -> float:
    """The rate of an update, counted from 1. It rises for a tenth of them, and then falls."""
    warmup = max(1, total // 10)
    return peak * min(update / warmup, (total + 1 - update) / (total + 1 - warmup))


def precision_on(device: str, tuning: Tuning) -> torch.dtype | None:
    """The precision of the forward pass, or None for that of the weights."""
    if device == "cpu":
        return None
    if tuning.settings.gpu_precision == "bf16" and not torch.cuda.is_bf16_supported(False):
        raise UserError(f"This GPU has no bf16. Set `{KEY}.gpu_precision` to fp32 or fp16.")
    return PRECISIONS[tuning.settings.gpu_precision]


class Steps:
    def __init__(self, model: Trainable, tuning: Tuning, rank: int, world: int) -> None:
        self.model, self._tuning, self._rank, self._world = model, tuning, rank, world
        self._weights = list(model.trained.values())
        self.optimizer = torch.optim.Adam(self._weights, fused=True)
        self._passes = Passes(SMALLER)
        self._precision = precision_on(model.device, tuning)
        self.scale = FIRST_SCALE if self._precision == torch.float16 else 1

    def summed(self, values: torch.Tensor) -> torch.Tensor:
        """The sum over all processes, each of which must call this."""
        values = values.to(self.model.device)
        if self._world > 1:
            torch.distributed.all_reduce(values)
        return values

    def _in_passes(
        self, work: Callable[[list[Indices]], T], pairs: Pairs, batches: Sequence[Indices]
    ) -> T:
        """Call `work` with this process's share of `batches`."""
        sizes, limit = pairs.longer_sizes, 2 * self._tuning.settings.batch_tokens
        own = deal(list(batches), sizes, limit, self._world)[self._rank]
        return self._passes.run(as_a_pass(work), own, sizes)

    def _loss(self, pairs: Pairs, piece: Indices) -> torch.Tensor:
        sources, targets = ([side[row] for row in piece] for side in (pairs.sources, pairs.targets))
        with torch.autocast(self.model.device, self._precision, self._precision is not None):
            return self.model.loss(sources, targets, self._tuning.settings.label_smoothing)

    def _gradients(self, pairs: Pairs, batches: Sequence[Indices], seed: int) -> float:
        """Set the weights' gradients, and return the loss, both for one target token."""
        tokens = sum(int(pairs.target_sizes[batch].sum()) for batch in batches)

        def backward(pieces: list[Indices]) -> torch.Tensor:
            total = torch.zeros((), device=self.model.device)
            self.optimizer.zero_grad()
            torch.manual_seed(seed)  # So that a checkpoint need not hold any generator's state.
            for piece in pieces:
                loss = self._loss(pairs, piece) / tokens
                if loss.requires_grad:  # LayerDrop may have skipped every layer that has LoRA.
                    (loss * self.scale).backward()  # type: ignore[no-untyped-call]
                total += loss.detach()
            return total

        total = self._in_passes(backward, pairs, batches)
        for weight in self._weights:
            if weight.grad is None:  # A dropped layer has none, and every process must send one.
                weight.grad = torch.zeros_like(weight)
            self.summed(weight.grad)
            if self.scale != 1:
                weight.grad /= self.scale
        return float(self.summed(total))

    def update(self, pairs: Pairs, batches: Sequence[Indices], rate: float, seed: int) -> float:
        """Make one update, and return its loss. If fp16 overflows, the update is made again."""
        self.model.model.train()
        while True:
            loss = self._gradients(pairs, batches, seed)
            if torch.nn.utils.clip_grad_norm_(self._weights, CLIP_NORM).isfinite():
                break
            if self.scale == 1:
                raise self._diverged()
            self.scale /= 2
        self.optimizer.param_groups[0]["lr"] = rate
        try:
            self.optimizer.step()
        except torch.OutOfMemoryError:
            raise UserError(f"The GPU cannot hold the optimiser's state. {SMALLER}") from None
        return loss

    def _diverged(self) -> UserError:
        rate = "lora_learning_rate" if self._tuning.lora else "learning_rate"
        other = f", or set `{KEY}.gpu_precision` to bf16" * (self._precision == torch.float16)
        return UserError(
            f"Fine-tuning diverged: the loss is no number. Lower `{KEY}.{rate}`{other}."
        )

    @torch.no_grad()
    def dev_loss(self, pairs: Pairs) -> float:
        """The cross-entropy in nats for one target token, smoothed as in training."""
        self.model.model.eval()
        ordered = np.lexsort((pairs.source_sizes, pairs.target_sizes))
        batches = cut(ordered, pairs.target_sizes, self._tuning.settings.batch_tokens / 4)
        own = self._in_passes(
            lambda pieces: sum(float(self._loss(pairs, piece)) for piece in pieces), pairs, batches
        )
        total = self.summed(torch.tensor(own, dtype=torch.float64))
        if not math.isfinite(loss := float(total) / int(pairs.target_sizes.sum())):
            raise self._diverged()
        return loss
