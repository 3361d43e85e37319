"""The stages that decode a neural model from subwords.

`decode` writes the best hypothesis, and `propose` the n-best lists. Those are reranked by `choose`,
with the length rewards that `fit-reward` has fitted on dev.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from shortmt.files import write_json, write_lines
from shortmt.formats.prepared import read_segments
from shortmt.progress import log
from shortmt.remedies.base import Source
from shortmt.remedies.reranking import Reranker
from shortmt.study.jobs import ChooseJob, DecodeJob, ProposeJob, RerankJob, RewardJob
from shortmt.study.place import Place
from shortmt.systems import candidates
from shortmt.systems.candidates import Candidate, Pools, read_lists
from shortmt.text.languages import languages_of


def _write_output(job: DecodeJob, place: Place, chosen: Sequence[Candidate]) -> None:
    """Write the chosen hypotheses, as text and as subwords with log probabilities.

    A pretrained model's subwords keep their text, which only its own tokeniser could restore.
    """
    kept = chosen if job.pretrained else [replace(one, text=None) for one in chosen]
    candidates.write_chosen(place.run(job).tokens(job.split), kept)
    write_lines(place.run(job).hypotheses(job.split), (str(one.text) for one in chosen))
    cut = sum(candidate.at_limit for candidate in chosen)
    log.info(f"Translated {len(chosen):,} segments, of which {cut:,} reached the length limit")


def decode(job: DecodeJob, place: Place) -> None:
    translator = place.translator(job, job.decoding, job.owner)
    inputs = translator.model.inputs(job.split)
    _write_output(job, place, translator.with_probabilities(inputs, translator.best(inputs)))


def propose(job: ProposeJob, place: Place) -> None:
    translator = place.translator(job, job.decoding, job.owner)
    files = place.run(job)
    usual = None if job.alone else candidates.read_chosen(files.tokens(job.split))
    found = translator.pools(translator.model.inputs(job.split), job.beam, usual)
    candidates.write_lists(files.pool(job.split), dict(enumerate(found, 1)))


def _lists(job: RerankJob, place: Place, split: str) -> Pools:
    return list(read_lists(place.run(job, job.proposer).pool(split)).values())


def fit_reward(job: RewardJob, place: Place) -> None:
    reranker = Reranker(job.applied(), languages_of(job.pair).target)
    lists = _lists(job, place, "dev")
    found = reranker.fit(place.data(job), lists, job.buckets, job.choice.case_sensitive)
    write_json(place.run(job).rewards, found)


def choose(job: ChooseJob, place: Place) -> None:
    def sources() -> Iterator[Source]:
        segments = read_segments(place.data(job), job.split, ["words", "subwords"])
        for row, lengths in enumerate(zip(segments["words"], segments["subwords"], strict=True)):
            yield Source(*lengths, dev_row=row if job.split == "dev" else None)

    reranker = Reranker(job.applied(), languages_of(job.pair).target)
    chosen = reranker.chosen(_lists(job, place, job.split), place.run(job).rewards, sources)
    if job.split == "dev":  # Only Inf-ECE needs each subword's probability.
        translator = place.translator(job, job.decoding, job.owner)
        chosen = translator.with_probabilities(translator.model.inputs("dev"), chosen)
    _write_output(job, place, chosen)
