"""`shortmt power`: the seeds and short test segments that a difference needs."""

import argparse
import math
from pathlib import Path
from typing import Any

from shortmt.cli.arguments import open_study, positive
from shortmt.errors import UserError, suggest
from shortmt.progress import start_logging

TABLE = "power.tsv"


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "power",
        help="work out how many seeds and short test segments a difference needs",
        description="Plan an experiment from the variance seen in a study or a diagnosis.",
    )
    parser.add_argument(
        "results",
        metavar="RESULTS",
        help="a study, its results folder, or the folder that `diagnose --out` wrote",
    )
    parser.add_argument(
        "--difference", type=float, required=True, help="the true difference to show, such as 0.5"
    )
    parser.add_argument("--metric", default="ter", help="default: %(default)s")
    parser.add_argument(
        "--power",
        type=float,
        default=80,
        metavar="PERCENT",
        help="the wanted chance of showing it (default: %(default)s)",
    )
    parser.add_argument(
        "--comparisons",
        type=positive,
        default=1,
        metavar="N",
        help="plan for Holm's correction over this many systems (default: %(default)s)",
    )
    parser.add_argument("--json", action="store_true", help="print the rows as JSON")
    parser.set_defaults(command=_power)


def _table_of(results: str) -> Path:
    folder = Path(results)
    if folder.is_dir():
        for file in (folder / "tables" / TABLE, folder / TABLE):
            if file.is_file():
                return file
        raise UserError(
            f"{folder} has no {TABLE}. Give a study's results folder after `shortmt run`, or the "
            "folder that `shortmt diagnose --out` wrote. Older results need that command again."
        )
    if folder.suffix == ".tsv":
        raise UserError(f"{folder} is a table. Give the folder of the results, or the study.")
    from shortmt.study.health.out_of_date import out_of_date
    from shortmt.study.layout import Layout

    study = open_study(results)
    if not (file := Layout.of(study.name).table("power")).is_file():
        raise UserError(f"There is no {file} yet. `shortmt run {results}` writes it.")
    if stale := out_of_date(study, results, [file]):
        raise UserError(f"{stale} To plan from them as they are, give {file.parent.parent}.")
    return file


def _power(arguments: argparse.Namespace) -> None:
    if not (math.isfinite(arguments.difference) and arguments.difference):
        raise UserError("--difference must be a number other than 0, such as 0.5.")
    if not 50 <= arguments.power < 100:
        raise UserError("--power is in percent. Give 50 or more, and less than 100, such as 80.")
    from shortmt.report.power import power_text, replanned
    from shortmt.statistics.power import COLUMNS, Goal
    from shortmt.tsv import read_table

    start_logging()
    file, columns = _table_of(arguments.results), ["pair", *COLUMNS.split()]
    try:
        table = read_table(file)[columns]
        table = table.astype(dict.fromkeys(columns[4:-1], float))
    except (KeyError, ValueError):
        raise UserError(f"{file} is not as shortmt wrote it. Delete it, and run again.") from None
    if table.empty:
        raise UserError(
            f"{file} is empty. A difference needs two systems, short test segments, and references "
            "or another score."
        )
    metrics = {name.lower(): name for name in table["metric"].dropna()}
    if (metric := metrics.get(arguments.metric.lower())) is None:
        hint = suggest(arguments.metric, metrics.values())
        raise UserError(f"--metric: {file} has no '{arguments.metric}'. {hint}")
    # Holm's method asks most of the clearest difference, and then as much as Bonferroni's.
    goal = Goal(
        abs(arguments.difference), arguments.power / 100, Goal.level / arguments.comparisons
    )
    rows = replanned(table, metric, goal)
    if arguments.json:
        print(rows.to_json(orient="records", force_ascii=False))
    else:
        print("\n".join(power_text(rows, goal)).rstrip())
