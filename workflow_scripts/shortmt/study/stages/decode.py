"""The stages `decode` and `propose`, which write the best hypothesis and the n-best list."""

from collections.abc import Sequence
from dataclasses import replace

from shortmt.files import write_lines
from shortmt.progress import log
from shortmt.study.jobs import DecodeJob, ProposeJob
from shortmt.study.layout import RunFiles
from shortmt.study.place import Place
from shortmt.systems import candidates
from shortmt.systems.candidates import Candidate
from shortmt.systems.neural.translator import NeuralTranslator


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
    translator = NeuralTranslator(place.model(job, job.owner), job.decoding)
    inputs = translator.model.inputs(job.split)
    chosen = translator.with_probabilities(inputs, translator.best(inputs))
    write_output(place.run(job), job.split, chosen, job.pretrained)


def propose(job: ProposeJob, place: Place) -> None:
    translator = NeuralTranslator(place.model(job, job.owner), job.decoding)
    files = place.run(job)
    usual = None if job.alone else candidates.read_chosen(files.tokens(job.split))
    found = translator.pools(translator.model.inputs(job.split), job.beam, usual)
    candidates.write_lists(files.pool(job.split), dict(enumerate(found, 1)))
