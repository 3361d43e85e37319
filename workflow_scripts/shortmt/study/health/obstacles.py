"""What will stop the pending jobs: missing files, unknown languages, corpora of the wrong size."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from shortmt.errors import UserError
from shortmt.study import load
from shortmt.study.expected_size import text_fault
from shortmt.study.health.pending import Pending
from shortmt.study.jobs import Names
from shortmt.study.layout import Layout
from shortmt.study.models.origin import TRAINING_STAGES
from shortmt.study.schema import Study
from shortmt.study.stages.registry import STAGES, job_class
from shortmt.text.languages import codes_of


def require_files(study: Study, files: Sequence[Path], jobs: Sequence[Pending]) -> None:
    """Refuse a missing file that a job reads. `files` are the study's own, for line numbers."""
    load.check_files(
        study, files, [job.run[0] for job in jobs if job.stage in ("collect", "adopt")]
    )
    for job in (job for job in jobs if job.stage in STAGES):
        for file in job_class(job.stage).of(study, Names(job.wildcards)).local_files():
            if not file.exists():
                raise UserError(
                    f"There is no file {file}, which `{job.stage}` reads. Restore it, or correct "
                    "the study."
                )


def require_languages(study: Study, jobs: Sequence[Pending]) -> None:
    """Refuse a pair that a metric's model does not know, before anything is trained for it."""
    pairs = (job.run[0] for job in jobs if job.stage == "score-neural")
    study.scoring.require_languages(code for pair in pairs for code in codes_of(pair))


def text_faults(study: Study, jobs: Sequence[Pending]) -> list[str]:
    """The faults of the pairs that are to be trained on text which is prepared already."""
    uncounted = {job.run[0] for job in jobs if job.stage == "prepare"}
    pairs = {job.run[0] for job in jobs if job.stage in TRAINING_STAGES} - uncounted
    layout = Layout.of(study.name)
    return list(filter(None, (text_fault(study, layout, pair) for pair in sorted(pairs))))


def obstacle_lines(study: Study, files: Sequence[Path], jobs: Sequence[Pending]) -> Iterator[str]:
    found = text_faults(study, jobs)
    try:
        require_files(study, files, jobs)
        require_languages(study, jobs)
    except UserError as error:
        found.insert(0, str(error))
    if found:
        yield from ("", "Mend these before you run it:", *found)
