"""Finds why a pass would say less than it seems to.

The baseline may be broken, too little may have been tested, or a score may be upside down.
"""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from shortmt.evaluation.gate.regressions import Compared
from shortmt.evaluation.screening import Side
from shortmt.evaluation.screening.languages import other_language
from shortmt.evaluation.screening.shifts import are_unrelated
from shortmt.evaluation.screening.traits import oddities
from shortmt.formats.doubts import Doubt
from shortmt.formats.roles import OUTSIDE
from shortmt.statistics.counts import Mask
from shortmt.statistics.lines import line_chrf
from shortmt.statistics.texts import RunTexts, ScoredTexts
from shortmt.text.languages import tag_of

# For each flag, what it says of the baseline, and the share of lines beyond which that is no slip.
FAILURES = {
    "empty": ("is empty", 0.1),
    "garbled": ("has unknown characters", 0.25),
    "copy": ("copies the source", 1 / 3),
}
FEWEST_FAILURES, CLEARLY = 3, 0.01
LONGEST_NAME, MOST_KEPT = 2, 0.8  # In words, and as a share of lines.


def _may_be_kept(scored: ScoredTexts) -> Mask:
    """The lines that may be names or loanwords: they are that short, and no system changes them."""
    copies = [scored.raised(run)["copy"].to_numpy() for run in scored.runs]
    return np.asarray(np.all(copies, axis=0) & (scored.lengths <= LONGEST_NAME))


def _faults(scored: ScoredTexts, run: RunTexts, rows: Mask) -> Iterator[str]:
    raised, test_set = scored.raised(run), scored.test_set
    # With a reference, the flag already knows what is rightly kept. No language keeps nearly all.
    if not test_set.references and raised["copy"][rows].mean() < MOST_KEPT:
        raised["copy"] &= ~_may_be_kept(scored)
    raised = raised[rows]
    for flag, (said, most) in FAILURES.items():
        if (count := int(raised[flag].sum())) >= FEWEST_FAILURES and count > most * len(raised):
            yield f"{said} on {count:,} of {len(raised):,} lines that are tested"
    if other := other_language(Side(run.system, run.texts).sample, scored.codes.target):
        yield f"seems to be in {tag_of(other).display_name()}"
    others = test_set.references or [one.texts for one in scored.runs if one.system != run.system]
    for chosen in (rows, np.ones_like(rows)):  # Short lines may be too few to show a fault.
        texts, sources, *theirs = (
            Side("", list(compress(some, chosen))).sample
            for some in (run.texts, test_set.sources, *others)
        )
        yield from oddities(texts, sources, theirs)
    if are_unrelated(run.texts, test_set.sources):
        yield "does not seem to translate the source, as the lengths of their lines are unrelated"


def of_baseline(compared: Compared) -> Iterator[Doubt]:
    scored, rows = compared.scored, compared.segments
    name = scored.pair.baseline.name
    faults = (
        one for run in scored.runs if run.system == name for one in _faults(scored, run, rows)
    )
    if fault := next(faults, None):
        yield Doubt(
            "baseline",
            f"The baseline, {name}, {fault}, so a bad system could pass. Put a working system's "
            "output first.",
        )


def of_directions(scored: ScoredTexts, tests: pd.DataFrame) -> Iterator[Doubt]:
    """Doubt a tool whose scores are taken for better where chrF is worse."""
    tools = tests[tests["metric"].str.startswith(OUTSIDE)].drop_duplicates("metric")
    if tools.empty or not scored.test_set.references:
        return
    lines = pd.concat(
        block[list(tools["metric"])].assign(chrf=line_chrf(block))
        for run in scored.pair.runs
        for block in scored.record_blocks(*run)
    ).dropna()
    for metric, good in zip(tools["metric"], tools["better"], strict=True):
        if not (np.ptp(lines[metric]) and np.ptp(lines["chrf"])):
            continue
        is_higher, tool = good == "higher", metric.removeprefix(OUTSIDE)
        against = spearmanr(
            lines[metric], lines["chrf"], alternative="less" if is_higher else "greater"
        )
        if against.pvalue < CLEARLY:
            yield Doubt(
                "direction",
                f"The {good} scores of {tool} count as better, but they go with a worse chrF. "
                f"{'Add' if is_higher else 'Remove'} --lower-is-better {tool}.",
            )


def of_coverage(compared: Compared, tests: pd.DataFrame) -> Iterator[Doubt]:
    rest, judged = compared.unreferenced, int(compared.segments.sum())
    if rest and (lacking := int(rest.short_test.sum())) > judged / 2:  # Over a third.
        said = f"{lacking:,} of {lacking + judged:,} short segments have no reference"
        yield Doubt("coverage", f"{said}, and were not tested. Add their references.")
    if blind := ", ".join(tests["metric"][~tests["detectable"]].unique()):
        said = f"A system would pass in {blind} even if it failed on every short line."
        yield Doubt("coverage", f"{said} Add segments, or test only the other metrics.")
