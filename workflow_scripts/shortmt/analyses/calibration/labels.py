"""Which tokens of an output are right, by the rules of InfECE (Wang, Tu, Shi and Liu 2020)."""

from collections.abc import Callable, Sequence
from typing import cast

from shortmt.analyses.calibration import CalibrateJob
from shortmt.files import read_lines
from shortmt.formats.prepared import references_by_line
from shortmt.formats.preprocessing import Segmenter, known_subwords
from shortmt.metrics.ter import KEPT, SHIFTED, align_all
from shortmt.study.place import Place
from shortmt.text.languages import languages_of
from shortmt.text.words import tokenizer


def right_tokens(output: Sequence[str], references: Sequence[Sequence[str]]) -> list[bool]:
    """Label a segment's subwords against the reference with fewest edits; the first wins a tie.

    A subword is right if TER, keeping case, matches it with the reference, shifted or not. An
    omission has no subword of its own, so the one that follows it after the shifts is wrong.
    """
    alignments = align_all([output] * len(references), references, keep_case=True)
    closest = min(alignments, key=lambda alignment: alignment.total)
    translated = set(closest.links)
    return [
        edit in (KEPT, SHIFTED) and (link == 0 or link - 1 in translated)
        for edit, link in zip(closest.edits, closest.links, strict=True)
    ]


def _splitter(job: CalibrateJob, place: Place) -> Callable[[str], list[str]]:
    """A function from a target text to the subwords in which the run's model would write it."""
    if job.pretrained:
        from shortmt.systems.neural.model import PretrainedModel

        return cast(PretrainedModel, place.model(job, job.owner)).target_subwords
    data, words = place.data(job), tokenizer(languages_of(job.pair).target).split
    segmenter = Segmenter.of(data.learned, "tgt", known_subwords(data, job.joint, "tgt"))
    return lambda text: segmenter(words(text))[1]


def reference_subwords(job: CalibrateJob, place: Place) -> list[list[list[str]]]:
    """Each dev segment's references, in the subwords of the run's model."""
    data = place.data(job)
    references = references_by_line(data, "dev")
    if not job.pretrained and all(len(own) == 1 for own in references):  # `prepare` has split it.
        return [[line.split()] for line in read_lines(data.subwords("dev", "tgt"))]
    split = _splitter(job, place)
    return [list(map(split, own)) for own in references]
