"""`shortmt setup`, `run`, `demo`, `show` and `settings`."""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.errors import UserError, suggest
from shortmt.files import read_json
from shortmt.installation import WORKFLOW as WORKFLOW
from shortmt.installation import check_extra, has_fairseq, install_fairseq

if TYPE_CHECKING:
    from shortmt.study.schema import Study

SHOWN = re.compile(r"\[[a-z][^]]*\] |\d+ of \d+ steps|Nothing to be done")
ROUTINE = re.compile(r"\[\w{3} \w{3} |Finished jobid|Select jobs|Execute \d|\s*$")
LENGTH_HELP = "for the target `length`, in place of the rest of the study"
STUDY_HELP = "a study file, or the name of a bundled study"


def add_commands(commands: Any) -> None:
    setup = commands.add_parser("setup", help="install the release of fairseq that studies need")
    setup.set_defaults(command=_setup)

    demo = commands.add_parser("demo", help="run the demo study and print its results")
    demo.set_defaults(command=_run, study="demo", targets=[])

    run = commands.add_parser(
        "run",
        help="run a study",
        usage="shortmt run STUDY [TARGET ...] [-- SNAKEMAKE ARGS]",
        description="Run a study on all cores, with its results under ./results.",
    )
    run.add_argument("study", metavar="STUDY", help=STUDY_HELP)
    run.add_argument(
        "targets",
        metavar="TARGET",
        nargs="*",
        help="data, train, tables, report, all, length, or a file",
    )
    run.set_defaults(command=_run)

    show = commands.add_parser("show", help="print a finished study's results")
    show.add_argument("study", metavar="STUDY", help=STUDY_HELP)
    show.add_argument("--length", action="store_true", help=LENGTH_HELP)
    show.set_defaults(command=_show)

    settings = commands.add_parser("settings", help="list every key of a study file")
    settings.set_defaults(command=_settings)


def _setup(arguments: argparse.Namespace) -> None:
    check_extra()
    if not has_fairseq():
        install_fairseq()
    print("fairseq is installed, and studies can run.")


def _settings(arguments: argparse.Namespace) -> None:
    from shortmt.study.reference import reference

    print(*reference(), sep="\n")


def find_study(study: str) -> Path:
    bundled = {file.stem: file for file in sorted(WORKFLOW.glob("studies/*.yaml"))}
    bundled["wmt"] = WORKFLOW / "config.yaml"
    if Path(study).is_file():
        return Path(study)
    if study not in bundled:
        near = [*bundled, *map(str, Path(study).parent.glob("*.y*ml"))]
        raise UserError(f"'{study}' is neither a file nor a bundled study. {suggest(study, near)}")
    return bundled[study]


def open_study(study: str) -> "Study":
    from shortmt.study.layout import Layout
    from shortmt.study.load import load
    from shortmt.study.stored import check_format

    found = load(find_study(study))
    check_format(Layout.of(found.name))
    return found


def _show(arguments: argparse.Namespace) -> None:
    from shortmt.report.terminal import study_text
    from shortmt.study.layout import LENGTH, Layout

    study = open_study(arguments.study)
    apart = getattr(arguments, "length", False) and study.length.pairs
    prefix = LENGTH if apart else ""
    study, layout = study.part(prefix), Layout.of(study.name).under(prefix)
    print(study_text(layout))
    made_with = read_json(layout.provenance)["study"]
    now = {"seeds": study.seeds, "systems": [system.name for system in study.systems]}
    then = {"seeds": made_with["seeds"], "systems": [one["name"] for one in made_with["systems"]]}
    for key in (key for key in now if now[key] != then[key]):
        print(f"Warning: these results are of the {key} {then[key]}, and the study has {now[key]}.")


def snakemake_command(file: Path, *targets: str) -> list[str]:
    check_extra()
    options = ["--configfile", str(file), "--snakefile", str(WORKFLOW / "Snakefile")]
    return [sys.executable, "-m", "snakemake", *targets, *options]


def _run(arguments: argparse.Namespace) -> int:
    from shortmt.study.load import check_syntax

    file = find_study(arguments.study)
    command = snakemake_command(file, *arguments.targets)
    check_syntax(file)
    if not (has_fairseq() or {"-n", "--dry-run"} & set(arguments.passed_on)):
        print("fairseq is missing, so `shortmt setup` comes first.", file=sys.stderr)
        install_fairseq()
    # A profile says how many cores a cluster has, and this machine's would hold its jobs back.
    if not any(word.startswith("--profile") for word in arguments.passed_on):
        command += ["--cores", "all"]
    if arguments.passed_on:
        return subprocess.call([*command, *arguments.passed_on])
    status = _call_quietly(command)
    arguments.length = arguments.targets == ["length"]
    if status == 0 and (arguments.length or not arguments.targets):
        _show(arguments)
    return status


def _call_quietly(command: list[str]) -> int:
    """Show what jobs say, and of Snakemake's talk only the count of steps, unless it fails."""
    held: list[str] = []
    refusals: list[str] = []
    with subprocess.Popen(
        [*command, "--quiet", "rules", "host"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as snakemake:
        for line in snakemake.stdout or ():
            if line.startswith("shortmt: "):
                refusals.append(line)
            elif SHOWN.match(line):
                print(line, end="", file=sys.stderr)
            elif not ROUTINE.match(line):
                held.append(line)
    if snakemake.returncode:
        print(*dict.fromkeys(refusals) or held, sep="", end="", file=sys.stderr)
    return 2 if refusals else snakemake.returncode
