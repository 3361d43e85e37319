"""Measures the semantic scores and flags on the test half of people's labels.

    python benchmarks/semantic_agreement.py DATA DJANGO

docs/metrics.md says what the two arguments are, and docs/results.md gives the results.
"""

import random
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
from semantic_labels import SETS, known_to, labelled, lines, messages, wrong_outputs

from shortmt.evaluation.meta_evaluation.run import meta_evaluate
from shortmt.formats.labels.tidy import Labels
from shortmt.metrics.flags import FLAGS
from shortmt.metrics.measures import flag_columns
from shortmt.metrics.registry import Scoring
from shortmt.metrics.scorer import Scorer
from shortmt.metrics.semantic.detectors import fitted, language_signals, record
from shortmt.metrics.semantic.embedding import Embedder
from shortmt.metrics.semantic.encoders import ENCODERS
from shortmt.metrics.semantic.signals import measure, wording
from shortmt.progress import start_logging
from shortmt.text.languages import codes_of, languages_of
from shortmt.text.scripts import words

# The metrics to show, by label.
SHOWN = {
    "addition": "addition addition_flag score_worst_added over_ratio",
    "omission": "omission omission_flag score_worst_omitted under_ratio",
    "severe": "score_priority chrf any_flag any_surface_flag",
    "score": "adequacy similarity chrf ter score_COMET-refA score_COMET-refB",
}
STATISTICS = ["auc", "recall", "pairwise_accuracy", "kendall_tau"]


def records(labels: Labels, pair: str, encoder: str) -> pd.DataFrame:
    """Each translation's record, and the plain encoder's worst-supported tokens as a baseline."""
    rows = labels.table[["source", "output", "references"]].itertuples(index=False)
    texts, found = [[wording(text) for text in (a, b, *c)] for a, b, c in rows], []
    for one in measure(Embedder(ENCODERS[encoder]), texts):
        cosines = one.source.tokens @ one.output.tokens.T
        worst = [cosines.max(axis).min() if cosines.size else 0 for axis in (0, 1)]
        baseline = {"worst_added": worst[0], "worst_omitted": worst[1]}
        own = record(one, encoder, languages_of(pair))
        found.append(own | baseline | {"words": len(one.source.spans)})
    return pd.DataFrame(found)


def agreement(labels: Labels, encoder: str, own: pd.DataFrame) -> None:
    scores = {f"score_{name}": own[name] for name in ("worst_added", "worst_omitted")}
    labels = replace(labels, table=labels.table.assign(**scores, score_priority=-own["priority"]))
    found = meta_evaluate(labels, semantic=encoder, edges=[10], resamples=300).agreement
    columns = ["bucket", "metric", "label", "statistic", "value", "low", "high", "cases"]
    wanted = [row.metric in SHOWN.get(row.label, "").split() for row in found.itertuples()]
    shown = found[
        found["statistic"].isin(STATISTICS) & pd.Series(wanted) & (found["bucket"] != "[11,inf)")
    ]
    print(shown[columns].dropna(subset="value").round(2).to_string(index=False))


def calibration_and_marks(table: pd.DataFrame) -> None:
    """Whether the probabilities match the raters' rates, and the marked words their spans."""
    lengths = pd.cut(table["words"], [0, 10, 20, 1000])
    for kind, ours, theirs in (
        ("addition", "added_spans", "added"),
        ("omission", "omitted_spans", "omitted"),
    ):
        asked = table.dropna(subset=f"human_{kind}")
        rates = asked[[kind]].assign(rated=asked[f"human_{kind}"] > 0)
        print(rates.groupby(lengths, observed=True).mean().round(3))
        both = asked[asked[theirs].map(bool) & (asked[ours] != "")]
        hits = [
            any(int(start) < to and int(end) > since for since, to in spans for start, end in own)
            for own, spans in zip(
                both[ours].map(lambda text: [one.split(":") for one in text.split()]),
                both[theirs],
                strict=True,
            )
        ]
        print(f"A marked word lies in the rater's span in {sum(hits)} of {len(hits)} lines")


