"""The function that does each stage's work. It takes the job and a `Place`.

A job imports only its own, since several load torch or pandas.
"""

from shortmt.registry import load
from shortmt.study.cluster.slurm import Request
from shortmt.study.jobs import Job
from shortmt.study.place import Place
from shortmt.study.stages.registry import STAGES

FUNCTIONS = {
    "fetch": "study.stages.fetch:run",
    "collect": "training.corpus.collect:run",
    "tokenize": "training.corpus.shards:tokenize",
    "learn": "training.corpus.shards:learn",
    "segment": "training.corpus.shards:segment",
    "prepare": "training.corpus.prepare:run",
    "retrieve": "remedies.memory.retrieval:run",
    "fragments": "remedies.fragments.cutting:fragments",
    "binarize": "training.fairseq.binarize:run",
    "train": "study.stages.train:run",
    "phrase-train": "study.stages.phrase_based:train",
    "obtain": "study.stages.obtain:run",
    "decode": "study.stages.decode:decode",
    "phrase-decode": "study.stages.phrase_based:decode",
    "adopt": "study.stages.adopt:run",
    "propose": "study.stages.decode:propose",
    "fit-reward": "remedies.length_reward.fit:run",
    "choose": "study.stages.rerank:run",
    "translate": "study.stages.translate:run",
    "translate-neural": "study.stages.translate:run",
    "score": "study.stages.score:score",
    "score-neural": "study.stages.score:score",
    "table": "study.tables.build:run",
    "report": "study.stages.report:run",
    "figure": "study.stages.figure:run",
    "provenance": "study.tables.provenance:run",
}


def run(
    stage: str, job: Job, place: Place, only: str | None = None, request: Request | None = None
) -> None:
    """`only` is what is left of a training whose model exists. A `request` sends one to SLURM."""
    if only == "reuse":
        load("study.models.shelf:reuse")(stage, job, place)
    elif only == "rescore":
        load("study.stages.train:rescore")(job, place)
    elif request:
        load("study.stages.submit:run")(job, place, request)
    else:
        load(STAGES[stage].run or FUNCTIONS[stage])(job, place)
