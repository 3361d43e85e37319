"""The remedy `finetune`: continues training briefly from another system's checkpoint."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

from shortmt.extensions import Keys
from shortmt.remedies.base import Remedy
from shortmt.sections import BadKey, Count
from shortmt.training.settings import Finetune

if TYPE_CHECKING:
    from shortmt.study.jobs import TrainJob


class FineTuning(Remedy):
    built_into = "train"
    systems: ClassVar[dict[str, dict[str, Any]]] = {
        "finetune": {"finetune": True, "sampling": "sentences"}
    }

    finetune: bool = False
    """Fine-tune the checkpoint of the system `base`, instead of training from scratch."""
    lora: Count | None = None
    """Fine-tune a pretrained base with LoRA of this rank, such as 16, and not all its weights."""
    settings: Finetune = Finetune()
    """The remedy `finetune`."""

    @classmethod
    def check(cls, system: Keys) -> None:
        if not system.finetune:
            raise BadKey("this needs `finetune: true`.", "lora")

    @classmethod
    def in_training(cls, job: TrainJob) -> Self | None:
        return cls(finetune=True, settings=job.finetune) if job.finetune else None

    def training_options(self, options: dict[str, object], job: TrainJob) -> dict[str, object]:
        """Set the learning rate to warm up for a tenth of the updates, and then decay to 0.

        The warm-up is needed because Adam's state is reset.
        """
        updates, ratio = job.updates(0), job.training.warmup / job.training.updates
        return {key: value for key, value in options.items() if key != "warmup-init-lr"} | {
            "lr-scheduler": "polynomial_decay",
            "lr": self.settings.rate * job.training.learning_rate * min(ratio**0.5, 1 / ratio),
            "warmup-updates": updates // 10,
            "total-num-update": updates,
            "max-update": updates,
        }
