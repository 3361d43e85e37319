"""`--remedy` and its files, which `translate` and `check` share."""

import argparse
from pathlib import Path
from typing import Any

from shortmt.errors import UserError


def add_remedy_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("remedies that need no training").add_argument
    add(
        "--remedy",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="protect, normalise, guard, lookup, context or contrastive. translate adds protect "
        "unless none is named, and check adds nothing. NAME.KEY=VALUE also "
        "changes a setting, as in guard.encoder=labse or normalise.forms=lower,sentence",
    )
    for name, what in (("memory", "a translation memory"), ("glossary", "a table of terms")):
        text = f"{what} for the remedy lookup, which this switches on; may be repeated"
        add(f"--{name}", type=Path, action="append", metavar="FILE", help=text)


def remedies_from(arguments: argparse.Namespace) -> dict[str, dict[str, Any]]:
    """The settings of each remedy that the user named."""
    found: dict[str, dict[str, Any]] = {}
    for written in arguments.remedy:
        place, has_value, value = written.partition("=")
        name, has_key, key = place.partition(".")
        if bool(has_key) != bool(has_value):
            raise UserError(f"--remedy {written}: write NAME, or NAME.KEY=VALUE.")
        # `protect,guard` is what many will type for two remedies.
        for one in name.split(","):
            found.setdefault(one, {}).update({key: value} if key else {})
    for key in ("memory", "glossary"):
        if files := getattr(arguments, key):
            found.setdefault("lookup", {})[key] = files
            if arguments.encoding:
                found["lookup"].setdefault("encoding", arguments.encoding)
    return found
