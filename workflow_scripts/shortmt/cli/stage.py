"""`shortmt stage`: one job of the workflow. Every rule calls this."""

import argparse
import os
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from shortmt.errors import UserError, plainly
from shortmt.progress import log, start_logging

# Each stage's job, and the function that does it, both below `shortmt`.
STAGES = {
    "fetch": ("study.jobs:FetchJob", "corpus.fetch:run"),
    "collect": ("study.jobs:CollectJob", "corpus.collect:run"),
    "tokenize": ("study.jobs:ShardJob", "corpus.shards:tokenize"),
    "learn": ("study.jobs:PrepareJob", "corpus.shards:learn"),
    "segment": ("study.jobs:ShardJob", "corpus.shards:segment"),
    "prepare": ("study.jobs:PrepareJob", "corpus.prepare:run"),
    "retrieve": ("study.jobs:RetrieveJob", "corpus.memory:run"),
    "fragments": ("study.jobs:FragmentsJob", "model.aligner:fragments"),
    "binarize": ("study.jobs:BinarizeJob", "model.binarize:run"),
    "train": ("study.jobs:TrainJob", "model.train:run"),
    "phrase-train": ("study.jobs:PhraseTrainJob", "model.phrase:train"),
    "obtain": ("study.jobs:ObtainJob", "model.obtain:run"),
    "propose": ("study.jobs:ProposeJob", "model.decode:propose"),
    "fit-reward": ("study.jobs:RewardJob", "records.rewards:run"),
    "choose": ("study.jobs:ChooseJob", "model.choosing:run"),
    "decode": ("study.jobs:DecodeJob", "model.decode:decode"),
    "phrase-decode": ("study.jobs:PhraseDecodeJob", "model.phrase:decode"),
    "adopt": ("study.jobs:AdoptJob", "hypotheses.adopt:run"),
    "search": ("study.jobs:SearchJob", "model.decode:search"),
    "search-all": ("study.jobs:SearchAllJob", "model.decode:search"),
    "score": ("study.jobs:ScoreJob", "records.score:score"),
    "sweep": ("study.jobs:SweepJob", "records.score:sweep"),
    "calibrate": ("study.jobs:CalibrateJob", "records.calibration:run"),
    "uncertainty": ("study.jobs:UncertaintyJob", "model.uncertainty:run"),
    "toy": ("study.jobs:ToyJob", "model.toy:run"),
    "probe": ("study.jobs:ProbeJob", "model.probe:run"),
    "remaining": ("study.jobs:RemainingJob", "model.ending:remaining"),
    "stopping": ("study.jobs:StoppingJob", "model.stopping:stopping"),
    "table": ("study.plan:TableJob", "tables.build:run"),
    "report": ("study.plan:ReportJob", "report.study:run"),
    "provenance": ("study.plan:ProvenanceJob", "tables.provenance:run"),
}
NAMING_KEYS = ("table", "pair", "view", "system", "seed", "split", "beam", "shard")


def _load(reference: str) -> Any:
    module, _, name = reference.partition(":")
    return getattr(import_module(f"shortmt.{module}"), name)


def job_class(stage: str) -> Any:
    return _load(STAGES[stage][0])


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "stage",
        help="run one job of the workflow by hand",
        description="Run one job. `snakemake -n -p` prints the command for each.",
    )
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument("--folder", type=Path, required=True, help="the study's results folder")
    parser.add_argument("--job", required=True, help="the job's settings, as JSON")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--processes", type=int, help="training processes (default: one a GPU)")
    parser.add_argument("--mirror", type=Path, nargs="*", default=[], help="folders to search")
    parser.add_argument("--log", type=Path, help="a file to add the messages to")
    parser.add_argument(
        "--requeue", action="store_true", help="training requeues its SLURM job at the time limit"
    )
    parser.add_argument(
        "--submit", metavar="JSON", help="train through submitit, with this request"
    )
    parser.set_defaults(command=_run)


def _label(stage: str, job: Any) -> str:
    keys = [key for key in NAMING_KEYS if hasattr(job, key)]
    if "system" in keys and "view" in keys:
        keys.remove("view")
    parts = (f"{key * (key in ('seed', 'beam', 'shard'))}{getattr(job, key)}" for key in keys)
    return " ".join([stage, *parts])


def _run(arguments: argparse.Namespace) -> None:
    from pydantic import ValidationError

    from shortmt.cluster.attempts import recorded
    from shortmt.cluster.request import Request
    from shortmt.study.layout import Layout
    from shortmt.study.place import Place

    # Numerical libraries read these as they load, and would otherwise take every core.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(arguments.threads)
    try:
        job = job_class(arguments.stage).model_validate_json(arguments.job)
        request = arguments.submit and Request.model_validate_json(arguments.submit)
    except ValidationError as error:
        raise UserError(f"--job is not valid. Copy it from `snakemake -n -p`.\n{error}") from None
    if (request or arguments.requeue) and arguments.stage != "train":
        raise UserError("--submit and --requeue only apply to `train`. Remove them.")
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
        with recorded(place.log) if place.log else nullcontext():
            if request:
                _load("model.submit:run")(job, place, request)
            else:
                _load(STAGES[arguments.stage][1])(job, place)
    except Exception as error:
        # The terminal gets this from `main`; the log must hold the cause too.
        log.handlers = log.handlers[1:]
        if log.handlers:
            log.error("%s", plainly(error) or error, exc_info=not plainly(error))
        raise
