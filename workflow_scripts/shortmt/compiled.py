"""Compiles loops with Numba, once for each user and kind of processor.

Many jobs may start at once. One compiles under a lock, and the rest then load its result. Where the
install is read-only, Numba keeps that in the user's cache folder, or in NUMBA_CACHE_DIR.
"""

import os
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., object])

_unregistered: list[Callable[..., object]] = []


def inner(function: F) -> F:
    """Decorate a function that only compiled functions call. It is cached as part of them."""
    _unregistered.append(function)
    return function


class Loop:
    """A function that is compiled when it is first needed. Numba takes half a second to load."""

    def __init__(self, function: Callable[..., object], interpreted: int) -> None:
        update_wrapper(self, function)
        self._function, self._interpreted = function, interpreted
        self._kernel: Any = None

    def load(self, *arguments: Any) -> None:
        """Compile the function for arguments of these types, or read it from the cache."""
        if self._kernel is not None:
            return
        import numba
        from filelock import FileLock
        from numba.extending import register_jitable

        while _unregistered:
            register_jitable(_unregistered.pop())
        function, lock = self._function, None
        try:
            kernel = numba.njit(cache=True, nogil=True)(function)
            lock = Path(kernel.stats.cache_path, f"{function.__module__}.{function.__name__}.lock")
        except RuntimeError:  # No folder can be written, so each process compiles for itself.
            kernel = numba.njit(nogil=True)(function)
        with FileLock(lock) if lock and os.access(lock.parent, os.W_OK) else nullcontext():
            kernel.compile(tuple(map(numba.typeof, arguments)))
        self._kernel = kernel

    def __call__(self, *arguments: Any) -> Any:
        if self._kernel is None:
            self._interpreted -= len(arguments[0]) if self._interpreted > 0 else 0
            if self._interpreted > 0:
                with np.errstate(over="ignore"):  # Hashes and bit masks wrap around on purpose.
                    return self._function(*arguments)
            self.load(*arguments)
        return self._kernel(*arguments)

    def stats(self) -> Any:
        return self._kernel.stats


def compiled(function: F, interpreted: int = 0) -> F:
    """Decorate a function that Python calls, always with the same argument types."""
    return cast(F, Loop(function, interpreted))


def load(function: Callable[..., object], *arguments: Any) -> None:
    """Make a `compiled` function ready for arguments of these types."""
    cast(Loop, function).load(*arguments)


def compiled_after(items: int) -> Callable[[F], F]:
    """As `compiled`, but Python runs it until its first arguments have had so many items."""
    return partial(compiled, interpreted=items)
