"""`shortmt show`: prints a finished study's results."""

from typing import Any

from shortmt.cli.arguments import LENGTH_HELP, STUDY_HELP, open_study
from shortmt.files import read_json
from shortmt.report.plain_text import wrapped


def add_commands(commands: Any) -> None:
    parser = commands.add_parser("show", help="print a finished study's results")
    parser.add_argument("study", metavar="STUDY", help=STUDY_HELP)
    parser.add_argument("--length", action="store_true", help=LENGTH_HELP)
    parser.set_defaults(command=lambda given: show(given.study, given.length))


def show(given_as: str, length: bool) -> None:
    from shortmt.study.health.out_of_date import out_of_date
    from shortmt.study.layout import LENGTH, Layout
    from shortmt.study.reporting.terminal import study_text

    whole = open_study(given_as)
    prefix = LENGTH if length and whole.length.pairs else ""
    study, layout = whole.part(prefix), Layout.of(whole.name).under(prefix)
    print(study_text(layout))
    made_with = read_json(layout.provenance)["study"]
    now = {"seeds": study.seeds, "systems": [system.name for system in study.systems]}
    then = {"seeds": made_with["seeds"], "systems": [one["name"] for one in made_with["systems"]]}
    for key in (key for key in now if now[key] != then[key]):
        print(f"Warning: these results are of the {key} {then[key]}, and the study has {now[key]}.")
    read = [layout.provenance, layout.report]
    if warning := out_of_date(whole, given_as, read, next(iter(study.pairs))):
        print(wrapped(warning, "Warning: "))
