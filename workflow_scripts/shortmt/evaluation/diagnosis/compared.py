"""What `diagnose --fail-on` tests: any metric, flag or tool's score on the short texts."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from shortmt.errors import UserError, suggest
from shortmt.evaluation.diagnosis.scoring import effective_short
from shortmt.evaluation.gate.lines import EVERY_FLAG, check_counted
from shortmt.evaluation.gate.regressions import ONE_SYSTEM, Compared, Obstacle
from shortmt.formats.roles import OUTSIDE
from shortmt.metrics.measures import better, metrics_for
from shortmt.report.verdicts import on_short_test
from shortmt.statistics.counts import Mask
from shortmt.statistics.intervals import LEVEL, PER_WORD
from shortmt.statistics.texts import ScoredTexts

MORE_SEGMENTS = "Add segments, raise the first of --edges, or use --forbid."


def _spellings(scored: ScoredTexts, metrics: Collection[str]) -> dict[str, list[str]]:
    """The metrics for which each name stands."""
    known = {
        name.removeprefix(OUTSIDE).removesuffix("_ratio").removesuffix("_rate"): [name]
        # Our own `comet` comes last, to win over `score_comet`.
        for name in sorted(metrics, key=lambda name: not name.startswith(OUTSIDE))
        if better(name)
    }
    flags = {flag: [f"{flag}_rate"] for flag in scored.flags if f"{flag}_rate" in metrics}
    return {EVERY_FLAG: [rate for (rate,) in flags.values()], **known, **flags}


def _total_failure(metric: str) -> float | None:
    """A metric's value if every line fails, such as by being blank. None if that is unknown."""
    if metric in ("chrf", "bleu"):
        return 0
    is_rate = metric.endswith("_rate") and better(metric) == "lower"
    return 100 if metric in PER_WORD or is_rate else None


class ComparedOnShortTexts(Compared):
    @property
    def segments(self) -> Mask:
        return self.scored.short_test

    def choose(self, fail_on: Sequence[str], lower_is_better: Collection[str]) -> pd.DataFrame:
        short = on_short_test(self.comparisons, self.scored.buckets.labels[0])
        if short.empty:
            raise UserError(ONE_SYSTEM)
        choices = _spellings(self.scored, list(short["metric"].unique()))
        spellings = {name: [name] for names in choices.values() for name in names} | choices
        for name in sorted({*fail_on, *lower_is_better} - spellings.keys()):
            check_counted("--fail-on", [name], self.scored.flags)
            lacking = "" if "ter" in choices else " TER, BLEU and chrF need a --reference."
            raise UserError(
                f"--fail-on: there is no metric '{name}'.{lacking} {suggest(name, choices)}"
            )
        rows = short[short["metric"].isin([m for name in fail_on for m in spellings[name]])]
        is_falling = rows["metric"].isin([m for name in lower_is_better for m in spellings[name]])
        return rows.assign(better=rows["metric"].map(better).mask(is_falling, "lower"))

    def size(self, tests: pd.DataFrame) -> int:
        return round(effective_short(self.scored))

    def detectable(self, tests: pd.DataFrame, family: int) -> list[bool]:
        scored, found = self.scored, []
        draws = scored.bootstrap(self.segments)
        systems = {system.name: system for system in scored.pair.systems}
        sums = {name: draws.sums(scored.quality(name)) for name in systems}
        baseline = sums[scored.pair.baseline.name]
        statistics = metrics_for(baseline)
        for system, metric, good in tests[["system", "metric", "better"]].to_numpy():
            if (worst := _total_failure(metric)) is None:
                found.append(True)
                continue
            before, seeds = statistics[metric](baseline), statistics[metric](sums[system])[0]
            after = np.tile(worst + seeds - seeds.mean(), (len(before), 1))
            change = scored.change(draws, systems[system], after, before)
            is_worse = change.effect < 0 if good == "higher" else change.effect > 0
            found.append(is_worse and change.p * family < 1 - LEVEL)
        return found

    def cannot_test(self, tests: pd.DataFrame) -> Obstacle | None:
        if not self.too_few(tests).any():
            return None
        reason = f"--fail-on cannot judge {self.size(tests)} short segment(s)."
        return Obstacle(reason, MORE_SEGMENTS)

    def cannot_pass(self, tests: pd.DataFrame) -> Obstacle | None:
        for system, own in tests.groupby("system", sort=False):
            if not own["detectable"].any():
                return Obstacle(
                    f"--fail-on cannot judge {self.size(tests)} short segment(s): {system!r} "
                    f"would pass in {', '.join(own['metric'])} even if it failed on every one. The "
                    "baseline scores too badly, or the segments are too few.",
                    MORE_SEGMENTS,
                )
        return None
