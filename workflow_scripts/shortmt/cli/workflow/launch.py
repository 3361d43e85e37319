"""What the Snakefile and its rules need from the package."""

import atexit
import gc
import json
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import Any, NoReturn

from shortmt import sealing
from shortmt.cli import IMPORTS_GARBAGE
from shortmt.cli.workflow import patches
from shortmt.cli.workflow import patches as snakemake_dag
from shortmt.cli.workflow.reruns import STOOD_IN_FOR, Reruns, stage_of
from shortmt.cli.workflow.scheduling import Scheduling, named
from shortmt.errors import UserError, plainly
from shortmt.extensions import Kind
from shortmt.progress import start_logging, warn_once
from shortmt.sealing import MARK
from shortmt.study import load, plan, receipts
from shortmt.study.cluster.launches import Presence, already_running, require_writable
from shortmt.study.health.obstacles import (
    obstacle_lines,
    require_files,
    require_languages,
    text_fault,
    text_faults,
)
from shortmt.study.health.pending import RESCORING, Pending
from shortmt.study.job_files import JobFiles
from shortmt.study.jobs import CollectJob, FetchJob, Names, ObtainJob, TranslateJob
from shortmt.study.layout import Layout
from shortmt.study.receipts import inside
from shortmt.study.schema import Study
from shortmt.study.stages.registry import NAMING_KEYS, RUN, STAGES, job_class, one_of
from shortmt.systems.files import AdoptJob

# A cluster job rereads the Snakefile, perhaps days later. This variable holds the launched study.
LAUNCHED = "SHORTMT_LAUNCHED_STUDY"
CALLING = (FetchJob, TranslateJob)  # These need in full what their settings have sealed.


def _refuse(error: UserError) -> NoReturn:
    error.report()
    raise SystemExit(2)


@contextmanager
def _refusing() -> Iterator[None]:
    """Exit Snakemake with one plain message on an error that the user can fix."""
    try:
        yield
    except (UserError, OSError) as error:
        _refuse(plainly(error) or UserError(str(error)))


TRAINING_RULES = ("train_neural", "train_phrase_based")


class SizeGate:
    """Holds back the trainings of a pair whose text is not what its study expects.

    The launching Snakemake does this, and no job. So no GPU is queued for, nothing is retried, and
    the key is in no receipt.
    """

    def __init__(self, study: Study) -> None:
        self._study, self._layout = study, Layout.of(study.name)
        self._faults: dict[str, str | None] = {}

    def _holds(self, job: Any) -> bool:
        if job.is_group() or job.rule.name not in TRAINING_RULES:
            return False
        if (pair := job.wildcards.pair) not in self._faults:
            self._faults[pair] = text_fault(self._study, self._layout, pair)
        return self._faults[pair] is not None

    def conclude(self) -> None:
        """Raise a `UserError` if a training has been held back."""
        if faults := list(filter(None, self._faults.values())):
            raise UserError("\n".join(faults))

    def watch(self) -> None:
        """Judge each training as it becomes ready. To Snakemake, one that is held fails."""
        from snakemake.scheduling.job_scheduler import JobScheduler

        ready_jobs = JobScheduler.open_jobs.fget

        def open_jobs(scheduler: Any) -> list[Any]:
            if held := set(filter(self._holds, ready_jobs(scheduler))):
                scheduler.workflow.dag.register_running(held)  # They are no longer ready.
                scheduler.failed |= held
                scheduler._errors = True
                # The other pairs may train for days before the run ends, so say it now too.
                for job in held:
                    warn_once(str(self._faults[job.wildcards.pair]))
            return list(ready_jobs(scheduler))

        JobScheduler.open_jobs = property(open_jobs)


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
        patterns, outputs = (
            Names({key: f"{{{key}}}" for key in NAMING_KEYS}),
            STAGES[self.stage].outputs,
        )
        return outputs(JobFiles(self.study, self.layout, patterns)) if outputs else []

    @property
    def log(self) -> Path:
        by_split = ".{split}" * ("{split}" in str(self.outputs[0]))
        return self.layout.log(STAGES[self.stage].log or f"{self.name}/{RUN}{by_split}")

    @property
    def constraints(self) -> dict[str, str]:
        return STAGES[self.stage].constraints(self.study)

    @property
    def threads(self) -> int:
        return self.study.resources.model_threads if STAGES[self.stage].runs_on == "gpu" else 1


