"""The executor for `shortmt doctor`: tests each job with `sbatch --test-only`, and runs none.

Snakemake itself reads the profile and groups the jobs, so the requests are those of a real launch.
"""

import shlex
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from shortmt.cli.workflow import slurm_executor
from shortmt.errors import UserError, suggest
from shortmt.study.cluster import launches, slurm
from shortmt.study.health.doctor import Finding, fault, note, ok

# The options that only name a job or its files.
LABELS = ("--job-name", "--output", "--comment", "-D")


def _rules_of(job: Any) -> str:
    return ", ".join(sorted(job.rules))


def _without_labels(command: str) -> str:
    words = shlex.split(command)
    pairs = pairwise(words)
    kept = (word for before, word in pairs if before not in LABELS and word not in LABELS)
    return " ".join(word for word in kept if word not in ("--parsable", "--export=ALL"))


def _through_submitit(job: Any) -> tuple[str, Callable[[], object]]:
    from shortmt.study.stages import submit

    words = shlex.split(job.params.options)
    threads, text = (words[words.index(option) + 1] for option in ("--threads", "--submit"))
    request = slurm.Request.model_validate_json(text)
    asked = request.model_dump(exclude_none=True) | {"threads": threads}
    shown = " ".join(f"{key}={value}" for key, value in asked.items())
    return shown, partial(submit.rehearse, request, int(threads))


def _check_partition(job: Any, partitions: dict[str, float]) -> None:
    """Refuse a job over its partition's time limit: by default SLURM would queue it for ever."""
    default = next((name for name in partitions if name.endswith("*")), "").rstrip("*")
    limits = {name.rstrip("*"): limit for name, limit in partitions.items()}
    minutes, names = job.resources.get("runtime", 0), job.resources.get("slurm_partition", default)
    for name in str(names).split(","):
        if name not in limits:
            raise UserError(
                f"There is no partition '{name}'. Set `slurm_partition`. {suggest(name, limits)}"
            )
        if 60 * minutes > limits[name]:
            raise UserError(
                f"{_rules_of(job)} asks for {minutes:,} min, and '{name}' allows "
                f"{limits[name] / 60:,.0f}. Lower its `runtime` under `set-resources`, or choose "
                "another partition."
            )


def _verdict(job: Any, shown: str, test: Callable[[], object]) -> Finding | None:
    try:
        test()
    except slurm.JobRefused as refusal:
        if refusal.full_queue:
            return note(
                f"SLURM takes no more of your jobs for now ({refusal.full_queue}), so not every "
                "request could be tested. A launch waits for room. If you have no jobs in the "
                "queue, the limit may be 0: ask the administrators."
            )
        return fault(
            f"SLURM would refuse {_rules_of(job)} ({shown}): "
            f"{refusal.said}. Set the profile's `gpu`, `gpu_model`, `mem_mb` or account to what "
            "`sinfo -a -o '%P %G %m'` and `sshare -U` list."
        )
    return None


class Rehearsal(slurm_executor.Executor):
    def __post_init__(self) -> None:
        super().__post_init__()
        # Snakemake has started no job yet, nor called `onstart`.
        launches.answer(launches.REHEARSAL, list(dict.fromkeys(self._findings())))

    def clean_old_logs(self) -> None:
        """A rehearsal removes nothing."""

    def _submission(self, job: Any) -> tuple[str, Callable[[], object]]:
        """A job's request in words, and a function that tests it."""
        if job.is_local:
            return _through_submitit(job)
        command = self.request(job)
        test = partial(slurm.sbatch, f"{command} --test-only", "#!/bin/sh\ntrue\n")
        return _without_labels(command), test

    def _findings(self) -> Iterator[Finding]:
        jobs = {self.dag.get_job_group(job) or job for job in self.dag.needrun_jobs()}
        sent = [job for job in jobs if not job.is_local or job.name == "train_neural"]
        partitions, tested = slurm.partitions(), set()
        troubled: set[str] = set()
        # Longest jobs first, since only the first fault of each rule is reported.
        for job in sorted(sent, key=lambda job: (-job.resources.get("runtime", 0), job.name)):
            if _rules_of(job) in troubled:
                continue
            try:
                _check_partition(job, partitions)
                shown, test = self._submission(job)
                finding = None if shown in tested else _verdict(job, shown, test)
                tested.add(shown)
            except UserError as error:
                finding = fault(str(error))
            if finding:
                troubled.add(_rules_of(job))
                yield finding
        if sent and not troubled:
            yield ok(
                f"`sbatch --test-only` accepts each of the {len(tested)} different requests of the "
                f"study's {len(sent)} SLURM jobs."
            )
