"""Runs one job: the function that does its stage's work, and the records that it leaves.

Such a function takes the job and a `Place`. A job imports only its own, as several load torch.
"""

from collections.abc import Sequence
from contextlib import nullcontext

from shortmt.errors import plainly
from shortmt.progress import log, start_logging
from shortmt.registry import load
from shortmt.study.cluster import attempts
from shortmt.study.cluster.slurm import Request
from shortmt.study.jobs import Job
from shortmt.study.place import Place
from shortmt.study.receipts import receipted
from shortmt.study.stages.registry import NAMING_KEYS, STAGES

FUNCTIONS = {
    "fetch": "study.stages.corpus:fetch",
    "collect": "study.stages.corpus:collect",
    "tokenize": "study.stages.corpus:tokenize",
    "learn": "study.stages.corpus:learn",
    "segment": "study.stages.corpus:segment",
    "prepare": "study.stages.corpus:prepare",
    "retrieve": "study.stages.corpus:retrieve",
    "fragments": "study.stages.corpus:fragments",
    "binarize": "study.stages.corpus:binarize",
    "train": "study.stages.train:train",
    "phrase-train": "study.stages.phrase_based:train",
    "obtain": "study.stages.obtain:obtain",
    "decode": "study.stages.decode:decode",
    "phrase-decode": "study.stages.phrase_based:decode",
    "adopt": "study.stages.held_out:adopt",
    "propose": "study.stages.decode:propose",
    "fit-reward": "study.stages.decode:fit_reward",
    "choose": "study.stages.decode:choose",
    "translate": "study.stages.translate:translate",
    "translate-neural": "study.stages.translate:translate",
    "score": "study.stages.score:score",
    "score-neural": "study.stages.score:score",
    "table": "study.tables.build:run",
    "report": "study.stages.report:report",
    "figure": "study.stages.report:figure",
    "provenance": "study.tables.provenance:run",
}
LIGHTER = {"reuse": "study.models.shelf:reuse", "rescore": "study.stages.train:rescore"}


def label_of(stage: str, job: Job) -> str:
    """What the job's messages start with."""
    keys = [key for key in NAMING_KEYS if hasattr(job, key)]
    if "system" in keys and "view" in keys:
        keys.remove("view")
    numbered = ("seed", "beam", "shard")
    parts = (f"{key if key in numbered else ''}{getattr(job, key)}" for key in keys)
    return " ".join([stage, *parts])


def run(
    stage: str,
    job: Job,
    place: Place,
    inputs: Sequence[str],
    outputs: Sequence[str],
    only: str | None,
    request: Request | None,
) -> None:
    """Run a job, and keep its log, state and receipt.

    `only` is what is left of a training whose model exists. A `request` sends one to SLURM.
    """
    start_logging(place.label, place.log)
    try:
        with (
            attempts.recorded(place.log, stage, request) if place.log else nullcontext(),
            receipted(place.layout, stage, job, inputs, outputs),
        ):
            if only:
                load(LIGHTER[only])(job, place)
            elif request:
                load("study.stages.submit:run")(job, place, request)
            else:
                load(STAGES[stage].run or FUNCTIONS[stage])(job, place)
    except Exception as error:
        # `main` prints the error to the terminal, so write it only to the log file here.
        log.handlers = log.handlers[1:]
        if log.handlers:
            log.error("%s", plainly(error) or error, exc_info=not plainly(error))
        raise
