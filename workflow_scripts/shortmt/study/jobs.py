"""The settings of each stage's jobs.

A job's command receives these settings and no others, and its receipt stores them. So no output can
depend on a setting whose change would go unnoticed. A change to the package's code is noticed only
through `version`: whoever changes a stage's results raises it, or test_stage_versions.py fails.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field

from shortmt.extensions import Configured
from shortmt.first_defaults import StoredSettings
from shortmt.formats.corpora.settings import File
from shortmt.formats.doubts import OfTexts
from shortmt.formats.prepared import ADDED_PAIRS, SIDES, HeldOut
from shortmt.metrics.registry import METRICS, Scoring
from shortmt.remedies.base import ON_TEXT, Remedy
from shortmt.remedies.finetune import Finetune, PretrainedTuning
from shortmt.remedies.fragments import Fragments
from shortmt.remedies.length_reward import RewardGoal
from shortmt.remedies.mbr import Choice
from shortmt.remedies.memory import Memory
from shortmt.remedies.recipe import Recipe
from shortmt.remedies.registry import REMEDIES
from shortmt.remedies.stored import Retrieval, rerankers
from shortmt.remedies.upsample import Sampling
from shortmt.study.layout import Layout, RunFiles
from shortmt.systems.backends import PhraseBased
from shortmt.systems.registry import BACKENDS
from shortmt.systems.settings import Decoding, HuggingFace, Pretrained
from shortmt.text.buckets import Buckets
from shortmt.training.corpus.settings import Corpus, Prepare
from shortmt.training.settings import Model, Training, TrainingSettings, TuningSettings

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study
    from shortmt.study.schema.systems import System


CATALOGUE = re.compile(r"\.(po|\w*xli?ff?|xcstrings|tmx)(\.(gz|xz|bz2))?$", re.IGNORECASE)


class Names(dict[str, Any]):
    """A stand-in for a rule's wildcards, for use outside Snakemake."""

    __getattr__ = dict.__getitem__


def existing_files(files: Iterable[File]) -> list[Path]:
    """The paths of the local files that exist. A missing file is reported before any job starts."""
    paths = (Path(file.path).expanduser() for file in files if file.path)
    return [path for path in paths if path.is_file()]


def files_in(corpus: Corpus) -> list[File]:
    return [file for source in corpus.sources().values() for file in source.files().values()]


class Job(StoredSettings):
    registries = (BACKENDS, REMEDIES)

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        """The fields that `of` cannot find by their names. `study` is as the system sees it."""
        return {}

    @classmethod
    def of(cls, study: Study, wildcards: Any) -> Self:
        """A field is the wildcard of its name or, if it has no default, the study's section."""
        own = {key: value for key, value in wildcards.items() if key in cls.model_fields}
        seen = study.for_system(own.get("system", ""))
        own |= cls.settings(seen, wildcards)
        for key, field in cls.model_fields.items():
            if key not in own and field.is_required() and key in type(study).model_fields:
                own[key] = seen.section(key, own.get("pair", ""))
        return cls(**own)

    def local_files(self) -> list[Path]:
        """The user's files that the job reads."""
        return []

    def dump(self) -> str:
        """The job for a command line, which the same release reads, and so without defaults."""
        values = self.model_dump(mode="json", exclude_defaults=True)
        return json.dumps(values, sort_keys=True, separators=(",", ":"))


class PairJob(Job):
    pair: str

    @property
    def fragments_variant(self) -> str:
        """Which of the pair's sets of fragments the job writes, or reads as part of its view."""
        view = getattr(self, "view", "").partition(ADDED_PAIRS)[0]
        return str(getattr(self, "variant", view.partition("-fragments")[2]))


class RunJob(PairJob):
    system: str
    seed: int

    def run_in(self, layout: Layout, system: str | None = None) -> RunFiles:
        """The files of its run, or of another system's with the same pair and seed."""
        return layout.run(self.pair, system or self.system, self.seed)


class SplitJob(RunJob):
    split: HeldOut


