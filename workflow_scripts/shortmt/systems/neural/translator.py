"""The searches that remedies ask of a neural model: a wider beam, samples, or a contrast."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from shortmt.systems.candidates import Candidate, Text, best, length_limit
from shortmt.systems.neural.model import Inputs, PretrainedModel, TranslationModel
from shortmt.systems.neural.respelling import Respeller
from shortmt.systems.settings import Decoding
from shortmt.systems.translator import Contrasted, Ranked, Respelled, Segment
from shortmt.systems.vocabulary import unwritable

if TYPE_CHECKING:
    from shortmt.systems.neural.engine import Engine

Output = Callable[[str, str, bool], str]
"""What to give for a source, from its output and whether that is whole."""


def _if_whole(source: str, text: str, whole: bool) -> str:
    return text if whole else ""


class Searches:
    def __init__(
        self, model: TranslationModel, encode: Callable[[Sequence[str]], Inputs], decoding: Decoding
    ) -> None:
        self._model, self._encode, self._decoding = model, encode, decoding
        self._best = partial(best, alpha=decoding.alpha, penalty=decoding.length_penalty)

    @cached_property
    def _engine(self) -> "Engine":
        return self._model.engine()

    def _limited(self, segments: Sequence[Segment]) -> tuple[list[list[str]], list[int]]:
        inputs, positions = self._encode([one.text for one in segments]), self._model.positions
        limits = [length_limit(length, self._decoding) for length in inputs.lengths]
        return inputs.subwords, [min(one, positions - 4) if positions else one for one in limits]

    def _ranked(self, segments: Sequence[Segment], beam: int) -> list[Candidate | None]:
        def work(translator: Any, inputs: list[list[str]], limits: list[int]) -> Any:
            return translator.search(inputs, limits, beam)

        texts = list(dict.fromkeys(one.text for one in segments))
        lists, in_order = self._model.searching(self._encode(texts), self._decoding, work), {}
        for text, left in zip(texts, map(list, lists), strict=True):
            for rank in range(len(left)):
                in_order[text, rank] = left.pop(left.index(self._best(left)))
        return [
            in_order.get((one.text, one.search.rank))
            for one in segments
            if isinstance(one.search, Ranked)
        ]

    def _sampled(self, segments: Sequence[Segment]) -> Sequence[Candidate]:
        from shortmt.systems.neural.steering import samples

        seeds = [f"{one.search}{one.text}" for one in segments]
        return samples(self._engine, *self._limited(segments), seeds)

    def _contrasted(self, segments: Sequence[Segment], weight: float) -> list[Candidate]:
        from shortmt.systems.neural.steering import contrastive_lists

        others: Sequence[Text] = self._encode(
            [one.search.source for one in segments if isinstance(one.search, Contrasted)]
        ).subwords
        inputs, limits = self._limited(segments)
        lists = contrastive_lists(self._engine, inputs, limits, self._decoding.beam, others, weight)
        return list(map(self._best, lists))

    def _respelled(self, segments: Sequence[Segment]) -> list[str]:
        model = self._model
        texts = [one.search.output for one in segments if isinstance(one.search, Respelled)]
        if not isinstance(model, PretrainedModel):  # It was trained on no letter that it lacks.
            return texts

        def work(translator: Any, inputs: list[list[str]], _: list[int]) -> list[str]:
            return Respeller(model, unwritable(model), translator.score, inputs).respelled(texts)

        return model.searching(self._encode([one.text for one in segments]), self._decoding, work)

    def _found(self, segments: Sequence[Segment]) -> Sequence[Candidate | None]:
        match segments[0].search:
            case Ranked(beam=beam):
                return self._ranked(segments, beam)
            case Contrasted(weight=weight):
                return self._contrasted(segments, weight)
        return self._sampled(segments)

    def outputs(self, segments: Sequence[Segment], output: Output = _if_whole) -> list[str]:
        """What each segment's `search` finds. A spare candidate that is cut off is left empty."""
        if all(isinstance(one.search, Respelled) for one in segments):
            return self._respelled(segments)
        alike, texts = defaultdict[object, list[int]](list), [""] * len(segments)
        for index, search in enumerate(one.search for one in segments):
            shared = [getattr(search, key, None) for key in ("beam", "weight")]
            alike[tuple(shared)].append(index)
        for indices in alike.values():
            found = self._found([segments[index] for index in indices])
            for index, one in zip(indices, found, strict=True):
                if one and (not one.at_limit or not segments[index].is_spare):
                    source = segments[index].text
                    text = self._model.text(one.subwords, source)
                    texts[index] = output(source, text, not one.at_limit)
        return texts