@dataclass
class Launch(Scheduling):
    study: Study
    files: Sequence[Path]
    workflow: Any = None
    presence: Presence | None = None
    reruns: Reruns | None = None
    size_gate: SizeGate | None = None

    @classmethod
    def of(cls, config: dict[str, Any], files: Iterable[Any], is_main: bool) -> "Launch":
        if not is_main and LAUNCHED in os.environ:
            return cls(load.validate(json.loads(os.environ[LAUNCHED])), [])
        paths = list(dict.fromkeys(Path(os.path.relpath(file)) for file in files))
        with _refusing():
            study = load.validate(config, paths)
            load.check_files(study, paths)
            receipts.check_format(Layout.of(study.name))
        os.environ[LAUNCHED] = json.dumps(config)
        return cls(study, paths)

    def attach(self, workflow: Any) -> None:
        self.workflow = workflow
        sealing.hand_on()
        gc.set_threshold(IMPORTS_GARBAGE)
        self.prepare_scheduler()
        patches.inherit_resources(workflow, RESCORING, STAGES["decode"].rule)
        os.environ["SHORTMT_WORKFLOW"] = str(workflow.basedir)  # For conda.post-deploy.sh.
        snakemake_dag.ignore_dates()
        if workflow.is_main_process:
            start_logging("start")
            with _refusing():
                self.presence = Presence()
            snakemake_dag.judge_by(self._why_stale, self._rule_for, STOOD_IN_FOR, self._planned)
            snakemake_dag.on_unmade_input(self._refuse_unmade)

    def _refuse_unmade(self, job: Any, file: Path) -> None:
        if stage_of(job) and file.is_relative_to(self.layout.folder):
            _refuse(
                UserError(
                    f"{job.output[0]} needs {file}, which no rule makes. Check that the study has "
                    "that pair, system and seed. If it does, the fault is in shortmt or a plug-in."
                )
            )

    def _why_stale(self, jobs: list[Any]) -> list[tuple[Any, str]]:
        with _refusing():
            self.reruns = Reruns(self.study, self.files)
            return list(self.reruns.why_stale(jobs))

    def _rule_for(self, job: Any) -> str:
        assert self.reruns
        with _refusing():
            return self.reruns.rule_for(job)

    def _planned(self) -> None:
        if not snakemake_dag.executes(self.workflow):
            return
        with _refusing():
            if self.workflow.dryrun:
                return self._forecast()
            if not self.workflow.touch:
                faults = text_faults(self.study, self._pending())
                if faults and not self.workflow.execution_settings.keep_going:
                    raise UserError("\n".join(faults))
                self.size_gate = SizeGate(self.study)
                self.size_gate.watch()
            if snakemake_dag.is_locked(self.workflow):
                raise UserError(already_running(self.study.name))
            jobs = list(self.workflow.dag.needrun_jobs())
            for folder in {Path(file).parent for job in jobs for file in (*job.output, *job.log)}:
                require_writable(folder)
            if any(job.rule.name == "train_neural" for job in jobs):
                from shortmt.study.health.forecast import warnings

                for text in warnings(self.study, self._pending()):
                    print(f"[forecast] Warning: {text}", file=sys.stderr)

    def _pending(self) -> list[Pending]:
        return [
            Pending.of(job.rule.name, named(job.wildcards), Path(job.log[0]))
            for job in self.workflow.dag.needrun_jobs()
            if stage_of(job)
        ]

    def _forecast(self) -> None:
        from shortmt.study.health.forecast import dry_run_summary

        if not (pending := self._pending()) or snakemake_dag.is_silent(self.workflow):
            return
        assert self.reruns
        said = dry_run_summary(self.study, pending, self.reruns.outlook)
        said = "\n".join([said, *obstacle_lines(self.study, self.files, pending)])
        # At the end, since the list of jobs before it can be thousands of lines long.
        atexit.register(print, f"\n{said}")

    def begin(self) -> None:
        """Check the input files and record the launch, after planning and before any job starts."""
        if not (self.presence and self.reruns):
            return
        dag = self.workflow.dag
        jobs = [job for job in snakemake_dag.in_order(dag) if dag.needrun(job)]
        with _refusing():
            if self.workflow.touch:
                self.reruns.begin([])
                return self.reruns.touch(jobs)
            # Before any job starts, and loses its outputs.
            require_files(self.study, self.files, self._pending())
            require_languages(self.study, self._pending())
            if any(stage_of(job) == "score-neural" for job in jobs):
                self.study.scoring.fetch_models()  # A compute node may have no network.
            self.reruns.begin(jobs)
            self.presence.begin(self.study.name, patches.slurm_name(self.workflow))

    def end(self) -> None:
        if self.presence:
            self.presence.end()
        if self.size_gate:
            with _refusing():
                self.size_gate.conclude()

    @property
    def layout(self) -> Layout:
        return Layout.of(self.study.name)

    @property
    def command(self) -> str:
        """What a rule's command starts with. It names this Python, so no PATH need be set."""
        conda = self.workflow and patches.uses_conda(self.workflow)
        python = "python" if conda else quote(sys.executable)
        return f"{python} -m shortmt stage --folder {self.layout.folder}"

    @property
    def mirrors(self) -> str:
        return " ".join(quote(str(folder)) for folder in load.mirrors(self.study))

    def job(self, stage: str, wildcards: Any) -> Any:
        return job_class(stage).of(self.study, wildcards)

    def params(self, stage: str) -> dict[str, int | Callable[..., str]]:
        def job(wildcards: Any) -> str:
            return str(self.job(stage, wildcards).dump())

        def arguments(wildcards: Any, input: Any, output: Any) -> str:
            words = ["--job", job(wildcards)]
            if self.files and issubclass(job_class(stage), CALLING) and MARK.search(words[1]):
                words += ["--study", str(self.files[-1])]
            for flag, files in (("--inputs", input), ("--outputs", output)):
                words += [flag, *inside(self.layout, files)]
            return shlex.join(words)

        return {
            "version": job_class(stage).version,
            "job": job,
            "arguments": arguments,
            "shortmt": lambda wildcards, output: self.command,
        }

    def job_files(self, wildcards: Any) -> JobFiles:
        return JobFiles(self.study, self.layout, wildcards)

    def generated_rules(self) -> list[GeneratedRule]:
        described = (name for name, stage in STAGES.items() if stage.outputs)
        return [GeneratedRule(name, self.study, self.layout) for name in described]

    def systems(self, kind: Kind, **facts: bool) -> str:
        """A wildcard constraint for the systems of `kind` whose attributes match `facts`."""
        return one_of(
            system.name
            for system in self.study.every_system
            if system.kind == kind
            and all(bool(getattr(system, fact)) == value for fact, value in facts.items())
        )

    def view(self, wildcards: Any) -> str:
        return self.study.system(wildcards.system).view

    def corpus_files(self, wildcards: Any) -> list[Path]:
        return CollectJob.of(self.study, wildcards).local_files()

    def hypothesis_files(self, wildcards: Any) -> list[Path]:
        return AdoptJob.of(self.study, wildcards).local_files()

    def model_files(self, wildcards: Any) -> list[Path]:
        return ObtainJob.of(self.study, wildcards).local_files()

    @staticmethod
    def inputs(files: Callable[[Any], list[Path]]) -> Callable[[Any], list[Path]]:
        """Drop paths with braces, which Snakemake reads as wildcards. Receipts still list them."""
        return lambda wildcards: [file for file in files(wildcards) if "{" not in str(file)]

    @staticmethod
    def stamps(files: Callable[[Any], list[Path]]) -> Callable[[Any], str]:
        """A param that changes with the files' sizes and dates, for rules of your own."""
        return lambda wildcards: " ".join(
            f"{stat.st_size}@{int(stat.st_mtime)}" for stat in map(Path.stat, files(wildcards))
        )

    def training_records(self) -> list[Path]:
        return plan.training_records(plan.plan(self.study, []), self.layout)

    def downloads(self) -> list[Path]:
        return plan.download_lists(self.study)
