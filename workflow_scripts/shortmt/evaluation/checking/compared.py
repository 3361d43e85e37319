"""What `check --fail-on` tests: the failures, consistency and flags of all variants together."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shortmt.errors import UserError, suggest
from shortmt.evaluation.checking.tables import CONSISTENCY, FAILURE, ScoredVariants, share
from shortmt.evaluation.gate.lines import EVERY_FLAG, check_counted
from shortmt.evaluation.gate.regressions import ONE_SYSTEM, Compared, Obstacle
from shortmt.statistics.counts import Mask
from shortmt.statistics.intervals import LEVEL
from shortmt.text.buckets import ALL
from shortmt.tsv import rows_where

MORE_STRINGS = "Add strings, or use --forbid."


def metrics_to_test(fail_on: Sequence[str], systems: int, counted: Collection[str]) -> list[str]:
    """The metrics for which `fail_on` stands, if the flags `counted` are. It needs no outputs."""
    check_counted("--fail-on", fail_on, counted)
    choices = {"failure": [FAILURE], "consistency": [CONSISTENCY]}
    choices |= {EVERY_FLAG: [f"{flag}_rate" for flag in counted]}
    choices |= {flag: [f"{flag}_rate"] for flag in counted}
    for name in fail_on:
        if name.removesuffix("_rate") not in choices:
            raise UserError(f"--fail-on: a check has no metric '{name}'. {suggest(name, choices)}")
    if fail_on and systems < 2:
        raise UserError(ONE_SYSTEM)
    return [metric for name in fail_on for metric in choices[name.removesuffix("_rate")]]


@dataclass(frozen=True)
class ComparedOnVariants(Compared):
    scored: ScoredVariants

    @property
    def segments(self) -> Mask:
        return self.scored.splits["test"]

    def choose(self, fail_on: Sequence[str], lower_is_better: Collection[str]) -> pd.DataFrame:
        if lower_is_better:
            raise UserError("A check has no other tool's scores. Remove `lower_is_better`.")
        metrics = metrics_to_test(fail_on, len(self.scored.runs), self.scored.flags)
        rows = self.comparisons[self.comparisons["metric"].isin(metrics)]
        rows = rows_where(rows, variant=ALL, bucket=ALL)
        return rows.assign(better=np.where(rows["metric"] == CONSISTENCY, "higher", "lower"))

    def size(self, tests: pd.DataFrame) -> "pd.Series[int]":
        return tests["strings"]

    def detectable(self, tests: pd.DataFrame, family: int) -> list[bool]:
        scored, baseline = self.scored, self.scored.runs[0]
        outcomes = scored.outcomes[baseline.system]
        wrong = {f"{flag}_rate": raised for flag, raised in scored.raised(baseline).items()}
        wrong |= {FAILURE: outcomes["failed"], CONSISTENCY: 1 - outcomes["consistent"]}
        changes = (share(scored, wrong[m].notna().to_numpy(), 1, wrong[m]) for m in tests["metric"])
        return [change.effect > 0 and change.p * family < 1 - LEVEL for change in changes]

    def cannot_pass(self, tests: pd.DataFrame) -> Obstacle | None:
        strings, metrics = self.size(tests).min(), tests["metric"]
        for metric in metrics[self.too_few(tests)]:
            reason = f"--fail-on cannot judge {metric} on {strings} string(s)."
            return Obstacle(reason, MORE_STRINGS)
        if not (blind := list(metrics[~tests["detectable"]].unique())):
            return None
        return Obstacle(
            f"--fail-on cannot judge {strings} string(s): a system would pass in "
            f"{', '.join(blind)} even if it failed on every one. The baseline does too badly, or "
            "the strings are too few.",
            MORE_STRINGS if len(blind) == metrics.nunique() else "Add strings, or name the others.",
        )
