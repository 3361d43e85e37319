"""`shortmt rating-sheets` and `shortmt ratings`."""

import argparse
from pathlib import Path
from typing import Any

from shortmt.cli.arguments import STUDY_HELP, choose_pair, open_study, positive
from shortmt.errors import UserError, suggest
from shortmt.progress import start_logging, warn


def add_commands(commands: Any) -> None:
    write = commands.add_parser("rating-sheets", help="write blind sheets for human raters")
    write.add_argument("study", metavar="STUDY", help=STUDY_HELP)
    write.add_argument("--out", type=Path, required=True, help="a new folder for the sheets")
    write.add_argument(
        "--key", type=Path, help="the file that maps rows to systems (default: OUT.key.tsv)"
    )
    write.add_argument("--pair", help="the language pair, if the study has several")
    write.add_argument(
        "--system", action="append", help="a system to rate; may be repeated (default: all)"
    )
    write.add_argument("--raters", type=positive, default=10, help="default: %(default)s")
    write.add_argument("--segments", type=positive, default=100, help="default: %(default)s")
    write.add_argument(
        "--seed", type=positive, default=1, help="the random seed for segments and their order"
    )
    write.add_argument(
        "--out-of-date",
        action="store_true",
        help="write the sheets even if the translations no longer fit the study",
    )
    write.set_defaults(command=_write)

    read = commands.add_parser(
        "ratings", help="read filled rating sheets, and report scores and agreement"
    )
    read.add_argument("sheets", metavar="SHEET", type=Path, nargs="+", help="files or folders")
    read.add_argument("--key", type=Path, required=True, help="the key written with the sheets")
    read.add_argument("--out", type=Path, help="a folder for ratings.tsv and agreement.tsv")
    read.add_argument("--encoding", help="that of CSV or TSV sheets if not UTF-8, such as cp1252")
    read.set_defaults(command=_read)


def _write(arguments: argparse.Namespace) -> None:
    import numpy as np

    from shortmt.evaluation.ratings import choose_items, sheet_outputs, write_sheets
    from shortmt.study.health.out_of_date import out_of_date
    from shortmt.study.layout import Layout
    from shortmt.study.plan import plan
    from shortmt.study.tables.evidence import Evidence
    from shortmt.study.tables.grid_choice import with_chosen

    start_logging()
    study = open_study(arguments.study)
    layout, pair = Layout.of(study.name), choose_pair(plan(study, []), arguments.pair)
    planned, pair = pair, with_chosen(layout, pair)
    known = {system.name: system for system in (pair.baseline, *pair.systems)}
    for wanted in set(arguments.system or ()) - known.keys():
        raise UserError(f"--system: {pair.name} has no system '{wanted}'. {suggest(wanted, known)}")
    names = [system for system in known if system in (arguments.system or known)]
    folder = arguments.out.resolve()
    key = arguments.key or folder.with_name(f"{folder.name}.key.tsv")
    sheet_outputs(folder, key)

    random = np.random.default_rng(arguments.seed)
    try:
        evidence = Evidence(layout, planned, study.buckets, study.statistics)
        groups = choose_items(evidence, [known[n] for n in names], arguments.segments, random)
    except FileNotFoundError as error:
        raise UserError(f"{error.filename} is missing. Finish the study first.") from None
    runs = [run for name in names for run in evidence.runs(known[name]).values()]
    read = [run.hypotheses("test") for run in runs]
    if stale := out_of_date(study, arguments.study, read, pair.name):
        if not arguments.out_of_date:
            raise UserError(f"{stale} To have them rated as they are, add --out-of-date.")
        warn(stale)
    if len(groups) < arguments.segments:
        warn(f"test has only {len(groups)} short segments, so all are used.")
    write_sheets(groups, pair.name, names, arguments.raters, folder, key, random)
    rows = sum(map(len, groups))
    print(f"{arguments.raters} sheets of {rows} rows are in {arguments.out}: one for each rater.")
    print(f"Keep the key, {key}, from them.")


def _read(arguments: argparse.Namespace) -> None:
    import pandas as pd

    from shortmt.evaluation.ratings import agreement, means
    from shortmt.formats.labels.sheets import read_ratings, sheets_in
    from shortmt.formats.text import check_encoding
    from shortmt.report.folder import ResultsFolder

    start_logging()
    inputs = [arguments.key, *sheets_in(arguments.sheets)]
    folder = ResultsFolder.of("ratings", arguments.out, inputs) if arguments.out else None
    if folder:
        folder.check(["ratings", "agreement"])
    check_encoding(arguments.encoding)
    ratings = read_ratings(arguments.sheets, arguments.key, arguments.encoding)
    tables = {"ratings": means(ratings), "agreement": pd.DataFrame([agreement(ratings)])}
    if folder:
        folder.write(tables)
    for table in tables.values():
        print(table.to_string(index=False, na_rep="", float_format="{:.3f}".format), end="\n\n")
    over = "segments and raters" if tables["agreement"]["raters"][0] > 1 else "segments alone"
    print(f"Scores run from 1 to 4. Intervals are 95%, over {over}.")
