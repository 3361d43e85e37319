"""Which of the workflow's jobs must run again, and whether this study may replace their results."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from shortmt.cli.workflow import patches
from shortmt.study.figures import FigureJob, report_outputs
from shortmt.study.health.pending import STAGE_OF_RULE
from shortmt.study.layout import Layout
from shortmt.study.migration.format_1 import Upgrade
from shortmt.study.models import shelf
from shortmt.study.models.origin import TRAINING_STAGES
from shortmt.study.models.outlook import Outlook
from shortmt.study.models.steps import is_touched_as
from shortmt.study.ownership import check_owner, record_owner
from shortmt.study.plan import ReportJob, SummingJob
from shortmt.study.receipts import JobNames, Receipt, begun, inside, names_of, write, write_format
from shortmt.study.schema.study import Study
from shortmt.study.stages.registry import LIGHTER_RULES, STAGES, job_class
from shortmt.study.staleness import Staleness

STOOD_IN_FOR = {rule: STAGES[stage].rule for (stage, _), rule in LIGHTER_RULES.items()}


def stage_of(job: Any) -> str | None:
    """The stage of a Snakemake job, or None if its rule only names a target."""
    return STAGE_OF_RULE.get(STOOD_IN_FOR.get(job.rule.name, job.rule.name))


class PlannedJob(NamedTuple):
    """One of Snakemake's jobs, in the terms of a receipt."""

    stage: str
    wanted: Any
    """Its settings, as the study has them now."""
    names: JobNames
    inputs: list[str]
    outputs: list[str]


