"""The best hypothesis or the n-best list of each input, from any engine's beam search."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from shortmt.systems import candidates
from shortmt.systems.candidates import Candidate, Text
from shortmt.systems.neural.model import TranslationModel
from shortmt.systems.settings import Decoding

Pools = list[list[Candidate]]


def best(
    decoding: Decoding, translator: Any, inputs: Sequence[Text], limits: Sequence[int]
) -> list[Candidate]:
    found = translator.search(inputs, limits, decoding.beam)
    return [candidates.best(some, decoding.alpha, decoding.length_penalty) for some in found]


def _led_by(first: Candidate, others: Sequence[Candidate]) -> list[Candidate]:
    return [first, *(one for one in others if one.subwords != first.subwords)]


def pools(
    decoding: Decoding, beam: int, translator: Any, inputs: Sequence[Text], limits: Sequence[int]
) -> Pools:
    """Return an n-best list for each input: the usual 1-best, then a wider beam's hypotheses."""
    ordinary = best(decoding, translator, inputs, limits)
    return list(map(_led_by, ordinary, translator.search(inputs, limits, beam)))


def pools_after(
    decoded: Sequence[Candidate],
    beam: int,
    translator: Any,
    inputs: Sequence[Text],
    limits: Sequence[int],
) -> Pools:
    """Like `pools`, where the usual 1-best is known already."""
    found = []
    for first, wide in zip(decoded, translator.search(inputs, limits, beam), strict=True):
        # The search's own score is the one to compare with its others.
        same = (one for one in wide if one.subwords == first.subwords)
        found.append(_led_by(next(same, first), wide))
    return found


def with_texts(model: TranslationModel, found: Pools, sources: Sequence[str]) -> Pools:
    return [
        [replace(one, text=model.text(one.subwords, source)) for one in some]
        for some, source in zip(found, sources, strict=True)
    ]
