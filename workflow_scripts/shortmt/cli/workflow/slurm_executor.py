"""Snakemake's SLURM executor, with its ways of submitting and watching jobs replaced.

The plugin still reads the profile's settings, checks accounts and builds the `sbatch` command.
"""

import asyncio
import os
import threading
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from pathlib import Path
from shlex import quote
from typing import Any

import snakemake_executor_plugin_slurm as plugin
from snakemake_executor_plugin_slurm.submit_string import get_submit_command
from snakemake_executor_plugin_slurm.utils import get_job_wildcards
from snakemake_executor_plugin_slurm.validation import (
    validate_or_get_slurm_job_id,
    validate_slurm_extra,
)
from snakemake_interface_common.exceptions import WorkflowError
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo

from shortmt.errors import UserError
from shortmt.study.cluster import slurm

# How long a job may be in neither the queue nor accounting, which lags, before it counts as failed.
SECONDS_UNKNOWN = 600


def _limits_of(job: Any) -> tuple[Any, ...]:
    """The job's account, partition and QOS, which decide the queue limits that apply to it."""
    return tuple(job.resources.get(key) for key in ("slurm_account", "slurm_partition", "qos"))


def _placement(resources: Any) -> str:
    """`sbatch` options for one node and its GPUs. The plugin refuses types like `a100-80gb`."""
    if resources.get("nodes", 1) != 1:
        raise UserError(
            "A job runs on one node, so remove `nodes` from the profile. To train on several, set "
            "`submitit_nodes` there and `launcher: submitit` in the study."
        )
    options = [] if "nodes" in resources.keys() else ["--nodes=1"]  # noqa: SIM118
    model = resources.get("gpu_model")
    if count := resources.get("gpu", 1 if model else 0):
        options.append(f"--gpus={model}:{count}" if model else f"--gpus={count}")
    if gres := resources.get("gres"):
        options.append(f"--gres={gres}")
    return " ".join(map(quote, options))


