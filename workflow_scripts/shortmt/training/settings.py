"""The shape of a model, and how it is trained."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field

from shortmt.remedies.base import Remedy
from shortmt.remedies.finetune import PretrainedTuning
from shortmt.sections import Count, Fraction, Section
from shortmt.text.buckets import Buckets
from shortmt.text.hashes import internal_seed
from shortmt.training.convergence import Schedule

UNITS = ("words", "subwords")  # In which the lengths of the sources are counted.

if TYPE_CHECKING:
    from shortmt.remedies.mix import Indices, Mix


class Model(Section):
    """The Transformer."""

    encoder_layers: Count = 6
    """Layers in the encoder."""
    decoder_layers: Count = 6
    """Layers in the decoder."""
    width: int = Field(default=512, ge=4)
    """Size of the embeddings and hidden states. Must be a multiple of `heads`."""
    feed_forward: Count = 2048
    """Size of the feed-forward layers."""
    heads: Count = 8
    """Attention heads."""
    norm: Literal["post", "pre"] = "post"
    """Layer normalisation after each block (`post`), or before (`pre`), which converges faster."""
    dropout: Fraction = 0.1
    """Dropout on embeddings and residuals."""
    attention_dropout: Fraction = 0.1
    """Dropout on attention weights."""
    activation_dropout: Fraction = 0.1
    """Dropout after the ReLU."""
    tie_embeddings: bool = True
    """Tie the decoder's input and output embeddings and, with joint BPE, the encoder's."""


class Training(Section):
    """How the Transformer is trained. Every system gets the same updates, unless it stops early."""

    updates: Count = 150_000
    """Number of updates. With `patience`, training may stop sooner."""
    tokens_per_update: Count = 32768
    """Target tokens in one update, without padding, summed over all devices."""
    batch_tokens: Count = 4096
    """The most target tokens in one batch on one device. A change trains nothing again."""
    learning_rate: float = Field(default=0.0008, gt=0)
    """The peak learning rate. After the warm-up it follows an inverse square root decay."""
    warmup: Count = 12000
    """The number of warm-up updates, over which the learning rate rises to its peak."""
    label_smoothing: Fraction = 0.1
    """Label smoothing."""
    adam_betas: tuple[Fraction, Fraction] = (0.9, 0.98)
    """Adam's two decay rates."""
    clip_norm: float = Field(default=0, ge=0)
    """Clip gradients to this norm; 0 for no clipping."""
    checkpoint_every: Count = 1000
    """Updates between checkpoints. Each checkpoint is validated on dev."""
    patience: Count | None = None
    """Stop early once this many checkpoints in a row have not lowered the dev loss."""
    average: Count = 1
    """Use the mean of this many of the best checkpoints, unless the best alone is better on dev."""
    gpu_precision: Literal["fp16", "bf16", "fp32"] = "fp16"
    """The floating-point precision on a GPU."""
    cpu_precision: Literal["auto", "fp32"] = "auto"
    """`auto` multiplies in `bf16` if the CPU can and `model.width` is 128 or more."""
    max_repeats: float | None = Field(default=None, ge=1)
    """Upsampling merges a long bucket into its neighbour if it would repeat more than this."""


class Lstm(Section):
    """The LSTM translator and its training. Defaults are those of Shi et al. (2016)."""

    layers: Count = 2
    """Layers in the encoder, and as many in the decoder."""
    width: Count = 1000
    """Units in a layer, and the size of the embeddings."""
    dropout: Fraction = 0
    """Dropout on embeddings, between layers and before the output."""
    epochs: Count = 8
    """Passes over the training pairs."""
    batch: Count = 128
    """Sentence pairs in a batch. The loss is summed over tokens and averaged over pairs."""
    optimizer: Literal["sgd", "adam"] = "sgd"
    """The optimiser: `sgd`, or `adam`, which a small model needs in order to learn in minutes."""
    learning_rate: float = Field(default=0.35, gt=0)
    """The learning rate, which is constant."""
    clip_norm: float = Field(default=5, ge=0)
    """Clip gradients to this norm; 0 for no clipping."""
    checkpoint_every: Count = 5000
    """Updates between checkpoints. Each checkpoint is validated on dev."""
    patience: Count | None = None
    """Stop early once this many checkpoints in a row have not lowered the dev loss."""
    average: Count = 1
    """Use the mean of this many of the best checkpoints, unless the best alone is better on dev."""


class TuningSettings(Section):
    """The fine-tuning of a pretrained model."""

    settings: PretrainedTuning = PretrainedTuning()
    """A study's `finetune.pretrained`."""
    lora: int | None = None
    """The rank of LoRA, or None to train every weight."""

    @property
    def learning_rate(self) -> float:
        return self.settings.lora_learning_rate if self.lora else self.settings.learning_rate


class TrainingSettings(Section):
    """All that one training is told, beside its files and its remedies."""

    seed: int
    joint: bool
    """Whether both languages have one vocabulary."""
    model: Model
    training: Training
    buckets: Buckets
    lstm: Lstm | None = None
    """Set to train an LSTM, and not `model`."""
    tuning: TuningSettings | None = None
    """Set to fine-tune a pretrained model, which fairseq does not train."""

    def begun_with(self, batch_tokens: int | None) -> Self:
        """The settings of a training that began with another `training.batch_tokens`."""
        begun = {"batch_tokens": batch_tokens or self.training.batch_tokens}
        return self.model_copy(update={"training": self.training.model_copy(update=begun)})

    def schedule(self, pairs: int, remedies: Sequence[Remedy]) -> Schedule:
        """`pairs` is the number of training pairs."""
        if self.tuning:
            return Schedule(self.tuning.settings.updates, self.tuning.settings.checkpoint_every)
        updates, own = self.training.updates, self.lstm or self.training
        if self.lstm:
            updates = self.lstm.epochs * math.ceil(pairs / self.lstm.batch)
        for remedy in remedies:
            updates = remedy.updates(updates)
        return Schedule(updates, own.checkpoint_every, own.patience, own.average)

    def mix(
        self, lengths: "Mapping[str, Indices]", given: int, remedies: Sequence[Remedy]
    ) -> "Mix":
        """What an epoch draws from sources of these lengths, of which `given` were not added."""
        from shortmt.remedies.mix import Mix  # Reading a study loads no numpy.

        seed, repeats = internal_seed(self.seed, "sampling"), self.training.max_repeats
        mix = Mix.natural(lengths[self.buckets.unit], given, self.buckets, seed, repeats)
        for remedy in remedies:
            mix = remedy.drawn(mix)
        return mix
