"""Patches and helpers that use Snakemake's private interface.

Most let receipts decide which jobs are out of date, in place of dates and `.snakemake`. Snakemake
has no documented way to do that. Marking inputs `ancient` would hide their dates, but would also
keep a job that runs again from reaching the jobs after it.

`require_tested_releases` guards these and the SLURM executor. Private parts are imported late, so
that the version check runs before an import can fail.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from shortmt.errors import UserError, plainly

TESTED = {"snakemake": "9.27.2", "snakemake-executor-plugin-slurm": "2.8.0"}
MOST_IN_A_GROUP = 10_000


@contextmanager
def refusing() -> Iterator[None]:
    """Exit Snakemake with one plain message on an error that the user can fix."""
    try:
        yield
    except (UserError, OSError) as error:
        (plainly(error) or UserError(str(error))).report()
        raise SystemExit(2) from None


@refusing()
def require_tested_releases() -> None:
    """Refuse untested releases, which might ignore a patch and take stale results for fresh."""
    for package, tested in TESTED.items():
        try:
            found = version(package)
        except PackageNotFoundError:
            found = "none"
        if found != tested:
            pins = " ".join(f"{name}=={release}" for name, release in TESTED.items())
            raise UserError(
                f"This release works only with {package} {tested}, and finds {found}. "
                f"Run: pip install {pins}"
            )


def keep_one_timer() -> None:
    """Limit Snakemake's scheduler to one wake-up timer.

    Each scheduling round sets a timer for another round, and each finished job adds a round. So
    rounds become more frequent as jobs finish, until they take a whole core.
    """
    from snakemake.scheduling.job_scheduler import JobScheduler

    def wake_later(self: Any, delay: float) -> None:
        def wake() -> None:
            self.shortmt_timer_is_set = False
            self._open_jobs.release()

        if not getattr(self, "shortmt_timer_is_set", False):
            self.shortmt_timer_is_set = True
            timer = threading.Timer(delay, wake)
            timer.daemon = True
            timer.start()

    JobScheduler._schedule_reevalutation = wake_later


def answer_sigterm_apart() -> None:
    """Run Snakemake's SIGTERM handler in a thread: it can deadlock with the interrupted code."""
    from snakemake.scheduling.job_scheduler import JobScheduler

    handler = JobScheduler.exit_gracefully

    def in_a_thread(self: Any, *_: Any) -> None:
        threading.Thread(target=handler, args=(self,), daemon=True).start()

    JobScheduler.exit_gracefully = in_a_thread


def hold_back(is_held: Callable[[Any], bool]) -> None:
    """Judge each job as it becomes ready. To Snakemake, one that is held fails."""
    from snakemake.scheduling.job_scheduler import JobScheduler

    ready_jobs = JobScheduler.open_jobs.fget

    def open_jobs(scheduler: Any) -> list[Any]:
        if held := set(filter(is_held, ready_jobs(scheduler))):
            scheduler.workflow.dag.register_running(held)  # They are no longer ready.
            scheduler.failed |= held
            scheduler._errors = True
        return list(ready_jobs(scheduler))

    JobScheduler.open_jobs = property(open_jobs)


def use_executor(name: str, executor: type) -> None:
    """Replace the executor class of the plugin `name`, for every profile that uses the plugin."""
    from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

    ExecutorPluginRegistry().get_plugin(name).executor = executor


def join_group(workflow: Any, name: str) -> None:
    """Let a group hold jobs that share no file, by adding it to `--group-components`."""
    if settings := workflow.group_settings:
        settings.group_components = {**settings.group_components, name: MOST_IN_A_GROUP}


def uses_conda(workflow: Any) -> bool:
    return any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)


def slurm_name(workflow: Any) -> str | None:
    """The name that the SLURM executor gives all the jobs of this launch."""
    return getattr(workflow.scheduler._executor, "run_uuid", None)


def set_resource(workflow: Any, rule: str, name: str) -> str:
    """What a profile or `--set-resources` gives a rule, as it is written. Empty if nothing."""
    found = workflow.resource_settings._parsed_overwrite_resources.get(rule, {}).get(name)
    return "" if found is None else str(found.raw)


def inherit_resources(workflow: Any, rule: str, parent: str) -> None:
    """Give `rule` each resource that a profile sets for `parent` and not for `rule` itself."""
    given = workflow.resource_settings._parsed_overwrite_resources
    own = given.get(rule, {})
    if given.get(parent):
        # `mem` and `mem_mb` are one resource, and Snakemake refuses to have both.
        taken = {name.removesuffix("_mb") for name in own}
        kept = {k: v for k, v in given[parent].items() if k.removesuffix("_mb") not in taken}
        given[rule] = type(given[parent])({**kept, **own})


