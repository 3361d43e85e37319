"""Finds the metrics that per-segment records support, and whether higher or lower is better."""

from collections.abc import Collection, Iterable
from functools import cache

from shortmt.formats.roles import OUTSIDE
from shortmt.metrics.base import Metric
from shortmt.metrics.bleu import TOKENIZED_BLEU
from shortmt.metrics.flags import FLAGS
from shortmt.metrics.registry import METRICS, Scoring
from shortmt.metrics.semantic import RATES as SEMANTIC_RATES
from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.metrics.sums import Statistic, mean_of, per_reference_token
from shortmt.registry import merged
from shortmt.text.languages import languages_of

PAPERS_PAIRS = (("en", "de"), ("zh", "en"))


@cache
def registered() -> list[Metric]:
    return [metric() for metric in METRICS.values()]


def _statistics(metrics: Iterable[Metric]) -> dict[str, Statistic]:
    return merged("metric", (metric.statistics() for metric in metrics))


# What is always computed: `REFERENCE_SCORES` need a reference, and `FLAG_RATES` do not.
REFERENCE_SCORES = _statistics(one for one in registered() if one.always and one.needs_reference)
FLAG_RATES = _statistics(one for one in registered() if one.always and not one.needs_reference)
OPTIONAL = _statistics(one for one in registered() if not one.always)


def flag_columns(columns: Collection[str]) -> dict[str, str]:
    """Map each flag in records with these columns to the column that says if it is raised."""
    known = {flag: flag for flag in FLAGS} | {flag: f"{flag}_flag" for flag in SEMANTIC_FLAGS}
    return {flag: column for flag, column in known.items() if column in columns}


def metrics_for(counts: Collection[str]) -> dict[str, Statistic]:
    """The metrics that can be computed from records with these columns."""
    found = dict(REFERENCE_SCORES) if "ref_tokens" in counts else {}
    if "pyter_edits" in counts:
        found["ter_pyter"] = per_reference_token("pyter_edits")
    optional = (one for one in registered() if not one.always)
    found |= merged("metric", (one.statistics_of(counts) for one in optional))
    found |= {count: mean_of(count) for count in counts if count.startswith(OUTSIDE)}
    lacking = {f"{flag}_rate" for flag in FLAGS if flag not in counts}
    return found | {name: rate for name, rate in FLAG_RATES.items() if name not in lacking}


@cache
def better(name: str) -> str | None:
    """Return which values of a metric are better: `lower`, `higher`, or None for neither.

    For an external tool's score, higher is assumed to be better.
    """
    known = {statistic: one.better for one in registered() for statistic in one.statistics()}
    known |= dict.fromkeys(SEMANTIC_RATES, "lower")
    return known.get(name, "higher" if name.startswith(OUTSIDE) else "lower")


def lowest(name: str) -> float:
    """Return a metric's lowest possible value, at which its confidence interval is clipped."""
    is_percent = name in (*SEMANTIC_RATES, TOKENIZED_BLEU)
    is_a_score = name.startswith(OUTSIDE) or (name in OPTIONAL and not is_percent)
    return float("-inf") if is_a_score else 0


def with_papers_bleu(scoring: Scoring, pair: str) -> Scoring:
    """How a study scores a pair. It adds this metric where Wan et al. (2022) report a BLEU."""
    if languages_of(pair) not in PAPERS_PAIRS or TOKENIZED_BLEU in scoring.metrics:
        return scoring
    return scoring.model_copy(update={"metrics": [*scoring.metrics, TOKENIZED_BLEU]})
