"""The stages that turn a pair's collected text into what a model trains on."""

from shortmt.study.jobs import BinarizeJob, PrepareJob, ShardJob
from shortmt.study.place import Place
from shortmt.training.corpus import prepare as preparing
from shortmt.training.corpus import shards
from shortmt.training.fairseq import binarize as binarizing


def tokenize(job: ShardJob, place: Place) -> None:
    shards.tokenize(job.pair, job.prepare, place.data(job), job.shard, place.threads)


def learn(job: PrepareJob, place: Place) -> None:
    shards.learn(job.prepare, place.data(job), place.threads)


def segment(job: ShardJob, place: Place) -> None:
    shards.segment(job.prepare, place.data(job), job.shard)


def prepare(job: PrepareJob, place: Place) -> None:
    preparing.prepare(job.pair, job.prepare, place.data(job), place.threads)


def binarize(job: BinarizeJob, place: Place) -> None:
    data = place.data(job)
    out, remedies = data.binary(job.view), job.applied()
    binarizing.binarize(job.pair, data, job.input_view, out, job.joint, remedies, job.max_tokens)
