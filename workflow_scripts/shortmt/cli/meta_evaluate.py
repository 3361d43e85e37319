"""`shortmt meta-evaluate`."""

import argparse
from pathlib import Path
from typing import Any

from shortmt.cli import gate
from shortmt.errors import UserError
from shortmt.progress import start_logging

LABELS = """\
an MQM table as WMT publishes it, a table of scores or yes/no labels, a test set of \
mt-metrics-eval (a folder or an archive), or rating sheets"""


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "meta-evaluate",
        help="measure how far metrics and flags agree with people",
        description="Measure each metric's and flag's agreement with human labels, by length.",
    )
    add = parser.add_argument
    names = gate.LIST | {"metavar": "NAME"}
    add("labels", type=Path, metavar="LABELS", help=LABELS)
    add("--pair", help="the languages, such as en-de, unless the labels name just one pair")
    add("--out", type=Path, metavar="DIR", help="the folder for the tables and agreement.html")
    add("--reference", **names, help="the labels' references to score against (default: all)")
    add("--protocol", help="which of a test set's human scores to use (default: mqm, or else esa)")
    add("--key", type=Path, metavar="FILE", help="the key written with the rating sheets")
    add("--metric", **names, help="more metrics to compute, such as comet or a plug-in's")
    add("--comet-model", metavar="NAME_OR_PATH", help="add comet, with this checkpoint")
    add("--cometkiwi-model", metavar="NAME_OR_PATH", help="add cometkiwi, with this checkpoint")
    add(
        "--semantic",
        **gate.SEMANTIC,
        help="add the scores and flags of a multilingual encoder: labse (the default) or small",
    )
    gate.add_precision(parser)
    add(
        "--scores",
        nargs="+",
        action="append",
        default=[],
        metavar=("TOOL FILE", "FILE"),
        help="another tool's scores, in a table with the columns source, output and TOOL",
    )
    add("--lower-is-better", **names, help="tools whose lower scores are better")
    add("--short-only", action="store_true", help="score only the first bucket, to save time")
    edges = "the greatest source length in each bucket (default: 10 20 30 40 50)"
    add("--edges", **gate.EDGES, help=edges)
    add("--tokenized", action="store_true", help="the text is split into words at spaces")
    add("--case-sensitive", action="store_true", help="TER counts a difference in case as an error")
    add("--encoding", help="the files' encoding if it is not UTF-8, such as cp1252")
    add("--resamples", type=int, metavar="N", help="default: 1000")
    add("--seed", type=int, metavar="N", help="the random seed of the resamples")
    add("--json", action="store_true", help="print every figure as JSON")
    gate.add_overrule(parser)
    parser.set_defaults(command=_run)


def _run(arguments: argparse.Namespace) -> None:
    from shortmt.evaluation.meta_evaluation.display import PAGE
    from shortmt.evaluation.meta_evaluation.run import meta_evaluate
    from shortmt.formats.labels.read import read_labels

    start_logging()
    scores: dict[str, list[str]] = {}
    for tool, *files in arguments.scores:
        if not files:
            raise UserError(f"--scores {tool}: write it as --scores TOOL FILE.")
        scores.setdefault(tool, []).extend(files)
    labels = read_labels(
        arguments.labels,
        arguments.pair,
        references=arguments.reference,
        key=arguments.key,
        protocol=arguments.protocol,
        encoding=arguments.encoding,
    )
    passed = gate.given(arguments, *gate.SCORING, "lower_is_better", "short_only")
    found = meta_evaluate(labels, arguments.pair, metrics=arguments.metric, scores=scores, **passed)
    gate.show(found, arguments, [f"Report: {arguments.out / PAGE}"] if arguments.out else [])