def ignore_dates() -> None:
    """Make Snakemake ignore file dates, which copying scrambles. Cluster jobs need this too."""
    from snakemake.io import _IOFile

    async def never(self: Any, time: float) -> bool:
        return False

    _IOFile.is_newer = never


def plan_by(
    check_targets: Callable[[list[str]], None],
    why_stale: Callable[[list[Any]], Iterable[tuple[Any, str]]],
    rule_for: Callable[[Any], str],
    stood_in_for: Mapping[str, str],
    planned: Callable[[], None],
) -> None:
    """Make Snakemake rerun the jobs that `why_stale` returns, each by the rule `rule_for` names.

    `check_targets` first gets the files asked for, which are unknown while the Snakefile is read.
    `why_stale` gets all jobs in dependency order. `planned` is called once the plan is final.
    `stood_in_for` has, for each rule that `rule_for` may name, the rule whose place it takes.
    """
    from snakemake.dag import DAG

    update_needrun, init = DAG.update_needrun, DAG.init

    async def judging(self: Any, create_inventory: bool = False) -> None:
        DAG.update_needrun = update_needrun  # Later calls keep the reasons that are given here.
        with refusing():
            for job, reason in why_stale(in_order(self)):
                self.reason(job).params_changed = reason
        await update_needrun(self, create_inventory)
        # Snakemake's hints on `--cleanup-metadata` and on missing metadata do not apply here.
        self.workflow.log_provenance_info = self.workflow.log_missing_metadata_info = lambda: None

    async def planning(self: Any, progress: bool = False) -> None:
        DAG.init = init
        with refusing():
            check_targets(sorted(map(str, self.targetfiles)))
        for named in (self.untilrules, self.omitrules):
            named.update({stood_in_for.get(rule, rule) for rule in named})
        await init(self, progress)
        self.cleanup()  # Drops the jobs that come after `--until`.
        # Snakemake starts nothing after such a job, not even what a second one is waiting for.
        self.untilrules, self.untilfiles = set(), set()
        with refusing():
            for job in list(self.needrun_jobs()):
                if (rule := rule_for(job)) != job.rule.name:
                    await _change_rule(self, job, rule)
            await self.update_needrun()
            planned()

    DAG.update_needrun, DAG.init = judging, planning


def in_order(dag: Any) -> list[Any]:
    """All jobs, each after those that it depends on."""
    return [job for level in dag.toposorted() for job in level]


async def _change_rule(dag: Any, job: Any, rule: str) -> None:
    """Put in a job's place one of another rule with the same inputs and outputs."""
    new = await dag.new_job(dag.workflow.get_rule(rule), wildcards_dict=job.wildcards_dict)
    for edges, back in ((dag.dependencies, dag.depending), (dag.depending, dag.dependencies)):
        edges[new] = edges.pop(job, edges[new])
        for other in edges[new]:
            back[other][new] = back[other].pop(job)
    dag._reason[new], dag._jobid[new] = dag._reason.pop(job), dag._jobid.pop(job)
    if job in dag.targetjobs:
        dag.targetjobs = dag.targetjobs - {job} | {new}


def is_forced(job: Any) -> bool:
    """Whether `--forcerun`, `--force` or `--forceall` names the job itself."""
    return job.rule in job.dag.forcerules or not job.dag.forcefiles.isdisjoint(job.output)


def on_unmade_input(found: Callable[[Any, Path], None]) -> None:
    """Call `found` with a job that cannot be planned, and each missing input that has no rule.

    Where a later job's output exists, Snakemake would drop the job and call that output current.
    """
    from snakemake.dag import DAG
    from snakemake.exceptions import MissingInputException

    update = DAG.update

    async def watching(self: Any, jobs: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            return await update(self, jobs, *arguments, **keywords)
        except MissingInputException:
            for job in jobs:
                for file in (file for file in job.input if not Path(file).exists()):
                    if not any(rule.is_producer(file) for rule in self.rules):
                        found(job, Path(file))
            raise

    DAG.update = watching


def executes(workflow: Any) -> bool:
    """False for `--dag`, `--unlock`, `--report` and the like. A dry run counts as executing."""
    return workflow.executor_plugin is not None


def is_silent(workflow: Any) -> bool:
    return any(level.name == "ALL" for level in workflow.output_settings.quiet or ())


def is_locked(workflow: Any) -> bool:
    """Whether another Snakemake is writing files that this one would read or write."""
    return bool(workflow.execution_settings.lock and workflow.persistence.locked)
