"""`shortmt setup`, `run`, `demo`, `fetch`, `show` and `settings`."""

import argparse
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from shortmt.cli.arguments import LENGTH_HELP, STUDY_HELP, find_study, open_study
from shortmt.cli.workflow.process import call, snakemake_command
from shortmt.files import read_json
from shortmt.installation import check_extra, complete, has_fairseq


def add_commands(commands: Any) -> None:
    setup = commands.add_parser("setup", help="install the release of fairseq that studies need")
    setup.set_defaults(command=_setup)

    demo = commands.add_parser("demo", help="run the demo study and print its results")
    demo.set_defaults(command=_demo, study="demo", targets=[])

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
        help="downloads, data, train, tables, report, all, length, or a file",
    )
    run.set_defaults(command=run_study)

    fetch = commands.add_parser(
        "fetch",
        help="download all that a study needs, so that it runs without a network",
        description="Download a study's corpora and pretrained models, and install fairseq if it "
        "is missing. On a cluster, run this on a login node.",
    )
    fetch.add_argument("study", metavar="STUDY", help=STUDY_HELP)
    fetch.set_defaults(command=_fetch)

    show = commands.add_parser("show", help="print a finished study's results")
    show.add_argument("study", metavar="STUDY", help=STUDY_HELP)
    show.add_argument("--length", action="store_true", help=LENGTH_HELP)
    show.set_defaults(command=_show)

    settings = commands.add_parser("settings", help="list every key of a study file")
    settings.set_defaults(command=_settings)


def _setup(arguments: argparse.Namespace) -> None:
    check_extra()
    complete()
    print("fairseq is installed, and studies can run.")


def _settings(arguments: argparse.Namespace) -> None:
    from shortmt.study.reference import reference

    print(*reference(), sep="\n")


def _show(arguments: argparse.Namespace) -> None:
    from shortmt.cli.out_of_date import out_of_date
    from shortmt.report.plain_text import wrapped
    from shortmt.study.layout import LENGTH, Layout
    from shortmt.study.reporting.terminal import study_text

    whole = open_study(arguments.study)
    prefix = LENGTH if arguments.length and whole.length.pairs else ""
    study, layout = whole.part(prefix), Layout.of(whole.name).under(prefix)
    print(study_text(layout))
    made_with = read_json(layout.provenance)["study"]
    now = {"seeds": study.seeds, "systems": [system.name for system in study.systems]}
    then = {"seeds": made_with["seeds"], "systems": [one["name"] for one in made_with["systems"]]}
    for key in (key for key in now if now[key] != then[key]):
        print(f"Warning: these results are of the {key} {then[key]}, and the study has {now[key]}.")
    read = [layout.provenance, layout.report]
    if warning := out_of_date(whole, arguments.study, read, next(iter(study.pairs))):
        print(wrapped(warning, "Warning: "))


def _demo(arguments: argparse.Namespace) -> int:
    status = run_study(arguments)
    if status == 0 and not arguments.passed_on:
        # `make demo` calls a shortmt that is not on the PATH.
        is_hidden = Path(sys.argv[0]).name == "shortmt" and not shutil.which("shortmt")
        shortmt = shlex.quote(sys.argv[0]) if is_hidden else "shortmt"
        print("\nNext, make the advised system a folder that translates anywhere, and try it:")
        print(f"  {shortmt} export demo --out demo-system")
        print(f"  echo 'Delete {{name}}' | {shortmt} translate --system demo-system")
    return status


def _fetch(arguments: argparse.Namespace) -> int:
    from shortmt.study.downloads import incomplete

    file = find_study(arguments.study)
    command = snakemake_command(file, "downloads")
    # Snakemake checks only the download manifests, which may have been copied without the files.
    again = list(map(str, incomplete(study := open_study(arguments.study))))
    complete()
    study.scoring.fetch_models()
    status = call([*command, "--cores", "2", *["--forcerun"] * bool(again), *again], quietly=True)
    if status == 0:
        print("All that the study needs is here, so it can run without a network.")
    return status


def run_study(arguments: argparse.Namespace) -> int:
    from shortmt.study.load import check_syntax

    file = find_study(arguments.study)
    command = snakemake_command(file, *arguments.targets)
    check_syntax(file)
    if not (has_fairseq() or {"-n", "--dry-run"} & set(arguments.passed_on)):
        print("fairseq is missing, so `shortmt setup` comes first.", file=sys.stderr)
        complete()
    # A profile sets the cluster's cores. `--cores all` would limit its jobs to this machine's.
    if not any(word.startswith("--profile") for word in arguments.passed_on):
        command += ["--cores", "all"]
    if arguments.passed_on:
        return call([*command, *arguments.passed_on], quietly=False)
    status = call(command, quietly=True)
    arguments.length = arguments.targets == ["length"]
    if status == 0 and (arguments.length or not arguments.targets):
        _show(arguments)
    return status
