"""The options with which a command refuses its input or fails a build, and its last steps."""

import argparse
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.errors import UserError
from shortmt.progress import warn
from shortmt.report.plain_text import inert_text, without_commands

if TYPE_CHECKING:
    from shortmt.evaluation.gate.decision import Gated
    from shortmt.evaluation.gate.verdict import GateResult
    from shortmt.evaluation.meta_evaluation.run import MetaEvaluation


LIST: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
"""An option that takes several values, and may be repeated."""
EDGES: dict[str, Any] = {"type": int, "nargs": "+", "metavar": "N"}
SEMANTIC: dict[str, Any] = {"nargs": "?", "const": True, "default": False, "metavar": "MODEL"}
SHARED = ("edges", "encoding", "semantic", "resamples", "seed", "overrule", "out")
"""The options that `diagnose`, `check` and `meta-evaluate` all pass on under their own names."""
SCORING = ("tokenized", "case_sensitive", "precision", "comet_model", "cometkiwi_model")
"""Those that only `diagnose` and `meta-evaluate` do."""


def given(arguments: argparse.Namespace, *own: str) -> dict[str, Any]:
    """Those of `SHARED` and a command's `own` options that are given. Its function has defaults."""
    values = {key: getattr(arguments, key) for key in (*SHARED, *own)}
    return {key: value for key, value in values.items() if value is not None}


def add_precision(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        choices=("auto", "full"),
        help="full keeps the encoder of --semantic in float32 (default: auto, which is bfloat16 "
        "where the processor has it)",
    )


def add_overrule(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overrule",
        **LIST,
        metavar="CHECK",
        help="go on although this check, which a refusal names, doubts the input; the results "
        "record that",
    )


def add_forbid_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--forbid",
        **LIST,
        metavar="FLAG",
        help="exit 1 if any line of any system raises one of these flags, such as placeholder or "
        "repetition; flags stands for all",
    )
    add("--accepted", type=Path, metavar="FILE", help="the flagged lines that a gate lets pass")
    add(
        "--update-accepted",
        action="store_true",
        help="add the lines that --forbid finds to the --accepted file, making it if need be",
    )


def check_arguments(arguments: argparse.Namespace) -> None:
    """Refuse options that do not fit together, before anything is scored."""
    from shortmt.evaluation.gate.lines import check_flags, read_accepted

    if arguments.lower_is_better and arguments.fail_on is None:
        raise UserError("--lower-is-better only applies to --fail-on. Add that, or remove it.")
    if arguments.update_accepted and not (arguments.forbid and arguments.accepted):
        raise UserError("--update-accepted needs --forbid FLAG and --accepted FILE. Add them.")
    if arguments.accepted and arguments.fail_on is None and not arguments.forbid:
        raise UserError("--accepted only applies to --forbid and --fail-on. Add one.")
    check_flags(arguments.forbid)
    if arguments.accepted and (arguments.accepted.exists() or not arguments.update_accepted):
        read_accepted(arguments.accepted)


def metrics_named(arguments: argparse.Namespace, default: Sequence[str]) -> Sequence[str]:
    """What `--fail-on` names. With no name after it, that is `default`."""
    return () if arguments.fail_on is None else arguments.fail_on or default


def _judge(
    found: "Gated", fail_on: Sequence[str], arguments: argparse.Namespace
) -> tuple["GateResult", list[str]]:
    """The verdict, and what to print of it. The accepted file changes only if there is one."""
    from shortmt.evaluation.gate.lines import add_accepted, read_accepted, to_accept

    file, forbid = arguments.accepted, arguments.forbid
    accepted = read_accepted(file) if file and file.exists() else set()
    raised = []
    if arguments.update_accepted:
        texts = (scored for one in found.compared().values() for scored in one.texts)
        raised = [entry for one in texts for entry in to_accept(one, forbid)]
    result = found.gate(
        fail_on, forbid, lower_is_better=arguments.lower_is_better, accepted=accepted.union(raised)
    )
    said = list(result.paragraphs(github=os.environ.get("GITHUB_ACTIONS") == "true"))
    if arguments.update_accepted:
        added = add_accepted(file, raised)
        said.insert(0, f"Added {added:,} accepted line(s) to {file}. Review them there.")
    return result, said


def show(
    found: "Gated | MetaEvaluation",
    arguments: argparse.Namespace,
    said: Sequence[str],
    verdict: "GateResult | None" = None,
) -> None:
    """Print `found`, as JSON with the `verdict`, or as text before the paragraphs `said`."""
    if arguments.json:
        values = found.as_json()
        if verdict:
            values |= verdict.as_json()
            values["overruled"] += (doubt._asdict() for doubt in verdict.overruled)
        print(without_commands(json.dumps(values)))
    else:
        print("\n\n".join(filter(None, [inert_text(found.as_text()), *said])))
    for warning in found.warnings:  # Printed last, so that they are seen.
        warn(inert_text(warning))


def finish(found: "Gated", fail_on: Sequence[str], arguments: argparse.Namespace) -> int:
    """Judge `found`, write it, and print it with the verdict. Return the exit status.

    The gate comes first, so that nothing is written if it refuses.
    """
    result, said = _judge(found, fail_on, arguments) if fail_on or arguments.forbid else (None, [])
    if result:
        found.warnings.extend(doubt.warning for doubt in result.overruled)
    if arguments.out:
        said.append(f"Report: {found.write(arguments.out)}")
    show(found, arguments, said, result)
    return int(bool(result and result.failed))
