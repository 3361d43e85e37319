"""`shortmt settings`: prints the reference of a study file's keys."""

import argparse
from typing import Any


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("settings", help="list every key of a study file")
    parser.set_defaults(command=_settings)


def _settings(arguments: argparse.Namespace) -> None:
    from shortmt.study.schema.reference import reference

    print(*reference(), sep="\n")
