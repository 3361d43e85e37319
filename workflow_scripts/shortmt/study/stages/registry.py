"""The registry of stages, used by the rules, `shortmt stage`, cost estimates and SLURM groups.

The stages that every study has are listed here. Back ends, remedies and analyses add their own.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from re import escape
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from shortmt.registry import load, merged
from shortmt.remedies.registry import REMEDIES
from shortmt.study.analyses import ANALYSES
from shortmt.systems.registry import BACKENDS

if TYPE_CHECKING:
    from shortmt.study.job_files import JobFiles
    from shortmt.study.schema import Study

NAMING_KEYS = (
    "table",
    "pair",
    "view",
    "system",
    "seed",
    "split",
    "beam",
    "shard",
    "variant",
    "figure",
)
RUN = "{pair}.{system}.seed{seed}"


def one_of(names: Iterable[str]) -> str:
    """A wildcard constraint, which matches nothing if there are no names."""
    return "|".join(map(escape, names)) or "(?!)"


class Rate(NamedTuple):
    """A job's cost for each million training pairs, on top of its start-up cost."""

    megabytes: float = 0
    minutes: float = 0
    disk_megabytes: float = 0


class Stage(NamedTuple):
    job: Any
    """The class of its jobs' settings, or `module:name` inside shortmt."""
    run: Any
    """The function that takes a job and a `Place`, or `module:name` inside shortmt."""
    rule: str = ""
    """The name of its Snakemake rule, if that is not the stage's."""
    runs_on: Literal["cpu", "gpu", "login"] = "cpu"
    """`gpu` requests a GPU if there is one. `login` needs the network, so never goes to SLURM."""
    batched: bool = False
    """Whether its jobs are short enough to share one SLURM job with the run's other short jobs."""
    rate: Rate = Rate()
    # A stage that gives `outputs` gets its rule from rules/generated.smk.
    inputs: "Callable[[JobFiles], list[Path]]" = lambda files: []
    outputs: "Callable[[JobFiles], list[Path]] | None" = None
    log: str = ""
    """The name of a job's log, with wildcards. By default it names the stage and the run."""
    constraints: "Callable[[Study], dict[str, str]]" = lambda study: {}


def _translated_files(files: "JobFiles") -> list[Path]:
    split, job = files.names.split, job_class("translate").of(files.study, files.names)
    reused = [files.owners_run.hypotheses(split)] * job.reuses
    return [*files.backend_files, files.data.raw(split, "src"), *reused]


def _translation(neural: bool) -> Stage:
    """The stage that translates raw text, for systems that cannot be decoded from subwords."""

    def systems(study: "Study") -> dict[str, str]:
        names = (s.name for s in study.every_system if s.translates_text)
        return {"system": one_of(n for n in names if study.owner(n).runs_a_model == neural)}

    return Stage(
        "study.jobs:TranslateJob",
        "study.stages.translate:run",
        rule="translate_neural" if neural else "translate",
        runs_on="gpu" if neural else "cpu",
        batched=True,
        inputs=_translated_files,
        outputs=lambda files: [files.run.hypotheses(files.names.split)],
        log=f"decode/{RUN}.{{split}}",
        constraints=systems,
    )


def _scored_files(files: "JobFiles") -> list[Path]:
    split, job = files.names.split, job_class("score-neural").of(files.study, files.names)
    texts = [files.run.hypotheses(split), *(files.data.raw(split, side) for side in ("src", "tgt"))]
    return [*texts, files.data.collected] + [files.run.tokens(split)] * job.neural


def scored_systems(study: "Study", neural: bool) -> str:
    """A wildcard constraint: `score-neural` takes the place of `score` if a metric runs a model."""
    return one_of(s.name for s in study.every_system if study.scoring.runs_a_model == neural)


# docs/performance.md has the measurements behind the rates.
_TABLES = Rate(250, 0.2)  # The largest reads the match of each training pair.
_CORE = {
    "fetch": Stage("study.jobs:FetchJob", "study.stages.fetch:run", runs_on="login"),
    "collect": Stage(
        "study.jobs:CollectJob", "training.corpus.collect:run", rate=Rate(150, 2, 410)
    ),
    # Words are split on one core for each language, and jieba is given five times Moses' time.
    "tokenize": Stage("study.jobs:ShardJob", "training.corpus.shards:tokenize", rate=Rate(600, 10)),
    "learn": Stage("study.jobs:PrepareJob", "training.corpus.shards:learn", rate=Rate(300, 1)),
    "segment": Stage("study.jobs:ShardJob", "training.corpus.shards:segment", rate=Rate(400, 3)),
    "prepare": Stage(
        "study.jobs:PrepareJob", "training.corpus.prepare:run", rate=Rate(400, 10, 930)
    ),
    "binarize": Stage(
        "study.jobs:BinarizeJob", "training.fairseq.binarize:run", rate=Rate(150, 1, 190)
    ),
    "train": Stage(
        "study.jobs:TrainJob", "study.stages.train:run", "train_neural", "gpu", rate=Rate(600)
    ),
    "obtain": Stage("study.jobs:ObtainJob", "study.stages.obtain:run", runs_on="login"),
    "decode": Stage(
        "study.jobs:DecodeJob", "study.stages.decode:decode", "decode_neural", "gpu", batched=True
    ),
    "propose": Stage(
        "study.jobs:ProposeJob", "study.stages.decode:propose", runs_on="gpu", batched=True
    ),
    "choose": Stage("study.jobs:ChooseJob", "study.stages.rerank:run", batched=True),
    "translate": _translation(neural=False),
    "translate-neural": _translation(neural=True),
    "score": Stage("study.jobs:ScoreJob", "study.stages.score:score", batched=True),
    "score-neural": Stage(
        "study.jobs:ScoreJob",
        "study.stages.score:score",
        rule="score_neural",
        runs_on="gpu",
        batched=True,
        inputs=_scored_files,
        outputs=lambda files: [files.run.records(files.names.split)],
        log=f"score/{RUN}.{{split}}",
        constraints=lambda study: {"system": scored_systems(study, neural=True)},
    ),
    "table": Stage("study.plan:TableJob", "study.tables.build:run", rate=_TABLES),
    "report": Stage("study.plan:ReportJob", "study.stages.report:run", "page"),
    "figure": Stage("study.figures:FigureJob", "study.stages.figure:run", rate=_TABLES),
    "provenance": Stage("study.plan:ProvenanceJob", "study.tables.provenance:run"),
}


class _Stages(Mapping[str, Stage]):
    """All stages by name. Neither `shortmt --help` nor a core stage's job loads an extension."""

    @cached_property
    def _all(self) -> dict[str, Stage]:
        added = (one.stages() for kind in (BACKENDS, REMEDIES, ANALYSES) for one in kind.values())
        return merged("stage", [_CORE, *added])

    def __getitem__(self, name: str) -> Stage:
        stage = _CORE.get(name) or self._all[name]
        return stage._replace(rule=stage.rule or name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


STAGES = _Stages()


def job_class(stage: str) -> Any:
    return load(STAGES[stage].job)
