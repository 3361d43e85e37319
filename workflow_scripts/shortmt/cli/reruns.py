"""Which of the workflow's jobs must run again, and whether this study may replace their results."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from shortmt.cli.figure_targets import drawn_by_report, figures_changed
from shortmt.health.pending import STAGES as STAGE_OF_RULE
from shortmt.stages import STAGES, job_class
from shortmt.study import stored
from shortmt.study.format_1 import Upgrade
from shortmt.study.layout import Layout
from shortmt.study.ownership import check_owner, record_owner
from shortmt.study.plan import SummingJob
from shortmt.study.receipts import Receipt, inside, names_of, write
from shortmt.study.schema import Study
from shortmt.study.staleness import Staleness


def stage_of(job: Any) -> str | None:
    """The stage of a Snakemake job, or None if its rule only names a target."""
    stage = STAGE_OF_RULE.get(job.rule.name, job.rule.name)
    return stage if job.output and stage in STAGES else None


class Reruns:
    def __init__(self, study: Study, files: Sequence[Path]) -> None:
        self.study, self.files, self.layout = study, files, Layout.of(study.name)
        self.staleness = Staleness(self.layout)
        self.upgrade = Upgrade(self.staleness) if stored.has_format_1_jobs(self.layout) else None
        self._run_by_hand: list[Receipt] = []

    def why_stale(self, jobs: Sequence[Any]) -> Iterator[tuple[Any, str]]:
        """Snakemake's jobs that are out of date, each with the reason."""
        receipts, stale = self.staleness.receipts, set[str]()
        replaced: list[tuple[Receipt, str]] = []
        for job in jobs if self.layout.folder.exists() else ():
            if (stage := stage_of(job)) is None:
                continue
            wanted = job_class(stage).of(self.study, job.wildcards)
            names = names_of(stage, wanted)
            inputs, outputs = inside(self.layout, job.input), inside(self.layout, job.output)
            receipt = receipts.of_job(stage, names)
            if receipt is None and self.upgrade:
                receipt = self.upgrade.receipt(stage, names, inputs, outputs)
            # Tables and the report are quick to rebuild, so replacing them loses nothing.
            if not isinstance(wanted, SummingJob):
                if receipt and (change := self.staleness.in_study(receipt, wanted)):
                    replaced.append((receipt, change))
                elif not receipt and (other := receipts.of_output(Path(job.output[0]))):
                    replaced.append((other, f"`{stage}` would take its place"))
            if receipt and receipt.outputs.keys() != set(outputs):
                receipt = self.staleness.completed(receipt, inputs, outputs)
                self._run_by_hand += filter(None, [receipt])
            if not stale.isdisjoint(inputs):  # Snakemake reruns it anyway, after its stale input.
                stale.update(outputs)
            elif receipt is None and not any(Path(file).exists() for file in job.output):
                continue  # It has never run, and Snakemake says so.
            elif drawn_by_report(self.study, self.staleness, wanted, receipt):
                continue
            elif reason := (
                self.staleness.of(receipt, wanted, inputs)
                or figures_changed(self.staleness, wanted, receipt)
            ):
                stale.update(outputs)
                yield job, reason
        check_owner(self.study.name, self.files, self.staleness, replaced)

    def begin(self) -> None:
        """Save receipts, format and owner before the first job starts. A dry run skips this."""
        if self.upgrade:
            self.upgrade.save()
        for receipt in self._run_by_hand:
            write(self.layout, receipt)
        stored.write_format(self.layout)
        record_owner(self.study.name, self.files, self.layout)
