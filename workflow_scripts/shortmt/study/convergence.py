"""What a run's dev losses say: when to stop, what to average, and whether it has converged.

A curve is a list of [update, dev loss in nats per token], as `dev_losses` in training.json.
"""

from collections.abc import Sequence

import numpy as np

Curve = Sequence[Sequence[float]]
LAST_SHARE = 0.2
# In nats per token, which is 2% of the perplexity.
TOLERATED_FALL = 0.02
RULE = f"the lowest dev loss fell by more than {TOLERATED_FALL} in the last fifth of the updates"


def best_updates(curve: Curve, count: int) -> list[int]:
    """The updates of the `count` lowest losses, in order. Of equal losses, the earlier wins."""
    return sorted(int(update) for update, _ in sorted(curve, key=lambda point: point[1])[:count])


def out_of_patience(curve: Curve, patience: int | None) -> bool:
    """Whether the last `patience` validations all failed to lower the loss, as in fairseq."""
    if patience is None or len(curve) <= patience:
        return False
    return best_updates(curve, 1)[0] < curve[-patience][0]


def late_fall(curve: Curve) -> float | None:
    """How far the lowest loss so far fell in the last fifth of the updates.

    Between validations the loss is interpolated. If the first one lies inside that fifth, only a
    part of the fall is seen. The result is then None, unless that part is already too large.
    """
    if not curve:
        return None
    updates, losses = np.array(curve, dtype=float).T
    lowest, start = np.minimum.accumulate(losses), (1 - LAST_SHARE) * updates[-1]
    fall = float(np.interp(start, updates, lowest) - lowest[-1])
    return fall if updates[0] <= start or fall > TOLERATED_FALL else None


def has_converged(curve: Curve) -> bool | None:
    """False if `RULE` applies, and None if the run was validated too seldom to tell."""
    fall = late_fall(curve)
    return None if fall is None else fall <= TOLERATED_FALL