def flagged(table: pd.DataFrame, encoder: str, has_reference: bool) -> pd.DataFrame:
    """Whether `diagnose --semantic` raises any flag on each line of a set, and any rule's."""
    pair, references = table["pair"].iloc[0], [[own[0] for own in table["references"] if own]]
    (found,) = Scorer(
        list(table["source"]),
        references * has_reference,
        codes_of(pair),
        Scoring(semantic=encoder),
        syntaxes=list(table["syntax"]),
    ).records([list(table["output"])])
    raised = found[list(flag_columns(found.columns).values())].set_axis(table.index) > 0
    return table.assign(any=raised.any(axis=1), rules=raised[list(FLAGS)].any(axis=1))


def false_alarms(test: pd.DataFrame, encoder: str, has_reference: bool) -> None:
    """The percentage of correct lines that all flags mark, by set."""
    sound = known_to(encoder, test[test["correct"]])
    sound = sound[sound["references"].map(len) >= has_reference]
    table = pd.concat(flagged(own, encoder, has_reference) for _, own in sound.groupby("set"))
    print(f"\nCorrect lines flagged, {encoder}, with{'' if has_reference else 'out'} a reference")
    kinds = table["set"].str.split().str[0]
    for groups in (table["set"], kinds, kinds == "Django"):
        shown = {
            bucket: (100 * own.groupby(groups)[["any", "rules"]].mean())
            .round(1)
            .assign(lines=own.groupby(groups).size())
            for bucket, own in (("short", table[table["short"]]), ("all", table))
        }
        print(pd.concat(shown, axis=1).to_string(), flush=True)


def made_up_hallucinations(test: pd.DataFrame, encoder: str) -> None:
    """What a language's allowance costs: each message gets the translation of another."""
    interfaces, caught = known_to(encoder, test[test["set"].str.startswith("Django")]), {}
    for name, own in interfaces.groupby("set"):
        others = own.assign(output=list(own["output"].sample(frac=1, random_state=1)))
        others = others[others["output"] != own["output"]]
        caught[name] = flagged(others, encoder, False)["any"].mean()
    print(f"\nMade-up hallucinations caught, {encoder}")
    print((100 * pd.Series(caught)).round(1).sort_values().to_string(), flush=True)


def wrong_language(django: Path) -> None:
    rows = []
    for language, right, wrong in wrong_outputs(messages(django, "test"), random.Random(1)):
        row = {"language": language, "words": len(words(wording(right)))}
        for name, text in (("false alarms", right), ("recall", wrong)):
            signals = language_signals(wording(text), "en", language)
            row[name] = bool(signals) and fitted().wrong_language.probability(signals) > 0.5
        rows.append(row)
    table = pd.DataFrame(rows)
    print(table[["false alarms", "recall"]].mean().round(4))
    for groups in (pd.cut(table["words"], [0, 1, 3, 10, 1000]), table["language"]):
        print(table.groupby(groups, observed=True)[["false alarms", "recall"]].mean().round(4))


if __name__ == "__main__":
    start_logging()
    data, django = map(Path, sys.argv[1:])
    test = lines(data, django, "test")
    for encoder in ENCODERS:
        false_alarms(test, encoder, False)
        false_alarms(test, encoder, True)
        made_up_hallucinations(test, encoder)
    sets = {name: labels for name, labels in labelled(data, "test") if len(labels.table)}
    for encoder, has_reference in (("labse", True), ("labse", False), ("small", True)):
        tables = []
        for name, labels in sets.items():
            print(f"\n{name}, {encoder}, with{'' if has_reference else 'out'} a reference")
            if not has_reference:
                labels = replace(
                    labels, table=labels.table.assign(references=[()] * len(labels.table))
                )
            own = records(labels, SETS[name][1], encoder)
            agreement(labels, encoder, own)
            human = labels.table[["addition", "omission"]].add_prefix("human_")
            tables.append(own.join([human, labels.table[["added", "omitted"]]]).assign(set=name))
        calibration_and_marks(pd.concat(tables, ignore_index=True))
    wrong_language(django)
