"""The table of scores by bucket and system, which the terminal and the page both show."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from shortmt.formats.roles import OUTSIDE
from shortmt.metrics.bleu import TOKENIZED_BLEU
from shortmt.metrics.flags import FLAGS
from shortmt.metrics.measures import OPTIONAL
from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.report.names import (
    BLEUS_LEGEND,
    BOTH_BLEUS,
    EDIT_TITLES,
    EDITS,
    PAPERS_NAMES,
    form_of,
    listed,
    number,
    title,
    with_interval,
)
from shortmt.report.plain_text import aligned
from shortmt.report.verdicts import on_short_test, trusted, verdicts
from shortmt.tsv import dicts_of, grouped

SCORES = {
    "ter": "TER",
    **{f"{key}_ratio": name for key, name in EDITS.items()},
    "chrf": "chrF",
    "bleu": "BLEU",
    TOKENIZED_BLEU: title(TOKENIZED_BLEU),
    "length_ratio": "length",
    "ter_pyter": "pyter",
}
FLAG_HEADINGS = {f"{flag}_rate": flag for flag in FLAGS}
SEMANTIC_HEADINGS = {f"{flag}_rate": flag for flag in SEMANTIC_FLAGS}
SEMANTIC_SCORES = ("similarity", "similarity_reference", "adequacy")
SCORES_LEGEND = (
    "TER, chrF, BLEU (sacreBLEU's) and length are in percent. "
    f"The {listed(list(EDITS.values()))} words (the "
    f"paper's {listed(list(PAPERS_NAMES.values()))}) add up to TER; length is the output's over "
    "the reference's. With several seeds: their mean, ± their standard deviation."
)
FLAGS_LEGEND = "The percentage of segments that raise each flag."
FALSE_ALARMS = (
    "The rates of hallucination, addition and omission are not rates of errors: the flags "
    "together are set to mark up to 10% of correct translations too."
)
VERDICTS = {
    "better": "better",
    "worse": "worse",
    "disagree": "metrics disagree",
    "one-metric": "one metric only",
    "unclear": "no clear difference",
    "too-few": "too few texts",
}


@dataclass
class Grid:
    head: list[str]
    groups: list[list[list[str]]]
    """The rows of each bucket."""
    left: tuple[int, ...] = (0,)
    """The indices of the left-aligned (text) columns."""
    notes: Sequence[str] = ()

    @property
    def rows(self) -> list[list[str]]:
        return [self.head, *(row for group in self.groups for row in group)]

    def lines(self) -> list[str]:
        """The table for a terminal, without its notes."""
        return list(aligned(self.rows, self.left))


def headed(start: Sequence[str], rows: Iterable[Sequence[str]]) -> list[list[str]]:
    """A group of rows, of which the first has the cells `start` and the others are blank there."""
    return [[*([""] * len(start) if n else start), *row] for n, row in enumerate(rows)]


def score_headings(summary: pd.DataFrame) -> dict[str, str]:
    present = list(summary["metric"].unique())
    outside = {name: name.removeprefix(OUTSIDE) for name in present if name.startswith(OUTSIDE)}
    added = {n: title(n) for n in present if n in OPTIONAL and n not in SEMANTIC_HEADINGS}
    usual = SCORES | BOTH_BLEUS if TOKENIZED_BLEU in present else SCORES
    return {name: heading for name, heading in usual.items() if name in present} | added | outside


def flag_headings(summary: pd.DataFrame) -> dict[str, str]:
    present = set(summary["metric"])
    return {k: flag for k, flag in (FLAG_HEADINGS | SEMANTIC_HEADINGS).items() if k in present}


def flags_legend(summary: pd.DataFrame) -> str:
    is_semantic = summary["metric"].isin(list(SEMANTIC_HEADINGS)).any()
    return f"{FLAGS_LEGEND} {FALSE_ALARMS}" if is_semantic else FLAGS_LEGEND


def figure(value: float, spec: str = ".3g") -> str:
    return "" if pd.isna(value) else format(value, spec)


def _cell(metric: str, mean: float, sd: float) -> str:
    if pd.isna(mean):
        return ""
    if metric in SEMANTIC_SCORES:
        return number(metric, mean)
    if metric.startswith(OUTSIDE) or (
        metric in OPTIONAL and metric not in SEMANTIC_HEADINGS | SCORES
    ):
        return f"{mean:.4g}"
    return f"{mean:.1f} ± {sd:.1f}" if metric == "ter" and pd.notna(sd) else f"{mean:.1f}"


def grid(
    summary: pd.DataFrame, split: str, headings: dict[str, str], corpus: pd.DataFrame | None = None
) -> Grid:
    """With a study's `corpus` table, each bucket's share of the training data is shown too."""
    summary = summary[(summary["split"] == split) & summary["metric"].isin(list(headings))]
    trained = None if corpus is None else corpus[corpus["split"] == "train"]
    shares = None if trained is None or trained.empty else trained.set_index("bucket")["share"]
    head = ["bucket", *(["of train"] if shares is not None else []), "segments", "system"]
    groups = []
    for bucket, some in grouped(dicts_of(summary), "bucket").items():
        segments = int(some[0]["segments"])
        start = [
            str(bucket),
            *([] if shares is None else [f"{shares[str(bucket)]:.1f}%"]),
            f"{segments:,}",
        ]
        rows: list[list[str]] = []
        for system, own in grouped(some, "system").items() if segments else ():
            means, sds = ({row["metric"]: row[k] for row in own} for k in ("mean", "sd"))
            rows.append([str(system), *(_cell(name, means[name], sds[name]) for name in headings)])
        if rows or shares is not None:
            groups.append(headed(start, rows or [[""] * (1 + len(headings))]))
    notes = [BLEUS_LEGEND] if TOKENIZED_BLEU in headings else []
    noted = summary[summary["note"].notna() & (summary["note"] != "")]
    for (name, note), alike in noted.groupby(["system", "note"], sort=False):
        where = f" in {', '.join(alike['bucket'])}" if set(alike["metric"]) == {"bleu"} else ""
        notes.append(f"{name}{where}: {note}.")
    return Grid([*head, *headings.values()], groups, (0, len(head) - 1), notes)


def difference_grids(table: pd.DataFrame, short: str) -> dict[str, Grid]:
    """The differences of `gaps` or `comparisons` on short test texts, by the kind of metric."""
    rows = on_short_test(table, short)
    present, found = set(rows["metric"]), verdicts(rows)
    kinds = {
        "Overall quality": {metric: title(metric) for metric in trusted(present)},
        "TER's edits, for each 100 reference words": {
            metric: title(metric) for metric in EDIT_TITLES if metric in present
        },
        "Semantic flags, for each 100 segments": {
            metric: flag for metric, flag in SEMANTIC_HEADINGS.items() if metric in present
        },
    }
    is_mixed = "baseline" in rows and rows["baseline"].nunique() > 1
    grids, by_system = {}, grouped(dicts_of(rows), "system")
    for place, (kind, headings) in enumerate(kinds.items()):
        start, body = ["system"], []
        start += ["against"] if is_mixed else []
        start += [] if place else ["verdict"]
        for system, own in by_system.items():
            named = [str(system), *([own[0]["baseline"]] if is_mixed else [])]
            named += [] if place else [VERDICTS.get(found.get(str(system), ""), "")]
            figures = {row["metric"]: (row["delta"], row["low"], row["high"]) for row in own}
            cells = (with_interval(*figures[metric], f"+{form_of(metric)}") for metric in headings)
            body.append([*named, *cells])
        if headings:
            grids[kind] = Grid([*start, *headings.values()], [body], tuple(range(len(start))))
    return grids
