"""Sequences and arrays that move to temporary files once they are large.

They let a diagnosis of millions of lines run in bounded memory. Small ones never touch the disk.
The files have no names, so the system removes them however the process ends.
"""

import math
import operator
import pickle
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

T = TypeVar("T")

ITEMS_AT_ONCE = 4096
PACKED_IN_MEMORY = 1 << 20  # Bytes, for each spool.
ARRAY_IN_MEMORY = 1 << 24


def in_blocks(items: Iterable[T], size: int | None = None) -> Iterator[list[T]]:
    rest = iter(items)
    while block := list(islice(rest, size or ITEMS_AT_ONCE)):
        yield block


class Spool(Sequence[T]):
    """A list that only grows, and keeps all but its last block compressed.

    Reading in order is quick. For random access, make a list of it.
    """

    def __init__(self, items: Iterable[T] = (), per_block: int | None = None) -> None:
        self._per_block = per_block or ITEMS_AT_ONCE
        self._file = tempfile.SpooledTemporaryFile(PACKED_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock, self._starts = threading.Lock(), [0]
        self._last: list[T] = []
        self._opened: tuple[int, list[T]] = -1, []
        for item in items:
            self.append(item)

    def append(self, item: T) -> None:
        if len(self._last) == self._per_block:
            packed = zlib.compress(pickle.dumps(self._last, pickle.HIGHEST_PROTOCOL), 1)
            self._file.seek(self._starts[-1])
            self._starts.append(self._starts[-1] + self._file.write(packed))
            self._last = []
        self._last.append(item)

    def _block(self, number: int) -> list[T]:
        if number == len(self._starts) - 1:
            return self._last
        with self._lock:
            self._file.seek(self._starts[number])
            packed = self._file.read(self._starts[number + 1] - self._starts[number])
        block: list[T] = pickle.loads(zlib.decompress(packed))
        return block

    def __len__(self) -> int:
        return (len(self._starts) - 1) * self._per_block + len(self._last)

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(map(self._block, range(len(self._starts))))

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        number, place = divmod(range(len(self))[index], self._per_block)
        if (opened := self._opened)[0] != number:
            opened = self._opened = number, self._block(number)
        return opened[1][place]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | Spool):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (list(self), self._per_block)

    def __repr__(self) -> str:
        return f"<Spool of {len(self):,}, starting with {self[:3]}>"


class ArrayOnDisk:
    """An array of zeros, to index some rows at a time.

    The file is mapped anew for each access, since the pages of a lasting map stay resident.
    """

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape, self.dtype = shape, np.dtype(dtype)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        # On a full disk this raises an error, whereas writing to a map would kill the process.
        size, step = math.prod(shape) * self.dtype.itemsize, 1 << 20
        self._file.writelines(bytes(min(step, size - done)) for done in range(0, size, step))
        self._file.flush()

    def _mapped(self) -> NDArray[Any]:
        return np.memmap(self._file, self.dtype, "r+", shape=self.shape)

    def __getitem__(self, index: Any) -> NDArray[Any]:
        return np.array(self._mapped()[index])

    def __setitem__(self, index: Any, values: Any) -> None:
        self._mapped()[index] = values


Array: TypeAlias = NDArray[Any] | ArrayOnDisk


def zeros(shape: tuple[int, ...], dtype: DTypeLike = float) -> Array:
    is_small = math.prod(shape) * np.dtype(dtype).itemsize <= ARRAY_IN_MEMORY
    return np.zeros(shape, dtype) if is_small else ArrayOnDisk(shape, dtype)
