"""Exact confidence intervals for rare events. The bootstrap misses events that a test set lacks."""

from dataclasses import dataclass
from math import inf

import scipy  # It loads `special` at its first use, which most tables never make.

from shortmt.metrics.flags import FLAGS
from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.metrics.ter import ERROR_TYPES

LEVEL = 0.95
TAIL = (1 - LEVEL) / 2
# Below this many events, a symmetric interval has too little coverage.
FEW = 30
# The metrics that count events, in percent: of the segments, and of the reference's words.
PER_SEGMENT = (*(f"{flag}_rate" for flag in (*FLAGS, *SEMANTIC_FLAGS)), "runs_past", "stops_short")
PER_WORD = (*(f"{error}_ratio" for error in ERROR_TYPES), "ter", "ter_pyter")

Bounds = tuple[float, float]


def clopper_pearson(share: float, trials: float) -> Bounds:
    """The exact binomial interval. The counts need not be whole numbers."""
    hits, misses = share * trials, (1 - share) * trials
    low = scipy.special.betaincinv(hits, misses + 1, TAIL) if hits > 0 else 0
    high = scipy.special.betaincinv(hits + 1, misses, 1 - TAIL) if misses > 0 else 1
    return float(low), float(high)


def garwood(rate: float, words: float) -> Bounds:
    """The exact Poisson interval. The count need not be a whole number."""
    events = rate * words
    low = scipy.special.gammaincinv(events, TAIL) if events > 0 else 0
    return float(low / words), float(scipy.special.gammaincinv(events + 1, 1 - TAIL) / words)


@dataclass(frozen=True)
class Exposure:
    """The number of trials behind an event rate. Seeds share the test set, so they add none."""

    trials: float
    is_share: bool
    """Whether a trial has at most one event. A word, by contrast, can have several edits."""
    documents: float = inf
    """The effective number of documents. An unseen event might affect a whole document."""

    def _exact(self, rate: float, trials: float) -> Bounds:
        if not self.is_share:
            return garwood(rate, trials)
        low, high = clopper_pearson(min(rate, 1), trials)
        unseen = clopper_pearson(0, min(self.documents, self.trials))[1]
        return min(low, 1 - unseen), max(high, unseen)

    def of_figure(self, percent: float, variance: float) -> Bounds | None:
        """The exact interval, or None if events are many. `variance` is the test set's."""
        rate, trials = percent / 100, self.trials
        spread = rate * (1 - rate) if self.is_share else rate
        if variance > 0 and spread > 0:  # Clustered events reduce the effective sample size.
            trials = min(trials, spread * 100**2 / variance)
        if variance > 0 and trials * (min(rate, 1 - rate) if self.is_share else rate) >= FEW:
            return None
        low, high = self._exact(rate, trials)
        return 100 * low, 100 * high

    def of_difference(self, percent: float, variance: float, is_clear: bool) -> Bounds | None:
        """Like `of_figure`, for the difference between two systems on the same text.

        Returns the exact interval of the net event count. Unless the sign `is_clear`, the interval
        also allows for unseen events in the other direction. So it never changes whether 0 is
        excluded.
        """
        if variance * (self.trials / 100) ** 2 >= FEW:  # A count's variance is about the count.
            return None
        near, far = self._exact(abs(percent) / 100, self.trials)
        if not is_clear:
            near = -self._exact(0, self.trials)[1]
        return (100 * near, 100 * far) if percent >= 0 else (-100 * far, -100 * near)