class CollectJob(PairJob):
    version = 4
    corpus: Corpus
    catalogue_version: int = 0
    """Stands for `version` where only catalogues are read otherwise, so that other text stays."""

    def unused(self) -> dict[str, Any]:
        return {} if self.corpus.corpus else {"corpus": {"hold_out"}}

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        pair = study.pairs[wildcards.pair]
        keys = [key for key in Corpus.model_fields if key != "hold_out" or pair.corpus]
        corpus = Corpus(**{key: getattr(pair, key) for key in keys})
        files = files_in(corpus)
        names = (f".{f.format}" if f.format else f.member or f.path or f.url or "" for f in files)
        is_read = cls is CollectJob and any(map(CATALOGUE.search, names))
        return {"corpus": corpus, "catalogue_version": int(is_read)}

    def local_files(self) -> list[Path]:
        return existing_files(files_in(self.corpus))


class FetchJob(CollectJob):
    version = 1

    def local_files(self) -> list[Path]:
        return []


class PrepareJob(PairJob):
    version = 1
    prepare: Prepare


class ShardJob(PrepareJob):
    shard: int


def short_bucket(study: Study) -> Buckets:
    """The study's buckets with only the first edge, which defines the short texts."""
    return Buckets(edges=study.buckets.edges[:1], unit=study.buckets.unit)


# Jobs store these remedies in fields of their own, from which `applied` makes them again. Users'
# receipts hold those fields, so they cannot change. Any other is stored whole, as `Configured`.
_IN_OWN_FIELDS = ("upsample", "thin", "finetune", "fragments", "memory", "length_reward", "mbr")


def _remedy(name: str, **values: Any) -> Remedy:
    return REMEDIES[name].model_validate(values)


def _configured(
    study: Study, system: System, remedies: Iterable[type[Remedy]]
) -> tuple[Configured, ...]:
    """Those of a system's `remedies` that have no fields of their own, as jobs store them."""
    listed = (one for one in remedies if one.name not in _IN_OWN_FIELDS)
    return tuple(one.of(study.for_system(system.name), system).configured() for one in listed)


def _files_of(remedies: Iterable[Configured]) -> list[Path]:
    return [file for one in remedies for file in one.load(REMEDIES).local_files()]


class RetrieveJob(Retrieval, PairJob):
    version = 1

    def local_files(self) -> list[Path]:
        return self.remedy().local_files()

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        system = next(one for one in study.every_system if one.view == wildcards.view)
        memory = study.for_system(system.name).memory if system.context else Memory()
        unused = "window" if system.context == "train" else "max_entries"
        return {
            "context": system.context,
            "random": system.random_context,
            "memory": Memory(**memory.model_dump(exclude={unused})),
            "max_tokens": study.pair(wildcards.pair).prepare.max_tokens,
            "plug_in": next(iter(_configured(study, system, system.using("prefix"))), None),
        }


class FragmentsJob(PairJob):
    version = 1
    fragments: Fragments
    short: Buckets
    variant: str = ""
    """Tells apart the fragments of systems with settings of their own."""

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        own = study.cutting(wildcards.get("variant", ""))
        return {"fragments": own.fragments, "short": short_bucket(study)}


class BinarizeJob(PairJob):
    version = 1
    view: str
    joint: bool
    remedies: tuple[Configured, ...] = ()
    """The remedies that add training pairs through the hook `added_pairs`."""
    max_tokens: int | None = None

    @property
    def input_view(self) -> str:
        return self.view.partition(ADDED_PAIRS)[0].partition("-fragments")[0]

    @property
    def with_fragments(self) -> bool:
        return self.view.partition(ADDED_PAIRS)[0] != self.input_view

    def applied(self) -> list[Remedy]:
        """The remedies that add pairs, in the order in which they do."""
        own = [_remedy("fragments")] if self.with_fragments else []
        return [*own, *(one.load(REMEDIES) for one in self.remedies)]

    def local_files(self) -> list[Path]:
        return _files_of(self.remedies)

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        prepare = study.pair(wildcards.pair).prepare
        if ADDED_PAIRS not in wildcards.view:
            return {"joint": prepare.joint}
        system = next(one for one in study.every_system if one.training_view == wildcards.view)
        remedies = _configured(study, system, system.using("data"))
        return {"joint": prepare.joint, "remedies": remedies, "max_tokens": prepare.max_tokens}


