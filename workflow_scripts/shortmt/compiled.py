"""Marks the loops that Numba compiles. It takes half a second to load, so that is put off."""

import threading
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., object])

_unregistered: list[Callable[..., object]] = []
_loading = threading.Lock()


def inner(function: F) -> F:
    """Decorate a function that only compiled functions call. It is cached as part of them."""
    _unregistered.append(function)
    return function


class _Compiled:
    """A function that is compiled when it is first needed."""

    def __init__(self, function: Callable[..., object], interpreted: int) -> None:
        update_wrapper(self, function)
        self._function, self._interpreted = function, interpreted
        self._kernel: Any = None

    def load(self, *arguments: Any) -> None:
        """Compile the function for arguments of these types, or read it from the cache."""
        from shortmt.compiling import kernel_of

        with _loading:
            if self._kernel is None:
                self._kernel = kernel_of(self._function, arguments, _unregistered)
                _unregistered.clear()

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
    return cast(F, _Compiled(function, interpreted))


def load(function: Callable[..., object], *arguments: Any) -> None:
    """Make a `compiled` function ready for arguments of these types."""
    cast(_Compiled, function).load(*arguments)


def compiled_after(items: int) -> Callable[[F], F]:
    """As `compiled`, but Python runs it until its first arguments have had so many items."""
    return partial(compiled, interpreted=items)
