"""`shortmt diagnose`."""

import argparse
import gc
import glob
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.cli import gate
from shortmt.errors import UserError
from shortmt.progress import start_logging

if TYPE_CHECKING:
    from shortmt.evaluation.gate.decision import Gated

GARBAGE = 1_000_000  # A diagnosis makes few cycles, and its libraries have many objects to search.
FILES = """\
A FILE may be text, TSV, CSV, xlsx, JSON Lines, WMT SGML or XML, TMX, XLIFF, PO, MO, Android XML,
Apple .strings or .xcstrings, Java properties, Fluent, nested JSON or fairseq-generate's output;
- is standard input. FILE::COLUMN chooses a column by name or number, and FORMAT:FILE overrides
the format.

A FILE may also be a folder of locales, which gives one report over all its languages:
    shortmt diagnose --system locale --out diagnosis

Exit status: 0; 1 if --fail-on finds a regression or --forbid a line; 2 for a mistake in the
input, or files that a gate cannot judge; 3 for a fault in shortmt."""


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "diagnose",
        help="analyse any system's output, with no training",
        description="Find how much worse systems are on short inputs, in which way, and where.",
        epilog=FILES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add, several = parser.add_argument, {"nargs": "+", "action": "append", "default": []}
    add(
        "--pair",
        help="the languages, such as en-de or en-pt-BR; for all of a folder's locales, the source "
        "language alone (default: en)",
    )
    add("--source", metavar="FILE", help="the text that was translated; a folder holds its own")
    add(
        "--reference",
        metavar="FILE",
        **several,
        help="reference translations; without any, only flags are counted",
    )
    add(
        "--system",
        required=True,
        metavar="NAME=FILE",
        **several,
        help="a system's output, one file for each seed; the first system is the baseline",
    )
    add("--out", type=Path, metavar="DIR", help="the folder for the tables and report.html")
    add("--pdf", action="store_true", help="write the figures as PDF too, and not only as SVG")
    add(
        "--locales",
        **gate.LIST,
        metavar="LOCALE",
        help="diagnose only these of a folder's locales",
    )
    add(
        "--keep-untranslated",
        action="store_true",
        help="in a folder with no reference, score untranslated messages as empty outputs",
    )
    add("--tokenized", action="store_true", help="the text is tokenised already: split at spaces")
    add("--case-sensitive", action="store_true", help="let TER count differences in case")
    add(
        "--edges",
        **gate.EDGES,
        help="the greatest source length in each bucket (default: 10 20 30 40 50)",
    )
    add("--documents", metavar="FILE", help="a document id for each line")
    add("--labels", metavar="FILE", help="a label for each line, to split the results by")
    add("--weights", metavar="FILE", help="a weight for each line, such as its frequency")
    add(
        "--scores",
        metavar=("TOOL", "NAME=FILE"),
        **several,
        help="another tool's score for each line",
    )
    add("--encoding", help="the files' encoding if it is not UTF-8, such as cp1252")
    add("--pyter", action="store_true", help="add pyter3's TER as a second column")
    add(
        "--metric",
        **gate.LIST,
        metavar="NAME",
        help="more metrics to compute, such as a plug-in's",
    )
    add(
        "--semantic",
        **gate.SEMANTIC,
        help="add similarity, and the flags hallucination, addition, omission and wrong_language, "
        "from a multilingual encoder: labse (the default) or small",
    )
    gate.add_precision(parser)
    for metric in ("comet", "cometkiwi"):
        add(
            f"--{metric}-model",
            metavar="NAME_OR_PATH",
            help=f"the checkpoint for --metric {metric}: a name on the Hugging Face Hub, or a path",
        )
    add(
        "--human",
        **gate.LIST,
        metavar="FILE",
        help="human labels for the outputs, to show beside the scores",
    )
    add("--resamples", type=int, metavar="N", help="bootstrap resamples (default: 1000)")
    add("--seed", type=int, metavar="N", help="the random seed of the bootstrap")
    add("--json", action="store_true", help="print JSON in place of the table")
    add(
        "--fail-on",
        nargs="*",
        action="extend",
        metavar="METRIC",
        help="exit 1 if short texts are significantly worse than the baseline's in ter (the "
        "default), chrf, bleu, an error type, a flag, flags, or a TOOL",
    )
    add(
        "--lower-is-better",
        nargs="+",
        default=[],
        metavar="TOOL",
        help="for --fail-on: tools whose lower scores are better",
    )
    gate.add_forbid_arguments(parser)
    add(
        "--assume-aligned",
        action="append_const",
        const="alignment",
        dest="overrule",
        default=[],
        help="the same as --overrule alignment",
    )
    gate.add_overrule(parser)
    parser.set_defaults(command=_run)


