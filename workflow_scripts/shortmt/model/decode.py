"""The `decode` and `search` stages: beam search over a split, or over its short segments."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from shortmt.corpus.restore import Restorer
from shortmt.corpus.segments import read_lengths
from shortmt.files import read_lines, write_lines
from shortmt.hypotheses import candidates
from shortmt.hypotheses.candidates import Candidate, length_limit
from shortmt.model import quick
from shortmt.model.conversion import converted
from shortmt.progress import log, warn
from shortmt.study.jobs import DecodeJob, SearchAllJob, SearchJob, ShortTextsJob
from shortmt.study.place import Place
from shortmt.study.settings import Decoding

T = TypeVar("T")


def _translating(
    job: DecodeJob | ShortTextsJob,
    place: Place,
    rows: Sequence[int],
    decoding: Decoding,
    work: Callable[[Any, list[list[str]], list[int]], T],
) -> T:
    """Give `work` a translator, the inputs and their limits: CTranslate2's if that can do it."""
    data, files = place.data(job), place.run(job)
    lines, lengths = read_lines(data.inputs(job.view, job.split)), read_lengths(data, job.split)
    inputs = [lines[row].split() for row in rows]
    limits = [length_limit(lengths[row], decoding) for row in rows]
    device = quick.device() if decoding.engine == "ctranslate2" else None
    about = converted(files.model, files.converted) if device else None
    if device and about and max([0, *limits, *map(len, inputs)]) < about["positions"] - 1:
        try:
            fast = quick.QuickTranslator(files.converted, about["banned"], device, place.threads)
            log.info("Searching with CTranslate2")
            return work(fast, inputs, limits)
        except RuntimeError as error:  # It needs CUDA libraries of its own version.
            if device == "cpu":
                raise
            warn(f"CTranslate2 failed on the GPU ({error}), so fairseq decodes.")
    from shortmt.model.translator import Translator

    log.info("Searching with fairseq")
    return work(Translator(files.model, place.threads), inputs, limits)


def _best(
    decoding: Decoding, translator: Any, inputs: list[list[str]], limits: list[int]
) -> list[Candidate]:
    found = translator.search(inputs, limits, decoding.beam)
    chosen = [candidates.best(some, decoding.alpha, decoding.length_penalty) for some in found]
    if isinstance(translator, quick.QuickTranslator):
        return translator.with_probabilities(inputs, chosen)
    return chosen


def decode(job: DecodeJob, place: Place) -> None:
    data, files, decoding = place.data(job), place.run(job), job.decoding
    sources = read_lines(data.raw(job.split, "src"))
    chosen = _translating(job, place, range(len(sources)), decoding, partial(_best, decoding))
    restorer = Restorer.of(job.pair, data)
    texts = [restorer.from_subwords(c.subwords, s) for c, s in zip(chosen, sources, strict=True)]
    candidates.write_chosen(files.tokens(job.split), chosen)
    write_lines(files.hypotheses(job.split), texts)
    cut = sum(candidate.at_limit for candidate in chosen)
    log.info(f"Translated {len(chosen):,} segments, of which {cut:,} reached the length limit")


def search(job: SearchJob | SearchAllJob, place: Place) -> None:
    lengths = read_lengths(place.data(job), job.split, job.short.unit)
    rows = [row for row, length in enumerate(lengths) if job.short.index(length) == 0]

    def each_beam(translator: Any, inputs: list[list[str]], limits: list[int]) -> None:
        for beam in job.beams:
            found = translator.search(inputs, limits, beam)
            by_line = {row + 1: some for row, some in zip(rows, found, strict=True)}
            candidates.write_lists(place.run(job).candidates(job.split, beam), by_line)

    _translating(job, place, rows, job.limits, each_beam)
