"""`shortmt export`."""

import argparse
import shlex
from pathlib import Path
from typing import Any

from shortmt.cli.arguments import STUDY_HELP, open_study, positive
from shortmt.cli.chosen_run import chosen_run
from shortmt.errors import UserError
from shortmt.installation import check_extra
from shortmt.parallel import cores
from shortmt.progress import log, start_logging, warn


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "export",
        help="write a study's system as a folder that translates anywhere",
        description="Write one of a study's systems, with its remedies and tuned settings, as a "
        "folder that `shortmt translate --system DIR` and `shortmt.load` run without the study.",
    )
    add = parser.add_argument
    add("study", metavar="STUDY", help=STUDY_HELP)
    add(
        "system",
        nargs="?",
        metavar="SYSTEM",
        help="default: the one that the report advises, or else the baseline",
    )
    add("--out", type=Path, required=True, metavar="DIR", help="a new folder, or an earlier export")
    add("--pair", help="the languages, such as en-de; a study with one pair needs none")
    add("--seed", type=int, help="default: the system's first")
    add(
        "--with-torch",
        action="store_true",
        help="keep the weights for torch too, for remedies that you add later",
    )
    add(
        "--with-command",
        action="store_true",
        help="let the folder hold the command, its scripts or a whole URL, with any key in them",
    )
    add(
        "--out-of-date",
        action="store_true",
        help="export even if the results no longer fit the study; the card then has no scores",
    )
    add("--threads", type=positive, default=cores(), help="default: one for each core")
    parser.set_defaults(command=_run)


def _run(arguments: argparse.Namespace) -> None:
    check_extra()
    from shortmt.study.exporting.writing import export, refuse_if_unfit
    from shortmt.study.health.out_of_date import out_of_date
    from shortmt.study.jobs import Names
    from shortmt.study.place import Place
    from shortmt.systems.exported import CARD

    start_logging("export")
    study, out = open_study(arguments.study), arguments.out
    for system in (one for one in study.every_system if one.name == arguments.system):
        refuse_if_unfit(system)
    run = chosen_run(study, arguments, "SYSTEM")
    layout, pair, name = run.layout, run.pair, run.system.name
    if not (arguments.system or len(pair.systems) == 1 or layout.table("advice").exists()):
        raise UserError(
            f"The study has no advice yet. Finish it with `shortmt run {arguments.study}`, or "
            "name a SYSTEM."
        )
    scores = [layout.run(pair.name, name, run.seed).hypotheses("test"), layout.table("quality")]
    if stale := out_of_date(study, arguments.study, [*run.files, *scores], pair.name):
        # Every upgrade outdates the tables, but the system that is exported does not rest on them.
        tables = layout.table("quality").parent
        own = [file for file in (*run.files, *scores) if file.parent != tables]
        if not arguments.out_of_date and out_of_date(study, arguments.study, own, pair.name):
            raise UserError(f"{stale} To export them as they are, add --out-of-date.")
        warn(f"{stale} Until then, a model card gets no scores.")
    log.info("%s", run)
    export(
        study,
        Place(layout, arguments.threads),
        Names(pair=pair.name, system=name, seed=run.seed),
        out,
        pair.baseline.listed_as,
        with_torch=arguments.with_torch,
        with_command=arguments.with_command,
        with_scores=not stale,
        as_it_is=arguments.out_of_date,
    )
    spec = study.owner(name).system
    trust = " --trust" if spec and spec.needs_trust else ""
    print(f"Wrote {out}, with its model card in {CARD}. To use it:")
    print(f"  shortmt translate --system {shlex.quote(str(out))}{trust} --input FILE")
