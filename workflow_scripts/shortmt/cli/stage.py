"""`shortmt stage`: one job of the workflow. Every rule calls this."""

import argparse
import os
from pathlib import Path
from typing import Any

from shortmt.errors import UserError, suggest
from shortmt.sealing import can_open


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "stage",
        help="run one job of the workflow by hand",
        description="Run one job. `snakemake -n -p` prints the command for each.",
    )
    parser.add_argument("stage", metavar="STAGE", help="such as train or decode")
    parser.add_argument("--folder", type=Path, required=True, help="the study's results folder")
    parser.add_argument("--job", required=True, help="the job's settings, as JSON")
    parser.add_argument(
        "--study", type=Path, metavar="FILE", help="has in full a SPEC or URL that --job names"
    )
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument(
        "--processes", type=int, help="training processes (default: one for each GPU)"
    )
    parser.add_argument(
        "--mirror", type=Path, nargs="*", default=[], help="folders to search before downloading"
    )
    for side in ("inputs", "outputs"):
        parser.add_argument(
            f"--{side}",
            nargs="*",
            default=[],
            metavar="FILE",
            help=f"the job's {side} inside the results folder, for its receipt",
        )
    parser.add_argument("--log", type=Path, help="a log file to append to")
    parser.add_argument(
        "--requeue", action="store_true", help="training requeues its SLURM job at the time limit"
    )
    parser.add_argument(
        "--submit", metavar="JSON", help="train through submitit, with these SLURM resources"
    )
    parser.add_argument(
        "--only",
        choices=("reuse", "rescore"),
        help="train nothing: take a stored model, or score its checkpoints again",
    )
    parser.set_defaults(command=_run)


def _run(arguments: argparse.Namespace) -> None:
    # Numerical libraries read these as they load, and would otherwise take every core.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(arguments.threads)
    from pydantic import ValidationError

    from shortmt.study.cluster.slurm import Request
    from shortmt.study.layout import Layout
    from shortmt.study.place import Place
    from shortmt.study.stages import running
    from shortmt.study.stages.registry import LIGHTER_RULES, STAGES, job_class

    stage, only = arguments.stage, arguments.only
    if stage not in STAGES:
        raise UserError(f"There is no stage '{stage}'. {suggest(stage, STAGES)}")
    if arguments.study and not can_open(arguments.job):  # The job is run by hand.
        from shortmt.study.schema.load import load

        load(arguments.study)
    try:
        job = job_class(stage).model_validate_json(arguments.job)
        request = Request.model_validate_json(arguments.submit) if arguments.submit else None
    except ValidationError as error:
        flag = "--submit" if error.title == "Request" else "--job"
        raise UserError(f"{flag} is not valid. Copy it from `snakemake -n -p`.\n{error}") from None
    if (request or arguments.requeue) and stage != "train":
        raise UserError("--submit and --requeue only apply to `train`. Remove them.")
    if only and (stage, only) not in LIGHTER_RULES:
        raise UserError(f"--only {only} does not apply to `{stage}`. Remove it.")
    place = Place(
        Layout(arguments.folder, getattr(job, "prefix", "")),
        arguments.threads,
        arguments.processes,
        tuple(arguments.mirror),
        running.label_of(stage, job),
        arguments.log,
        arguments.requeue,
    )
    running.run(stage, job, place, arguments.inputs, arguments.outputs, only, request)
