"""`shortmt check`."""

import argparse
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.cli import gate
from shortmt.cli.arguments import positive
from shortmt.cli.system_options import (
    SPEC_HELP,
    add_remedy_options,
    add_system_options,
    remedies_from,
    spec_from,
)
from shortmt.errors import UserError
from shortmt.progress import start_logging

if TYPE_CHECKING:
    from shortmt.systems.spec import Spec

EPILOG = """\
The variants are capitals, title, lower, stop, colon, ellipsis, bare, space, number, placeholder
and sentence. About nine texts are translated for each string.

Exit status: 0; 1 if --fail-on finds a regression or --forbid a line; 2 for a mistake in the
input, or a system that fails; 3 for a fault in shortmt."""


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "check",
        help="find a live system's failures on short strings, with no reference",
        description="Translate strings, and variants that should not change their meaning.\n"
        "Report the failure rate and consistency, by length and by variant.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--pair", help="the languages, such as en-de or en-pt-BR; an exported folder needs none")
    add(
        "--system",
        required=True,
        action="append",
        metavar="[NAME=]SPEC",
        help=f"{SPEC_HELP}; repeat it to compare systems with the first",
    )
    add(
        "--source",
        metavar="FILE",
        help="your strings, in any format that diagnose reads, or a folder of locales "
        "(default: bundled English strings)",
    )
    add("--out", type=Path, metavar="DIR", help="the folder for the tables and report.html")
    add("--variants", nargs="+", action="extend", metavar="NAME", help="make only these variants")
    add("--sample", type=positive, metavar="N", help="check only N strings, drawn at random")
    add(
        "--edges",
        **gate.EDGES,
        help="the greatest length in each bucket, in words (default: 1 3 6 10)",
    )
    add("--encoding", help="the file's encoding, if neither UTF-8 nor UTF-16")
    add(
        "--semantic",
        **gate.SEMANTIC,
        help="add the scores and flags of a multilingual encoder: labse (the default) or small",
    )
    add("--resamples", type=int, metavar="N", help="bootstrap resamples (default: 1000)")
    add("--seed", type=int, metavar="N", help="the random seed of the bootstrap and the sample")
    add("--threads", type=positive, help="for a model from the hub; default: one for each core")
    add("--json", action="store_true", help="print JSON in place of the tables")
    add(
        "--fail-on",
        nargs="*",
        action="extend",
        metavar="METRIC",
        help="exit 1 if a system is significantly worse than the first in failure and consistency "
        "(the default), a flag, or flags",
    )
    gate.add_forbid_arguments(parser)
    gate.add_overrule(parser)
    add_remedy_options(parser)
    add_system_options(parser)
    parser.set_defaults(command=_run, lower_is_better=[])


def _specs(written: Sequence[str], arguments: argparse.Namespace) -> Iterator["Spec"]:
    """An option goes to the systems that take it. If none does, it is refused."""
    from shortmt.systems.spec import ONLY_FOR, checked_spec

    kinds = [checked_spec(spec, {}, lambda _: "--system").kind for spec in written]
    for spec, kind in zip(written, kinds, strict=True):
        theirs = [
            k for k, takers in ONLY_FOR.items() if kind not in takers and {*kinds} & {*takers}
        ]
        theirs += ["precision"] if arguments.semantic else []  # `check` hands it on.
        own = {f"spec_{key}": None for key in theirs} | {"system": spec}
        own |= {"prompt_file": None} if "prompt" in theirs else {}
        yield spec_from(argparse.Namespace(**vars(arguments) | own))


def _systems(arguments: argparse.Namespace) -> dict[str, "Spec"]:
    # A name ends at the first `=`, and holds no colon. A SPEC has one before any `=`.
    names, written = zip(
        *(re.split(r"(?:^([^:=]*)=)?", one, maxsplit=1)[1:] for one in arguments.system),
        strict=True,
    )
    found: dict[str, Spec] = {}
    for name, spec in zip(names, _specs(written, arguments), strict=True):
        if (name := name or spec.spec) in found:
            raise UserError(f"Two systems would be called {name!r}. Name them: NAME=SPEC.")
        found[name] = spec
    return found


def _run(arguments: argparse.Namespace) -> int:
    from shortmt.evaluation.checking.result import metrics_to_test
    from shortmt.evaluation.checking.run import check
    from shortmt.evaluation.gate.lines import check_counted
    from shortmt.metrics.flags import FLAGS
    from shortmt.metrics.semantic import SEMANTIC_FLAGS
    from shortmt.systems.exported import pair_of

    start_logging()
    gate.check_arguments(arguments)
    systems = _systems(arguments)
    # These mistakes should show before anything is translated.
    fail_on = gate.metrics_named(arguments, ["failure", "consistency"])
    counted = [*FLAGS, *SEMANTIC_FLAGS] if arguments.semantic else list(FLAGS)
    check_counted("--forbid", arguments.forbid, counted)
    metrics_to_test(fail_on, len(systems), counted)
    given = gate.given(arguments, "variants", "sample")
    given["remedies"] = remedies_from(arguments)
    if arguments.semantic and arguments.spec_precision:
        given["precision"] = arguments.spec_precision
    pair = arguments.pair or pair_of(min(systems.values(), key=lambda one: not one.folder))
    found = check(pair, systems, arguments.source, write=False, threads=arguments.threads, **given)
    return gate.finish(found, fail_on, arguments)
