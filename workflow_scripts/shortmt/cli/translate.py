"""`shortmt translate`."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.cli.arguments import STUDY_HELP, choose_pair, open_study, positive
from shortmt.cli.remedy_options import add_remedy_options, remedies_from
from shortmt.cli.system_options import SPEC_HELP, add_system_options, spec_from, system_options
from shortmt.errors import UserError, suggest
from shortmt.installation import check_extra
from shortmt.progress import log, start_logging, warn

if TYPE_CHECKING:
    from shortmt.study.layout import Layout
    from shortmt.study.plan import PairPlan, SystemPlan
    from shortmt.study.schema import Study


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "translate",
        help="translate text, or fill a catalogue, with any system or one of a study's",
        description="Translate raw text with the system that a SPEC names, or with a study's "
        "system, its remedies and its tuned settings. "
        "Each input line gives one output line, and blank lines stay blank. In a PO or XLIFF "
        "file, the empty messages are filled and marked for review, and the rest is kept.",
    )
    add = parser.add_argument
    add("study", nargs="?", metavar="STUDY", help=f"{STUDY_HELP}; not needed with a SPEC")
    add("--pair", help="the languages, such as en-de; a study with one pair needs none")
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
    add("--threads", type=positive, default=os.cpu_count() or 1, help="default: one for each core")
    add(
        "--context",
        type=Path,
        metavar="FILE",
        help="the body of each input line, for the remedy context, which this switches on",
    )
    add_remedy_options(parser)
    add_system_options(parser)
    parser.set_defaults(command=_run)


def _advised(layout: "Layout", pair: "PairPlan", among: list[str]) -> str:
    if layout.table("advice").exists():
        from shortmt.tsv import read_table

        rows = read_table(layout.table("advice"))
        for name in rows[(rows["pair"] == pair.name) & (rows["verdict"] == "advised")]["system"]:
            if name in among:
                return str(name)
    return pair.baseline.name if pair.baseline.name in among else among[0]


def chosen_system(study: "Study", pair: "PairPlan", name: str | None) -> "SystemPlan":
    from shortmt.study.layout import Layout

    able = {one.name: one for one in pair.systems if not study.system(one.name).lacks(["text"])}
    if not able:
        raise UserError(f"{pair.name} has no system that can translate new text. Add a neural one.")
    if name is not None and name not in able:
        raise UserError(
            f"--system: {pair.name} has no '{name}' that can translate. {suggest(name, able)}"
        )
    return able[name or _advised(Layout.of(study.name), pair, list(able))]


def _remedies(arguments: argparse.Namespace) -> dict[str, dict[str, Any]]:
    return ({"context": {}} if arguments.context else {}) | remedies_from(arguments)


def _with_spec(arguments: argparse.Namespace) -> list[str]:
    from shortmt.decoding.live import translate_file

    if not arguments.system or not arguments.pair:
        raise UserError(
            "Give a STUDY, or else the languages and a system, as in --pair en-de --system "
            "hf:google-t5/t5-small."
        )
    if arguments.seed is not None:
        raise UserError("--seed chooses one of a study's models, and a SPEC has none. Remove it.")
    files = arguments.input, arguments.output
    options = {key: getattr(arguments, key) for key in ("format", "encoding", "threads", "context")}
    options["remedies"] = _remedies(arguments)
    return translate_file(arguments.pair, spec_from(arguments), *files, **options).notes


def _with_study(arguments: argparse.Namespace) -> list[str]:
    check_extra()
    from shortmt.cli.out_of_date import out_of_date
    from shortmt.decoding.files import PIPED, checked_outputs, write_translation
    from shortmt.decoding.translate import needed_files, task_of, translator_for
    from shortmt.study.layout import LENGTH, Layout
    from shortmt.study.named_remedies import remedies_named
    from shortmt.study.place import Place
    from shortmt.study.plan import plan

    study, output = open_study(arguments.study), arguments.output
    more = remedies_named(_remedies(arguments))
    pairs = (pair for part in ("", LENGTH) for pair in plan(study.part(part), []))
    layout, pair = Layout.of(study.name), choose_pair(pairs, arguments.pair)
    system = chosen_system(study, pair, arguments.system)
    seed = system.seeds[0] if arguments.seed is None else arguments.seed
    read = needed_files(study, layout, pair.name, system.name, seed)
    for file in read:
        if not file.exists():
            raise UserError(f"{file} is missing. Make it: shortmt run {arguments.study} {file}")
    checked_outputs(arguments.input, output)
    log.info("%s with %s, seed %s", pair.name, system.name, seed)
    read += [] if arguments.system else [layout.table("advice")]
    if warning := out_of_date(study, arguments.study, read, pair.name):
        warn(warning)
    place, where = Place(layout, arguments.threads), arguments.input or PIPED
    translator = translator_for(task_of(study, place, pair.name, system.name, seed, where), more)
    how = arguments.format, arguments.encoding, arguments.context
    return write_translation(arguments.input, output, translator, *how)


def _run(arguments: argparse.Namespace) -> None:
    from shortmt.study.spec import is_spec

    if arguments.study and (is_spec(arguments.system or "") or system_options(arguments)):
        raise UserError(
            "A SPEC and its options take the place of a study. Remove them, or remove "
            f"{arguments.study!r}. A file to translate is given with --input."
        )
    start_logging("translate")
    for note in _with_study(arguments) if arguments.study else _with_spec(arguments):
        log.info("%s", note)
