"""Which of the workflow's jobs must run again, and whether this study may replace their results."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from shortmt.cli.workflow import patches
from shortmt.cli.workflow.figure_targets import drawn_by_report, figures_changed
from shortmt.study import receipts as stored
from shortmt.study.health.pending import STAGE_OF_RULE
from shortmt.study.layout import Layout
from shortmt.study.migration.format_1 import Upgrade
from shortmt.study.models import shelf
from shortmt.study.models.origin import TRAINING_STAGES
from shortmt.study.models.outlook import Outlook
from shortmt.study.models.steps import is_touched_as
from shortmt.study.ownership import check_owner, record_owner
from shortmt.study.plan import SummingJob
from shortmt.study.receipts import Receipt, begun, inside, names_of, write
from shortmt.study.schema.study import Study
from shortmt.study.stages.registry import LIGHTER_RULES, STAGES, job_class
from shortmt.study.staleness import Staleness

STOOD_IN_FOR = {rule: STAGES[stage].rule for (stage, _), rule in LIGHTER_RULES.items()}


def stage_of(job: Any) -> str | None:
    """The stage of a Snakemake job, or None if its rule only names a target."""
    return STAGE_OF_RULE.get(STOOD_IN_FOR.get(job.rule.name, job.rule.name))


class Reruns:
    def __init__(self, study: Study, files: Sequence[Path]) -> None:
        self.study, self.files, self.layout = study, files, Layout.of(study.name)
        self.staleness = Staleness(self.layout)
        self.upgrade = Upgrade.if_needed(self.staleness)
        self._amended: list[Receipt] = []

    @cached_property
    def outlook(self) -> Outlook:
        """Use it only once the receipts of format 1 are inferred."""
        earlier = self.upgrade.earlier_studies if self.upgrade else []
        return Outlook(self.study, self.staleness, earlier)

    def _job(self, job: Any) -> Any:
        return job_class(str(stage_of(job))).of(self.study, job.wildcards)

    def _infer_receipts(self, upgrade: Upgrade, jobs: Sequence[Any]) -> None:
        for job in filter(stage_of, jobs):
            stage = str(stage_of(job))
            names = names_of(stage, self._job(job))
            if not self.staleness.receipts.of_job(stage, names):
                files = (inside(self.layout, side) for side in (job.input, job.output))
                upgrade.receipt(stage, names, *files)

    def _is_as_good(self, receipt: Receipt | None, wanted: Any, inputs: Sequence[str]) -> bool:
        """Whether a training's new settings give the very outputs that it has."""
        if not (receipt and receipt.stage in TRAINING_STAGES):
            return False
        amended = receipt.model_copy(update={"settings": wanted.resolved()})
        if self.staleness.of(amended, wanted, inputs):
            return False
        if not (model := self.outlook.as_it_is(receipt.stage, wanted)):
            return False
        amended.touched = is_touched_as(model.origin, self.outlook.wanted(receipt.stage, wanted))
        amended.facts = amended.facts | shelf.begun_otherwise(model.origin, wanted)
        self._amended.append(amended)
        self.staleness.receipts.add(amended)
        return True

    def why_stale(self, jobs: Sequence[Any]) -> Iterator[tuple[Any, str]]:
        """Snakemake's jobs that are out of date, each with the reason."""
        receipts, stale = self.staleness.receipts, set[str]()
        replaced: list[tuple[Receipt, str]] = []
        if self.upgrade:
            self._infer_receipts(self.upgrade, jobs)
        for job in jobs if self.layout.folder.exists() else ():
            if (stage := stage_of(job)) is None:
                continue
            wanted = self._job(job)
            names = names_of(stage, wanted)
            inputs, outputs = inside(self.layout, job.input), inside(self.layout, job.output)
            receipt = receipts.of_job(stage, names)
            if stage in TRAINING_STAGES and patches.is_forced(job):
                self.outlook.forced.add(self.outlook.files(wanted))
            # Tables and the report are quick to rebuild, so replacing them loses nothing.
            if not isinstance(wanted, SummingJob):
                if receipt and (change := self.staleness.in_study(receipt, wanted)):
                    replaced.append((receipt, change))
                elif not receipt and (other := receipts.of_output(Path(job.output[0]))):
                    replaced.append((other, f"`{stage}` would take its place"))
            if receipt and receipt.outputs.keys() != set(outputs):
                receipt = None  # Its job was run by hand, without `--outputs`.
            if not stale.isdisjoint(inputs):  # Snakemake reruns it anyway, after its stale input.
                stale.update(outputs)
            elif receipt is None and not any(Path(file).exists() for file in job.output):
                continue  # It has never run, and Snakemake says so.
            elif drawn_by_report(self.study, self.staleness, wanted, receipt):
                continue
            else:
                reason = self.staleness.of(receipt, wanted, inputs)
                reason = reason or figures_changed(self.staleness, wanted, receipt)
                if reason and not self._is_as_good(receipt, wanted, inputs):
                    stale.update(outputs)
                    yield job, reason
        check_owner(self.study.name, self.files, self.staleness, replaced)

    def rule_for(self, job: Any) -> str:
        """The rule that does no more than a job that has to run needs."""
        if (stage := stage_of(job)) not in TRAINING_STAGES:
            return str(job.rule.name)
        step = self.outlook.way(stage, self._job(job)).step
        return LIGHTER_RULES.get((stage, step.name.lower()), STAGES[stage].rule)

    def begin(self, jobs: Sequence[Any]) -> None:
        """Before the first of `jobs` starts: save receipts, format and owner, and secure models."""
        if self.upgrade:
            self.upgrade.save()
        stored.write_format(self.layout)
        self.staleness.receipts.save_upgraded()
        trainings = (self._job(job) for job in jobs if stage_of(job) in TRAINING_STAGES)
        self.outlook.secure(map(self.outlook.files, trainings))
        for receipt in self._amended:
            write(self.layout, receipt)
        record_owner(self.study.name, self.files, self.layout)

    def touch(self, jobs: Sequence[Any]) -> None:
        """Declare the outputs that `jobs` have up to date. They must be in dependency order."""
        staleness = self.staleness
        for job in filter(stage_of, jobs):
            stage, wanted = str(stage_of(job)), self._job(job)
            inputs, outputs = (
                {name: staleness.checksum_of(name) for name in inside(self.layout, side)}
                for side in (job.input, job.output)
            )
            if not all(outputs.values()):
                continue
            new = begun(stage, wanted, inputs, staleness.checksums)
            if old := staleness.receipts.of_job(stage, new.names):
                kept = {"started", "seconds", "facts", "versions"}
                new = new.model_copy(update=old.model_dump(include=kept))
            new.touched = bool(staleness.of(old, wanted, list(inputs))) or bool(old and old.touched)
            new.outputs, new.finished = outputs, True
            write(self.layout, new)
            staleness.receipts.add(new)
            if stage in TRAINING_STAGES:
                shelf.touch(stage, wanted, staleness)
