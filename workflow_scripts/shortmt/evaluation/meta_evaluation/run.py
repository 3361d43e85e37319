"""`meta_evaluate`: scores the translations that people rated, and measures the agreement."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shortmt.errors import UserError, suggest
from shortmt.evaluation.inputs import listed
from shortmt.evaluation.meta_evaluation.agreement import COLUMNS, LABELS, Bucket
from shortmt.evaluation.meta_evaluation.display import FIGURE, PAGE, agreement_page, terminal_text
from shortmt.evaluation.meta_evaluation.measures import measures_of, outside_scores, score
from shortmt.evaluation.options import checked_codes, options_of
from shortmt.evaluation.screening import Side, doubts, doubts_of_outputs
from shortmt.formats.doubts import Doubt, Overruling
from shortmt.formats.labels.read import read_labels
from shortmt.formats.labels.tidy import FIGURES, Labels
from shortmt.formats.prepared import bucket_indices
from shortmt.formats.roles import OUTSIDE
from shortmt.formats.streams import Input
from shortmt.progress import Progress, log
from shortmt.report.folder import ResultsFolder
from shortmt.text import countable
from shortmt.text.buckets import ALL, DEFAULT_EDGES
from shortmt.text.cleaning import real_ones
from shortmt.text.languages import Languages, same_pair, without_varieties
from shortmt.text.tokens import source_length
from shortmt.tsv import records_of

TABLES = ("agreement", "translations")
SHOWN = ("system", "segment", "document", "bucket", "source", "output", "raters")


@dataclass(frozen=True)
class MetaEvaluation:
    """docs/human-evaluation.md has the tables' columns. A figure that does not exist is NaN."""

    agreement: pd.DataFrame
    """A row for each bucket, metric, label and statistic, with its 95% confidence interval."""
    translations: pd.DataFrame
    """Each translation's texts, people's labels and the metrics' values."""
    warnings: list[str]
    signatures: dict[str, str]
    inputs: Sequence[Path] = field(default=(), repr=False)
    overruled: Sequence[Doubt] = ()

    def as_json(self) -> dict[str, Any]:
        """The warnings, the signatures and the table `agreement`. NaN becomes None."""
        rows = records_of(self.agreement)
        said = {"warnings": self.warnings, "overruled": [one._asdict() for one in self.overruled]}
        return said | {"signatures": self.signatures, "agreement": rows}

    def as_text(self) -> str:
        """What the command prints without `--json`."""
        return terminal_text(self.agreement)

    def write(self, folder: Path | str) -> Path:
        """Write the tables, the figure and the page into `folder`, and give the page's path."""

        results = ResultsFolder.of("meta-evaluate", folder, self.inputs, PAGE)
        page = agreement_page(self.agreement, self.warnings, self.signatures)
        return results.write({name: getattr(self, name) for name in TABLES}, page)


def _codes(labels: Labels, pair: str | None) -> Languages:
    if pair and labels.pair and not same_pair(pair, labels.pair):
        raise UserError(f"The labels are for {labels.pair}, not {pair}. Correct the pair.")
    if not (name := pair or labels.pair):
        raise UserError("The labels do not name their languages. Give a --pair, such as en-de.")
    return checked_codes(name)


def _judged(labels: Labels, warnings: list[str]) -> pd.DataFrame:
    """The translations on which every metric can be judged."""
    table = labels.table[~labels.table["is_human"]]
    if table.empty:
        raise UserError("The labels hold no machine translation. Give labels of a system's output.")
    if human := sorted(set(labels.table["system"]) - set(table["system"])):
        log.info("Human translations are not judged: %s.", ", ".join(human))
    rows = zip(table["references"], table["source"], strict=True)
    real = pd.Series([real_ones(own, source) for own, source in rows], table.index)
    table = table.assign(references=real)
    has_reference = table["references"].map(bool)
    if has_reference.any() and not has_reference.all():
        warnings.append(
            f"{(~has_reference).sum():,} of {len(table):,} translations have no reference. They "
            "are left out, so that all metrics are judged on the same translations."
        )
        return table[has_reference]
    return table


def _with_every_score(table: pd.DataFrame, tools: list[str], warnings: list[str]) -> pd.DataFrame:
    for tool in tools:
        is_given = table[OUTSIDE + tool].notna()
        if not is_given.any():
            warnings.append(f"{tool} has no score for these translations, so it is not judged.")
        elif not is_given.all():
            warnings.append(
                f"{tool} has no score for {(~is_given).sum():,} of {len(table):,} translations. "
                "They are left out, so that all metrics are judged on the same translations."
            )
            table = table[is_given]
    return table.reset_index(drop=True)


def _doubts(table: pd.DataFrame, codes: Languages) -> Iterator[Doubt]:
    checked = set[tuple[str, ...]]()
    for system, own in table.groupby("system", sort=False):
        places = [("", segment) for segment in own["segment"]]
        source = Side("The labels' source", tuple(own["source"]), places)
        columns = zip_longest(*own["references"], fillvalue="")
        references = [Side("The labels' reference", texts, places) for texts in columns]
        # People rated each output beside its source, so one that is shifted is only a bad one.
        output = Side(f"The output of {system}", list(own["output"]), places, is_in_step=True)
        # Most systems share their sources and references, which need checking only once.
        key = tuple(text for side in (source, *references) for text in side.texts)
        yield from (doubts_of_outputs if key in checked else doubts)(
            codes, source, references, [output]
        )
        checked.add(key)


