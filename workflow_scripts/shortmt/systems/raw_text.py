"""Translates raw text with a neural model, preparing it as the study prepared its test set."""

from collections.abc import Sequence
from functools import partial

from shortmt.files import read_json
from shortmt.formats.preprocessing import CONTINUES, SEPARATOR, prepared
from shortmt.remedies.memory.retrieval import with_contexts
from shortmt.systems import vocabulary
from shortmt.systems.base import Task
from shortmt.systems.loading import open_model
from shortmt.systems.n_best import Pools, best, pools, with_texts
from shortmt.systems.neural.model import Inputs, PretrainedModel, TranslationModel
from shortmt.systems.neural.translator import Searches
from shortmt.systems.translator import Side
from shortmt.text.words import tokenizer


def words_and_subwords(
    sources: Sequence[str], task: Task
) -> tuple[list[list[str]], list[list[str]]]:
    job = task.job
    if job.joint is not None:
        return prepared(sources, job.pair, task.place.data(job), job.joint)
    words = list(map(tokenizer(task.languages.source).split, sources))
    return words, words


def _model(task: Task) -> TranslationModel:
    if "model" not in task.opened:
        task.opened["model"] = open_model(task.job, task.place, task.job.owner)
    model: TranslationModel = task.opened["model"]
    return model


def _inputs(sources: Sequence[str], task: Task) -> Inputs:
    model = _model(task)
    if isinstance(model, PretrainedModel):
        # Later calls come from remedies, with the same texts in other forms.
        if task.opened.setdefault("first sources", sources) is sources:
            model.name_lost_characters(sources, task.scored)
        inputs = model.encode(sources)
    else:
        words, subwords = words_and_subwords(sources, task)
        lengths = list(map(len, subwords))
        if task.job.retrieve:
            subwords = with_contexts(task.job.retrieve, task.place, words, subwords)
        inputs = Inputs(subwords, lengths)
    # Remedies and the cutting into sentences have left the line numbers behind.
    for source, fed in zip(sources, inputs.subwords, strict=True):
        model.check_length(fed, f"{task.where}, at {source[:80]!r}")
    return inputs


def _known_characters(model: TranslationModel, side: Side) -> set[str]:
    """The characters of a trained model's vocabulary, in either case since it may be truecased."""
    folder = model.files.converted
    if (model.converted() or {}).get("banned"):
        (listed,) = (
            *folder.glob("shared_vocabulary.json"),
            *folder.glob(f"{side}_vocabulary.json"),
        )
        symbols = read_json(listed)
    else:
        symbols = getattr(model.engine(), side).symbols
    # The first four are <s>, <pad>, </s> and <unk>.
    text = "".join(one.removesuffix(CONTINUES) for one in symbols[4:] if one != SEPARATOR)
    return {*text, *text.upper()}


def lacking(characters: Sequence[str], side: Side, task: Task) -> list[str]:
    if isinstance(model := _model(task), PretrainedModel):
        return model.lacking(characters, side)
    if side not in task.opened:
        task.opened[side] = _known_characters(model, side)
    return [one for one in characters if one not in task.opened[side]]


def word_starts(task: Task) -> list[str]:
    return vocabulary.word_starts(getattr(_model(task), "target_numbers", ()))


def searches(task: Task) -> Searches:
    if "searches" not in task.opened:
        encode = partial(_inputs, task=task)
        task.opened["searches"] = Searches(_model(task), encode, task.job.decoding)
    found: Searches = task.opened["searches"]
    return found


def translations(sources: Sequence[str], task: Task) -> list[str]:
    model, inputs, decoding = _model(task), _inputs(sources, task), task.job.decoding
    found = model.searching(inputs, decoding, partial(best, decoding))
    return [
        task.output(source, model.text(one.subwords, source), not one.at_limit)
        for one, source in zip(found, sources, strict=True)
    ]


def n_best_lists(sources: Sequence[str], task: Task) -> Pools:
    model, inputs, decoding = _model(task), _inputs(sources, task), task.job.decoding
    work = partial(pools, decoding, task.job.candidates)
    return with_texts(model, model.searching(inputs, decoding, work), sources)
