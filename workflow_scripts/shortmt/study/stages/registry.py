"""What the workflow knows of each stage: its jobs' settings, its rule, and what it costs.

The rules, receipts, cost estimates and SLURM groups read this. `running.py` has the function that
does each stage's work. An analysis adds its own stages, with their functions.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.registry import load, merged
from shortmt.study import jobs
from shortmt.study.analysis_base import ANALYSES
from shortmt.study.stages.stage import RUN, CostRate, JobFiles, Stage, one_of

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study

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
# The rules that stand in for a training whose model exists, by its stage and by what is left to do.
LIGHTER_RULES = {
    ("train", "reuse"): "reuse_model",
    ("train", "rescore"): "rescore_model",
    ("phrase-train", "reuse"): "reuse_phrase_model",
}


def _translated_files(files: JobFiles) -> list[Path]:
    split, job = files.names.split, jobs.TranslateJob.of(files.study, files.names)
    reused = [files.owners_run.hypotheses(split)] if job.reuses else []
    return [*files.backend_files, files.data.raw(split, "src"), *reused]


def _translation(neural: bool) -> Stage:
    """The stage that translates raw text, for systems that cannot be decoded from subwords."""

    def systems(study: "Study") -> dict[str, str]:
        names = (s.name for s in study.every_system if s.translates_text)
        return {"system": one_of(n for n in names if study.owner(n).runs_a_model == neural)}

    return Stage(
        jobs.TranslateJob,
        rule="translate_neural" if neural else "translate",
        runs_on="gpu" if neural else "cpu",
        batched=True,
        inputs=_translated_files,
        outputs=lambda files: [files.run.hypotheses(files.names.split)],
        log=f"decode/{RUN}.{{split}}",
        constraints=systems,
    )


def _scored_files(files: JobFiles) -> list[Path]:
    split, job = files.names.split, jobs.ScoreJob.of(files.study, files.names)
    texts = [files.run.hypotheses(split), *(files.data.raw(split, side) for side in ("src", "tgt"))]
    return [*texts, files.data.collected, *([files.run.tokens(split)] if job.neural else [])]


def scored_systems(study: "Study", neural: bool) -> str:
    """A wildcard constraint: `score-neural` takes the place of `score` if a metric runs a model."""
    return one_of(s.name for s in study.every_system if study.scoring.runs_a_model == neural)


# The rates were measured on two cores with 2M synthetic pairs of 22 words a side, and are extended
# linearly. Thot's memory comes from 1,950 pairs of NTREX, and probably overstates large corpora.
_TABLES = CostRate(250, 0.2)  # The largest reads the match of each training pair.
_BUILT_IN = {
    "fetch": Stage(jobs.FetchJob, runs_on="login"),
    "collect": Stage(jobs.CollectJob, rate=CostRate(150, 2, 410)),
    # Words are split on one core for each language, and jieba is given five times Moses' time.
    "tokenize": Stage(jobs.ShardJob, rate=CostRate(600, 10)),
    "learn": Stage(jobs.PrepareJob, rate=CostRate(300, 1)),
    "segment": Stage(jobs.ShardJob, rate=CostRate(400, 3)),
    "prepare": Stage(jobs.PrepareJob, rate=CostRate(400, 10, 930)),
    # Measured for `tm-train`, with a memory of 100,000 entries, on one core.
    "retrieve": Stage(jobs.RetrieveJob, rate=CostRate(400, 15, 460)),
    # Estimated from the number of pairs aligned.
    "fragments": Stage(jobs.FragmentsJob, rate=CostRate(10_000, 45, 20)),
    "binarize": Stage(jobs.BinarizeJob, rate=CostRate(150, 1, 190)),
    "train": Stage(jobs.TrainJob, rule="train_neural", runs_on="gpu", rate=CostRate(600)),
    "phrase-train": Stage(
        jobs.PhraseTrainJob, rule="train_phrase_based", rate=CostRate(110_000, 600, 3000)
    ),
    "obtain": Stage(jobs.ObtainJob, runs_on="login"),
    "decode": Stage(jobs.DecodeJob, rule="decode_neural", runs_on="gpu", batched=True),
    "phrase-decode": Stage(jobs.PhraseDecodeJob, rule="decode_phrase_based", batched=True),
    "adopt": Stage(jobs.AdoptJob, batched=True),
    "propose": Stage(jobs.ProposeJob, runs_on="gpu", batched=True),
    "fit-reward": Stage(jobs.RewardJob, rule="fit_reward"),
    "choose": Stage(jobs.ChooseJob, batched=True),
    "translate": _translation(neural=False),
    "translate-neural": _translation(neural=True),
    "score": Stage(jobs.ScoreJob, batched=True),
    "score-neural": Stage(
        jobs.ScoreJob,
        rule="score_neural",
        runs_on="gpu",
        batched=True,
        inputs=_scored_files,
        outputs=lambda files: [files.run.records(files.names.split)],
        log=f"score/{RUN}.{{split}}",
        constraints=lambda study: {"system": scored_systems(study, neural=True)},
    ),
    # These jobs' classes import the schema, and with it every analysis.
    "table": Stage("study.plan:TableJob", rate=_TABLES),
    "report": Stage("study.plan:ReportJob", rule="page"),
    "figure": Stage("study.figures:FigureJob", rate=_TABLES),
    "provenance": Stage("study.plan:ProvenanceJob"),
}


class _Stages(Mapping[str, Stage]):
    """All stages by name. Neither `shortmt --help` nor a built-in stage's job loads an analysis."""

    @cached_property
    def _all(self) -> dict[str, Stage]:
        return merged("stage", [_BUILT_IN, *(one.stages() for one in ANALYSES.values())])

    def __getitem__(self, name: str) -> Stage:
        stage = _BUILT_IN.get(name) or self._all[name]
        return stage._replace(rule=stage.rule or name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


STAGES = _Stages()


def job_class(stage: str) -> Any:
    return load(STAGES[stage].job)
