"""Scores the rated translations, joins other tools' scores to them, and lists the measures."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
import pandas as pd
import sacrebleu

from shortmt.errors import UserError
from shortmt.evaluation.options import check_tool_name
from shortmt.formats.labels.matching import squeezed
from shortmt.formats.labels.table import number_in, open_table
from shortmt.formats.roles import OUTSIDE
from shortmt.formats.streams import Input
from shortmt.metrics.bleu import BLEU_COUNTS, BLEU_ORDERS
from shortmt.metrics.flags import FLAGS
from shortmt.metrics.measures import better, flag_columns, metrics_for
from shortmt.metrics.registry import Scoring
from shortmt.metrics.scorer import NOT_COUNTS, Scorer
from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.metrics.sums import Statistic, Values, mean_of
from shortmt.metrics.ter import ERROR_TYPES
from shortmt.text.cleaning import clean
from shortmt.text.languages import Languages


@dataclass(frozen=True)
class Measure:
    """A metric or a flag."""

    name: str
    values: Values
    """Its value for each translation, or NaN where it has none."""
    statistic: Statistic
    """Its value for a system, from summed counts."""
    sign: int = -1
    """1 if higher is better, or else -1."""
    is_flag: bool = False
    edits: Values | None = None
    """For one of TER's types, how many such edits each translation has."""


def score(
    table: pd.DataFrame, codes: Languages, scoring: Scoring, tokenized: bool
) -> tuple[pd.DataFrame, list[dict[str, str]]]:
    """Return each translation's counts, and the signatures for each number of references."""
    texts = ["source", "output", "references"]
    distinct = table[texts].drop_duplicates().sort_values("source", kind="stable")
    parts, signatures = [], []
    for _, own in distinct.groupby(distinct["references"].map(len)):
        references = list(zip(*own["references"], strict=True))
        scorer = Scorer(list(own["source"]), references, codes, scoring, tokenized)
        (records,) = scorer.records([list(own["output"])])
        parts.append(records.drop(columns=NOT_COUNTS, errors="ignore").set_axis(own.index))
        signatures.append(scorer.signatures())
    firsts = table.index.to_series().groupby([table[name] for name in texts]).transform("first")
    counts = pd.concat(parts).loc[firsts].set_axis(table.index).select_dtypes(["number", "bool"])
    outside = table.filter(regex=f"^{OUTSIDE}").dropna(axis=1, how="all")
    return counts.join(outside).assign(segments=1).astype(float), signatures


def _sentence_bleu(counts: pd.DataFrame) -> Values:
    """Corpus BLEU is 0 for a text of under four words, so only the orders that exist are used."""
    orders = len(BLEU_ORDERS)
    scores = [
        sacrebleu.BLEU.compute_bleu(
            ngrams[:orders], ngrams[orders:], output, reference, "exp", effective_order=True
        ).score
        for output, reference, *ngrams in counts[list(BLEU_COUNTS)].to_numpy(int).tolist()
    ]
    return np.array(scores)


def measures_of(
    counts: pd.DataFrame, lower_is_better: Collection[str]
) -> tuple[list[Measure], pd.DataFrame]:
    """Return the measures, and `counts` with the columns that the combined flags need."""
    flags = flag_columns(counts.columns)
    statistics = metrics_for(list(counts.columns))
    # These have no figure in a diagnosis's tables, but they rank translations, worst highest.
    statistics |= {name: mean_of(name) for name in (*SEMANTIC_FLAGS, "priority") if name in counts}
    sums, found = {name: counts[name].to_numpy() for name in counts.columns}, []
    for name, statistic in statistics.items():
        if better(name) and name.removesuffix("_rate") not in flags.keys() - {name}:
            values = _sentence_bleu(counts) if name == "bleu" else statistic(sums)
            is_rising = (
                better(name) == "higher" and name.removeprefix(OUTSIDE) not in lower_is_better
            )
            # Rounding error must not break ties.
            found.append(Measure(name, np.round(values, 9), statistic, 1 if is_rising else -1))
    combined = {"any_flag": list(flags.values())}
    if flags.keys() - FLAGS.keys():
        combined["any_surface_flag"] = [flag for flag in FLAGS if flag in flags]
    combined |= {f"any_{error}": [error] for error in ERROR_TYPES if error in counts}
    counts = counts.assign(**{k: counts[v].any(axis=1).astype(float) for k, v in combined.items()})
    for name in (*flags.values(), *combined):
        edits = sums.get(name.removeprefix("any_")) if name in combined else None
        found.append(Measure(name, counts[name].to_numpy(), mean_of(name), -1, True, edits))
    return found, counts


def _key(*texts: str) -> tuple[str, ...]:
    # translations.tsv puts a quote before a text that a spreadsheet would take for a formula.
    return tuple(squeezed(clean(text)).lstrip("'") for text in texts)


def outside_scores(tool: str, files: Sequence[Input], table: pd.DataFrame) -> list[float]:
    """The tool's score for each row of `table`, or NaN where it gave none."""
    check_tool_name(tool)
    given = defaultdict(list)
    for file in files:
        names, rows = open_table(file)
        column = tool.lower().replace("-", "_")
        # Without this check, a copy of translations.tsv would pass people's scores as the tool's.
        if column not in names and ("score" not in names or "raters" in names):
            raise UserError(f"{file} has no column `{tool}`. Put the tool's scores in one.")
        for place, row in rows:
            if (value := number_in(row.get(column, row.get("score", "")), place, tool)) is not None:
                given[_key(row["source"], row["output"])].append(value)
    keys = map(_key, table["source"], table["output"])
    found = [fmean(given[key]) if key in given else np.nan for key in keys]
    if np.isnan(found).all():
        raise UserError(
            f"{tool}: no source and output in {', '.join(map(str, files))} is among the labels. "
            "Score the texts of translations.tsv, which --out writes."
        )
    return found
