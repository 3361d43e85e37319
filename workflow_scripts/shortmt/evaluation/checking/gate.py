"""Decides whether a check passes a build."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from shortmt.errors import UserError, suggest
from shortmt.evaluation.checking.scored import ScoredVariants
from shortmt.evaluation.checking.tables import CONSISTENCY, FAILURE, share
from shortmt.evaluation.gate import doubts as gate_checks
from shortmt.evaluation.gate import lines
from shortmt.evaluation.gate.decision import GateResult
from shortmt.evaluation.gate.lines import Accepted, entries_of
from shortmt.evaluation.gate.regressions import FEWEST_SEGMENTS
from shortmt.formats.doubts import Overruling
from shortmt.metrics.flags import FLAGS
from shortmt.metrics.measures import flag_columns
from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.statistics.intervals import cannot_be_judged, holm
from shortmt.statistics.rare import LEVEL
from shortmt.text.buckets import ALL

DEFAULT_TESTS = ("failure", "consistency")
MORE_STRINGS = "Add strings, or use --forbid."


def metrics_to_test(
    fail_on: Sequence[str], forbid: Collection[str], systems: int, semantic: bool
) -> list[str]:
    """The metrics for which `fail_on` stands. It raises what can be known before translating."""
    counted = [*FLAGS, *(SEMANTIC_FLAGS if semantic else ())]
    lines.check_flags(forbid)
    lines.check_counted("--forbid", forbid, counted)
    lines.check_counted("--fail-on", fail_on, counted)
    choices = {"failure": [FAILURE], "consistency": [CONSISTENCY]}
    choices |= {lines.EVERY_FLAG: [f"{flag}_rate" for flag in counted]}
    choices |= {flag: [f"{flag}_rate"] for flag in counted}
    for name in fail_on:
        if name.removesuffix("_rate") not in choices:
            raise UserError(f"--fail-on: a check has no metric '{name}'. {suggest(name, choices)}")
    if fail_on and systems < 2:
        raise UserError(
            "--fail-on compares systems with the first. Give a second --system, or use --forbid."
        )
    return [metric for name in fail_on for metric in choices[name.removesuffix("_rate")]]


def _is_detectable(scored: ScoredVariants, metric: str, tests: int) -> bool:
    """Whether the test would have failed a system that got every variant wrong."""
    baseline = scored.pair.baseline
    records, outcomes = scored.records(baseline, 1), scored.outcomes[baseline.name]
    wrong = {
        f"{flag}_rate": records[column] for flag, column in flag_columns(records.columns).items()
    }
    wrong |= {FAILURE: outcomes["failed"], CONSISTENCY: 1 - outcomes["consistent"]}
    change = share(scored, wrong[metric].notna().to_numpy(), 1, wrong[metric])
    return change.effect > 0 and change.p * tests < 1 - LEVEL


def _tests(scored: ScoredVariants, comparisons: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    overall = comparisons[(comparisons["variant"] == ALL) & (comparisons["bucket"] == ALL)]
    rows = overall[overall["metric"].isin(metrics)]
    strings, too_few = (
        rows["strings"].min(),
        (rows["strings"] < FEWEST_SEGMENTS) | cannot_be_judged(rows),
    )
    rising, p = rows["metric"] == CONSISTENCY, np.array(holm(list(rows["p"])))
    rows = rows.assign(
        better=np.where(rising, "higher", "lower"),
        p_corrected=p,
        regressed=np.where(rising, rows["delta"] < 0, rows["delta"] > 0)
        & (p < 1 - LEVEL)
        & ~too_few,
        bound=np.where(rising, rows["low"], rows["high"]),
        detectable=[_is_detectable(scored, metric, len(rows)) for metric in rows["metric"]],
    )
    if rows["regressed"].any():  # A mute system has no consistency to judge, but must still fail.
        return rows
    if too_few.any():
        metric = rows["metric"][too_few].iloc[0]
        raise UserError(f"--fail-on cannot judge {metric} on {strings} string(s). {MORE_STRINGS}")
    if blind := list(dict.fromkeys(rows["metric"][~rows["detectable"]])):
        cure = MORE_STRINGS if len(blind) == len({*metrics}) else "Add strings, or name the others."
        raise UserError(
            f"--fail-on cannot judge {strings} string(s): a system would pass in "
            f"{', '.join(blind)} even if it failed on every one. The baseline does too badly, or "
            f"the strings are too few. {cure}"
        )
    return rows


def decide(
    scored: ScoredVariants,
    comparisons: pd.DataFrame,
    fail_on: Sequence[str],
    forbid: Collection[str],
    accepted: Accepted,
    overruling: Overruling,
) -> GateResult:
    fail_on, forbid = ([one] if isinstance(one, str) else list(one) for one in (fail_on, forbid))
    if not (fail_on or forbid):
        raise UserError("A gate needs something to check. Give `fail_on`, `forbid`, or both.")
    metrics = metrics_to_test(fail_on, forbid, len(scored.runs), bool(scored.scoring.semantic))
    lines.check_counted("--fail-on", fail_on, lines.flags_in(scored))  # It depends on the pair.
    known = entries_of(accepted)
    forbidden = lines.forbidden(scored, forbid, known) if forbid else None
    if not metrics:
        return GateResult(None, forbidden, None)
    new = lines.newly_flagged(scored, known)
    if forbidden is not None:
        new = new[~new["flag"].isin(forbidden["flag"])].reset_index(drop=True)
    result = GateResult(_tests(scored, comparisons, metrics), forbidden, new)
    doubts = () if result.failed else gate_checks.of_baseline(scored, scored.splits["test"])
    return replace(result, overruled=overruling.settle(doubts))
