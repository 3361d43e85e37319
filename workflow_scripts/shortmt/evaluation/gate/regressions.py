"""Tests whether short texts got worse, and says how large a regression the test rules out."""

from collections.abc import Collection, Mapping, Sequence
from math import log2
from typing import NamedTuple

import numpy as np
import pandas as pd

from shortmt.errors import UserError, suggest
from shortmt.evaluation.gate.lines import EVERY_FLAG, check_counted, flags_in
from shortmt.formats.roles import OUTSIDE
from shortmt.metrics.measures import better, metrics_for
from shortmt.statistics.intervals import cannot_be_judged, holm
from shortmt.statistics.rare import LEVEL, PER_WORD
from shortmt.statistics.texts import ScoredTexts

# With fewer, every segment gets worse by chance alone too often for that to be significant.
FEWEST_SEGMENTS = int(1 - log2(1 - LEVEL)) + 1
MORE_SEGMENTS = "Add segments, raise the first of --edges, or use --forbid."


class Compared(NamedTuple):
    scored: ScoredTexts
    comparisons: pd.DataFrame
    unreferenced: ScoredTexts | None = None

    @property
    def texts(self) -> list[ScoredTexts]:
        return [self.scored, self.unreferenced] if self.unreferenced else [self.scored]


def _spellings(scored: ScoredTexts, metrics: Collection[str]) -> dict[str, list[str]]:
    """The metrics for which each name stands."""
    known = {
        name.removeprefix(OUTSIDE).removesuffix("_ratio").removesuffix("_rate"): [name]
        # Our own `comet` comes last, to win over `score_comet`.
        for name in sorted(metrics, key=lambda name: not name.startswith(OUTSIDE))
        if better(name)
    }
    flags = {flag: [f"{flag}_rate"] for flag in flags_in(scored) if f"{flag}_rate" in metrics}
    return {EVERY_FLAG: [rate for (rate,) in flags.values()], **known, **flags}


def _total_failure(metric: str) -> float | None:
    """A metric's value if every line fails, such as by being blank. None if that is unknown."""
    if metric in ("chrf", "bleu"):
        return 0
    is_rate = metric.endswith("_rate") and better(metric) == "lower"
    return 100 if metric in PER_WORD or is_rate else None


def _detectable(scored: ScoredTexts, rows: pd.DataFrame, tests: int) -> list[bool]:
    """Whether each test would have failed the system, had it failed on every short line."""
    draws, found = scored.bootstrap(scored.short_test), []
    systems = {system.name: system for system in scored.pair.systems}
    sums = {name: draws.sums(scored.quality(name)) for name in systems}
    baseline = sums[scored.pair.baseline.name]
    statistics = metrics_for(baseline)
    for system, metric, good in zip(rows["system"], rows["metric"], rows["better"], strict=True):
        if (worst := _total_failure(metric)) is None:
            found.append(True)
            continue
        before, seeds = statistics[metric](baseline), statistics[metric](sums[system])[0]
        after = np.tile(worst + seeds - seeds.mean(), (len(before), 1))
        change = scored.change(draws, systems[system], after, before)
        is_worse = change.effect < 0 if good == "higher" else change.effect > 0
        found.append(is_worse and change.p * tests < 1 - LEVEL)
    return found


def _chosen(
    found: Compared, metrics: Sequence[str], lower_is_better: Collection[str]
) -> pd.DataFrame:
    """The comparisons in these metrics on short texts, with the direction that is `better`."""
    scored, comparisons, _ = found
    short = comparisons[
        (comparisons["split"] == "test") & (comparisons["bucket"] == scored.buckets.labels[0])
    ]
    if short.empty:
        raise UserError(
            "--fail-on compares systems with the first. Give a second --system, or use --forbid."
        )
    metrics = [metrics] if isinstance(metrics, str) else metrics
    choices = _spellings(scored, list(short["metric"].unique()))
    spellings = {name: [name] for names in choices.values() for name in names} | choices
    for name in sorted({*metrics, *lower_is_better} - spellings.keys()):
        check_counted("--fail-on", [name], flags_in(scored))
        lacking = "" if "ter" in choices else " TER, BLEU and chrF need a --reference."
        raise UserError(
            f"--fail-on: there is no metric '{name}'.{lacking} {suggest(name, choices)}"
        )
    rows = short[short["metric"].isin([m for name in metrics for m in spellings[name]])]
    falling = [m for name in lower_is_better for m in spellings[name]]
    return rows.assign(
        better=rows["metric"].map(better).mask(rows["metric"].isin(falling), "lower")
    )


def _short_segments(scored: ScoredTexts) -> int:
    return round(effective_short(scored))


def _too_few(scored: ScoredTexts, rows: pd.DataFrame) -> str | None:
    if (count := _short_segments(scored)) < FEWEST_SEGMENTS or cannot_be_judged(rows).any():
        return f"--fail-on cannot judge {count} short segment(s)."
    return None


def _blind(scored: ScoredTexts, rows: pd.DataFrame) -> str | None:
    for system, own in () if rows["regressed"].any() else rows.groupby("system", sort=False):
        if not own["detectable"].any():
            return (
                f"--fail-on cannot judge {_short_segments(scored)} short segment(s): {system!r} "
                f"would pass in {', '.join(own['metric'])} even if it failed on every one. The "
                "baseline scores too badly, or the segments are too few."
            )
    return None


def tested(
    locales: Mapping[str, Compared], metrics: Sequence[str], lower_is_better: Collection[str]
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """Return the tests of each locale that can be judged, and for each other one the reason.

    A test is a row of `comparisons`. `p_corrected` is Holm's, over all locales, and `regressed`
    is the outcome. `bound` is the worst change that the confidence interval allows. `detectable`
    says whether a failure on every short line would have shown.
    """
    chosen = {name: _chosen(one, metrics, lower_is_better) for name, one in locales.items()}
    reasons = {n: why for n, rows in chosen.items() if (why := _too_few(locales[n].scored, rows))}
    chosen = {name: rows for name, rows in chosen.items() if name not in reasons}
    p_values = holm([p for rows in chosen.values() for p in rows["p"]])
    corrected, tests = iter(p_values), {}
    for name, rows in chosen.items():
        scored, rising = locales[name].scored, rows["better"] == "higher"
        p = np.fromiter(corrected, float, len(rows))
        rows = rows.assign(
            p_corrected=p,
            regressed=np.where(rising, rows["delta"] < 0, rows["delta"] > 0) & (p < 1 - LEVEL),
            bound=np.where(rising, rows["low"], rows["high"]),
            detectable=_detectable(scored, rows, len(p_values)),
        )
        if why := _blind(scored, rows):
            reasons[name] = why
        else:
            tests[name] = rows
    if not tests:
        name, why = next(iter(reasons.items()))
        raise UserError(f"{name and f'No locale can be judged. {name}: '}{why} {MORE_SEGMENTS}")
    return tests, reasons


def effective_short(scored: ScoredTexts) -> float:
    """How many equally weighted segments the short ones are worth (Kish's effective size)."""
    if scored.weights is None:
        return int(scored.short_test.sum())
    short = scored.weights[scored.short_test]
    return float(short.sum() ** 2 / (short**2).sum()) if short.any() else 0
