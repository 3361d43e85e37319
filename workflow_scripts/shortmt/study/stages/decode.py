"""The stages `decode` and `propose`, which write the best hypothesis and the n-best list."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from shortmt.files import read_lines, write_lines
from shortmt.progress import log
from shortmt.study.jobs import DecodeJob, ProposeJob
from shortmt.study.layout import RunFiles
from shortmt.study.place import Place
from shortmt.systems import candidates
from shortmt.systems.candidates import Candidate
from shortmt.systems.loading import open_model
from shortmt.systems.n_best import Pools, best, pools, pools_after, with_texts


def write_output(
    files: RunFiles, split: str, chosen: Sequence[Candidate], keep_text: bool = False
) -> None:
    """Write the chosen hypotheses, as text and as subwords with log probabilities.

    `keep_text` stores the text with the subwords too. A pretrained model needs that, because only
    its own tokeniser can turn its subwords into text.
    """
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
    if not job.alone:
        decoded = candidates.read_chosen(place.run(job).tokens(job.split))
        work = partial(pools_after, decoded, job.beam)
    found = with_texts(model, model.searching(model.inputs(job.split), job.decoding, work), sources)
    candidates.write_lists(place.run(job).pool(job.split), dict(enumerate(found, 1)))