def _named(groups: list[list[str]]) -> list[tuple[str, list[str]]]:
    """`a=1 2 b=3` as [(a, [1, 2]), (b, [3])]. A file before any name has the name ''."""
    found: list[tuple[str, list[str]]] = []
    for words in groups:
        name = ""
        for word in words:
            if "=" in word and not Path(word).exists():
                # A name may hold `=` too, if what follows the last one is a file.
                last = Path(word.rpartition("=")[2].partition("::")[0]).exists()
                name, _, word = word.rpartition("=") if last else word.partition("=")
            # The shell does not expand a glob pattern after `NAME=`, so expand it here.
            matches = [] if Path(word).exists() else sorted(glob.glob(word))  # noqa: PTH207
            found.append((name, matches or [word]))
    return found


def _shared(arguments: argparse.Namespace) -> dict[str, Any]:
    """The arguments that one pair and a folder of locales both take."""
    from shortmt.evaluation.inputs import FileName

    # Leaving empty messages out would let `--forbid empty` pass whatever the catalogues hold.
    keep = arguments.keep_untranslated or not {"empty", "flags"}.isdisjoint(arguments.forbid)
    return gate.given(arguments, *gate.SCORING, "pyter") | {
        "systems": [(name, [*map(FileName, files)]) for name, files in _named(arguments.system)],
        "references": [FileName(file) for files in arguments.reference for file in files],
        "metrics": arguments.metric,
        "keep_untranslated": keep,
        "write": False,
    }


def _source_language(arguments: argparse.Namespace) -> str | None:
    """The language from which all locales are diagnosed, or None if `--pair` names two."""
    first = Path(_named(arguments.system)[0][1][0])
    has_locales = first.is_dir() or first.suffix == ".xcstrings" or not first.exists()
    pair = arguments.pair
    if pair is None and not has_locales:
        raise UserError("Give the languages, as in --pair en-de. Only a folder needs none.")
    if pair is None or pair.endswith("-*"):
        return (pair or "en").removesuffix("-*")
    return pair if first.exists() and has_locales and "-" not in pair else None


def _of_locales(arguments: argparse.Namespace, language: str) -> "Gated":
    from shortmt.evaluation.diagnosis.locales import diagnose_locales

    for option in ("documents", "labels", "weights", "scores", "human", "pdf"):
        if getattr(arguments, option):
            raise UserError(f"--{option} cannot be given for a folder of locales. Remove it.")
    return diagnose_locales(
        source=arguments.source, language=language, locales=arguments.locales, **_shared(arguments)
    )


def _of_one_pair(arguments: argparse.Namespace) -> "Gated":
    from shortmt.evaluation.diagnosis.run import diagnose
    from shortmt.evaluation.inputs import FileName

    if arguments.locales:
        raise UserError(
            "--locales chooses among a folder's locales. Remove it, or --pair's target."
        )
    scores: dict[str, dict[str, list[str]]] = {}
    for tool, *words in arguments.scores:
        if not words:
            raise UserError(f"--scores {tool}: write it as --scores TOOL NAME=FILE.")
        for name, files in _named([words]):
            scores.setdefault(tool, {}).setdefault(name, []).extend(map(FileName, files))
    shared = _shared(arguments)
    first = [*shared["references"], shared["systems"][0][1][0]][0]
    if arguments.source is None and not Path(first).is_dir():
        raise UserError("Give the text that was translated: --source FILE.")
    if arguments.pdf and not arguments.out:
        raise UserError("--pdf only applies to --out. Add that, or remove it.")
    own = {key: getattr(arguments, key) for key in ("documents", "labels", "weights", "human")}
    return diagnose(
        arguments.pair, arguments.source or first, scores=scores, pdf=arguments.pdf, **own, **shared
    )


def _run(arguments: argparse.Namespace) -> int:
    start_logging()
    gc.set_threshold(GARBAGE)
    # Processes share the work, and idle threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gate.check_arguments(arguments)
    language = _source_language(arguments)
    found = _of_locales(arguments, language) if language else _of_one_pair(arguments)
    return gate.finish(found, gate.metrics_named(arguments, ["ter"]), arguments)
