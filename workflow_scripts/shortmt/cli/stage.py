"""`shortmt stage`: one job of the workflow. Every rule calls this."""

import argparse
import os
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from shortmt.errors import UserError, plainly
from shortmt.progress import log, start_logging
from shortmt.sealing import can_open
from shortmt.study.stages.registry import LIGHTER_RULES, NAMING_KEYS, STAGES, job_class


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "stage",
        help="run one job of the workflow by hand",
        description="Run one job. `snakemake -n -p` prints the command for each.",
    )
    parser.add_argument("stage", choices=STAGES, metavar="STAGE", help="such as train or decode")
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
        choices=dict.fromkeys(left for _, left in LIGHTER_RULES),
        help="train nothing: take a stored model, or score its checkpoints again",
    )
    parser.set_defaults(command=_run)


def _label(stage: str, job: Any) -> str:
    keys = [key for key in NAMING_KEYS if hasattr(job, key)]
    if "system" in keys and "view" in keys:
        keys.remove("view")
    numbered = ("seed", "beam", "shard")
    parts = (f"{key if key in numbered else ''}{getattr(job, key)}" for key in keys)
    return " ".join([stage, *parts])


def _run(arguments: argparse.Namespace) -> None:
    from pydantic import ValidationError

    from shortmt.study.cluster.attempts import recorded
    from shortmt.study.cluster.slurm import Request
    from shortmt.study.layout import Layout
    from shortmt.study.place import Place
    from shortmt.study.receipts import receipted
    from shortmt.study.stages import running

    # Numerical libraries read these as they load, and would otherwise take every core.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(arguments.threads)
    if arguments.study and not can_open(arguments.job):  # The job is run by hand.
        from shortmt.study.schema.load import load  # The whole schema, which other jobs do without.

        load(arguments.study)
    try:
        job = job_class(arguments.stage).model_validate_json(arguments.job)
        request = arguments.submit and Request.model_validate_json(arguments.submit)
    except ValidationError as error:
        flag = "--submit" if error.title == "Request" else "--job"
        raise UserError(f"{flag} is not valid. Copy it from `snakemake -n -p`.\n{error}") from None
    if (request or arguments.requeue) and arguments.stage != "train":
        raise UserError("--submit and --requeue only apply to `train`. Remove them.")
    if arguments.only and (arguments.stage, arguments.only) not in LIGHTER_RULES:
        raise UserError(
            f"--only {arguments.only} does not apply to `{arguments.stage}`. Remove it."
        )
    place = Place(
        Layout(arguments.folder, getattr(job, "prefix", "")),
        arguments.threads,
        arguments.processes,
        tuple(arguments.mirror),
        _label(arguments.stage, job),
        arguments.log,
        arguments.requeue,
    )
    start_logging(place.label, place.log)
    try:
        with (
            recorded(place.log, arguments.stage, request) if place.log else nullcontext(),
            receipted(place.layout, arguments.stage, job, arguments.inputs, arguments.outputs),
        ):
            running.run(arguments.stage, job, place, arguments.only, request)
    except Exception as error:
        # `main` prints the error to the terminal, so write it only to the log file here.
        log.handlers = log.handlers[1:]
        if log.handlers:
            log.error("%s", plainly(error) or error, exc_info=not plainly(error))
        raise
