"""`shortmt clean`: lists and removes the models that were set aside."""

import argparse
from typing import Any

from shortmt.cli.arguments import STUDY_HELP, open_study


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "clean",
        help="list and remove the models that were set aside",
        description="An edit that needs a new model sets the old one aside, so that undoing the "
        "edit brings it back. This removes those models for good, except any that the study's "
        "next run would use.",
    )
    parser.add_argument("study", metavar="STUDY", help=STUDY_HELP)
    parser.add_argument("-n", "--dry-run", action="store_true", help="only list them")
    parser.set_defaults(command=_clean)


def _clean(arguments: argparse.Namespace) -> None:
    from shortmt.study.models.cleaning import clean

    print(*clean(open_study(arguments.study), arguments.dry_run), sep="\n")
