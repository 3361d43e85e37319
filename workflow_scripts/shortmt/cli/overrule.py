"""The option `--overrule`, for the commands that check their input."""

import argparse


def add_overrule(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overrule",
        nargs="+",
        action="extend",
        default=[],
        metavar="CHECK",
        help="go on although this check, which a refusal names, doubts the input; the results "
        "record that",
    )