class Reruns:
    def __init__(self, study: Study, files: Sequence[Path]) -> None:
        self.study, self.files, self.layout = study, files, Layout.of(study.name)
        self.staleness = Staleness(self.layout)
        self._amended: list[Receipt] = []

    @cached_property
    def upgrade(self) -> Upgrade | None:
        return Upgrade.if_needed(self.staleness)

    @cached_property
    def outlook(self) -> Outlook:
        """Use it only once the receipts of format 1 are inferred."""
        earlier = self.upgrade.earlier_studies if self.upgrade else []
        return Outlook(self.study, self.staleness, earlier)

    def _planned(self, job: Any) -> PlannedJob:
        stage = str(stage_of(job))
        wanted = job_class(stage).of(self.study, job.wildcards)
        files = (inside(self.layout, side) for side in (job.input, job.output))
        return PlannedJob(stage, wanted, names_of(stage, wanted), *files)

    def _is_as_good(self, receipt: Receipt | None, wanted: Any, inputs: Sequence[str]) -> bool:
        """Whether a training's new settings give the very outputs that it has."""
        if not (receipt and receipt.stage in TRAINING_STAGES):
            return False
        amended = receipt.model_copy(update={"settings": wanted.resolved()})
        if self.staleness.of(amended, wanted, inputs):
            return False
        if not (model := self.outlook.as_it_is(wanted)):
            return False
        amended.touched = is_touched_as(model.origin, self.outlook.wanted(wanted))
        amended.facts = amended.facts | shelf.begun_otherwise(model.origin, wanted)
        self._amended.append(amended)
        self.staleness.receipts.add(amended)
        return True

    def _replaced(self, planned: Iterable[PlannedJob]) -> Iterator[tuple[Receipt, str]]:
        """The receipt of each result that the study would make otherwise, with the change."""
        receipts = self.staleness.receipts
        for stage, wanted, names, _, outputs in planned:
            if isinstance(wanted, SummingJob):  # Quick to rebuild, so replacing it loses nothing.
                continue
            if receipt := receipts.of_job(stage, names):
                if change := self.staleness.in_study(receipt, wanted):
                    yield receipt, change
            elif other := receipts.of_output(self.layout.folder / outputs[0]):
                yield other, f"`{stage}` would take its place"

    def _report_is_current(self, job: FigureJob) -> bool:
        page, staleness = self.layout.under(job.prefix).report, self.staleness
        return bool(staleness.receipts.of_output(page)) and not staleness.behind(self.study, [page])

    def _figures_changed(self, receipt: Receipt, wanted: Any) -> str | None:
        """Two stages write the folder `figures`, and a report's receipt lists none of its files."""
        if isinstance(wanted, FigureJob) and self.staleness.edited(receipt):
            return "the report has drawn it since, perhaps from other results"
        if isinstance(wanted, ReportJob):
            folder = self.layout.under(wanted.prefix).figures
            for path in (folder, *report_outputs().recorded_in(folder)):
                if not path.exists():
                    return f"{path} is missing"
        return None

    def _reason(self, planned: PlannedJob) -> str | None:
        """Why a job whose inputs are up to date must run again, or None."""
        stage, wanted, names, inputs, outputs = planned
        receipt = self.staleness.receipts.of_job(stage, names)
        if receipt and receipt.outputs.keys() != set(outputs):
            receipt = None  # Such as that of a job that was run by hand, without `--outputs`.
        if receipt is None and not any((self.layout.folder / name).exists() for name in outputs):
            return None  # It has never run, and Snakemake says so.
        if receipt is None and isinstance(wanted, FigureJob) and self._report_is_current(wanted):
            return None  # The report has drawn it.
        reason = self.staleness.of(receipt, wanted, inputs)
        if receipt and not reason:
            reason = self._figures_changed(receipt, wanted)
        return reason if reason and not self._is_as_good(receipt, wanted, inputs) else None

    def why_stale(self, jobs: Sequence[Any]) -> Iterator[tuple[Any, str]]:
        """Snakemake's jobs that are out of date, each with the reason."""
        if not self.layout.folder.exists():
            return
        plan = {job: self._planned(job) for job in jobs if stage_of(job)}
        if self.upgrade:
            for one in plan.values():
                self.upgrade.infer(one.stage, one.names, one.inputs, one.outputs)
        replaced, stale = list(self._replaced(plan.values())), set[str]()
        check_owner(self.study.name, self.files, self.staleness, replaced)
        for job, one in plan.items():
            if one.stage in TRAINING_STAGES and patches.is_forced(job):
                self.outlook.forced.add(self.outlook.files(one.wanted))
            if not stale.isdisjoint(one.inputs):  # Snakemake reruns it anyway, after that input.
                stale.update(one.outputs)
            elif reason := self._reason(one):
                stale.update(one.outputs)
                yield job, reason

    def rule_for(self, job: Any) -> str:
        """The rule that does no more than a job that has to run needs."""
        if (stage := stage_of(job)) not in TRAINING_STAGES:
            return str(job.rule.name)
        step = self.outlook.way(self._planned(job).wanted).step
        return LIGHTER_RULES.get((stage, step.name.lower()), STAGES[stage].rule)

    def begin(self, jobs: Sequence[Any]) -> None:
        """Before the first of `jobs` starts: save receipts, format and owner, and secure models."""
        if self.upgrade:
            self.upgrade.save()
        write_format(self.layout)
        self.staleness.receipts.save_upgraded()
        trainings = (self._planned(job).wanted for job in jobs if stage_of(job) in TRAINING_STAGES)
        self.outlook.secure(map(self.outlook.files, trainings))
        for receipt in self._amended:
            write(self.layout, receipt)
        record_owner(self.study.name, self.files, self.layout)

    def touch(self, jobs: Sequence[Any]) -> None:
        """Declare the outputs that `jobs` have up to date. They must be in dependency order."""
        staleness = self.staleness
        for stage, wanted, names, *files in map(self._planned, filter(stage_of, jobs)):
            inputs, outputs = ({name: staleness.checksum_of(name) for name in own} for own in files)
            if not all(outputs.values()):
                continue
            new = begun(stage, wanted, inputs, staleness.checksums)
            if old := staleness.receipts.of_job(stage, names):
                kept = {"started", "seconds", "facts", "versions"}
                new = new.model_copy(update=old.model_dump(include=kept))
            new.touched = bool(staleness.of(old, wanted, list(inputs))) or bool(old and old.touched)
            new.outputs, new.finished = outputs, True
            write(self.layout, new)
            staleness.receipts.add(new)
            if stage in TRAINING_STAGES:
                shelf.touch(wanted, staleness)
