"""`shortmt status` and `shortmt doctor`."""

import argparse
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.cli.arguments import LENGTH_HELP, STUDY_HELP, find_study
from shortmt.cli.snakemake_process import snakemake_command
from shortmt.errors import UserError
from shortmt.installation import SLURM_PROFILE, check_extra
from shortmt.progress import start_logging

if TYPE_CHECKING:
    from shortmt.health.finding import Finding
    from shortmt.health.pending import Pending
    from shortmt.study.schema import Study


def add_commands(commands: Any) -> None:
    status = commands.add_parser(
        "status",
        help="show where a study stands, and what is left",
        description="Show each run's state, and the jobs, GPU-hours and disk still to come.",
    )
    doctor = commands.add_parser(
        "doctor",
        help="check the environment, GPUs, SLURM and data",
        description="Check that a study can run here. Exits 2 if it finds a fault.",
    )
    for parser, command in ((status, _status), (doctor, _doctor)):
        parser.add_argument(
            "study", metavar="STUDY", nargs="?", default="wmt", help=f"{STUDY_HELP} (default: wmt)"
        )
        parser.add_argument(
            "--config", nargs="+", default=[], metavar="KEY=VALUE", help="as given to Snakemake"
        )
        parser.add_argument("--length", action="store_true", help=LENGTH_HELP)
        parser.set_defaults(command=command)
    doctor.add_argument("--profile", type=Path, help="a SLURM profile's folder (default: slurm)")
    doctor.add_argument("--offline", action="store_true", help="try no address")


def _study(arguments: argparse.Namespace) -> "Study":
    from shortmt.study.load import load

    study = load(find_study(arguments.study), arguments.config)
    return study.part("length" * arguments.length)


def _pending(arguments: argparse.Namespace) -> list["Pending"]:
    from shortmt.health.pending import pending_jobs

    overrides = ["--config", *arguments.config] if arguments.config else []
    command = snakemake_command(find_study(arguments.study), *["length"] * arguments.length)
    return pending_jobs([*command, *overrides])


def _status(arguments: argparse.Namespace) -> None:
    check_extra()
    from shortmt.health.status import status_text

    print(status_text(_study(arguments), _pending(arguments)))


def _findings(arguments: argparse.Namespace) -> Iterator[tuple[str, Iterator["Finding"]]]:
    from shortmt.health import machine, site, sources
    from shortmt.health.finding import fault, note
    from shortmt.health.forecast import forecast
    from shortmt.health.runs import run_states

    study, jobs, ahead = _study(arguments), [], None
    yield "Environment", machine.packages()
    on_slurm = bool(arguments.profile or shutil.which("sbatch") or study.launcher == "submitit")
    here = Path("slurm")  # Where `--profile slurm` looks.
    profile = site.read_profile(
        arguments.profile or (here if (here / "config.yaml").exists() else SLURM_PROFILE)
    )
    asks_for_gpus = on_slurm and bool(site.own_resources(profile, "train_neural").get("gpu"))
    yield "GPUs", machine.gpus(asks_for_gpus)
    yield "Data", sources.sources(study, find_study(arguments.study), arguments.offline)
    try:
        jobs = _pending(arguments)
        ahead = forecast(study, jobs, run_states(study, jobs))
    except UserError as error:
        yield "Workflow", iter([fault(f"It cannot be planned. {error}")])
    yield "Disk", machine.disk(study, ahead)
    absent = note("There is none here, so studies run on this machine.")
    yield "SLURM", site.cluster(study, profile, jobs) if on_slurm else iter([absent])


def _doctor(arguments: argparse.Namespace) -> int:
    from shortmt.report.columns import wrapped

    check_extra()
    start_logging()
    faults = 0
    for title, findings in _findings(arguments):
        print(title)
        for finding in findings:
            print(wrapped(finding.text, f"  {finding.level:<7}"), flush=True)
            faults += finding.level == "FAULT"
    print(f"\n{faults} fault(s)." if faults else "\nNo faults.")
    return 2 if faults else 0
