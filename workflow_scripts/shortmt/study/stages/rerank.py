"""The `choose` stage: reranks a model's n-best lists with `length_reward` or `mbr`."""

from collections.abc import Sequence
from pathlib import Path

from shortmt.files import read_json
from shortmt.formats.prepared import read_segments
from shortmt.progress import counted
from shortmt.remedies.base import Remedy
from shortmt.remedies.choice import choose
from shortmt.remedies.settings import Choice
from shortmt.study.jobs import ChooseJob
from shortmt.study.place import Place
from shortmt.study.stages.decode import write_output
from shortmt.systems.candidates import Candidate, Pools, read_lists
from shortmt.systems.neural.translator import NeuralTranslator
from shortmt.text.buckets import Buckets
from shortmt.text.languages import languages_of


def rewards_for(file: Path, lengths: dict[str, list[int]]) -> list[float | None]:
    """Return each segment's length reward from `file`. `lengths` maps a unit to source lengths."""
    fitted = read_json(file)
    buckets = Buckets(**fitted["buckets"])
    return [fitted["rewards"][buckets.index(length)] for length in lengths[buckets.unit]]


def chosen_from(
    pools: Pools,
    choice: Choice,
    pair: str,
    rewards: Sequence[float | None] | None,
    remedies: Sequence[Remedy] = (),
) -> list[Candidate]:
    """A segment whose reward is None keeps the plain decoder's output, the first of its pool."""
    both = zip(pools, rewards or [0.0] * len(pools), strict=True)
    language, ranked = languages_of(pair).target, counted(both, "segments ranked", len(pools))
    return [
        pool[0 if reward is None else choose(pool, choice, language, [reward], remedies)[0]]
        for pool, reward in ranked
    ]


def run(job: ChooseJob, place: Place) -> None:
    model, files, rewards = place.model(job, job.owner), place.run(job), None
    if job.rewarded and job.split == "dev":
        rewards = read_json(files.rewards)["dev"]
    elif job.rewarded:
        segments = read_segments(model.data, job.split, ["words", "subwords"])
        rewards = rewards_for(files.rewards, {str(u): segments[u].tolist() for u in segments})
    proposer = place.layout.run(job.pair, job.proposer, job.seed)
    pools = list(read_lists(proposer.pool(job.split)).values())
    chosen = chosen_from(pools, job.choice, job.pair, rewards)
    if job.split == "dev":  # Only Inf-ECE needs each subword's probability.
        chosen = NeuralTranslator(model, job.decoding).with_probabilities(
            model.inputs("dev"), chosen
        )
    write_output(files, job.split, chosen, job.pretrained)
