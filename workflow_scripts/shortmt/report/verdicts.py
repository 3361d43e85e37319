"""Decides when a difference may be called better or worse: only if the metrics agree.

The functions take rows of `comparisons` or of `gaps`, for one split and bucket.
"""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from shortmt.formats.roles import OUTSIDE
from shortmt.metrics.measures import better
from shortmt.statistics.intervals import are_clear, cannot_be_judged
from shortmt.statistics.quality import NO_FOUR_GRAMS

# The metrics of overall quality, from the one that ranks systems most as people do.
# `similarity` is not among them: it ranks systems hardly better than chance.
TRUSTED = ("comet", "cometkiwi", "adequacy", "chrf", "bleu", "ter")


def _stands_for(metric: str) -> str:
    """Another tool's score has a say only if it is COMET's, since its direction is then known."""
    name = metric.lower()
    if name.startswith(OUTSIDE) and "comet" in name:
        return "cometkiwi" if "kiwi" in name or "qe" in name else "comet"
    return metric


def trusted(metrics: Iterable[str]) -> list[str]:
    """Those of `metrics` that have a say in a verdict, the most trusted first."""
    found = [metric for metric in dict.fromkeys(metrics) if _stands_for(metric) in TRUSTED]
    return sorted(found, key=lambda metric: TRUSTED.index(_stands_for(metric)))


def neural(metrics: Collection[str]) -> list[str]:
    """Those of `metrics` that score meaning with a model, whether or not they have a say."""
    found = [metric for metric in trusted(metrics) if metric not in ("chrf", "bleu", "ter")]
    return [*found, "similarity"] if "similarity" in metrics else found


def is_clear(rows: pd.DataFrame) -> "pd.Series[bool]":
    """Whether each difference is more than chance, allowing for the number of rows."""
    return pd.Series(are_clear(rows["p"]), rows.index, dtype=bool)


def on_short_test(table: pd.DataFrame, short: str) -> pd.DataFrame:
    """The rows of `comparisons` or `gaps` that are about the short texts of `test`."""
    rows = table[table["split"] == "test"]
    if "bucket" in rows:
        return rows[rows["bucket"] == short]
    return rows[rows["metric"] != "bleu"]  # It needs 4-grams, so it falls with length itself.


def _measured(rows: pd.DataFrame) -> pd.DataFrame:
    noted = rows["note"].map(lambda note: NO_FOUR_GRAMS in str(note)).astype(bool)
    blank = (rows["metric"] == "bleu") & noted
    return rows[rows["delta"].notna() & ~blank]


def clear_changes(comparisons: pd.DataFrame, short: str) -> set[tuple[str, str]]:
    """Each system and metric with a clear change from the baseline on short test texts."""
    by_metric = _measured(on_short_test(comparisons, short)).groupby("metric")
    return {(system, str(m)) for m, own in by_metric for system in own[is_clear(own)]["system"]}


def votes(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a say, with `leans` (1 for better, -1 for worse, or 0) and `clear`."""
    rows, parts = _measured(rows), []
    for metric in trusted(rows["metric"]):
        own = rows[rows["metric"] == metric]
        leans = np.sign(own["delta"].round(9)) * (1 if better(metric) == "higher" else -1)
        parts.append(own.assign(leans=leans, clear=is_clear(own)))
    return pd.concat(parts) if parts else rows[:0].assign(leans=0, clear=False)


def verdict(own: pd.DataFrame) -> str:
    """The verdict of one system's `votes`.

    It is `better` or `worse` if the most trusted metric and at least one more show that clearly,
    and none points the other way. `one-metric` is a clear difference in the only metric that
    can be judged.
    """
    judged = own[own["clear"] | ~cannot_be_judged(own)]
    if not own["clear"].any():
        return "too-few" if judged.empty else "unclear"
    if len(judged) == 1:
        return "one-metric"
    first = judged.iloc[0]
    if first["clear"] and own["clear"].sum() > 1 and (own["leans"] != -first["leans"]).all():
        return "better" if first["leans"] > 0 else "worse"
    return "disagree"


def verdicts(rows: pd.DataFrame) -> dict[str, str]:
    """Each system's verdict."""
    by_system = votes(rows).groupby("system", sort=False)
    return {str(system): verdict(own) for system, own in by_system}
