"""Tries a new folder on the start of the test set, so that a file that it lacks is noticed now."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.files import read_lines
from shortmt.progress import log
from shortmt.remedies.registry import NONE
from shortmt.study.jobs import TranslateJob
from shortmt.study.place import Place
from shortmt.study.stages.translate import segments_in
from shortmt.text.languages import languages_of
from shortmt.text.sentences import sentence_ends
from shortmt.translation import load

SEGMENTS = 32
MOST_DIFFERING = 1 / 8  # Another device's rounding turns only a near tie.


class Agreement(NamedTuple):
    agrees: bool = True
    notes: tuple[str, ...] = ()
    """What the model card should say of the trial."""


def on_sentences(job: TranslateJob, place: Place) -> Iterator[str]:
    """What the model card should say of the test segments that the folder may cut apart."""
    file, language = place.data(job).raw("test", "src"), languages_of(job.pair).source
    sources = read_lines(file) if file.exists() else []
    if several := sum(any(sentence_ends(text, language)) for text in sources):
        yield (
            "The study decoded each segment whole. This folder translates by sentence where a "
            f"system needs that, so it can differ on the {several:,} of the {len(sources):,} test "
            "segments that have several sentences."
        )


def trial(job: TranslateJob, place: Place, folder: Path, as_it_is: bool) -> Agreement:
    """Refuse a folder that translates otherwise than the study did. A server is not called."""
    spec, written = job.spec, place.run(job).hypotheses("test")
    if not written.exists() or (spec and spec.kind in ("openai", "libretranslate")):
        return Agreement()
    segments, wanted = segments_in(job, place)[:SEGMENTS], read_lines(written)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            if spec and spec.needs_trust:  # A program may write logs or bytecode beside itself.
                folder = Path(shutil.copytree(folder, Path(scratch, "folder")))
            system = load(folder, trust=True, threads=place.threads, remedies=[NONE])
            found = [answer.text for answer in system.answers(segments)]
    except UserError as error:
        raise UserError(
            f"The exported system does not run, so nothing was written: {error} Only the files "
            "that a system names are copied, and not those that its script opens."
        ) from None
    if any(one.reads_neighbours for one in job.every_remedy()):
        return Agreement()  # Such outputs depend on the other lines, which are not all here.
    differing = [n for n, (a, b) in enumerate(zip(found, wanted, strict=False), 1) if a != b]
    said = (
        f"When it was exported, the folder gave the study's own output for "
        f"{len(found) - len(differing)} of the first {len(found)} test segments."
    )
    agrees = len(differing) <= MOST_DIFFERING * len(found)
    if not (agrees or as_it_is):
        raise UserError(
            f"The exported system translates {len(differing)} of the first {len(found)} test "
            f"segments otherwise than the study did, first line {differing[0]}, so nothing was "
            "written. If it lacks a file that its script opens, name that in the SPEC. If it "
            "answers at random, add --out-of-date, which exports it without the scores."
        )
    log.info(said)
    return Agreement(agrees, (said,))
