"""Models and schedules that fit a corpus and a machine. These are rules of thumb."""

from typing import Any

import numpy as np

Sections = dict[str, dict[str, Any]]
SUBWORDS_PER_WORD = 1.4
CPU_UPDATES = 3000  # About twelve minutes on one core in float32.
SMALL, MEDIUM, LARGE = 20_000, 200_000, 2_000_000  # Training pairs.


def _shape(
    layers: int, width: int, feed_forward: int, heads: int, dropout: float
) -> dict[str, Any]:
    depth = {"encoder_layers": layers, "decoder_layers": layers}
    return depth | {
        "width": width,
        "feed_forward": feed_forward,
        "heads": heads,
        "norm": "pre",
        "dropout": dropout,
    }


def settings(pairs: int, words: float, on_gpu: bool) -> Sections:
    """The sections `prepare`, `model` and `training`."""
    tokens = words * SUBWORDS_PER_WORD
    if not on_gpu or pairs < SMALL:
        layers = 1 if pairs < 5000 else 2
        model = _shape(layers, 128, 256 * layers, 4, 0.1)
        batch, rate, most = 1024, 0.004, CPU_UPDATES
    elif pairs < MEDIUM:
        model, batch, rate, most = _shape(4, 256, 1024, 4, 0.2), 4096, 0.002, 30_000
    elif pairs < LARGE:
        model, batch, rate, most = _shape(6, 512, 1024, 8, 0.2), 8192, 0.001, 80_000
    else:
        model, batch, rate, most = _shape(6, 512, 2048, 8, 0.1), 32768, 0.0008, 150_000
    updates = int(np.clip(round((40 if on_gpu else 15) * tokens / batch, -2), 300, most))
    merges = int(np.clip(round(words / 100, -2), 200, 32000 if model["width"] > 128 else 4000))
    training = {
        "updates": updates,
        "tokens_per_update": batch,
        "batch_tokens": min(4096, batch // 2),
    }
    training |= {"warmup": min(4000, updates // 5), "checkpoint_every": min(1000, updates // 5)}
    return {
        "prepare": {"merges": merges},
        "model": model,
        "training": training | {"learning_rate": rate, "clip_norm": 1, "max_repeats": 10},
    }


def lstm(pairs: int, on_gpu: bool) -> dict[str, Any]:
    """The keys of `lstm` that differ from the paper's."""
    if on_gpu and pairs >= LARGE:
        return {}
    batches = -(-pairs // 64)
    if on_gpu and pairs >= SMALL:
        width, rate, epochs = (256, 0.003, 20) if pairs < MEDIUM else (512, 0.001, 8)
    else:
        width, rate, epochs = 128, 0.008, int(np.clip(CPU_UPDATES // batches, 1, 30))
    return {
        "width": width,
        "epochs": epochs,
        "batch": 64,
        "optimizer": "adam",
        "learning_rate": rate,
        "checkpoint_every": int(np.clip(epochs * batches // 5, 1, 5000)),
    }
