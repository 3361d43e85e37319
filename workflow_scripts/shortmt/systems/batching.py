"""Cuts segments into batches for an engine."""

from collections.abc import Callable, Iterable, Iterator, Sequence


def in_batches(
    indices: Iterable[int], sizes: Sequence[int], at_once: Callable[[int], int]
) -> Iterator[list[int]]:
    """Keep the order of `indices`. `at_once` says how many fit if padded to a given size."""
    batch: list[int] = []
    largest = 0
    for index in indices:
        largest = max(largest, sizes[index])
        if batch and len(batch) >= at_once(largest):
            yield batch
            batch, largest = [], sizes[index]
        batch.append(index)
    if batch:
        yield batch
