"""The stages that rerank a model's stored n-best lists: `fit-reward` on dev, and `choose`."""

from collections.abc import Iterator

from shortmt.files import write_json
from shortmt.formats.prepared import read_segments
from shortmt.remedies.base import Source
from shortmt.remedies.reranking import Reranker
from shortmt.study.jobs import ChooseJob, RerankJob, RewardJob
from shortmt.study.place import Place
from shortmt.study.stages.decode import write_output
from shortmt.systems.candidates import Pools, read_lists
from shortmt.systems.neural.translator import NeuralTranslator
from shortmt.text.languages import languages_of


def _lists(job: RerankJob, place: Place, split: str) -> Pools:
    return list(read_lists(place.layout.run(job.pair, job.proposer, job.seed).pool(split)).values())


def fit(job: RewardJob, place: Place) -> None:
    reranker = Reranker(job.applied(), languages_of(job.pair).target)
    lists = _lists(job, place, "dev")
    found = reranker.fit(place.data(job), lists, job.buckets, job.choice.case_sensitive)
    write_json(place.run(job).rewards, found)


def choose(job: ChooseJob, place: Place) -> None:
    model, files = place.model(job, job.owner), place.run(job)

    def sources() -> Iterator[Source]:
        segments = read_segments(model.data, job.split, ["words", "subwords"])
        for row, lengths in enumerate(zip(segments["words"], segments["subwords"], strict=True)):
            yield Source(*lengths, dev_row=row if job.split == "dev" else None)

    reranker = Reranker(job.applied(), languages_of(job.pair).target)
    chosen = reranker.chosen(_lists(job, place, job.split), files.rewards, sources)
    if job.split == "dev":  # Only Inf-ECE needs each subword's probability.
        translator = NeuralTranslator(model, job.decoding)
        chosen = translator.with_probabilities(model.inputs("dev"), chosen)
    write_output(files, job.split, chosen, job.pretrained)
