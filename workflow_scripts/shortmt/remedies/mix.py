"""Which training pairs an epoch draws. Only indices are drawn: no text is copied."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from shortmt.text.buckets import Buckets

Indices = NDArray[np.int64]


class Group(NamedTuple):
    """Pairs that are repeated alike: whole, as often as `quota` allows, and then a random part."""

    members: Indices
    weights: Indices
    """What each member counts towards the quota."""
    quota: int

    @property
    def weight(self) -> int:
        return int(self.weights.sum())


@dataclass(frozen=True)
class Mix:
    """The training pairs, in groups. A remedy's hook `drawn` changes the groups."""

    lengths: Indices
    """Each source's length, in the unit of `buckets`."""
    given: int
    """How many pairs come from the corpus. Those that remedies added follow them."""
    buckets: Buckets
    seed: int
    max_repeats: float | None
    """How often an epoch should repeat a long pair at most."""
    groups: tuple[Group, ...]
    warnings: tuple[str, ...] = ()

    @classmethod
    def natural(
        cls, lengths: Indices, given: int, buckets: Buckets, seed: int, max_repeats: float | None
    ) -> Self:
        """Every pair once in an epoch."""
        every = Group(np.arange(len(lengths)), np.ones_like(lengths), len(lengths))
        return cls(lengths, given, buckets, seed, max_repeats, (every,))

    @property
    def pairs(self) -> int:
        return sum(len(group.members) for group in self.groups)

    def without(self, pairs: Indices) -> Self:
        """The mix in which these pairs are never drawn, and the others as often as before."""
        groups = []
        for group in self.groups:
            kept = ~np.isin(group.members, pairs)
            quota = round(group.quota * int(group.weights[kept].sum()) / group.weight)
            groups.append(Group(group.members[kept], group.weights[kept], quota))
        return replace(self, groups=tuple(group for group in groups if len(group.members)))

    def draw(self, epoch: int) -> Indices:
        """One epoch's pairs, in random order."""
        random = np.random.default_rng([self.seed, epoch])
        drawn = []
        for group in self.groups:
            repeats, remainder = divmod(group.quota, group.weight)
            drawn.append(np.tile(group.members, repeats))
            if remainder:
                order = random.permutation(len(group.members))
                count = np.searchsorted(np.cumsum(group.weights[order]), remainder, side="right")
                drawn.append(group.members[order[:count]])
        return random.permutation(np.concatenate(drawn))
