"""`shortmt setup`: installs the release of fairseq that studies need."""

import argparse
from typing import Any

from shortmt.installation import check_extra, complete


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("setup", help="install the release of fairseq that studies need")
    parser.set_defaults(command=_setup)


def _setup(arguments: argparse.Namespace) -> None:
    check_extra()
    complete()
    print("fairseq is installed, and studies can run.")
