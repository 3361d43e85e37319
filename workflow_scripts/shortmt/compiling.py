"""Compiles a loop with Numba, once for each user and kind of processor.

Many jobs may start at once. One compiles under a lock, and the rest then load its result. Where the
install is read-only, Numba keeps that in the user's cache folder, or in NUMBA_CACHE_DIR.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.extending import register_jitable


def _is_loaded(kernel: Any, signature: tuple[Any, ...]) -> bool:
    """Load it from the cache. `compile` would first import all that only compiling needs."""
    with suppress(AttributeError, ImportError, TypeError, OSError):  # These are Numba's internals.
        from numba.core.runtime import rtsys

        rtsys.initialize(kernel.targetctx)
        if cached := kernel._cache._load_overload(signature, kernel.targetctx):
            kernel.add_overload(cached)
    return bool(kernel.signatures)


def kernel_of(
    function: Callable[..., object], arguments: Sequence[Any], inner: Iterable[object]
) -> Any:
    """`function` for arguments of these types. It may call `inner`, and all that were before."""
    for one in inner:
        register_jitable(one)
    try:
        kernel = numba.njit(cache=True, nogil=True)(function)
        lock = Path(kernel.stats.cache_path, f"{function.__module__}.{function.__name__}.lock")
    except RuntimeError:  # No folder can be written, so each process compiles for itself.
        return numba.njit(nogil=True)(function)
    signature = tuple(map(numba.typeof, arguments))
    with FileLock(lock) if os.access(lock.parent, os.W_OK) else nullcontext():
        if not _is_loaded(kernel, signature):
            kernel.compile(signature)
    return kernel
