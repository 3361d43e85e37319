"""What a run's dev losses say: when to stop, what to average, and whether it has converged.

A curve is a list of [update, dev loss in nats per token], as `dev_losses` in training.json.
"""

from collections.abc import Mapping, Sequence
from typing import Any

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


def on_schedule(curve: Curve, every: int, total: int) -> Curve:
    """The points of a training of `total` updates, without the end of a shorter one before it."""
    return [one for one in curve if one[0] == total or (one[0] < total and one[0] % every == 0)]


def end_of(curve: Curve, total: int, patience: int | None) -> int | None:
    """The update after which training ends, or None if the curve does not get there."""
    for count, (update, _) in enumerate(curve, 1):
        if update == total or out_of_patience(curve[:count], patience):
            return int(update)
    return None


def curve_of(record: Mapping[str, Any]) -> Curve:
    """The curve that says how a training went.

    After a change to dev, `dev_losses` has only the checkpoints that were kept. Until training goes
    further, the whole curve on the earlier dev says more.
    """
    now, earlier = record.get("dev_losses", []), record.get("earlier_dev_losses")
    curve: Curve = earlier if earlier and (not now or now[-1][0] <= earlier[-1][0]) else now
    return curve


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