def _lengths(table: pd.DataFrame, languages: Languages, tokenized: bool) -> list[int]:
    source, target = (None, None) if tokenized else languages
    for row in table.to_dict("records"):
        texts = [
            (row["source"], source, countable.MAX_TOKENS),
            (row["output"], target, countable.MAX_OUTPUT_TOKENS),
            *((text, target, countable.MAX_TOKENS) for text in row["references"]),
        ]
        for text, language, most in texts:
            if countable.too_long(text, language, most):
                raise UserError(
                    f"The labels' segment {row['segment']} of {row['system']} is over the limit of "
                    f"{most:,} tokens. Remove it."
                )
    countable.check_script(list(table["source"]), languages.source, tokenized, "The labels' source")
    gold = [text for own in table["references"] for text in own]
    countable.check_script(gold, languages.target, tokenized, "The labels' translation")
    lengths = {text: source_length(text, source) for text in set(table["source"])}
    return [lengths[text] for text in table["source"]]


def meta_evaluate(
    labels: Labels | Path | str,
    pair: str | None = None,
    *,
    metrics: Sequence[str] = (),
    semantic: bool | str = False,
    precision: str = "auto",
    comet_model: str | None = None,
    cometkiwi_model: str | None = None,
    scores: Mapping[str, Path | str | Sequence[Path | str]] | None = None,
    lower_is_better: Collection[str] = (),
    short_only: bool = False,
    edges: Sequence[int] = DEFAULT_EDGES,
    tokenized: bool = False,
    case_sensitive: bool = False,
    encoding: str | None = None,
    resamples: int = 1000,
    seed: int = 1,
    overrule: Collection[str] = (),
    out: Path | str | None = None,
) -> MetaEvaluation:
    """Measure how far each metric and flag agrees with people's labels, by source length.

    The arguments that are not listed here are those of `diagnose`.

    Args:
        labels: A file or folder of labels, or what `read_labels` gave, perhaps filtered.
        pair: The languages, such as `en-de`, unless the labels name just one pair.
        scores: For each other tool, one or more tables of `source`, `output` and the tool's score.
        lower_is_better: The other tools whose lower scores are better.
        short_only: Score only the first bucket, which spares a slow encoder most of its work.
        out: A folder for the tables and the page. It is checked before anything is scored.

    Raises:
        UserError: For a mistake in the input. The message says where it is and how to fix it.
    """
    buckets, statistics, scoring, _ = options_of(
        case_sensitive=case_sensitive,
        edges=edges,
        metrics=metrics,
        semantic=semantic,
        precision=precision,
        comet_model=comet_model,
        cometkiwi_model=cometkiwi_model,
        resamples=resamples,
        seed=seed,
    )
    overruling = Overruling(overrule)
    if not isinstance(labels, Labels):
        labels = read_labels(labels, pair, encoding=encoding)
    codes, inputs, warnings = _codes(labels, pair), list(labels.files), list[str]()
    languages, table = without_varieties(codes), _judged(labels, warnings)
    for tool, paths in (scores or {}).items():
        files = [Input(Path(path), encoding=encoding) for path in listed(paths)]
        table = table.assign(**{OUTSIDE + tool: outside_scores(tool, files, table)})
        inputs += [file.path for file in files]
    tools = [name.removeprefix(OUTSIDE) for name in table.columns if name.startswith(OUTSIDE)]
    for name in set(lower_is_better) - set(tools):
        raise UserError(f"--lower-is-better: there is no tool '{name}'. {suggest(name, tools)}")
    if out is not None:
        ResultsFolder.of("meta-evaluate", out, inputs).check(TABLES, [PAGE, FIGURE])

    places = bucket_indices(_lengths(table, languages, tokenized), buckets)
    overruled = overruling.settle(_doubts(table, codes))
    warnings += [doubt.warning for doubt in overruled]
    table = table.assign(bucket=np.array(buckets.labels)[places])
    table = (table[places == 0] if short_only else table).reset_index(drop=True)
    if table.empty:
        raise UserError(f"No source has up to {edges[0]} words. Raise the first of --edges.")
    table = _with_every_score(table, tools, warnings)
    counts, signatures = score(table, codes, scoring, tokenized)
    measures, counts = measures_of(counts, lower_is_better)

    groups = {name: table["bucket"] == name for name in buckets.labels}
    groups |= {} if short_only else {ALL: table["bucket"].notna()}
    groups = {name: rows for name, rows in groups.items() if rows.any()}
    asked = [label for label in LABELS if table[label].notna().any()]
    progress, found = Progress("metrics resampled", len(groups) * len(measures)), []
    for name, rows in groups.items():
        bucket = Bucket(table[rows], counts[rows], statistics)
        for measure in measures:
            where = {"pair": "-".join(languages), "bucket": name}
            found += [where | row for row in bucket.rows(measure, asked)]
            progress.advance()
    shown = table[[*SHOWN, *FIGURES]].rename(columns={name: f"human_{name}" for name in FIGURES})
    gold = pd.DataFrame(table["references"].tolist()).rename(columns=lambda n: f"reference{n + 1}")
    result = MetaEvaluation(
        pd.DataFrame(found, columns=COLUMNS.split()),
        shown.join(gold).assign(**{measure.name: measure.values for measure in measures}),
        warnings,
        {k: "; ".join(dict.fromkeys(one[k] for one in signatures)) for k in signatures[0]},
        inputs,
        overruled,
    )
    if out is not None:
        result.write(out)
    return result
