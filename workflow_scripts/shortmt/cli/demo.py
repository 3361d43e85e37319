"""`shortmt demo`: runs the bundled demo, and says what to try next."""

import argparse
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from shortmt.cli.run import run_study


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("demo", help="run the demo study and print its results")
    parser.set_defaults(command=_demo)


def _demo(arguments: argparse.Namespace) -> int:
    status = run_study("demo", passed_on=arguments.passed_on)
    if status == 0 and not arguments.passed_on:
        # `make demo` calls a shortmt that is not on the PATH.
        is_hidden = Path(sys.argv[0]).name == "shortmt" and not shutil.which("shortmt")
        shortmt = shlex.quote(sys.argv[0]) if is_hidden else "shortmt"
        print("\nNext, make the advised system a folder that translates anywhere, and try it:")
        print(f"  {shortmt} export demo --out demo-system")
        print(f"  echo 'Delete {{name}}' | {shortmt} translate --system demo-system")
    return status
