"""`shortmt translate`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.cli.arguments import STUDY_HELP, open_study, positive
from shortmt.cli.chosen_run import chosen_run
from shortmt.cli.system_options import (
    SPEC_HELP,
    add_remedy_options,
    add_system_options,
    remedies_from,
    spec_from,
    system_options,
)
from shortmt.errors import UserError
from shortmt.installation import check_extra
from shortmt.parallel import cores
from shortmt.progress import log, start_logging, warn

if TYPE_CHECKING:
    from shortmt.remedies.registry import Named
    from shortmt.translation import OpenSystem


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "translate",
        help="translate text, or fill a catalogue, with any system or one of a study's",
        description="Translate raw text with the system that a SPEC names, or with a study's "
        "system, its remedies and its tuned settings. The remedy protect keeps placeholders and "
        "markup whole, unless you give --remedy none. "
        "Each input line gives one output line, and blank lines stay blank. In a PO or XLIFF "
        "file, the empty messages are filled and marked for review, and the rest is kept.",
        epilog="Exit status: 0; 1 if the output was written, but a line of text has no "
        "translation, or the system gave a blank for a message; 2 for a mistake in the input, or "
        "a system that fails; 3 for a fault in shortmt.",
    )
    add = parser.add_argument
    add("study", nargs="?", metavar="STUDY", help=f"{STUDY_HELP}; not needed with a SPEC")
    add(
        "--pair",
        help="the languages, such as en-de; not needed with a folder or a study of one pair",
    )
    add(
        "--system",
        metavar="SPEC|NAME",
        help=f"{SPEC_HELP}. With a study, one of its systems; default: the one that the report "
        "advises, or else the baseline",
    )
    add("--seed", type=int, help="default: the system's first")
    add("--input", type=Path, metavar="FILE", help="default: standard input")
    add("--output", type=Path, metavar="FILE", help="default: standard output")
    add(
        "--format",
        choices=["text", "po", "xliff"],
        help="the input's format, if its suffix and content mislead",
    )
    add("--encoding", help="the input's encoding, if neither UTF-8 nor UTF-16")
    add("--threads", type=positive, default=cores(), help="default: one for each core")
    add(
        "--context",
        type=Path,
        metavar="FILE",
        help="the body of each input line, for the remedy context, which this switches on",
    )
    add_remedy_options(parser)
    add_system_options(parser)
    parser.set_defaults(command=_run)


def _with_spec(arguments: argparse.Namespace, remedies: "Named") -> "OpenSystem":
    from shortmt.systems.exported import pair_of
    from shortmt.translation import open_system

    if not arguments.system:
        raise UserError(
            "Give a STUDY, or else the languages and a system, as in --pair en-de --system "
            "hf:google-t5/t5-small."
        )
    if arguments.seed is not None:
        raise UserError("--seed chooses one of a study's models, and a SPEC has none. Remove it.")
    spec = spec_from(arguments)
    pair = arguments.pair or pair_of(spec)
    return open_system(spec, pair, threads=arguments.threads, remedies=remedies)


def _with_study(arguments: argparse.Namespace, remedies: "Named") -> "OpenSystem":
    check_extra()
    from shortmt.formats.translatable import PIPED, checked_outputs
    from shortmt.remedies.registry import remedies_named
    from shortmt.study.health.out_of_date import out_of_date
    from shortmt.study.place import Place
    from shortmt.study.stages.translate import open_run

    study, added = open_study(arguments.study), remedies_named(remedies)
    run = chosen_run(study, arguments, "--system")
    checked_outputs(arguments.input, arguments.output)
    log.info("%s", run)
    if warning := out_of_date(study, arguments.study, run.files, run.pair.name):
        warn(warning)
    place, where = Place(run.layout, arguments.threads), arguments.input or PIPED
    return open_run(study, place, run.pair.name, run.system.name, run.seed, added, where)


def _run(arguments: argparse.Namespace) -> int:
    from shortmt.remedies.registry import for_translating
    from shortmt.systems.spec import is_spec

    if arguments.study and arguments.spec_precision:
        raise UserError("A study has its own precision. Set `decoding.precision` in its file.")
    if arguments.study and (is_spec(arguments.system or "") or system_options(arguments)):
        raise UserError(
            "A SPEC and its options take the place of a study. Remove them, or remove "
            f"{arguments.study!r}. A file to translate is given with --input."
        )
    start_logging("translate")
    remedies = for_translating(remedies_from(arguments), arguments.context is not None)
    system = (_with_study if arguments.study else _with_spec)(arguments, remedies)
    found = system.translate_file(
        arguments.input, arguments.output, arguments.format, arguments.encoding, arguments.context
    )
    for note in found.notes:
        log.info("%s", note)
    return int(found.failed)
