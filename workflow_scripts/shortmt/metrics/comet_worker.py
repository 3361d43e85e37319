"""Runs COMET for `comet_process.py`, as a script in COMET's own environment.

It cannot import shortmt, and its Python may be as old as 3.9. It reads one JSON request on each
line of standard input, and answers each with one line.
"""

# mypy: disable-error-code="import-not-found"

import json
import logging
import os
import signal
import sys
import warnings
from importlib.metadata import version
from pathlib import Path
from typing import Any

# How many segments to score between two reports of progress. Each call of `predict` moves the
# model to the GPU and back, so a GPU gets many at once.
AT_ONCE_ON_CPU, AT_ONCE_ON_GPU = 64, 2048

_models: dict[str, Any] = {}


def _gpus() -> int:
    from pytorch_lightning.accelerators import CUDAAccelerator, MPSAccelerator

    return int(CUDAAccelerator.is_available() or MPSAccelerator.is_available())


def _release() -> str:
    return version("unbabel-comet")


def _download(name: str) -> str:
    # COMET's `download_model` reports every failure, a licence too, as "not supported by COMET".
    from huggingface_hub import hf_hub_download

    hf_hub_download(name, "hparams.yaml")
    return str(hf_hub_download(name, "checkpoints/model.ckpt"))


def _start() -> int:
    import comet  # noqa: F401

    return AT_ONCE_ON_GPU if _gpus() else AT_ONCE_ON_CPU


def _fetch_tokenizer(settings: str) -> None:
    import yaml
    from transformers import AutoConfig, AutoTokenizer

    encoder = yaml.full_load(Path(settings).read_bytes())["pretrained_model"]
    AutoConfig.from_pretrained(encoder, trust_remote_code=False)
    AutoTokenizer.from_pretrained(encoder, trust_remote_code=False)


def _load(metric: str, checkpoint: str) -> dict[str, Any]:
    from comet import load_from_checkpoint

    # COMET leaves a weight that the checkpoint lacks at random. Only Lightning's warning tells.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = _models[metric] = load_from_checkpoint(checkpoint)
    lacking = " ".join(str(w.message) for w in caught if "not in the checkpoint" in str(w.message))
    return {
        "missing": [name for name, _ in model.named_parameters() if repr(name) in lacking],
        "needs_reference": model.requires_references(),
        "reads_reference": model.requires_references()
        or "ref" in model.hparams.get("input_segments", ()),
    }


def _cut(metric: str, segments: list[list[str]]) -> list[int]:
    """The indices of the segments whose end COMET would cut off, which it does in silence."""
    model = _models[metric]
    encoder, joined = model.encoder, model.hparams.get("input_segments")

    def is_cut(texts: list[str]) -> bool:
        sizes = dict(zip(("src", "mt", "ref"), (len(encoder.tokenizer.tokenize(t)) for t in texts)))  # noqa: B905
        # A text by itself gets two special tokens, and COMET leaves two more positions unused.
        if max(sizes.values()) + 4 > encoder.max_positions:
            return True
        read = [sizes[name] for name in joined or () if name in sizes]
        return bool(
            sum(read) + 2 + (len(read) - 1) * encoder.size_separator > encoder.max_positions
        )

    return [index for index, texts in enumerate(segments) if is_cut(texts)]


def _predict(metric: str, segments: list[list[str]]) -> list[float]:
    samples = [dict(zip(("src", "mt", "ref"), texts)) for texts in segments]  # noqa: B905
    return list(_models[metric].predict(samples, gpus=_gpus(), progress_bar=False).scores)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C needs no second traceback.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a library prints must not be taken for a reply.
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        task, *arguments = json.loads(line)
        try:
            reply = {"result": globals()[f"_{task}"](*arguments)}
        except Exception as error:
            reply = {"error": type(error).__name__, "message": str(error)}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    _serve()
