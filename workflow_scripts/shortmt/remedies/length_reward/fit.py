"""The `fit-reward` stage: tunes a per-word reward for each length bucket, on dev only."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from shortmt.files import read_lines, write_json
from shortmt.formats.prepared import bucket_indices, can_be_scored, read_references, read_segments
from shortmt.metrics.chrf import CHRF_COUNTS, chrf
from shortmt.metrics.registry import Scoring
from shortmt.metrics.scorer import Scorer
from shortmt.metrics.sums import Values
from shortmt.metrics.ter import ERROR_TYPES
from shortmt.progress import counted, log
from shortmt.remedies.choice import choose
from shortmt.remedies.length_reward import RewardJob
from shortmt.remedies.settings import RewardGoal
from shortmt.study.place import Place
from shortmt.systems.candidates import read_lists
from shortmt.text.languages import languages_of

GRID = np.arange(-30, 61) / 10  # The rewards to try, in nats per word.
# The cost is smoothed over this many grid points on each side, because on a small dev set the best
# single point is mostly noise.
NEIGHBOURS = 2
FEWEST_TO_FIT = 20  # Dev segments in a bucket.
FOLDS = 5
COUNTS = ["segments", "hyp_tokens", "ref_tokens", *ERROR_TYPES, *CHRF_COUNTS]


def _smoothed(curve: Values) -> Values:
    window = np.ones(2 * NEIGHBOURS + 1)
    return np.convolve(np.pad(curve, NEIGHBOURS, mode="edge"), window / len(window), "valid")


def _sums(counts: Values) -> dict[str, Values]:
    return dict(zip(COUNTS, counts.sum(axis=0).T, strict=True))


def _edits(sums: dict[str, Values]) -> Values:
    return np.asarray(np.sum([sums[e] for e in ERROR_TYPES], axis=0))


def fit(counts: Values, ordinary: Values, goal: RewardGoal) -> float:
    """Return the reward in `GRID` that best meets `goal`.

    `counts` has the shape (segment, reward, column). `ordinary` holds the counts of plain beam
    search, with the shape (segment, column).
    """
    sums, before = _sums(counts), _sums(ordinary)
    if goal == "length":
        cost = np.abs(_smoothed(sums["hyp_tokens"] - sums["ref_tokens"]))
    else:  # Minimising TER alone would favour dropping words, so chrF must not fall.
        cost = _smoothed(_edits(sums))
        lost = _smoothed(chrf(before) - chrf(sums))
        cost = np.where(lost <= max(0, lost.min()) + 1e-9, cost, np.inf)
    best = GRID[cost <= cost.min() + 1e-9]
    return float(best[np.abs(best).argmin()])


def beats_plain(rewarded: Values, ordinary: Values, goal: RewardGoal) -> bool:
    """Whether one reward's outputs are better than those of plain beam search. A tie is not.

    Both have the shape (segment, column). A better length does not count if TER and chrF both lose.
    """
    after, before = _sums(rewarded), _sums(ordinary)
    keeps_chrf = chrf(after) >= chrf(before) - 1e-9
    if goal == "ter":
        return bool(_edits(after) < _edits(before) and keeps_chrf)
    gap, old_gap = (abs(sums["hyp_tokens"] - sums["ref_tokens"]) for sums in (after, before))
    return bool(gap < old_gap and (keeps_chrf or _edits(after) <= _edits(before)))


def _fit_or_none(counts: Values, ordinary: Values, goal: RewardGoal) -> float | None:
    # Even a reward of 0 changes outputs: it chooses from a wider beam, with no length penalty.
    reward = fit(counts, ordinary, goal)
    return reward if beats_plain(counts[:, GRID.searchsorted(reward)], ordinary, goal) else None


def by_bucket(
    counts: Values, ordinary: Values, bucket: NDArray[np.intp], buckets: int, goal: RewardGoal
) -> list[float | None]:
    """Return a reward for each bucket, or None where plain beam search is to stay.

    A bucket with too few segments gets what is fitted on all segments.
    """
    overall = _fit_or_none(counts, ordinary, goal) if len(counts) else None
    return [
        _fit_or_none(counts[own], ordinary[own], goal) if own.sum() >= FEWEST_TO_FIT else overall
        for own in (bucket == index for index in range(buckets))
    ]


def run(job: RewardJob, place: Place) -> None:
    data, language = place.data(job), languages_of(job.pair).target
    searched = place.layout.run(job.pair, job.system if job.own_pool else job.owner, job.seed)
    pools = read_lists(searched.pool("dev"))
    sources, references = read_lines(data.raw("dev", "src")), read_references(data, "dev")
    scorer = Scorer(
        sources, references, language, Scoring(case_sensitive=job.choice.case_sensitive)
    )
    records = scorer.of_lines({n - 1: [str(one.text) for one in pool] for n, pool in pools.items()})
    values = records.assign(segments=1)[COUNTS].to_numpy(float)
    firsts = np.cumsum([0, *map(len, pools.values())])[:-1]
    ranked = counted(pools.values(), "segments ranked", len(pools))
    chosen = np.array([choose(pool, job.choice, language, GRID) for pool in ranked])
    counts, ordinary = values[firsts[:, None] + chosen], values[firsts]

    segments = read_segments(data, "dev")
    bucket = bucket_indices(segments[job.buckets.unit], job.buckets)
    fold = np.where(segments["document"] > 0, segments["document"], segments["line"]) % FOLDS
    if len(set(fold)) < FOLDS:
        fold = segments["line"].to_numpy() % FOLDS

    has_reference = can_be_scored(sources, references)

    def fitted(among: Any = True) -> list[float | None]:
        rows = has_reference & among
        return by_bucket(
            counts[rows], ordinary[rows], bucket[rows], len(job.buckets.labels), job.goal
        )

    # Cross-validation: each dev segment gets a reward that was tuned on the other folds. Otherwise
    # the advice, which is based on dev, would be biased towards this remedy.
    rewards, apart = fitted(), np.array([fitted(fold != f) for f in range(FOLDS)])
    found = {"rewards": rewards, "dev": apart[fold, bucket].tolist()}
    write_json(place.run(job).rewards, found | {"buckets": job.buckets.model_dump()})
    shown = ("none" if reward is None else f"{reward:+g}" for reward in rewards)
    listed = map(" ".join, zip(job.buckets.labels, shown, strict=True))
    log.info("Rewards a word: %s", ", ".join(listed))
