"""The inputs and wildcard constraints that depend on the study, so that no rule holds logic."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shortmt.extensions import Kind
from shortmt.formats.prepared import SIDES
from shortmt.study import plan
from shortmt.study.jobs import Names
from shortmt.study.layout import LENGTH, Layout, RunFiles
from shortmt.study.schema.study import Study
from shortmt.study.stages.registry import NAMING_KEYS, STAGES, job_class
from shortmt.study.stages.stage import RUN, JobFiles, one_of


@dataclass(frozen=True)
class GeneratedRule:
    """What rules/generated.smk needs to know of a stage that describes its own files."""

    stage: str
    study: Study
    layout: Layout

    @property
    def name(self) -> str:
        return STAGES[self.stage].rule

    def inputs(self, wildcards: Any) -> list[Path]:
        return STAGES[self.stage].inputs(JobFiles(self.study, self.layout, wildcards))

    @property
    def outputs(self) -> list[Path]:
        patterns = Names({key: f"{{{key}}}" for key in NAMING_KEYS})
        outputs = STAGES[self.stage].outputs
        return outputs(JobFiles(self.study, self.layout, patterns)) if outputs else []

    @property
    def log(self) -> Path:
        by_split = ".{split}" if "{split}" in str(self.outputs[0]) else ""
        return self.layout.log(STAGES[self.stage].log or f"{self.name}/{RUN}{by_split}")

    @property
    def constraints(self) -> dict[str, str]:
        return STAGES[self.stage].constraints(self.study)

    @property
    def threads(self) -> int:
        return self.study.resources.model_threads if STAGES[self.stage].runs_on == "gpu" else 1


@dataclass(frozen=True)
class Wiring:
    """A method that takes `wildcards` is a rule's input function."""

    study: Study
    layout: Layout

    def generated_rules(self) -> list[GeneratedRule]:
        described = (name for name, stage in STAGES.items() if stage.outputs)
        return [GeneratedRule(name, self.study, self.layout) for name in described]

    # Wildcard constraints.

    def systems(self, kind: Kind, **facts: bool) -> str:
        """The systems of `kind` whose attributes match `facts`."""
        return one_of(
            system.name
            for system in self.study.every_system
            if system.kind == kind
            and all(bool(getattr(system, fact)) == value for fact, value in facts.items())
        )

    def views(self) -> str:
        every = self.study.every_system
        return one_of(dict.fromkeys(v for one in every for v in (one.view, one.training_view)))

    def views_with_context(self) -> str:
        return one_of(
            dict.fromkeys(one.view for one in self.study.every_system if one.using("prefix"))
        )

    @property
    def length_prefix(self) -> str:
        """Where the tables and the report of the target `length` lie."""
        return LENGTH if self.study.length.pairs else ""

    # From a study's sources to the text that models read.

    def _job(self, stage: str, wildcards: Any) -> Any:
        return job_class(stage).of(self.study, wildcards)

    def local_files(self, stage: str) -> Callable[[Any], list[Path]]:
        """The input function for the user's files that a stage reads.

        It drops paths with braces, which Snakemake reads as wildcards. Receipts still list them.
        """
        return lambda wildcards: [
            file for file in self._job(stage, wildcards).local_files() if "{" not in str(file)
        ]

    def _shards(self, pair: str) -> list[int]:
        own = self.study.pair(pair)
        return list(own.prepare.numbers) if own.prepare.shards > 1 and own.has_training_text else []

    def tokenized_shards(self, wildcards: Any) -> list[Path]:
        data = self.layout.data(wildcards.pair)
        return [data.tokenized_shard(shard) for shard in self._shards(wildcards.pair)]

    def segmented_shards(self, wildcards: Any) -> list[Path]:
        data, shards = self.layout.data(wildcards.pair), self._shards(wildcards.pair)
        return [*map(data.segmented_shard, shards), data.learned_from_shards] if shards else []

    def retrieval_threads(self, wildcards: Any) -> int:
        return self.study.resources.data_threads if "train" in wildcards.view else 1

    def training_text(self, wildcards: Any) -> list[Path]:
        job = self._job("binarize", wildcards)
        data = self.layout.data(wildcards.pair).with_variant(job.fragments_variant)
        files = [data.inputs(job.input_view, split) for split in ("train", "dev")]
        if job.with_fragments:
            files += (data.fragments(side) for side in (*SIDES, "tsv"))
        if job.remedies:
            files += (data.learned, *(data.raw("train", side) for side in SIDES))
        return files

    # Models, and their translations.

    def _run(self, wildcards: Any, system: str | None = None) -> RunFiles:
        return self.layout.run(wildcards.pair, system or wildcards.system, wildcards.seed)

    def starting_points(self, wildcards: Any) -> list[Path]:
        system = self.study.system(wildcards.system)
        if system.pretrained:
            tuning = self._job("train", wildcards).tuning
            return list(tuning.inputs(self.layout, wildcards.pair, system.base))
        text = self.layout.data(wildcards.pair).binary(system.training_view)
        return [text, self._run(wildcards, system.base).model] if system.base else [text]

    def tuned_weights(self, wildcards: Any) -> list[Path]:
        if (origin := self._job("obtain", wildcards).origin) is None:
            return []
        return [self._run(wildcards).model, self.layout.run(wildcards.pair, origin, 1).pretrained]

    def model_and_text(self, wildcards: Any) -> list[Path]:
        return JobFiles(self.study, self.layout, wildcards).model_inputs(wildcards.split)

    def usual_output(self, wildcards: Any) -> list[Path]:
        is_decoded = self.study.system(wildcards.system).is_decoded_plainly
        return [self._run(wildcards).tokens(wildcards.split)] if is_decoded else []

    def candidates(self, wildcards: Any) -> Path:
        """The n-best lists of the job's split, or else of dev."""
        proposer = self.study.proposer(wildcards.system).name
        return self._run(wildcards, proposer).pool(wildcards.get("split", "dev"))

    def rewards(self, wildcards: Any) -> list[Path]:
        is_fitted = self.study.system(wildcards.system).using("fit")
        return [self._run(wildcards).rewards] if is_fitted else []

    def scored_files(self, wildcards: Any) -> list[Path]:
        return STAGES["score-neural"].inputs(JobFiles(self.study, self.layout, wildcards))

    # What sums the runs up.

    def summed_files(self, stage: str) -> Callable[[Any], list[Path]]:
        """The input function of a table or a figure."""
        return lambda wildcards: self._job(stage, wildcards).inputs(self.layout)

    def examples(self, wildcards: Any) -> list[Path]:
        return list(self._job("report", wildcards).examples(self.layout))

    def tables(self, wildcards: Any) -> list[Path]:
        prefix = wildcards.get("prefix", "")
        names = plan.tables_of(self.study.part(prefix))
        return [self.layout.under(prefix).table(name) for name in names]

    def training_records(self) -> list[Path]:
        return plan.training_records(plan.plan(self.study, []), self.layout)
