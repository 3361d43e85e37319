"""Sequences and arrays that move to temporary files once they are large.

They let a diagnosis of millions of lines run in bounded memory. Small ones never touch the disk.
The files have no names, so the system removes them however the process ends.
"""

import math
import operator
import os
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any, TypeAlias, TypeVar, overload

import numpy as np
import zstandard
from numpy.typing import DTypeLike, NDArray

T = TypeVar("T")

ITEMS_AT_ONCE = 4096
PACKED_IN_MEMORY = 1 << 18  # Bytes, for each spool.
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
        self._packed: list[bytes | tuple[int, int]] = []
        """Each full block, or its size and place in the file."""
        self._file: IO[bytes] | None = None
        self._size = 0
        self._last: list[T] = []
        self._opened: tuple[int, list[T]] = -1, []
        self.extend(items)

    def _pack(self) -> None:
        packed = zstandard.compress(pickle.dumps(self._last, pickle.HIGHEST_PROTOCOL), 1)
        self._size, self._last = self._size + len(packed), []
        if self._size <= PACKED_IN_MEMORY:
            self._packed.append(bytes(memoryview(packed)))  # The original keeps its spare room.
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._packed.append((len(packed), self._file.tell()))
        self._file.write(packed)
        self._file.flush()

    def append(self, item: T) -> None:
        if len(self._last) == self._per_block:
            self._pack()
        self._last.append(item)

    def extend(self, items: Iterable[T]) -> None:
        rest = iter(items)
        for item in rest:
            self.append(item)
            self._last += islice(rest, self._per_block - len(self._last))

    def _block(self, number: int) -> list[T]:
        if number == len(self._packed):
            return self._last
        if isinstance(packed := self._packed[number], tuple):
            assert self._file
            packed = os.pread(self._file.fileno(), *packed)  # Forks share the file's position.
        block: list[T] = pickle.loads(zstandard.decompress(packed))
        return block

    def _kept_block(self, number: int) -> list[T]:
        if (opened := self._opened)[0] != number:
            opened = self._opened = number, self._block(number)
        return opened[1]

    def __len__(self) -> int:
        return len(self._packed) * self._per_block + len(self._last)

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(map(self._block, range(len(self._packed) + 1)))

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        size, (number, block) = self._per_block, self._opened
        if type(index) is int and index >= 0 and index // size == number:
            return block[index % size]
        wanted = range(len(self))[index]
        if isinstance(wanted, int):
            return self._kept_block(wanted // size)[wanted % size]
        if wanted.step != 1:
            return [self[one] for one in wanted]
        found: list[T] = []
        for first in range(wanted.start - wanted.start % size, wanted.stop, size):
            found += self._kept_block(first // size)[
                max(0, wanted.start - first) : wanted.stop - first
            ]
        return found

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
        found = self._mapped()[index]
        return np.asarray(found) if isinstance(index, np.ndarray) else np.array(found)  # A copy.

    def __setitem__(self, index: Any, values: Any) -> None:
        self._mapped()[index] = values


Array: TypeAlias = NDArray[Any] | ArrayOnDisk


def zeros(shape: tuple[int, ...], dtype: DTypeLike = float) -> Array:
    is_small = math.prod(shape) * np.dtype(dtype).itemsize <= ARRAY_IN_MEMORY
    return np.zeros(shape, dtype) if is_small else ArrayOnDisk(shape, dtype)
