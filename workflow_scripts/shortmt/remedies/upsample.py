"""The remedy `upsample`: draws training pairs evenly from the length buckets."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from shortmt.extensions import Keys
from shortmt.formats.prepared import bucket_indices
from shortmt.remedies.base import Remedy
from shortmt.sections import BadKey

if TYPE_CHECKING:
    from shortmt.remedies.mix import Mix

Sampling = Literal["natural", "sentences", "tokens"]
Strata = dict[tuple[int, ...], int]
"""The weight of each bucket, or of neighbours that are drawn as one."""


def _merge_rare(strata: Strata, max_repeats: float) -> Strata:
    """Merge long buckets that would repeat too often, the longest first. Bucket 0 stays alone."""
    short = [one for one in strata.items() if one[0] == (0,)]
    long = list(strata.items())[len(short) :]
    while len(long) > 1:
        quota = max(weight for _, weight in short + long)
        rare = [at for at, (_, weight) in enumerate(long) if quota > max_repeats * weight]
        if not rare:
            break
        first = max(rare[-1] - 1, 0)
        (lower, lower_weight), (upper, upper_weight) = long[first : first + 2]
        long[first : first + 2] = [(lower + upper, lower_weight + upper_weight)]
    return dict(short + long)


def _warnings(mix: Mix, strata: Strata) -> Iterator[str]:
    for buckets in (buckets for buckets in strata if len(buckets) > 1):
        yield (
            f"{', '.join(mix.buckets.labels[b] for b in buckets)} are drawn as one bucket, because "
            f"apart they would repeat more than {mix.max_repeats:g} times an epoch."
        )
    share = strata.get((0,), 0) / sum(strata.values())
    even = mix.groups[0].quota / sum(group.quota for group in mix.groups)
    if share > even:
        yield (
            f"balancing takes weight from short texts here: they are {share:.0%} of the "
            f"training data, and {even:.0%} once balanced."
        )


class Upsampling(Remedy):
    systems: ClassVar[dict[str, dict[str, Any]]] = {
        "upsample": {"sampling": "sentences"},
        "upsample-tokens": {"sampling": "tokens"},
        "temperature": {"sampling": "sentences", "temperature": 2},
    }

    sampling: Sampling = "natural"
    """Keep the `natural` length mix, or draw equal `sentences` or `tokens` from every bucket."""
    temperature: float | None = Field(default=None, ge=1)
    """The sampling temperature: 1 keeps the natural mix, and higher values even out the buckets."""

    @classmethod
    def check(cls, system: Keys) -> None:
        if system.temperature and system.sampling == "natural":
            raise BadKey("this needs `sampling: sentences` or `tokens`.", "temperature")

    def drawn(self, mix: Mix) -> Mix:
        """A bucket's share follows its weight to the power 1 / temperature.

        The heaviest bucket is drawn once in an epoch.
        """
        import numpy as np

        from shortmt.remedies.mix import Group

        kept = np.concatenate([group.members for group in mix.groups])
        bucket = bucket_indices(mix.lengths[kept], mix.buckets)
        members = {int(one): kept[bucket == one] for one in np.unique(bucket)}
        weights = mix.lengths if self.sampling == "tokens" else np.ones_like(mix.lengths)
        strata: Strata = {(one,): int(weights[own].sum()) for one, own in members.items()}
        if mix.max_repeats is not None:
            strata = _merge_rare(strata, mix.max_repeats)
        largest, power = max(strata.values()), 1 / (self.temperature or math.inf)
        groups = []
        for buckets, weight in strata.items():
            own = np.concatenate([members[one] for one in buckets])
            groups.append(Group(own, weights[own], round(largest * (weight / largest) ** power)))
        mix = replace(mix, groups=tuple(groups))
        return replace(mix, warnings=(*mix.warnings, *_warnings(mix, strata)))
