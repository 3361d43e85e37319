"""What a run's dev losses say: when to stop, what to average, and whether it has converged.

A curve is a list of [update, dev loss in nats per token], as `dev_losses` in training.json. Nothing
here loads torch, so a study can ask it while it plans.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Curve = Sequence[Sequence[float]]
Record = dict[str, Any]  # How far a training is, as training.json gives it.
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


def curve_of(record: Mapping[str, Any]) -> Curve:
    """The curve that says how a training went.

    After a change to dev, `dev_losses` has only the checkpoints that were kept. Until training goes
    further, the whole curve on the earlier dev says more.
    """
    now, earlier = record.get("dev_losses", []), record.get("earlier_dev_losses")
    curve: Curve = earlier if earlier and (not now or now[-1][0] <= earlier[-1][0]) else now
    return curve


def note_rescoring(record: Record, losses: list[list[Any]], dev: str | None) -> None:
    """Put `losses`, which are on a dev set that has changed, in place of the record's."""
    record |= {"earlier_dev_losses": curve_of(record), "dev_losses": losses, "dev": dev}
    record["rescored"] = [update for update, _ in losses]


@dataclass(frozen=True)
class Schedule:
    """When a training validates, where it ends, and how many checkpoints make its model."""

    updates: int
    checkpoint_every: int
    patience: int | None = None
    average: int = 1

    def is_due(self, update: float) -> bool:
        is_regular = update < self.updates and update % self.checkpoint_every == 0
        return is_regular or update == self.updates

    def points(self, curve: Curve) -> Curve:
        """The points that it would have measured, without the end of a shorter training."""
        return [point for point in curve if self.is_due(point[0])]

    def last_update(self, record: Record) -> int | None:
        """The update after which training ends, or None if `record` does not get there."""
        curve = self.points(curve_of(record))
        for count, (update, _) in enumerate(curve, 1):
            if update == self.updates or out_of_patience(curve[:count], self.patience):
                return int(update)
        return None

    def to_choose(self, record: Record) -> list[int]:
        """The updates whose checkpoints make the model, as far as `record` gets."""
        end = self.last_update(record) or record["updates"]
        points = [point for point in self.points(record["dev_losses"]) if point[0] <= end]
        return best_updates(points, self.average)


def late_fall(curve: Curve) -> float | None:
    """How far the lowest loss so far fell in the last fifth of the updates.

    Between validations the loss is interpolated. If the first one lies inside that fifth, only a
    part of the fall is seen. The result is then None, unless that part is already too large.
    """
    import numpy as np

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
