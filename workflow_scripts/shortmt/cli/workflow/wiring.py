"""All that the rules take from a study, so that none holds logic: commands, requests and files."""

import json
import math
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from shortmt import sealing
from shortmt.cli.workflow import patches
from shortmt.extensions import Kind
from shortmt.formats.prepared import SIDES
from shortmt.study import plan
from shortmt.study.cluster import costs
from shortmt.study.cluster.slurm import CPUS_PER_GPU, Request
from shortmt.study.jobs import FetchJob, Names, TranslateJob
from shortmt.study.layout import LENGTH, Layout, RunFiles
from shortmt.study.receipts import inside
from shortmt.study.schema import load
from shortmt.study.schema.study import Study
from shortmt.study.stages.registry import NAMING_KEYS, STAGES, job_class
from shortmt.study.stages.stage import RUN, JobFiles, one_of

CALLING = (FetchJob, TranslateJob)  # These need in full what their settings have sealed.


def named(wildcards: Any) -> dict[str, str]:
    """Snakemake's wildcards are a list of their values, in which `in` would never find a name."""
    return dict(wildcards.items())


class Wiring:
    """Snakemake calls the methods that take `wildcards`, once for each job."""

    def __init__(self, study: Study, files: Sequence[Path], workflow: Any) -> None:
        self.study, self.files, self.workflow = study, files, workflow
        self.layout = Layout.of(study.name)

    def _job(self, stage: str, wildcards: Any) -> Any:
        return job_class(stage).of(self.study, wildcards)

    # A rule's command. Snakemake does not track a parameter whose function takes `output`.

    def params(self, stage: str) -> dict[str, int | Callable[..., str]]:
        def job(wildcards: Any) -> str:
            return str(self._job(stage, wildcards).dump())

        def arguments(wildcards: Any, input: Any, output: Any) -> str:
            words = ["--job", settings := job(wildcards)]
            is_calling = issubclass(job_class(stage), CALLING)
            if self.files and is_calling and sealing.MARK.search(settings):
                words += ["--study", str(self.files[-1])]
            for flag, files in (("--inputs", input), ("--outputs", output)):
                words += [flag, *inside(self.layout, files)]
            return shlex.join(words)

        version = job_class(stage).version
        return {"version": version, "job": job, "arguments": arguments, "shortmt": self._command}

    def _command(self, wildcards: Any, output: Any) -> str:
        """What a rule's command starts with. It names this Python, so no PATH need be set."""
        python = "python" if patches.uses_conda(self.workflow) else shlex.quote(sys.executable)
        return f"{python} -m shortmt stage --folder {self.layout.folder}"

    def mirrors(self, wildcards: Any, output: Any) -> str:
        return shlex.join(map(str, load.mirrors(self.study)))

    def training_options(self, wildcards: Any, threads: int, resources: Any) -> str:
        if self.study.launcher == "submitit":
            # The rule runs locally, so Snakemake would cap `threads` at this node's cores.
            options = f"--threads {self.study.resources.model_threads} --submit"
            known = {key: value for key, value in resources.items() if key in Request.model_fields}
            return f"{options} {shlex.quote(json.dumps(known, default=str))}"
        # Inside a user's own allocation, a requeue would kill Snakemake too.
        requeue = " --requeue" if self.workflow.remote_exec else ""
        return f"--threads {threads}{requeue}"

    # What a rule asks of a scheduler. None of it affects a result.

    def _gpus(self, rule: str) -> int:
        """The GPUs that a profile gives a rule, by `gpu` or by `gres`. One, if it does not say."""
        count, gres = (patches.set_resource(self.workflow, rule, key) for key in ("gpu", "gres"))
        if listed := re.search(r"\bgpu(?::[^:,]+)?:(\d+)(?![\w:.-])", gres):
            return int(listed[1])
        return int(count) if count.isdecimal() else 1

    def resources(self, stage: str) -> dict[str, Any]:
        """Memory and time for SLURM. A profile adds the account, partitions and GPUs."""
        gpus = self._gpus(STAGES[stage].rule)

        def asking(name: str) -> Callable[[Any, int], int]:
            def amount(wildcards: Any, attempt: int) -> int:
                expected = costs.cost(self.study, stage, named(wildcards))
                return costs.request(expected, stage, attempt, gpus)[name]

            return amount

        # Memory and time are unused off a cluster, and computing them slows a dry run by a sixth.
        asked = costs.IN_TURN in self.workflow.global_resources or self.study.launcher == "submitit"
        found: dict[str, Any] = {name: asking(name) for name in ("mem_mb", "runtime") if asked}
        if asked and stage in costs.ON_GPU:
            shared = math.ceil(self.study.resources.model_threads / max(1, gpus))
            found["cpus_per_gpu"] = max(CPUS_PER_GPU, shared)
        if stage in costs.ON_GPU and not (stage == "train" and self.study.launcher == "submitit"):
            found["gpu_jobs"] = 1
        return found | ({costs.IN_TURN: 1} if stage in costs.GROUPED else {})

    def group(self, stage: str) -> Callable[[Any], str | None]:
        def name(wildcards: Any) -> str | None:
            found = costs.group_of(stage, named(wildcards))
            if not found or costs.IN_TURN not in self.workflow.global_resources:
                return None
            patches.join_group(self.workflow, found)
            return found

        return name

    # The rules of the stages that declare their files in Python.

    def inputs(self, stage: str) -> Callable[[Any], list[Path]]:
        return lambda wildcards: STAGES[stage].inputs(JobFiles(self.study, self.layout, wildcards))

    def outputs(self, stage: str) -> list[Path]:
        """Their patterns, or nothing if the stage has a rule of its own."""
        patterns = Names({key: f"{{{key}}}" for key in NAMING_KEYS})
        outputs = STAGES[stage].outputs
        return outputs(JobFiles(self.study, self.layout, patterns)) if outputs else []

    def log_name(self, stage: str) -> str:
        by_split = ".{split}" if "{split}" in str(self.outputs(stage)[0]) else ""
        return STAGES[stage].log or f"{STAGES[stage].rule}/{RUN}{by_split}"

    def threads(self, stage: str) -> int:
        return self.study.resources.model_threads if STAGES[stage].runs_on == "gpu" else 1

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
