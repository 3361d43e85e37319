"""Records a job's engine, device and peak memory. On the CPU, torch is not imported."""

import resource
import sys

from shortmt import facts

MEGABYTE = 2**20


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