class Tuning(TuningSettings):
    """The fine-tuning of a pretrained model, as its job stores it."""

    base_seed: int = 1
    """A pretrained base has one seed. A base that is itself fine-tuned has this run's."""
    fragments: bool = False
    """Whether the pair's fragments are added."""
    variant: str = ""
    """Which of the pair's sets of fragments."""
    adding: tuple[Configured, ...] = ()
    """The remedies that add pairs through `added_pairs`."""
    presenting: tuple[Configured, ...] = ()
    """The remedies that change what the model is given, the outermost first."""

    def inputs(self, layout: Layout, pair: str, base: str) -> list[Path]:
        """The result files that the training reads."""
        data = layout.data(pair).with_variant(self.variant)
        files = [layout.run(pair, base, self.base_seed).pretrained, data.segments("train")]
        files += [data.raw(split, side) for split in ("train", "dev") for side in SIDES]
        files += [data.fragments(side) for side in (*SIDES, "tsv") if self.fragments]
        return [*files, data.learned] if self.adding else files

    @classmethod
    def of(cls, study: Study, system: System, seed: Any) -> Self:
        unused = "learning_rate" if system.lora else "lora_learning_rate"
        presenting = (one for one in system.remedies if one.presents())
        return cls(
            settings=PretrainedTuning(**study.finetune.pretrained.model_dump(exclude={unused})),
            lora=system.lora,
            base_seed=seed if study.system(str(system.base)).continues else 1,
            fragments=system.fragments,
            variant=system.variant("fragments"),
            adding=_configured(study, system, system.using("data")),
            presenting=_configured(study, system, presenting),
        )


class TrainJob(RunJob, TrainingSettings):
    version = 1
    stage: ClassVar[str] = "train"
    view: str
    sampling: Sampling
    temperature: float | None = None
    thin: float | None = None
    base: str | None = None
    finetune: Finetune | None = None
    remedies: tuple[Configured, ...] = ()
    tuning: Tuning | None = None

    def applied(self) -> list[Remedy]:
        """The remedies that act on this training, in the order in which they do."""
        found: list[Remedy] = []
        if self.thin:
            found.append(_remedy("thin", thin=self.thin))
        if self.sampling != "natural":
            found.append(_remedy("upsample", sampling=self.sampling, temperature=self.temperature))
        if self.finetune:
            found.append(_remedy("finetune", finetune=True, settings=self.finetune))
        tuning = self.tuning or Tuning()
        if tuning.fragments:
            found.append(_remedy("fragments"))
        stored = {one.name: one for one in (*self.remedies, *tuning.adding, *tuning.presenting)}
        return found + [stored[name].load(REMEDIES) for name in REMEDIES if name in stored]

    def local_files(self) -> list[Path]:
        tuning = self.tuning or Tuning()
        return _files_of((*self.remedies, *tuning.adding, *tuning.presenting))

    def unused(self) -> dict[str, Any]:
        found: dict[str, Any] = {"finetune": {"pretrained"}}
        if self.sampling == "natural" and not self.thin:
            found["buckets"] = set(Buckets.model_fields)
        if self.lstm or self.tuning:
            used = {"max_repeats", "checkpoint_every"} if self.lstm else {"max_repeats"}
            found |= {"model": set(Model.model_fields), "training": {*Training.model_fields} - used}
        if self.tuning:
            rate = "learning_rate" if self.tuning.lora else "lora_learning_rate"
            found["tuning"] = {"settings": {rate}}
        return found

    @property
    def free_keys(self) -> tuple[str, ...]:
        """The keys of `lstm` or `training` that change no update, but only where training ends."""
        if self.tuning:
            return ()
        if self.finetune or self.remedies:  # Their learning rate may depend on the length.
            return "patience", "average"
        return "epochs" if self.lstm else "updates", "patience", "average"

    @property
    def batch_tokens(self) -> int | None:
        if self.lstm:
            return None
        return (self.tuning.settings if self.tuning else self.training).batch_tokens

    def updates(self, pairs: int) -> int:
        """The number of training updates, given the number of training pairs."""
        return self.schedule(pairs, self.applied()).updates

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        pair, system = study.pair(wildcards.pair), study.system(wildcards.system)
        training, buckets = pair.training, study.buckets
        if system.sampling == "natural":  # Without upsampling, buckets do not affect the model.
            training = training.model_copy(update={"max_repeats": None})
            buckets = short_bucket(study) if system.thin else Buckets()
        if is_lstm := system.architecture == "lstm":  # An LSTM ignores Transformer settings.
            training = Training(
                checkpoint_every=pair.lstm.checkpoint_every, max_repeats=training.max_repeats
            )
        own = {key: getattr(system, key) for key in ("sampling", "temperature", "thin", "base")}
        own |= {"view": system.training_view, "buckets": buckets, "joint": pair.prepare.joint}
        if system.pretrained and system.continues:
            return own | {
                "model": Model(),
                "training": Training(max_repeats=training.max_repeats),
                "tuning": Tuning.of(study, system, wildcards.seed),
                "remedies": _configured(study, system, system.using("sampling")),
            }
        finetune = Finetune(**study.finetune.model_dump(exclude={"pretrained"}))
        return own | {
            "finetune": finetune if system.finetune else None,
            "lstm": pair.lstm if is_lstm else None,
            "model": Model() if is_lstm else pair.model,
            "training": training,
            "remedies": _configured(study, system, system.using("sampling", "start", "training")),
        }


