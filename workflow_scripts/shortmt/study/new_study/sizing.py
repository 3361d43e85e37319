"""Length buckets that fit a corpus."""

import numpy as np
from numpy.typing import NDArray

from shortmt.text.buckets import DEFAULT_EDGES

FEWEST_IN_A_BUCKET = 30  # Segments, in the smaller of dev and test.


def edges(lengths: NDArray[np.int64], segments: int) -> list[int]:
    """Bucket edges: those of the paper whose buckets a set of `segments` segments can fill."""
    least = min(FEWEST_IN_A_BUCKET / segments, 0.25)

    def share(low: float, high: float) -> float:
        return float(((lengths > low) & (lengths <= high)).mean())

    # Where hardly any text is short by the paper's measure, or nearly all, take the shortest third.
    found = [DEFAULT_EDGES[0]]
    if min(share(0, found[0]), share(found[0], np.inf)) < max(least, 0.05):
        found = [int(min(np.unique(lengths), key=lambda edge: abs(share(0, edge) - 1 / 3)))]
    for edge in DEFAULT_EDGES:
        if min(share(found[-1], edge), share(edge, np.inf)) >= least:
            found.append(edge)
    return found
