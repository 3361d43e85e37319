"""Tries a new folder on the start of the test set, so that a file that it lacks is noticed now."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from shortmt.decoding.translate import segments_in
from shortmt.errors import UserError
from shortmt.exporting.loading import load
from shortmt.exporting.system import spec_in
from shortmt.files import read_lines
from shortmt.progress import log, warn
from shortmt.study.jobs import TranslateJob
from shortmt.study.place import Place

SEGMENTS = 32


def trial(job: TranslateJob, place: Place, folder: Path) -> Iterator[str]:
    """Yield what the model card should say of the trial. A server is not called."""
    spec, written = spec_in(job), place.run(job).hypotheses("test")
    if not written.exists() or (spec and spec.kind in ("openai", "libretranslate")):
        return
    segments, wanted = segments_in(job, place)[:SEGMENTS], read_lines(written)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if spec and spec.needs_trust:  # A program may write logs or bytecode beside itself.
                folder = Path(shutil.copytree(folder, Path(scratch, "folder")))
            system = load(folder, trust=True, threads=place.threads)
            found = [answer.text for answer in system.answers(segments)]
    except UserError as error:
        raise UserError(
            f"The exported system does not run, so nothing was written: {error} Only the files "
            "that a system names are copied, and not those that its script opens."
        ) from None
    contrasts = any(one.name == "contrastive" for one in job.remedies)
    if contrasts or (job.retrieve and job.retrieve.context == "source"):
        return  # Such outputs depend on the other lines, which are not all here.
    differing = [n for n, (a, b) in enumerate(zip(found, wanted, strict=False), 1) if a != b]
    said = (
        f"When it was exported, the folder gave the study's own output for "
        f"{len(found) - len(differing)} of the first {len(found)} test segments."
    )
    if differing:
        said += (
            f" Line {differing[0]} is the first to differ. Another device's rounding can change a "
            "few, and a system that answers at random can change any."
        )
    (warn if differing else log.info)(said)
    yield said
