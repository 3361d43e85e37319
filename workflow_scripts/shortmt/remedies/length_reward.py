"""The remedy `length_reward`: reranks n-best lists with a per-word reward that is tuned on dev."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from shortmt.formats.prepared import bucket_indices, can_be_scored
from shortmt.metrics.registry import Scoring
from shortmt.progress import counted, log
from shortmt.remedies.base import Dev, Remedy, Source
from shortmt.systems.candidates import Candidate
from shortmt.text.buckets import Buckets
from shortmt.text.languages import Languages
from shortmt.text.tokens import remembering_split

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from shortmt.metrics.sums import Values

    Counts = NDArray[Any]
    """A record of counts for each segment and each output: the plain one, then one a reward."""

RewardGoal = Literal["length", "ter"]

GRID = [tenths / 10 for tenths in range(-30, 61)]  # The rewards to try, in nats per word.
# The cost is smoothed over this many grid points on each side, because on a small dev set the best
# single point is mostly noise.
NEIGHBOURS = 2
FEWEST_TO_FIT = 20  # Dev segments in a bucket.
FOLDS = 5
TIE = 1e-9


class Rewarding(Remedy):
    """Adds a reward for each word. It gives a row of scores for each of `rewards`."""

    rewards: list[float]

    def rescore(self, scores: Values, candidates: Sequence[Candidate], language: str) -> Values:
        import numpy as np

        words = [len(remembering_split(language)(str(one.text))) for one in candidates]
        return scores + np.outer(self.rewards, words)


def _counts(dev: Dev) -> Counts:
    import numpy as np

    from shortmt.metrics.chrf import CHRF_COUNTS
    from shortmt.metrics.scorer import Scorer
    from shortmt.metrics.ter import ERROR_TYPES

    scoring = Scoring(case_sensitive=dev.case_sensitive)
    texts = {row: [str(one.text) for one in pool] for row, pool in enumerate(dev.lists)}
    scorer = Scorer(dev.sources, dev.references, Languages("", dev.language), scoring)
    scored = scorer.of_lines(texts)
    records = scored[list(CHRF_COUNTS)].assign(
        segments=1,
        edits=scored[list(ERROR_TYPES)].sum(axis=1),
        surplus=scored["hyp_tokens"] - scored["ref_tokens"],
    )
    every, ranked = Rewarding(rewards=GRID), counted(dev.lists, "segments ranked", len(dev.lists))
    chosen = np.array([[0, *dev.best(every, pool)] for pool in ranked])
    firsts = np.cumsum([0, *map(len, dev.lists)])[:-1]
    return np.asarray(records.astype(float).to_records(index=False)[firsts[:, None] + chosen])


def _smoothed(curve: Values) -> Values:
    import numpy as np

    window = np.ones(2 * NEIGHBOURS + 1)
    return np.convolve(np.pad(curve, NEIGHBOURS, mode="edge"), window / len(window), "valid")


def best_reward(counts: Counts, goal: RewardGoal) -> float | None:
    """The least reward that best meets `goal`, or None if it does not beat plain beam search.

    Even a reward of 0 changes outputs: it chooses from a wider beam, with no length penalty.
    """
    from shortmt.metrics.chrf import chrf

    sums = {name: counts[name].sum(axis=0) for name in counts.dtype.names or ()}
    plain_surplus, surplus = sums["surplus"][0], sums["surplus"][1:]
    plain_edits, edits = sums["edits"][0], sums["edits"][1:]
    lost_chrf = chrf(sums)[0] - chrf(sums)[1:]
    if goal == "length":
        cost = abs(_smoothed(surplus))
    else:  # Minimising TER alone would favour dropping words, so chrF must not fall.
        cost, lost = _smoothed(edits), _smoothed(lost_chrf)
        cost[lost > max(0, lost.min()) + TIE] = float("inf")
    at = min((cost <= cost.min() + TIE).nonzero()[0], key=lambda at: abs(GRID[at]))
    keeps_chrf = lost_chrf[at] <= TIE
    if goal == "ter":
        wins = edits[at] < plain_edits and keeps_chrf
    else:  # A better length does not count if TER and chrF both lose.
        wins = abs(surplus[at]) < abs(plain_surplus) and (keeps_chrf or edits[at] <= plain_edits)
    return float(GRID[at]) if wins else None


def by_bucket(
    counts: Counts, bucket: NDArray[Any], buckets: int, goal: RewardGoal
) -> list[float | None]:
    """A reward for each bucket. One with too few segments gets what is fitted on all segments."""
    overall = best_reward(counts, goal) if len(counts) else None
    return [
        best_reward(counts[own], goal) if own.sum() >= FEWEST_TO_FIT else overall
        for own in (bucket == index for index in range(buckets))
    ]


class LengthReward(Remedy):
    systems: ClassVar[dict[str, dict[str, Any]]] = {"length-reward": {"length_reward": "length"}}

    length_reward: RewardGoal | None = None
    """Tune a per-word reward for each bucket, to match reference `length` or to minimise `ter`."""

    def fit(self, dev: Dev) -> dict[str, Any]:
        """A reward for each bucket, and one for each dev segment by cross-validation.

        If dev segments got rewards that were tuned on them, the advice, which is based on dev,
        would be biased towards this remedy.
        """
        goal, segments, labels = self.length_reward, dev.segments, dev.buckets.labels
        assert goal
        counts, bucket = _counts(dev), bucket_indices(segments[dev.buckets.unit], dev.buckets)
        lines, documents = segments["line"], segments["document"]
        fold = documents.where(documents > 0, lines).to_numpy() % FOLDS
        if len(set(fold)) < FOLDS:
            fold = lines.to_numpy() % FOLDS
        usable = can_be_scored(dev.sources, dev.references)
        samples = usable, *(usable & (fold != held_out) for held_out in range(FOLDS))
        rewards, *apart = (by_bucket(counts[s], bucket[s], len(labels), goal) for s in samples)
        shown = ("none" if reward is None else f"{reward:+g}" for reward in rewards)
        log.info("Rewards a word: %s", ", ".join(map(" ".join, zip(labels, shown, strict=True))))
        own = [apart[f][b] for f, b in zip(fold, bucket, strict=True)]
        return {"rewards": rewards, "dev": own, "buckets": dev.buckets.model_dump()}

    def fitted(self, found: dict[str, Any], source: Source) -> Remedy | None:
        if source.dev_row is None:
            buckets = Buckets(**found["buckets"])
            reward = found["rewards"][buckets.index(getattr(source, buckets.unit))]
        else:
            reward = found["dev"][source.dev_row]
        return None if reward is None else Rewarding(rewards=[reward])
