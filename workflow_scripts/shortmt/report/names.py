"""What readers see metrics and TER's types of edit called."""

from collections.abc import Sequence

import pandas as pd

from shortmt.formats.roles import OUTSIDE
from shortmt.metrics.bleu import TOKENIZED_BLEU

# What each type of edit is, and what Wan et al. (2022) call it.
EDITS = {"over": "extra", "under": "missing", "mistranslation": "replaced", "misorder": "moved"}
PAPERS_NAMES = {
    "over": "over-translation",
    "under": "under-translation",
    "mistranslation": "mistranslation",
    "misorder": "misordering",
}
EDIT_TITLES = {f"{key}_ratio": f"{EDITS[key]} words ({PAPERS_NAMES[key]})" for key in EDITS}
SPELLINGS = {
    "ter": "TER",
    "chrf": "chrF",
    "bleu": "BLEU",
    TOKENIZED_BLEU: "tok. BLEU",
    "similarity_reference": "ref. similarity",
    "comet": "COMET",
    "cometkiwi": "CometKiwi",
}
MOST_NAMED = 3  # Further systems are only counted, or share a sentence.
IN_PERCENT = ("ter", "chrf", "bleu", TOKENIZED_BLEU, "ter_pyter")
# Where both kinds of BLEU are shown.
BOTH_BLEUS = {"bleu": "sacreBLEU", TOKENIZED_BLEU: SPELLINGS[TOKENIZED_BLEU]}
BLEUS_LEGEND = (
    "sacreBLEU is on detokenised text. Tok. BLEU is on Moses tokens, with German compounds split "
    "at hyphens, and is only for comparison with papers that used it."
)


def title(metric: str) -> str:
    """Another tool's score keeps the name that the user gave it."""
    if metric.startswith(OUTSIDE):
        return metric.removeprefix(OUTSIDE)
    return (SPELLINGS | EDIT_TITLES).get(metric, metric.removesuffix("_rate"))


def form_of(metric: str) -> str:
    """A percentage has one decimal, and a score that may lie between 0 and 1 has three."""
    return ".1f" if metric in IN_PERCENT or metric.endswith(("_ratio", "_rate")) else ".3f"


def number(metric: str, value: float, sign: str = "") -> str:
    return format(value, sign + form_of(metric))


def with_interval(
    value: float, low: float, high: float, form: str, unit: str = "", word: str = ""
) -> str:
    """Such as `+1.5 (+0.2 to +2.8)`. `word` stands before the bounds. What is NaN is left out."""
    if pd.isna(value):
        return ""
    interval = "" if pd.isna(low) else f" ({word}{low:{form}} to {high:{form}})"
    return f"{value:{form}}{unit}{interval}"


def judged_against(rows: pd.DataFrame) -> str:
    """What the rows of `comparisons` or `power` are differences from, as a reader is told it."""
    names = list(rows["baseline"].unique())
    if len(names) == 1:
        return str(names[0])
    # A control is itself compared with the baseline, which is compared with nothing.
    baseline = next(name for name in names if name not in set(rows["system"]))
    return f"{baseline}, or its control if it has one"


def listed(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"