class PhraseTrainJob(RunJob):
    version = 1
    stage: ClassVar[str] = "phrase-train"
    phrase_based: PhraseBased
    # What a `TrainJob` has, and this lacks.
    base: ClassVar[None] = None
    batch_tokens: ClassVar[None] = None
    free_keys: ClassVar[tuple[str, ...]] = ()


TrainingJob = TrainJob | PhraseTrainJob


class PhraseDecodeJob(SplitJob):
    version = 2


class ObtainJob(RunJob):
    version = 3
    model: Pretrained
    origin: str | None = None
    """If the run has fine-tuned the model: the system that has the model as it came."""

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        system = study.system(wildcards.system)
        origin = study.origin(system.name).name if system.continues else None
        return {"model": (system.pretrained or {})[wildcards.pair], "origin": origin}

    def local_files(self) -> list[Path]:
        if not isinstance(self.model, HuggingFace):
            return existing_files(File(path=path) for path in self.model.paths.values())
        folder = self.model.folder
        return sorted(filter(Path.is_file, folder.iterdir())) if folder else []


class ModelJob(RunJob):
    """A job that runs a trained or pretrained model."""

    view: str
    pretrained: bool = False

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        owner = study.owner(wildcards.system)
        return {"view": owner.view, "pretrained": owner.pretrained is not None}


class DecodeJob(SplitJob, ModelJob):
    version = 5
    decoding: Decoding
    owner: str | None = None
    """The system that holds the model, if it is another."""

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        system = study.system(wildcards.system)
        own = {"owner": system.base if system.borrows and not system.chooses else None}
        return super().settings(study, wildcards) | own


class ProposeJob(DecodeJob):
    version = 5
    beam: int
    alone: bool = False
    """Whether the run has no plain `decode`, whose output would spare the usual search."""

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        system = study.system(wildcards.system)
        own = {"beam": study.candidates.beam, "owner": system.base if system.borrows else None}
        own["alone"] = not system.is_decoded_plainly
        return super().settings(study, wildcards) | own


