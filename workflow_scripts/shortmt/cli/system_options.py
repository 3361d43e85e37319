"""The options of a SPEC, and `--remedy` with its files, which `translate` and `check` share."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.cli.arguments import positive
from shortmt.errors import UserError

if TYPE_CHECKING:
    from shortmt.systems.spec import Spec


SPEC_HELP = (
    "command:COMMAND, openai:URL, libretranslate:URL, hf:NAME, python:MODULE:FUNCTION or an "
    "exported folder, such as hf:google-t5/t5-small"
)


def _json_object(text: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise argparse.ArgumentTypeError('this is not a JSON object, such as {"temperature": 1}')
    return found


# By the key of `Spec` that each sets: the type, the name of the value, and the help.
OPTIONS: dict[str, tuple[Any, str, str]] = {
    "model": (str, "NAME", "the model that a chat server is asked for; default: its only one"),
    "prompt": (str, "TEMPLATE", "a language model's prompt, with {text}, {source} and {target}"),
    "max_tokens": (positive, "N", "the most tokens in an answer; default: by the source's length"),
    "request": (_json_object, "JSON", "more fields for each request to a server"),
    "revision": (str, "NAME", "a hub model's commit; for others, a label to reuse answers by"),
    "prefix": (str, "TEXT", "text put before each source of an encoder-decoder"),
    "beam": (positive, "N", "a hub model's beam size; default: 4, or 1 if it is prompted"),
    "precision": (
        str,
        "auto|full",
        "full keeps a model in float32; default: auto",
    ),
    "source_code": (str, "CODE", "the system's own code for the source language"),
    "target_code": (str, "CODE", "the system's own code for the target language"),
    "key_variable": (str, "NAME", "default: OPENAI_API_KEY or LIBRETRANSLATE_API_KEY"),
    "batch_size": (positive, "N", "the most strings in one call"),
    "concurrency": (positive, "N", "how many requests are open at once"),
    "timeout": (float, "SECONDS", "for one call; default: 120 for a server, 600 for a command"),
    "retries": (int, "N", "how often a request is repeated if the server is busy; default: 4"),
}


def _flag(key: str) -> str:
    return "--system" if key == "spec" else f"--{key.replace('_', '-')}"


def add_system_options(parser: argparse.ArgumentParser) -> None:
    """Add all but `--system` itself, whose help and need differ from command to command."""
    group = parser.add_argument_group("options of a SPEC")
    for key, (kind, value, text) in OPTIONS.items():
        group.add_argument(_flag(key), dest=f"spec_{key}", type=kind, metavar=value, help=text)
        if key == "prompt":
            group.add_argument("--prompt-file", type=Path, metavar="FILE", help="holds the prompt")
    group.add_argument("--no-cache", action="store_true", help="neither reuse nor keep answers")
    group.add_argument(
        "--trust",
        dest="spec_trust",
        action="store_const",
        const=True,
        help="let an exported folder run its command or function, or call its server",
    )


def system_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that the user gave, as keys of `Spec`."""
    given = {key: getattr(arguments, f"spec_{key}") for key in (*OPTIONS, "trust")}
    if arguments.prompt_file:
        if given["prompt"] is not None:
            raise UserError("Give either --prompt or --prompt-file.")
        from shortmt.formats.text import whole_text

        given["prompt"] = whole_text(arguments.prompt_file)
    given["cache"] = False if arguments.no_cache else None
    return {key: value for key, value in given.items() if value is not None}


def spec_from(arguments: argparse.Namespace) -> "Spec":
    """`--system` and its options, checked. Nothing is called or loaded."""
    from shortmt.systems.spec import checked_spec

    return checked_spec(arguments.system, system_options(arguments), _flag)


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
