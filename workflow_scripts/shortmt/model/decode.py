"""The stages that search: `decode`, `search` for the sweep, and `propose` for the remedies."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from shortmt.corpus.segments import read_lengths
from shortmt.files import read_lines, write_lines
from shortmt.hypotheses import candidates
from shortmt.hypotheses.candidates import Candidate, Text
from shortmt.model.models import Model, open_model
from shortmt.progress import log
from shortmt.study.jobs import DecodeJob, ProposeJob, SearchAllJob, SearchJob
from shortmt.study.layout import RunFiles
from shortmt.study.place import Place
from shortmt.study.settings import Decoding

Pools = list[list[Candidate]]


def best(
    decoding: Decoding, translator: Any, inputs: Sequence[Text], limits: Sequence[int]
) -> list[Candidate]:
    found = translator.search(inputs, limits, decoding.beam)
    return [candidates.best(some, decoding.alpha, decoding.length_penalty) for some in found]


def pools(
    decoding: Decoding, beam: int, translator: Any, inputs: Sequence[Text], limits: Sequence[int]
) -> Pools:
    """For each input, what plain decoding writes, and then all else that a wider beam finishes."""
    ordinary = best(decoding, translator, inputs, limits)
    wide = translator.search(inputs, limits, beam)
    return [
        [first, *(one for one in some if one.subwords != first.subwords)]
        for first, some in zip(ordinary, wide, strict=True)
    ]


def with_texts(model: Model, found: Pools, sources: Sequence[str]) -> Pools:
    return [
        [replace(one, text=model.text(one.subwords, source)) for one in some]
        for some, source in zip(found, sources, strict=True)
    ]


def write_output(
    files: RunFiles, split: str, chosen: Sequence[Candidate], keep_text: bool = False
) -> None:
    """Only a pretrained model's text is kept beside its subwords: nothing else could restore it."""
    kept = chosen if keep_text else [replace(one, text=None) for one in chosen]
    candidates.write_chosen(files.tokens(split), kept)
    write_lines(files.hypotheses(split), (str(one.text) for one in chosen))
    cut = sum(candidate.at_limit for candidate in chosen)
    log.info(f"Translated {len(chosen):,} segments, of which {cut:,} reached the length limit")


def decode(job: DecodeJob, place: Place) -> None:
    def work(translator: Any, inputs: list[list[str]], limits: list[int]) -> Pools:
        chosen = best(job.decoding, translator, inputs, limits)
        return [[one] for one in translator.with_probabilities(inputs, chosen)]

    model, sources = open_model(job, place), read_lines(place.data(job).raw(job.split, "src"))
    found = with_texts(model, model.searching(model.inputs(job.split), job.decoding, work), sources)
    write_output(place.run(job), job.split, [one for (one,) in found], job.pretrained)


def propose(job: ProposeJob, place: Place) -> None:
    model, sources = open_model(job, place), read_lines(place.data(job).raw(job.split, "src"))
    work = partial(pools, job.decoding, job.beam)
    found = with_texts(model, model.searching(model.inputs(job.split), job.decoding, work), sources)
    candidates.write_lists(place.run(job).pool(job.split), dict(enumerate(found, 1)))


def search(job: SearchJob | SearchAllJob, place: Place) -> None:
    model, data = open_model(job, place), place.data(job)
    lengths = read_lengths(data, job.split, job.short.unit)
    rows = [row for row, length in enumerate(lengths) if job.short.index(length) == 0]
    sources = read_lines(data.raw(job.split, "src"))

    def each_beam(translator: Any, inputs: list[list[str]], limits: list[int]) -> None:
        for beam in job.beams:
            found = translator.search(inputs, limits, beam)
            if job.pretrained:
                found = with_texts(model, found, [sources[row] for row in rows])
            by_line = {row + 1: some for row, some in zip(rows, found, strict=True)}
            candidates.write_lists(place.run(job).candidates(job.split, beam), by_line)

    model.searching(model.inputs(job.split).only(rows), job.limits, each_beam)
