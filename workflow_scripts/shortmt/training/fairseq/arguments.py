"""Converts a training's settings to fairseq's command-line arguments."""

import math
from collections.abc import Sequence
from pathlib import Path

from shortmt.remedies.base import Remedy
from shortmt.systems.fairseq.checkpoints import LSTM_ARCHITECTURE
from shortmt.text.hashes import internal_seed
from shortmt.training.settings import Lstm, Training, TrainingSettings

Arguments = tuple[dict[str, object], list[str]]  # Options with their values, and flags.


def _batches_per_update(training: Training) -> int:
    return math.ceil(training.tokens_per_update / training.batch_tokens)


def _transformer(settings: TrainingSettings, on_gpu: bool) -> Arguments:
    model, training = settings.model, settings.training
    values: dict[str, object] = {
        "arch": "transformer",
        "encoder-layers": model.encoder_layers,
        "decoder-layers": model.decoder_layers,
        "dropout": model.dropout,
        "attention-dropout": model.attention_dropout,
        "activation-dropout": model.activation_dropout,
        "label-smoothing": training.label_smoothing,
        "optimizer": "adam",
        "adam-betas": training.adam_betas,
        "clip-norm": training.clip_norm,
        "lr-scheduler": "inverse_sqrt",
        "lr": training.learning_rate,
        "warmup-updates": training.warmup,
        "warmup-init-lr": training.learning_rate / training.warmup,
        "max-update": training.updates,
        "max-tokens": training.tokens_per_update // _batches_per_update(training),
        "update-freq": _batches_per_update(training),
    }
    flags = []
    for half in ("encoder", "decoder"):
        values[f"{half}-embed-dim"] = model.width
        values[f"{half}-ffn-embed-dim"] = model.feed_forward
        values[f"{half}-attention-heads"] = model.heads
        if model.norm == "pre":
            flags.append(f"{half}-normalize-before")
    if model.tie_embeddings:
        flags.append(
            "share-all-embeddings" if settings.joint else "share-decoder-input-output-embed"
        )
    if on_gpu and training.gpu_precision != "fp32":
        flags.append(training.gpu_precision)
    return values, flags


def _lstm(lstm: Lstm, training: Training) -> Arguments:
    values: dict[str, object] = {
        "arch": LSTM_ARCHITECTURE,
        "lstm-layers": lstm.layers,
        "lstm-width": lstm.width,
        "dropout": lstm.dropout,
        "label-smoothing": 0,
        "optimizer": lstm.optimizer,
        "clip-norm": lstm.clip_norm,
        "lr-scheduler": "fixed",
        "lr": lstm.learning_rate,
        "batch-size": lstm.batch,
        "max-tokens": training.batch_tokens,  # Only splits a batch to fit in memory.
    }
    return values, ["sentence-avg"]


def fairseq_arguments(
    settings: TrainingSettings, remedies: Sequence[Remedy], binary: Path, on_gpu: bool
) -> list[str]:
    own, flags = (
        _lstm(settings.lstm, settings.training) if settings.lstm else _transformer(settings, on_gpu)
    )
    values = own | {
        "task": "translation",
        "source-lang": "src",
        "target-lang": "tgt",
        "seed": internal_seed(settings.seed, "weights and order"),
        "criterion": "label_smoothed_cross_entropy",
        "num-workers": 0,
        # legacy_ddp reduces gradients once per update, so devices may take unequal numbers of
        # batches. It is also the only DDP back end that runs on CPUs.
        "ddp-backend": "legacy_ddp",
    }
    for remedy in remedies:
        values = remedy.training_options(values, settings)
    if not on_gpu:
        flags.append("cpu")
    options = [f"--{key}={value}" for key, value in values.items()]
    return [str(binary), *options, *(f"--{flag}" for flag in flags)]
