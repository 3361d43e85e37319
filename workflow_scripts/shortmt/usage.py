"""How much of a device's memory a job may use, and has used. On the CPU, this loads no torch."""

import resource
import sys

from shortmt import facts

MEGABYTE = 2**20
# Python's overhead is the same for a batch of any size, so a fast GPU idles on small batches. The
# bytes per token are only estimates, so batches get just this share of the memory.
SHARE = 1 / 3


def device_name(device: str) -> str:
    """`device` is `cpu` or `cuda`."""
    if device == "cpu":
        return "CPU"
    import torch

    return torch.cuda.get_device_name()


def peak_memory_mb(device: str) -> int:
    """Return the peak GPU memory that torch reserved or, on the CPU, the peak resident set size."""
    if device == "cpu":
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit // MEGABYTE
    import torch

    return torch.cuda.max_memory_reserved() // MEGABYTE


def note(engine: str, device: str, peak_mb: int | None = None) -> None:
    """Record this job's engine, device and peak memory. Call this once the model has finished."""
    peak = peak_memory_mb(device) if peak_mb is None else peak_mb
    facts.note(engine=engine, device=device_name(device), peak_memory_mb=str(peak))


def decoding_tokens(memory: int, model_bytes: int) -> int:
    """Return the maximum source tokens in a decoding batch, counting each once per hypothesis.

    A token needs memory for logits and for cached keys and values. Both grow with the model: about
    340 kB for Transformer-base (250 MB), and 2 MB for the smallest NLLB (2.4 GB).
    """
    each = 200_000 + model_bytes / 1000
    return max(1, int(SHARE * (memory - model_bytes) / each))
