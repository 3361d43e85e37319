"""The stages in which remedies make data once for all systems: `retrieve` and `fragments`."""

from shortmt.remedies.fragments import write_fragments
from shortmt.study.jobs import FragmentsJob, RetrieveJob
from shortmt.study.place import Place


def retrieve(job: RetrieveJob, place: Place) -> None:
    job.write_inputs(place.data(job), place.threads)


def fragments(job: FragmentsJob, place: Place) -> None:
    from shortmt.systems.thot.aligner import align  # `retrieve` does without Thot.

    write_fragments(job.fragments, job.short, job.pair, place.data(job), align)