class RerankJob(RunJob):
    """A job that reads n-best lists on behalf of a system's remedies."""

    owner: str
    choice: Choice
    own_pool: bool = False
    """Whether the system searches otherwise than its owner, and so has its own n-best lists."""
    remedies: tuple[Configured, ...] = ()

    @property
    def proposer(self) -> str:
        """The system in whose folder the n-best lists lie."""
        return self.system if self.own_pool else self.owner

    def unused(self) -> dict[str, Any]:
        return {} if self.remedies else {"remedies": True}

    def local_files(self) -> list[Path]:
        return _files_of(self.remedies)

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        system, owner = study.system(wildcards.system), study.owner(wildcards.system)
        sharpness = study.candidates.sharpness if system.mbr else 1
        keep_case = study.scoring.case_sensitive
        return super().settings(study, wildcards) | {
            "owner": owner.name,
            "choice": Choice(mbr=system.mbr, sharpness=sharpness, case_sensitive=keep_case),
            "own_pool": study.proposer(system.name).name != owner.name,
            "remedies": _configured(study, system, system.using("choice")),
        }


class RewardJob(RerankJob):
    version = 4
    goal: RewardGoal | None
    buckets: Buckets

    def applied(self) -> list[Remedy]:
        own = [_remedy("length_reward", length_reward=self.goal)] if self.goal else []
        return rerankers(self.choice, False, own + [one.load(REMEDIES) for one in self.remedies])

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        own = {"goal": study.system(wildcards.system).length_reward}
        return super().settings(study, wildcards) | own


class ChooseJob(RerankJob, DecodeJob):
    version = 3
    owner: str
    rewarded: bool

    def applied(self) -> list[Remedy]:
        return rerankers(self.choice, self.rewarded, (one.load(REMEDIES) for one in self.remedies))

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        own = {"rewarded": study.system(wildcards.system).length_reward is not None}
        return super().settings(study, wildcards) | own


class TranslateJob(Recipe, ChooseJob):
    """Translates raw text to raw text, with any back end and remedies."""

    reuses: bool = False
    """Whether the owner's stored output serves for the sources that no remedy changes."""

    def local_files(self) -> list[Path]:
        return [file for _, one in self.extensions() for file in one.local_files()]

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        system, owner = study.system(wildcards.system), study.owner(wildcards.system)
        pair, retrieve = study.pair(wildcards.pair), None
        if system.using("prefix"):
            names = Names(pair=wildcards.pair, view=owner.view, split="test")
            retrieve = RetrieveJob.of(study, names)
        if retrieve and system.context == "pair":  # New text has no references to feed.
            retrieve = retrieve.model_copy(update={"memory": study.memory})
        is_plain = owner.kind == "neural" and owner.is_decoded_plainly and not owner.using("prefix")
        owners = study.for_system(owner.name)
        alike = owners.pair(wildcards.pair).decoding == pair.decoding
        return super().settings(study, wildcards) | {
            "reuses": bool(system.using("around")) and not system.chooses and is_plain and alike,
            "backend": owner.backend_for(wildcards.pair).of(owners, owner).configured(),
            "remedies": _configured(study, system, system.using("choice", *ON_TEXT)),
            "candidates": study.candidates.beam if system.chooses else 0,
            "joint": pair.prepare.joint if pair.has_training_text else None,
            "retrieve": retrieve and dict(retrieve),
        }


class AdoptJob(SplitJob):
    version = 1
    files: list[File]
    overrule: list[OfTexts] = Field(default=[])

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        runs = (study.system(wildcards.system).hypotheses or {})[wildcards.pair]
        files = getattr(runs[int(wildcards.seed) - 1], wildcards.split)
        return {"files": files, "overrule": study.pairs[wildcards.pair].overrule}

    def local_files(self) -> list[Path]:
        return existing_files(self.files)


class ScoreJob(SplitJob):
    version = 4
    scoring: Scoring
    neural: bool
    """Whether the run has token probabilities, which say if an output reached the length limit."""
    metric_versions: dict[str, int] = Field(default={})

    def local_files(self) -> list[Path]:
        metrics = (METRICS[name]() for name in self.scoring.chosen)
        return [file for metric in metrics for file in metric.local_files(self.scoring)]

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        system = study.system(wildcards.system)
        neural = system.kind == "neural" and not system.translates_text
        return {"neural": neural, "metric_versions": study.scoring.metric_versions}
