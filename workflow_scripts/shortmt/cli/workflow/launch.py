"""One start of Snakemake on a study: what is checked before its jobs run, and after."""

import atexit
import gc
import json
import os
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from shortmt import registry, sealing
from shortmt.cli import IMPORTS_GARBAGE
from shortmt.cli.workflow import patches
from shortmt.cli.workflow.patches import refusing
from shortmt.cli.workflow.process import route_messages
from shortmt.cli.workflow.reruns import STOOD_IN_FOR, Reruns, stage_of
from shortmt.cli.workflow.wiring import named
from shortmt.errors import UserError
from shortmt.gpus import has_gpus
from shortmt.progress import start_logging, warn_once
from shortmt.study.cluster import costs, launches
from shortmt.study.health import obstacles
from shortmt.study.health.forecast import dry_run_summary
from shortmt.study.health.pending import RESCORING, STAGE_OF_RULE, Pending, answer_pending
from shortmt.study.health.sizes import doubts
from shortmt.study.layout import Layout
from shortmt.study.models.origin import TRAINING_STAGES
from shortmt.study.receipts import check_format
from shortmt.study.schema import load
from shortmt.study.schema.study import Study
from shortmt.study.stages.registry import STAGES

# A cluster job rereads the Snakefile, perhaps days later. This variable holds the launched study.
LAUNCHED = "SHORTMT_LAUNCHED_STUDY"


def launched(
    config: dict[str, Any], files: Iterable[Any], is_main: bool
) -> tuple[Study, list[Path]]:
    """The study that Snakemake was started on, and the files that hold it."""
    if not is_main and LAUNCHED in os.environ:
        return load.validate(json.loads(os.environ[LAUNCHED])), []
    paths = list(dict.fromkeys(Path(os.path.relpath(file)) for file in files))
    with refusing():
        study = load.validate(config, paths)
        load.check_files(study, paths)
        check_format(Layout.of(study.name))
    os.environ[LAUNCHED] = json.dumps(config)
    return study, paths


def _prepare_scheduler(workflow: Any) -> None:
    patches.require_tested_releases()
    patches.keep_one_timer()
    patches.answer_sigterm_apart()
    if workflow.is_main_process:
        # The rehearsal loads sacrebleu and all else that `shortmt doctor` needs.
        rehearses = launches.REHEARSAL in os.environ
        chosen = "rehearsal:Rehearsal" if rehearses else "slurm_executor:Executor"
        patches.use_executor("slurm", registry.load(f"cli.workflow.{chosen}"))
    for rule in (RESCORING, *(STAGES[name].rule for name in costs.ON_GPU if name != "train")):
        patches.inherit_resources(workflow, rule, STAGES["decode"].rule)
    # Training uses every visible GPU, so GPU jobs run one at a time. The executor is not
    # known yet, so a cluster's profile has to set a limit of its own.
    if "gpu_jobs" not in workflow.global_resources and has_gpus():
        workflow.register_resource("gpu_jobs", 1)


class Launch:
    """Hooks into Snakemake. Only the one that the user started has a `presence`, and plans."""

    def __init__(self, study: Study, files: Sequence[Path], workflow: Any) -> None:
        self.study, self.files, self.workflow = study, files, workflow
        self.reruns = reruns = Reruns(study, files)
        self.presence: launches.Presence | None = None
        self._text_faults: dict[str, str | None] = {}
        sealing.hand_on()
        gc.set_threshold(IMPORTS_GARBAGE)
        _prepare_scheduler(workflow)
        os.environ["SHORTMT_WORKFLOW"] = str(workflow.basedir)  # For conda.post-deploy.sh.
        patches.ignore_dates()
        if workflow.is_main_process:
            start_logging("start")
            route_messages()
            with refusing():
                self.presence = launches.Presence()
            check_targets = partial(obstacles.check_targets, study)
            patches.plan_by(
                check_targets, reruns.why_stale, reruns.rule_for, STOOD_IN_FOR, self._planned
            )
            patches.on_unmade_input(self._refuse_unmade)

    @refusing()
    def _refuse_unmade(self, job: Any, file: Path) -> None:
        if stage_of(job) and file.is_relative_to(Layout.of(self.study.name).folder):
            raise UserError(
                f"{job.output[0]} needs {file}, which no rule makes. Check that the study has "
                "that pair, system and seed. If it does, the fault is in shortmt or a plug-in."
            )

    def _planned(self) -> None:
        if not patches.executes(self.workflow):
            return
        pending = self._pending()
        if launches.PENDING in os.environ:
            answer_pending(pending)
        if self.workflow.dryrun:
            return self._forecast(pending)
        if not self.workflow.touch:
            faults = obstacles.text_faults(self.study, pending)
            if faults and not self.workflow.execution_settings.keep_going:
                raise UserError("\n".join(faults))
            patches.hold_back(self._has_unfit_text)
        if patches.is_locked(self.workflow):
            raise UserError(launches.already_running(self.study.name))
        jobs = self.workflow.dag.needrun_jobs()
        for folder in {Path(file).parent for job in jobs for file in (*job.output, *job.log)}:
            launches.require_writable(folder)
        for text in doubts(self.study, pending):
            print(f"[forecast] Warning: {text}", file=sys.stderr)

    def _pending(self) -> list[Pending]:
        return [
            Pending(STAGE_OF_RULE.get(job.name, job.name), named(job.wildcards), Path(job.log[0]))
            for job in filter(stage_of, self.workflow.dag.needrun_jobs())
        ]

    def _forecast(self, pending: list[Pending]) -> None:
        if pending and not patches.is_silent(self.workflow):
            summary = dry_run_summary(self.study, pending, self.reruns.outlook)
            to_mend = obstacles.obstacle_lines(self.study, self.files, pending)
            # At the end, since the list of jobs before it can be thousands of lines long.
            atexit.register(print, "", summary, *to_mend, sep="\n")

    def _has_unfit_text(self, job: Any) -> bool:
        """Whether a job would train on text that is not what its study expects.

        The launching Snakemake asks this, and no job. So no GPU is queued for, nothing is retried,
        and `expected_pairs` is in no receipt.
        """
        if job.is_group() or STAGE_OF_RULE.get(job.name) not in TRAINING_STAGES:
            return False
        if (pair := job.wildcards.pair) not in self._text_faults:
            self._text_faults[pair] = obstacles.text_fault(self.study, pair)
        if fault := self._text_faults[pair]:
            warn_once(fault)  # The other pairs may train for days before the run ends.
        return bool(fault)

    @refusing()
    def begin(self) -> None:
        """Check the input files and record the launch, after planning and before any job starts."""
        if not self.presence:
            return
        dag, pending = self.workflow.dag, self._pending()
        jobs = [job for job in patches.in_order(dag) if dag.needrun(job)]
        if self.workflow.touch:
            self.reruns.begin([])
            return self.reruns.touch(jobs)
        # Before any job starts, and loses its outputs.
        obstacles.require_inputs(self.study, self.files, pending)
        # A compute node may have no network.
        if any(job.stage == "score-neural" for job in pending):
            self.study.scoring.fetch_models()
        translating = (job for job in pending if job.stage in ("translate", "translate-neural"))
        self.study.fetch_for_remedies({job.wildcards["system"] for job in translating})
        self.reruns.begin(jobs)
        self.presence.begin(self.study.name, patches.slurm_name(self.workflow))

    @refusing()
    def end(self) -> None:
        if self.presence:
            self.presence.end()
        if faults := list(filter(None, self._text_faults.values())):  # These held trainings back.
            raise UserError("\n".join(faults))
