"""`shortmt doctor`: checks that a study can run here."""

import argparse
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.cli.arguments import find_study, positive
from shortmt.cli.status import add_study_arguments, chosen_launch, chosen_study
from shortmt.cli.workflow.process import snakemake_command
from shortmt.errors import UserError
from shortmt.gpus import STAND_IN, has_gpus
from shortmt.installation import SLURM_PROFILE, check_extra
from shortmt.progress import start_logging
from shortmt.report.plain_text import wrapped

if TYPE_CHECKING:
    from shortmt.study.health.doctor import Finding
    from shortmt.study.schema.study import Study

LIMITS = ("minutes", "queue_minutes")


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "doctor",
        help="check the environment, GPUs, SLURM and data",
        description="Check that a study can run here. Exits 2 if it finds a fault.",
    )
    add_study_arguments(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--profile", type=Path, help="a SLURM profile's folder (default: slurm)")
    where.add_argument("--local", action="store_true", help="check this machine, and not SLURM")
    parser.add_argument("--offline", action="store_true", help="do not use the network")
    parser.add_argument(
        "--trial", action="store_true", help="also run the study at toy size, and forecast its cost"
    )
    parser.add_argument(
        "--minutes", type=positive, help="the trial's time limit, without the queue (default: 10)"
    )
    parser.add_argument(
        "--queue-minutes",
        type=positive,
        help="the trial's longest wait in the SLURM queue (default: 60)",
    )
    parser.set_defaults(command=_doctor)


def _profile(arguments: argparse.Namespace, study: "Study") -> Path | None:
    """The SLURM profile's folder, or None if the study runs on this machine."""
    has_slurm = arguments.profile or shutil.which("sbatch") or study.launcher == "submitit"
    if arguments.local or not has_slurm:
        return None
    here = Path("slurm")  # Where `--profile slurm` looks.
    return arguments.profile or (here if (here / "config.yaml").exists() else SLURM_PROFILE)


def _section(title: str, findings: Iterable["Finding"]) -> int:
    """Print a section, each finding as soon as it is made, and count its faults."""
    print(title, flush=True)
    faults = 0
    for finding in findings:
        print(wrapped(finding.text, f"  {finding.level:<7}"), flush=True)
        faults += finding.level == "FAULT"
    return faults


def _doctor(arguments: argparse.Namespace) -> int:
    limits = {key: value for key in LIMITS if (value := getattr(arguments, key))}
    if limits and not arguments.trial:
        raise UserError("--minutes and --queue-minutes only apply to a trial. Add --trial.")
    check_extra()
    from shortmt.study.health import doctor, forecast, pending, runs, sizes, trial

    start_logging()
    study = chosen_study(arguments)
    folder, jobs, ahead = _profile(arguments, study), [], None
    faults = _section("Environment", doctor.packages())
    asks_for_gpus = doctor.asks_for_gpus(folder) if folder else False
    faults += _section("GPUs", doctor.gpus(asks_for_gpus))
    file = find_study(arguments.study)
    faults += _section("Data", doctor.sources(study, file, arguments.offline))
    try:
        jobs = pending.pending_jobs(chosen_launch(arguments))
        ahead = forecast.forecast(study, jobs, runs.run_states(study, jobs))
    except UserError as error:
        faults += _section("Workflow", [doctor.fault(f"It cannot be planned. {error}")])
    if warnings := sizes.doubts(study, jobs):
        faults += _section("Study", map(doctor.note, warnings))
    faults += _section("Disk", doctor.disk(study, ahead))
    if folder:
        launch = [*chosen_launch(arguments), "--profile", str(folder)]
        faults += _section("SLURM", doctor.cluster(study, jobs, launch))
    elif not arguments.local:
        absent = doctor.note("There is none here, so studies run on this machine.")
        faults += _section("SLURM", [absent])
    if arguments.trial:
        if arguments.offline:
            os.environ["HF_HUB_OFFLINE"] = "1"
        on_gpu = asks_for_gpus and not os.environ.get(STAND_IN) if folder else has_gpus()
        tried = trial.Trial(study, snakemake_command, folder, on_gpu, **limits)
        faults += _section("Trial", tried.findings())
        if jobs:
            print("", *forecast.forecast_lines(study, jobs, runs.run_states(study, jobs)), sep="\n")
    print(f"\n{faults} fault(s)." if faults else "\nNo faults.")
    return 2 if faults else 0
