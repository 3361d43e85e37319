"""The remedy `finetune`: continues training briefly from another system's checkpoint."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from shortmt.extensions import Keys
from shortmt.remedies.base import Hook, Remedy
from shortmt.sections import BadKey, Count, Fraction, Section


class PretrainedTuning(Section):
    """How a pretrained model is fine-tuned. Every system gets the same updates."""

    updates: Count = 2000
    """The number of updates."""
    tokens_per_update: Count = 2048
    """Target tokens in one update, without padding, summed over all devices."""
    batch_tokens: Count = 1024
    """The most target tokens in one batch on one device. A change trains nothing again."""
    learning_rate: float = Field(default=0.0001, gt=0)
    """The peak learning rate. It rises for a tenth of the updates, and then falls evenly to 0."""
    lora_learning_rate: float = Field(default=0.001, gt=0)
    """The peak learning rate of a system with `lora`."""
    dropout: Fraction | None = None
    """The dropout of activations and attention. By default, the model's. 0 is faster on a CPU."""
    label_smoothing: Fraction = 0
    """Label smoothing."""
    checkpoint_every: Count = 200
    """Updates between checkpoints. The one with the lowest loss on dev is kept."""
    max_tokens: Count = 128
    """Leave out a pair that has more of the model's subwords than this on either side."""
    max_pairs: Count = 500_000
    """Read at most this many training pairs, evenly spaced through the corpus."""
    max_dev_pairs: Count = 1000
    """Compute the dev loss on at most this many pairs, evenly spaced through dev."""
    gpu_precision: Literal["bf16", "fp16", "fp32"] = "bf16"
    """The precision of the passes on a GPU; weights stay `fp32`. T5 can overflow in `fp16`."""
    cpu_precision: Literal["auto", "fp32"] = "auto"
    """`auto` multiplies in `bf16` if the CPU can and the model's width is 128 or more."""


class Finetune(Section):
    """Fine-tuning: a short training that starts from another system's checkpoint."""

    share: float = Field(default=0.1, gt=0, le=1)
    """The number of fine-tuning updates, as a fraction of `training.updates`."""
    rate: float = Field(default=1, gt=0)
    """The peak learning rate, as a multiple of the rate at the end of a full training."""
    pretrained: PretrainedTuning = PretrainedTuning()
    """The settings for a `pretrained` base, which ignores `share`, `rate` and `training`."""


class FineTuning(Remedy):
    hooks: ClassVar[set[Hook]] = {"start"}  # From the base's weights, as they are.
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

    def updates(self, usual: int) -> int:
        return max(1, round(self.settings.share * usual))

    def training_options(self, options: dict[str, Any], job: Section) -> dict[str, Any]:
        """Set the learning rate to warm up for a tenth of the updates, and then decay to 0.

        The warm-up is needed because Adam's state is reset.
        """
        usual = options["max-update"]
        updates, ratio = self.updates(usual), options["warmup-updates"] / usual
        return {key: value for key, value in options.items() if key != "warmup-init-lr"} | {
            "lr-scheduler": "polynomial_decay",
            "lr": self.settings.rate * options["lr"] * min(ratio**0.5, 1 / ratio),
            "warmup-updates": updates // 10,
            "total-num-update": updates,
            "max-update": updates,
        }