class Executor(plugin.Executor):  # type: ignore[misc]
    def __init__(self, workflow: Any, logger: Any) -> None:
        self._locators = slurm.locators()
        self._held: list[Any] = []  # Jobs that wait for room in the queue, oldest first.
        self._submitting = threading.Lock()
        self._accounts: dict[Any, str] = {}
        # Both `squeue` and `sacct` are always used, so the plugin's advice on them does not apply.
        workflow.executor_settings.status_command = None
        super().__init__(workflow, logger)

    def __post_init__(self) -> None:
        # Inside a job the plugin has just unset SLURM_CONF, which its `sinfo` calls need.
        os.environ.update(self._locators, SINFO_ALL="1")
        super().__post_init__()

    def get_python_executable(self) -> str:
        # Without `exec`, SIGTERM would end the shell, and the job with it, before a checkpoint.
        return f"exec {quote(super().get_python_executable())}"

    def additional_general_args(self) -> str:
        """Run a job's steps one at a time, directly in the batch script.

        The plugin would start each through `srun` and another Snakemake, without SLURM_CONF.
        """
        return "--jobs 1"

    def log_of(self, job: Any) -> Path:
        kind = "group" if job.is_group() else "rule"
        return Path(self.slurm_logdir, f"{kind}_{job.name}", get_job_wildcards(job), "%j.log")

    def request(self, job: Any) -> str:
        """The `sbatch` command for a job. `shortmt doctor` tests this same command."""
        settings, wildcards = self.workflow.executor_settings, get_job_wildcards(job)
        account = job.resources.get("slurm_account")
        try:
            validate_slurm_extra(job)
            if account not in self._accounts:
                self._accounts[account] = next(self.get_account_arg(job))
            names = {
                "run_uuid": self.run_uuid,
                "slurm_logfile": self.log_of(job),
                "comment_str": f"rule_{job.name}_wildcards_{wildcards}"
                if wildcards
                else f"rule_{job.name}",
                "account": self._accounts[account],
                "partition": self.get_partition_arg(job),
                "workdir": self.workflow.workdir_init,
            }
            excluded = (settings.exclude_failed_nodes or "").replace(",", " ").split()
            command = get_submit_command(job, names, settings, excluded)
        except WorkflowError as error:
            raise UserError(" ".join(str(error).split())) from None
        return f"{command} {_placement(job.resources)}"

    def run_jobs(self, jobs: Iterable[Any]) -> None:
        for job in jobs:
            self.run_job_pre(job)
            self.run_job(job)

    def run_job(self, job: Any) -> None:
        with self._submitting:
            if _limits_of(job) in map(_limits_of, self._held):
                self._held.append(job)
            elif limit := self._submit(job):
                self.logger.info(f"SLURM takes no more jobs for now ({limit}), so some wait here.")
                self._held.append(job)

    def _submit(self, job: Any) -> str | None:
        """Submit a job. If the queue is full, return the name of the limit that was reached."""
        log = self.log_of(job)
        try:
            log.parent.mkdir(parents=True, exist_ok=True)
            said = slurm.sbatch(self.request(job), f"#!/bin/sh\n{self.format_job_exec(job)}\n")
            number = validate_or_get_slurm_job_id(said.strip().partition(";")[0], said)
        except (UserError, WorkflowError, OSError) as error:
            if isinstance(error, slurm.JobRefused) and error.full_queue:
                return error.full_queue
            self.logger.error(f"{job.name} was not submitted. {error}")
            self.report_job_error(SubmittedJobInfo(job))
            return None
        named = (job.resources.get(key) for key in ("cluster", "clusters", "slurm_cluster"))
        self._submitted_job_clusters.update(filter(None, named))  # The plugin cancels by these.
        log = log.with_stem(number)
        self.logger.info(f"Job {job.jobid} is SLURM job {number} (log: {log}).")
        aux = {"slurm_logfile": log, "seen": time.monotonic()}
        self.report_job_submission(SubmittedJobInfo(job, number, aux))
        return None

    def _submit_held(self) -> None:
        with self._submitting:
            held, self._held, full = self._held, [], set()
            for job in held:
                if _limits_of(job) in full or self._submit(job):
                    full.add(_limits_of(job))
                    self._held.append(job)

    async def check_active_jobs(self, active_jobs: list[Any]) -> AsyncIterator[Any]:
        settings = self.workflow.executor_settings
        self.next_seconds_between_status_checks = settings.init_seconds_before_status_checks
        for one in self._still_active(active_jobs) if active_jobs else ():
            yield one
        if self._held:  # Submitting starts an event loop, and this thread already runs one.
            await asyncio.to_thread(self._submit_held)

    def _still_active(self, jobs: list[Any]) -> list[Any]:
        try:
            states = slurm.states(self.run_uuid, [one.external_jobid for one in jobs])
        except slurm.NoAnswer as error:  # The controller may be restarting; its jobs keep running.
            self.logger.warning(str(error))
            return jobs
        return [one for one in jobs if not self._settle(one, states.get(one.external_jobid))]

    def _settle(self, one: Any, state: str | None) -> bool:
        """Report a job that has ended, and return whether it has. A requeued job is pending."""
        log, now = one.aux["slurm_logfile"], time.monotonic()
        if state:
            one.aux["seen"] = now
        if state == "COMPLETED":
            self.report_job_success(one)
            if not self.workflow.executor_settings.keep_successful_logs:
                with suppress(OSError):
                    log.unlink()
        elif state in slurm.ENDED or now - one.aux["seen"] > SECONDS_UNKNOWN:
            fate = f"ended as {state}" if state else "is no longer known to SLURM"
            self.logger.error(f"SLURM job {one.external_jobid} {fate}.")
            self.report_job_error(one, aux_logs=[str(log)])
        else:
            return False
        return True

    def cancel_jobs(self, active_jobs: list[Any]) -> None:
        with self._submitting:
            self._held = []
        super().cancel_jobs(active_jobs)
