"""Raw text to raw text with one of a study's systems, just as the study translated test."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from shortmt.corpus.encode import prepared
from shortmt.corpus.memory import with_contexts
from shortmt.corpus.words import tokenizer
from shortmt.model import decode
from shortmt.model.choosing import chosen_from, rewards_for
from shortmt.model.models import Inputs, PretrainedModel, open_model
from shortmt.progress import warn
from shortmt.study.jobs import ChooseJob, Names, RetrieveJob
from shortmt.study.languages import languages_of
from shortmt.study.layout import Layout
from shortmt.study.place import Place
from shortmt.study.schema import Study


def needed_files(study: Study, layout: Layout, pair: str, system: str, seed: int) -> list[Path]:
    owner = study.owner(system)
    model = layout.run(pair, owner.name, seed).model_or_record(bool(owner.pretrained))
    rewards = [layout.run(pair, system, seed).rewards] * bool(study.system(system).length_reward)
    return [model, layout.data(pair).prepared, *rewards]


def translate(
    study: Study,
    place: Place,
    pair: str,
    system: str,
    seed: int,
    sources: Sequence[str],
    where: object = "The input",
) -> list[str]:
    """One translation for each source, and a blank for a blank. `where` names them in errors."""
    job = ChooseJob.of(study, Names(pair=pair, system=system, seed=seed, split="test"))
    model, own = open_model(job, place, job.owner), study.pair(pair)
    if own.has_training_text:
        words, subwords = prepared(sources, pair, model.data, own.prepare.joint)
    else:
        words = subwords = list(map(tokenizer(languages_of(pair).source).split, sources))
    lengths = {"words": list(map(len, words)), "subwords": list(map(len, subwords))}
    if context := study.system(system).context:
        searched = RetrieveJob.of(study, Names(pair=pair, view=job.view, split="test"))
        if context == "pair":
            warn(f"{system} is fed training pairs here, which is not how the study scored it.")
            searched = searched.model_copy(update={"memory": study.memory})
        subwords = with_contexts(searched, place, words, subwords)
    inputs = (
        model.encode(sources)
        if isinstance(model, PretrainedModel)
        else Inputs(subwords, lengths["subwords"])
    )
    model.check_lengths(inputs.subwords, where)
    if not study.system(system).chooses:
        found = model.searching(inputs, job.decoding, partial(decode.best, job.decoding))
        return [model.text(one.subwords, s) for one, s in zip(found, sources, strict=True)]
    work = partial(decode.pools, job.decoding, study.candidates.beam)
    pools = decode.with_texts(model, model.searching(inputs, job.decoding, work), sources)
    rewards = rewards_for(place.run(job).rewards, lengths) if job.rewarded else None
    return [str(one.text) for one in chosen_from(pools, job.choice, pair, rewards)]
