"""One start of Snakemake on a study: what is checked before its jobs run, and their commands."""

import atexit
import gc
import json
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from shlex import quote
from typing import Any

from shortmt import sealing
from shortmt.cli import IMPORTS_GARBAGE
from shortmt.cli.workflow import patches
from shortmt.cli.workflow.figure_targets import check_targets
from shortmt.cli.workflow.patches import refusing
from shortmt.cli.workflow.process import route_messages
from shortmt.cli.workflow.reruns import STOOD_IN_FOR, Reruns, stage_of
from shortmt.cli.workflow.scheduling import Scheduling, named
from shortmt.errors import UserError
from shortmt.progress import start_logging, warn_once
from shortmt.sealing import MARK
from shortmt.study import receipts
from shortmt.study.cluster.launches import PENDING, Presence, already_running, require_writable
from shortmt.study.health.forecast import dry_run_summary
from shortmt.study.health.obstacles import (
    obstacle_lines,
    require_files,
    require_languages,
    text_fault,
    text_faults,
)
from shortmt.study.health.pending import Pending, answer_pending
from shortmt.study.health.sizes import doubts
from shortmt.study.jobs import FetchJob, TranslateJob
from shortmt.study.layout import Layout
from shortmt.study.models.origin import TRAINING_STAGES
from shortmt.study.receipts import inside
from shortmt.study.schema import load
from shortmt.study.schema.study import Study
from shortmt.study.stages.registry import STAGES, job_class

# A cluster job rereads the Snakefile, perhaps days later. This variable holds the launched study.
LAUNCHED = "SHORTMT_LAUNCHED_STUDY"
CALLING = (FetchJob, TranslateJob)  # These need in full what their settings have sealed.
TRAINING_RULES = [STAGES[stage].rule for stage in TRAINING_STAGES]


class SizeGate:
    """Holds back the trainings of a pair whose text is not what its study expects.

    The launching Snakemake does this, and no job. So no GPU is queued for, nothing is retried, and
    the key is in no receipt.
    """

    def __init__(self, study: Study) -> None:
        self._study, self._layout = study, Layout.of(study.name)
        self._faults: dict[str, str | None] = {}

    def holds(self, job: Any) -> bool:
        if job.is_group() or job.rule.name not in TRAINING_RULES:
            return False
        if (pair := job.wildcards.pair) not in self._faults:
            self._faults[pair] = text_fault(self._study, self._layout, pair)
        if fault := self._faults[pair]:
            warn_once(fault)  # The other pairs may train for days before the run ends.
        return bool(fault)

    def conclude(self) -> None:
        """Raise a `UserError` if a training has been held back."""
        if faults := list(filter(None, self._faults.values())):
            raise UserError("\n".join(faults))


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
        with refusing():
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
        os.environ["SHORTMT_WORKFLOW"] = str(workflow.basedir)  # For conda.post-deploy.sh.
        patches.ignore_dates()
        if workflow.is_main_process:
            start_logging("start")
            route_messages()
            with refusing():
                self.presence = Presence()
            patches.judge_by(self._why_stale, self._rule_for, STOOD_IN_FOR, self._planned)
            patches.on_unmade_input(self._refuse_unmade)
            patches.before_planning(refusing()(partial(check_targets, self.study)))

    @refusing()
    def _refuse_unmade(self, job: Any, file: Path) -> None:
        if stage_of(job) and file.is_relative_to(self.layout.folder):
            raise UserError(
                f"{job.output[0]} needs {file}, which no rule makes. Check that the study has "
                "that pair, system and seed. If it does, the fault is in shortmt or a plug-in."
            )

    @refusing()
    def _why_stale(self, jobs: list[Any]) -> list[tuple[Any, str]]:
        self.reruns = Reruns(self.study, self.files)
        return list(self.reruns.why_stale(jobs))

    @refusing()
    def _rule_for(self, job: Any) -> str:
        assert self.reruns
        return self.reruns.rule_for(job)

    @refusing()
    def _planned(self) -> None:
        if not patches.executes(self.workflow):
            return
        pending = self._pending()
        if PENDING in os.environ:
            answer_pending(pending)
        if self.workflow.dryrun:
            return self._forecast(pending)
        if not self.workflow.touch:
            faults = text_faults(self.study, pending)
            if faults and not self.workflow.execution_settings.keep_going:
                raise UserError("\n".join(faults))
            self.size_gate = SizeGate(self.study)
            patches.hold_back(self.size_gate.holds)
        if patches.is_locked(self.workflow):
            raise UserError(already_running(self.study.name))
        jobs = list(self.workflow.dag.needrun_jobs())
        for folder in {Path(file).parent for job in jobs for file in (*job.output, *job.log)}:
            require_writable(folder)
        for text in doubts(self.study, pending):
            print(f"[forecast] Warning: {text}", file=sys.stderr)

    def _pending(self) -> list[Pending]:
        return [
            Pending.of(job.rule.name, named(job.wildcards), Path(job.log[0]))
            for job in self.workflow.dag.needrun_jobs()
            if stage_of(job)
        ]

    def _forecast(self, pending: list[Pending]) -> None:
        if not pending or patches.is_silent(self.workflow):
            return
        assert self.reruns
        said = dry_run_summary(self.study, pending, self.reruns.outlook)
        said = "\n".join([said, *obstacle_lines(self.study, self.files, pending)])
        # At the end, since the list of jobs before it can be thousands of lines long.
        atexit.register(print, f"\n{said}")

    @refusing()
    def begin(self) -> None:
        """Check the input files and record the launch, after planning and before any job starts."""
        if not (self.presence and self.reruns):
            return
        dag, pending = self.workflow.dag, self._pending()
        jobs = [job for job in patches.in_order(dag) if dag.needrun(job)]
        if self.workflow.touch:
            self.reruns.begin([])
            return self.reruns.touch(jobs)
        # Before any job starts, and loses its outputs.
        require_files(self.study, self.files, pending)
        require_languages(self.study, pending)
        if any(job.stage == "score-neural" for job in pending):
            self.study.scoring.fetch_models()  # A compute node may have no network.
        self.reruns.begin(jobs)
        self.presence.begin(self.study.name, patches.slurm_name(self.workflow))

    @refusing()
    def end(self) -> None:
        if self.presence:
            self.presence.end()
        if self.size_gate:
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

    def params(self, stage: str) -> dict[str, int | Callable[..., str]]:
        def job(wildcards: Any) -> str:
            return str(job_class(stage).of(self.study, wildcards).dump())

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
