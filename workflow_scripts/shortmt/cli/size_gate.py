"""Holds back the trainings of a pair whose text is not what its study expects.

The launching Snakemake does this, and no job. So no GPU is queued for, nothing is retried, and
the key is in no receipt.
"""

from typing import Any

from shortmt.errors import UserError
from shortmt.progress import warn_once
from shortmt.study.expected_size import text_fault
from shortmt.study.layout import Layout
from shortmt.study.schema import Study

TRAINING_RULES = ("train_neural", "train_phrase_based")


class SizeGate:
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
