"""`shortmt status`: where a study stands, and what is left."""

import argparse
from typing import TYPE_CHECKING, Any

from shortmt.cli.arguments import LENGTH_HELP, STUDY_HELP, find_study
from shortmt.cli.workflow.process import snakemake_command
from shortmt.installation import check_extra

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "status",
        help="show where a study stands, and what is left",
        description="Show each run's state, and the jobs, GPU-hours and disk still to come.",
    )
    add_study_arguments(parser)
    parser.set_defaults(command=_status)


def add_study_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments that say which launch is meant. `doctor` takes them too."""
    parser.add_argument(
        "study", metavar="STUDY", nargs="?", default="wmt", help=f"{STUDY_HELP} (default: wmt)"
    )
    parser.add_argument(
        "--config",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="override study keys, as with Snakemake's --config",
    )
    parser.add_argument("--length", action="store_true", help=LENGTH_HELP)


def chosen_study(arguments: argparse.Namespace) -> "Study":
    from shortmt.study.schema.load import load

    study = load(find_study(arguments.study), arguments.config)
    return study.part("length" if arguments.length else "")


def chosen_launch(arguments: argparse.Namespace) -> list[str]:
    targets = ["length"] if arguments.length else []
    overrides = ["--config", *arguments.config] if arguments.config else []
    return [*snakemake_command(find_study(arguments.study), *targets), *overrides]


def _status(arguments: argparse.Namespace) -> None:
    check_extra()
    from shortmt.study.health.obstacles import obstacle_lines
    from shortmt.study.health.pending import pending_jobs
    from shortmt.study.health.status import status_text

    study, jobs = chosen_study(arguments), pending_jobs(chosen_launch(arguments))
    obstacles = obstacle_lines(study, [find_study(arguments.study)], jobs)
    print(status_text(study, jobs), *obstacles, sep="\n")
