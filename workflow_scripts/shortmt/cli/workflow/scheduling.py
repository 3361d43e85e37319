"""What the rules ask of a scheduler: memory, time, GPUs, and which jobs are batched together."""

import json
import math
import os
import re
from collections.abc import Callable
from shlex import quote
from typing import Any

from shortmt.cli.workflow import patches
from shortmt.gpus import has_gpus
from shortmt.registry import load
from shortmt.study.cluster import costs
from shortmt.study.cluster.launches import REHEARSAL
from shortmt.study.cluster.slurm import CPUS_PER_GPU, Request
from shortmt.study.health.pending import RESCORING
from shortmt.study.schema.study import Study
from shortmt.study.stages.registry import STAGES


def named(wildcards: Any) -> dict[str, str]:
    """Snakemake's wildcards are a list of their values, in which `in` would never find a name."""
    return dict(wildcards.items())


class Scheduling:
    """The part of a `Launch` that decides where and when jobs run. It affects no result."""

    study: Study
    workflow: Any

    def prepare_scheduler(self) -> None:
        patches.require_tested_releases()
        patches.keep_one_timer()
        patches.answer_sigterm_apart()
        if self.workflow.is_main_process:
            # The rehearsal loads sacrebleu and all else that `shortmt doctor` needs.
            chosen = "rehearsal:Rehearsal" if REHEARSAL in os.environ else "slurm_executor:Executor"
            patches.use_executor("slurm", load(f"cli.workflow.{chosen}"))
        for rule in (RESCORING, *(STAGES[name].rule for name in costs.ON_GPU if name != "train")):
            patches.inherit_resources(self.workflow, rule, STAGES["decode"].rule)
        # Training uses every visible GPU, so GPU jobs run one at a time. The executor is not
        # known yet, so a cluster's profile has to set a limit of its own.
        if "gpu_jobs" not in self.workflow.global_resources and has_gpus():
            self.workflow.register_resource("gpu_jobs", 1)

    def training_options(self, wildcards: Any, threads: int, resources: Any) -> str:
        if self.study.launcher == "submitit":
            # The rule runs locally, so Snakemake would cap `threads` at this node's cores.
            options = f"--threads {self.study.resources.model_threads} --submit"
            known = {key: value for key, value in resources.items() if key in Request.model_fields}
            return f"{options} {quote(json.dumps(known, default=str))}"
        # Inside a user's own allocation, a requeue would kill Snakemake too.
        return (
            f"--threads {threads} --requeue"
            if self.workflow.remote_exec
            else f"--threads {threads}"
        )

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
