"""`shortmt run`: runs a study through Snakemake."""

import sys
from collections.abc import Sequence
from typing import Any

from shortmt.cli.arguments import STUDY_HELP, find_study
from shortmt.cli.show import show
from shortmt.cli.workflow.process import call, snakemake_command
from shortmt.installation import complete, has_fairseq


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "run",
        help="run a study",
        usage="shortmt run STUDY [TARGET ...] [-- SNAKEMAKE ARGS]",
        description="Run a study on all cores, with its results under ./results.",
    )
    parser.add_argument("study", metavar="STUDY", help=STUDY_HELP)
    parser.add_argument(
        "targets",
        metavar="TARGET",
        nargs="*",
        help="downloads, data, train, tables, report, all, length, or a file",
    )
    parser.set_defaults(
        command=lambda given: run_study(given.study, given.targets, given.passed_on)
    )


def run_study(study: str, targets: Sequence[str] = (), passed_on: Sequence[str] = ()) -> int:
    """`passed_on` are Snakemake's own options. With any, its output is shown whole."""
    from shortmt.study.schema.load import check_syntax

    file = find_study(study)
    command = snakemake_command(file, *targets)
    check_syntax(file)
    if not (has_fairseq() or {"-n", "--dry-run"} & set(passed_on)):
        print("fairseq is missing, so `shortmt setup` comes first.", file=sys.stderr)
        complete()
    # A profile sets the cluster's cores. `--cores all` would limit its jobs to this machine's.
    if not any(word.startswith("--profile") for word in passed_on):
        command += ["--cores", "all"]
    if passed_on:
        return call([*command, *passed_on], quietly=False)
    status = call(command, quietly=True)
    length = list(targets) == ["length"]
    if status == 0 and (length or not targets):
        show(study, length)
    return status
