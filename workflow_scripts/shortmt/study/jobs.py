"""The settings of each stage's jobs.

A job is all that its command is told, and it is also the rule's `params`. So no output can depend
on a setting that Snakemake does not watch. Snakemake cannot see into the package: whoever changes
a stage's results raises that stage's `version`.
"""

import json
from typing import Any, ClassVar, Self

from shortmt.study.base import Section
from shortmt.study.buckets import Buckets
from shortmt.study.schema import SPLITS, Corpus, HeldOut, Study
from shortmt.study.settings import (
    Decoding,
    Lstm,
    Memory,
    Model,
    PhraseBased,
    Prepare,
    Probe,
    Scoring,
    Toy,
    Training,
    Uncertainty,
)
from shortmt.study.sources import File
from shortmt.study.systems import Context, Sampling, System


class Names(dict[str, Any]):
    """Stands for a rule's wildcards, outside Snakemake."""

    __getattr__ = dict.__getitem__


class Job(Section):
    version: ClassVar[int]

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        """What the job takes from the study, beside the wildcards that name it."""
        return {}

    @classmethod
    def of(cls, study: Study, wildcards: Any) -> Self:
        named = {key: value for key, value in wildcards.items() if key in cls.model_fields}
        return cls(**named, **cls.settings(study, wildcards))

    def dump(self) -> str:
        # Without defaults, a key that a later release adds makes no stored result stale.
        values = self.model_dump(mode="json", exclude_defaults=True)
        return json.dumps(values, sort_keys=True, separators=(",", ":"))


class PairJob(Job):
    pair: str


class RunJob(PairJob):
    system: str
    seed: int


class SplitJob(RunJob):
    split: HeldOut


class CollectJob(PairJob):
    version = 1
    corpus: Corpus

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        pair = study.pairs[wildcards.pair]
        keys = ("corpus", "hold_out") if pair.corpus else SPLITS
        return {"corpus": Corpus(**{key: getattr(pair, key) for key in keys})}


class FetchJob(CollectJob):
    version = 1


class PrepareJob(PairJob):
    version = 1
    prepare: Prepare

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {"prepare": study.pair(wildcards.pair).prepare}


class ShardJob(PrepareJob):
    shard: int


def _system_of_view(study: Study, view: str) -> System:
    return next(system for system in study.every_system if system.view == view)


class RetrieveJob(PairJob):
    version = 1
    view: str
    split: str
    context: Context
    random: bool
    memory: Memory
    max_tokens: int

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        system = _system_of_view(study, wildcards.view)
        unused = "window" if system.context == "train" else "max_entries"
        return {
            "context": system.context,
            "random": system.random_context,
            "memory": Memory(**study.memory.model_dump(exclude={unused})),
            "max_tokens": study.pair(wildcards.pair).prepare.max_tokens,
        }


class BinarizeJob(PairJob):
    version = 1
    view: str
    joint: bool

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {"joint": study.pair(wildcards.pair).prepare.joint}


class TrainJob(RunJob):
    version = 1
    view: str
    joint: bool
    model: Model
    training: Training
    sampling: Sampling
    buckets: Buckets
    lstm: Lstm | None = None

    def updates(self, pairs: int) -> int:
        """How many updates it makes, given the number of training pairs."""
        return (
            self.lstm.epochs * -(-pairs // self.lstm.batch) if self.lstm else self.training.updates
        )

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        pair, system = study.pair(wildcards.pair), study.system(wildcards.system)
        training, buckets = pair.training, study.buckets
        if system.sampling == "natural":  # Then buckets do not shape the model.
            training, buckets = training.model_copy(update={"max_repeats": None}), Buckets()
        if is_lstm := system.architecture == "lstm":  # The Transformer's settings do not shape it.
            training = Training(
                checkpoint_every=pair.lstm.checkpoint_every, max_repeats=training.max_repeats
            )
        return {
            "view": system.view,
            "joint": pair.prepare.joint,
            "lstm": pair.lstm if is_lstm else None,
            "model": Model() if is_lstm else pair.model,
            "training": training,
            "sampling": system.sampling,
            "buckets": buckets,
        }


class DecodeJob(SplitJob):
    version = 2
    view: str
    decoding: Decoding

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {
            "view": study.system(wildcards.system).view,
            "decoding": study.pair(wildcards.pair).decoding,
        }


class PhraseTrainJob(RunJob):
    version = 1
    phrase_based: PhraseBased

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {"phrase_based": study.phrase_based}


class PhraseDecodeJob(SplitJob):
    version = 1


class AdoptJob(SplitJob):
    version = 1
    files: list[File]

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        runs = (study.system(wildcards.system).hypotheses or {})[wildcards.pair]
        return {"files": getattr(runs[int(wildcards.seed) - 1], wildcards.split)}


class ScoreJob(SplitJob):
    version = 1
    scoring: Scoring
    neural: bool

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {"scoring": study.scoring, "neural": study.system(wildcards.system).kind == "neural"}


class ShortTextsJob(SplitJob):
    view: str
    short: Buckets
    limits: Decoding

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        decoding = study.pair(wildcards.pair).decoding
        return {
            "view": study.system(wildcards.system).view,
            "short": Buckets(edges=study.buckets.edges[:1], unit=study.buckets.unit),
            "limits": Decoding(
                max_length_ratio=decoding.max_length_ratio,
                max_length_extra=decoding.max_length_extra,
                engine=decoding.engine,
            ),
        }


class SearchJob(ShortTextsJob):
    version = 1
    beam: int

    @property
    def beams(self) -> list[int]:
        return [self.beam]


class SearchAllJob(ShortTextsJob):
    version = 1
    beams: list[int]

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return super().settings(study, wildcards) | {"beams": study.swept_beams}


class SweepJob(SplitJob):
    version = 1
    beams: list[int]
    alphas: list[float]
    decoding: Decoding
    scoring: Scoring

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        decoding = study.pair(wildcards.pair).decoding
        return {
            "beams": sorted({*study.sweep.beams, decoding.beam}),
            "alphas": sorted({*study.sweep.alphas, decoding.alpha}),
            "decoding": decoding,
            "scoring": study.scoring,
        }


class CalibrateJob(RunJob):
    version = 1
    case_sensitive: bool

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {"case_sensitive": study.scoring.case_sensitive}


class UncertaintyJob(RunJob):
    version = 1
    view: str
    uncertainty: Uncertainty

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {"view": study.system(wildcards.system).view, "uncertainty": study.uncertainty}


class ToyJob(Job):
    version = 1
    seed: int
    toy: Toy

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {"toy": Toy(**study.toy.model_dump(exclude={"seeds"}))}


class StoppingJob(RunJob):
    version = 1
    view: str

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return {"view": study.system(wildcards.system).view}


class RemainingJob(StoppingJob):
    version = 1
    buckets: Buckets

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        return super().settings(study, wildcards) | {"buckets": study.buckets}


class ProbeJob(StoppingJob):
    version = 1
    probe: Probe
    decoding: Decoding

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        decoding = study.pair(wildcards.pair).decoding
        return super().settings(study, wildcards) | {"probe": study.probe, "decoding": decoding}
