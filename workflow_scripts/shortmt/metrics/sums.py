"""Functions of summed counts. NaN stands for a figure that does not exist.

The counts may be arrays of any one shape, so a thousand resamples cost one call.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Sums = Mapping[str, Any]
Statistic = Callable[[Sums], Values]


def ratio(part: Any, whole: Any) -> Values:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(whole > 0, np.divide(part, whole), np.nan)


def per_reference_token(*counts: str) -> Statistic:
    return lambda sums: 100 * ratio(sum(sums[count] for count in counts), sums["ref_tokens"])


def total_weight(sums: Sums) -> Values:
    """The segments' total weight. Each weighs 1 unless weights were given."""
    weight: Values = sums.get("weight", sums["segments"])
    return weight


def mean_of(count: str, scale: float = 1) -> Statistic:
    """Return the statistic that averages `count` over segments. Counts must already be weighted."""
    return lambda sums: scale * ratio(sums[count], total_weight(sums))
