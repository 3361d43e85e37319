"""Which training pairs an epoch draws. Only indices are drawn: no text is copied."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shortmt.errors import UserError
from shortmt.formats.prepared.segments import bucket_indices
from shortmt.remedies.settings import Sampling
from shortmt.text.buckets import Buckets

Indices = NDArray[np.int64]

# What a pair weighs when buckets are balanced, given its source length.
WEIGHTS: dict[Sampling, Callable[[Indices], Indices]] = {
    "sentences": np.ones_like,
    "tokens": lambda lengths: lengths,
}


def internal_seed(seed: int, purpose: str) -> int:
    """Hash a study's seed into a widely spaced seed for one `purpose`.

    fairseq adds the epoch or update to its seed, so seeds 1 and 2 would share random streams.
    """
    digest = hashlib.sha256(f"{purpose} {seed}".encode()).digest()
    return int.from_bytes(digest[:4]) >> 1


@dataclass
class Group:
    """One bucket, or neighbours that were merged."""

    buckets: list[int]
    members: Indices
    weight: int


def thinned_out(lengths: Indices, buckets: Buckets, share: float, seed: int) -> Indices:
    """Return the indices of the short pairs to drop, so that `share` of them remain.

    With the same seed, a smaller share keeps a subset of what a larger share keeps.
    """
    short = np.flatnonzero(bucket_indices(lengths, buckets) == 0)
    return np.random.default_rng(seed).permutation(short)[round(share * len(short)) :]


def _quotas(groups: list[Group], temperature: float) -> list[int]:
    """Return the weight to draw from each group per epoch. The largest group is drawn once."""
    largest = max(group.weight for group in groups)
    return [round(largest * (group.weight / largest) ** (1 / temperature)) for group in groups]


def _merge_rare(groups: list[Group], max_repeats: float) -> list[Group]:
    """Merge long buckets that would repeat too often, the longest first. Bucket 0 stays alone."""
    short = [group for group in groups if group.buckets == [0]]
    long = groups[len(short) :]
    while len(long) > 1:
        quota = max(group.weight for group in short + long)
        rare = [i for i, group in enumerate(long) if quota > max_repeats * group.weight]
        if not rare:
            break
        first = max(rare[-1] - 1, 0)
        a, b = long[first : first + 2]
        members = np.concatenate([a.members, b.members])
        long[first : first + 2] = [Group(a.buckets + b.buckets, members, a.weight + b.weight)]
    return short + long


class Sampler:
    def __init__(
        self,
        lengths: Indices,
        sampling: Sampling,
        buckets: Buckets,
        max_repeats: float | None = None,
        temperature: float | None = None,
        left_out: Indices | None = None,
    ) -> None:
        """With a `temperature`, a bucket's share follows its size to the power 1 / temperature."""
        self._labels, self._max_repeats = buckets.labels, max_repeats
        self._weights = WEIGHTS.get(sampling, np.ones_like)(lengths)
        index = bucket_indices(lengths, buckets) if sampling in WEIGHTS else np.zeros_like(lengths)
        self._temperature = temperature or math.inf
        if left_out is not None:
            index[left_out] = -1
        self.groups = []
        for bucket in np.unique(index[index >= 0]):
            members = np.flatnonzero(index == bucket)
            self.groups.append(Group([int(bucket)], members, int(self._weights[members].sum())))
        if max_repeats is not None:
            self.groups = _merge_rare(self.groups, max_repeats)
        if not self.groups:
            raise UserError("`thin` leaves no training pair. Raise it.")
        self.pairs = sum(len(group.members) for group in self.groups)
        self._quotas = _quotas(self.groups, self._temperature)

    def draw(self, seed: int, epoch: int) -> Indices:
        """One epoch's pairs, in random order."""
        random = np.random.default_rng([seed, epoch])
        drawn = []
        for group, quota in zip(self.groups, self._quotas, strict=True):
            repeats, remainder = divmod(quota, group.weight)
            drawn.append(np.tile(group.members, repeats))
            if remainder:
                order = random.permutation(group.members)
                totals = np.cumsum(self._weights[order])
                drawn.append(order[: np.searchsorted(totals, remainder, side="right")])
        return random.permutation(np.concatenate(drawn))

    def warnings(self) -> list[str]:
        found = [
            f"{', '.join(self._labels[b] for b in group.buckets)} are drawn as one bucket, because "
            f"apart they would repeat more than {self._max_repeats:g} times an epoch."
            for group in self.groups
            if len(group.buckets) > 1
        ]
        first, even = self.groups[0], self._quotas[0] / sum(self._quotas)
        share = first.weight / sum(group.weight for group in self.groups)
        if first.buckets == [0] and share > even:
            found.append(
                f"balancing takes weight from short texts here: they are {share:.0%} of the "
                f"training data, and {even:.0%} once balanced."
            )
        return found
