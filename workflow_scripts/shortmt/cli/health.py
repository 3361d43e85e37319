"""`shortmt status` and `shortmt doctor`."""

import argparse
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.cli.arguments import LENGTH_HELP, STUDY_HELP, find_study, positive
from shortmt.cli.workflow.process import snakemake_command
from shortmt.errors import UserError
from shortmt.installation import SLURM_PROFILE, check_extra
from shortmt.progress import start_logging

if TYPE_CHECKING:
    from shortmt.study.health.doctor import Finding
    from shortmt.study.health.pending import Pending
    from shortmt.study.schema import Study

LIMITS = ("minutes", "queue_minutes")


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
            "--config",
            nargs="+",
            default=[],
            metavar="KEY=VALUE",
            help="override study keys, as with Snakemake's --config",
        )
        parser.add_argument("--length", action="store_true", help=LENGTH_HELP)
        parser.set_defaults(command=command)
    where = doctor.add_mutually_exclusive_group()
    where.add_argument("--profile", type=Path, help="a SLURM profile's folder (default: slurm)")
    where.add_argument("--local", action="store_true", help="check this machine, and not SLURM")
    doctor.add_argument("--offline", action="store_true", help="do not use the network")
    doctor.add_argument(
        "--trial", action="store_true", help="also run the study at toy size, and forecast its cost"
    )
    doctor.add_argument(
        "--minutes", type=positive, help="the trial's time limit, without the queue (default: 10)"
    )
    doctor.add_argument(
        "--queue-minutes",
        type=positive,
        help="the trial's longest wait in the SLURM queue (default: 60)",
    )


def _study(arguments: argparse.Namespace) -> "Study":
    from shortmt.study.load import load

    study = load(find_study(arguments.study), arguments.config)
    return study.part("length" * arguments.length)


def _command(arguments: argparse.Namespace) -> list[str]:
    overrides = ["--config", *arguments.config] if arguments.config else []
    command = snakemake_command(find_study(arguments.study), *["length"] * arguments.length)
    return [*command, *overrides]


def _pending(arguments: argparse.Namespace) -> list["Pending"]:
    from shortmt.study.health.pending import pending_jobs

    return pending_jobs(_command(arguments))


def _status(arguments: argparse.Namespace) -> None:
    check_extra()
    from shortmt.study.health.obstacles import obstacle_lines
    from shortmt.study.health.status import status_text

    study, jobs = _study(arguments), _pending(arguments)
    obstacles = obstacle_lines(study, [find_study(arguments.study)], jobs)
    print(status_text(study, jobs), *obstacles, sep="\n")


def _profile(arguments: argparse.Namespace, study: "Study") -> Path | None:
    """The SLURM profile's folder, or None if the study runs on this machine."""
    has_slurm = arguments.profile or shutil.which("sbatch") or study.launcher == "submitit"
    if arguments.local or not has_slurm:
        return None
    here = Path("slurm")  # Where `--profile slurm` looks.
    return arguments.profile or (here if (here / "config.yaml").exists() else SLURM_PROFILE)


def _trial(
    arguments: argparse.Namespace, study: "Study", folder: Path | None, asks_for_gpus: bool
) -> Iterator["Finding"]:
    from shortmt.gpus import STAND_IN, has_gpus
    from shortmt.study.health import trial

    if arguments.offline:
        os.environ["HF_HUB_OFFLINE"] = "1"
    on_gpu = asks_for_gpus and not os.environ.get(STAND_IN) if folder else has_gpus()
    limits = {key: value for key in LIMITS if (value := getattr(arguments, key))}
    return trial.findings(study, trial.Options(snakemake_command, folder, on_gpu, **limits))


def _findings(
    arguments: argparse.Namespace, study: "Study", jobs: list["Pending"]
) -> Iterator[tuple[str, Iterator["Finding"]]]:
    """Yield each section's title and findings. Also appends the pending jobs to `jobs`."""
    from shortmt.study.health import doctor as machine
    from shortmt.study.health import doctor as site
    from shortmt.study.health import doctor as sources
    from shortmt.study.health.doctor import fault, note
    from shortmt.study.health.forecast import forecast, warnings
    from shortmt.study.health.runs import run_states

    folder, ahead = _profile(arguments, study), None
    yield "Environment", machine.packages()
    profile = site.read_profile(folder) if folder else {}
    asks_for_gpus = bool(int(site.own_resources(profile, "train_neural").get("gpu", 0)))
    yield "GPUs", machine.gpus(asks_for_gpus)
    yield "Data", sources.sources(study, find_study(arguments.study), arguments.offline)
    try:
        jobs += _pending(arguments)
        ahead = forecast(study, jobs, run_states(study, jobs))
    except UserError as error:
        yield "Workflow", iter([fault(f"It cannot be planned. {error}")])
    if doubts := warnings(study, jobs):
        yield "Study", map(note, doubts)
    yield "Disk", machine.disk(study, ahead)
    if folder:
        launch = [*_command(arguments), "--profile", str(folder)]
        yield "SLURM", site.cluster(study, profile, jobs, launch)
    elif not arguments.local:
        yield "SLURM", iter([note("There is none here, so studies run on this machine.")])
    if arguments.trial:
        yield "Trial", _trial(arguments, study, folder, asks_for_gpus)


def _doctor(arguments: argparse.Namespace) -> int:
    from shortmt.report.plain_text import wrapped

    if not arguments.trial and any(getattr(arguments, key) for key in LIMITS):
        raise UserError("--minutes and --queue-minutes only apply to a trial. Add --trial.")
    check_extra()
    start_logging()
    study, jobs, faults = _study(arguments), list["Pending"](), 0
    for title, findings in _findings(arguments, study, jobs):
        print(title, flush=True)
        for finding in findings:
            print(wrapped(finding.text, f"  {finding.level:<7}"), flush=True)
            faults += finding.level == "FAULT"
    if arguments.trial and jobs:
        from shortmt.study.health.forecast import forecast_lines
        from shortmt.study.health.runs import run_states

        print("", *forecast_lines(study, jobs, run_states(study, jobs)), sep="\n")
    print(f"\n{faults} fault(s)." if faults else "\nNo faults.")
    return 2 if faults else 0
