"""The one translator for neural models: trained or pretrained, in fairseq or transformers.

Beam search runs on CTranslate2 where it can, and otherwise on the model's torch engine. Sampling
and contrastive decoding always need torch, which is loaded only then.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from shortmt import facts
from shortmt.progress import log, warn
from shortmt.systems import candidates
from shortmt.systems.candidates import Candidate, Pools, length_limit
from shortmt.systems.ctranslate2 import beam_search
from shortmt.systems.ctranslate2.beam_search import CTranslate2Engine
from shortmt.systems.neural.model import Inputs, PretrainedModel, TranslationModel
from shortmt.systems.neural.respelling import Respeller
from shortmt.systems.settings import Decoding
from shortmt.systems.translator import (
    Answer,
    Contrasted,
    Ranked,
    Respelled,
    Segment,
    Spelt,
    Translator,
    split_searches,
)
from shortmt.systems.vocabulary import Side

if TYPE_CHECKING:
    from shortmt.systems.neural.engine import Engine

    Searcher = CTranslate2Engine | Engine

T = TypeVar("T")


class NeuralTranslator(Translator):
    """It takes new text as segments, and dev and test as the `Inputs` that its model gives."""

    searches = True

    def __init__(
        self, model: TranslationModel, decoding: Decoding, where: object = "The input"
    ) -> None:
        """`where` names the text in an error message."""
        self.pair, self.model, self.decoding, self._where = model.pair, model, decoding, where
        self._has_seen_text, self._library, self._seconds = False, "", 0.0

    # Segments in, texts out.

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        self._name_lost_characters(segments)
        return split_searches(segments, self._usual, self._searched)

    def _usual(self, segments: Sequence[Segment]) -> list[Answer]:
        inputs = self._fed(segments)
        chosen = self.best(inputs)
        self.usage.add_tokens(sum(map(len, inputs.subwords)), sum(len(c.subwords) for c in chosen))
        return [(Spelt if c.is_unhindered else Answer)(str(c.text), not c.at_limit) for c in chosen]

    def n_best(self, segments: Sequence[Segment], size: int) -> Pools:
        self._name_lost_characters(segments)
        return self.pools(self._fed(segments), size)

    def _fed(self, segments: Sequence[Segment]) -> Inputs:
        inputs = self.model.encode([one.text for one in segments])
        subwords = [[*one.match, *own] for one, own in zip(segments, inputs.subwords, strict=True)]
        # Remedies and the cutting into sentences have left the line numbers behind.
        for one, text in zip(segments, subwords, strict=True):
            self.model.check_length(text, f"{self._where}, at {one.text[:80]!r}")
        return inputs._replace(subwords=subwords)

    # What the vocabulary lacks.

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return self.model.lacking(characters, side)

    def word_starts(self) -> list[str]:
        return self.model.word_starts()

    def name_unwritable_letters(self) -> None:
        self.model.name_unwritable_letters()

    def _name_lost_characters(self, segments: Sequence[Segment]) -> None:
        # Later calls come from remedies, with the same texts in other forms.
        if not self._has_seen_text:
            self.model.name_lost_characters([one.text for one in segments])
        self._has_seen_text = True

    # Inputs in, candidates out.

    def search(self, inputs: Inputs, beam: int) -> Pools:
        """An n-best list for each input, without texts, and with no length penalty applied."""
        limits = self._limits(inputs)
        return self._run(inputs, lambda engine: engine.search(inputs.subwords, limits, beam))

    def best(self, inputs: Inputs) -> list[Candidate]:
        """The usual output for each input, with its text."""
        found = [[self._best_of(some)] for some in self.search(inputs, self.decoding.beam)]
        return [one for (one,) in self.with_texts(inputs, found)]

    def pools(self, inputs: Inputs, beam: int, usual: Sequence[Candidate] | None = None) -> Pools:
        """For each input, the usual output and then a wider beam's hypotheses, with their texts.

        `usual` spares the usual search, if its outputs are known already.
        """
        firsts = self.best(inputs) if usual is None else usual
        found = []
        for first, wide in zip(firsts, self.search(inputs, beam), strict=True):
            same = [one for one in wide if one.subwords == first.subwords]
            others = [one for one in wide if one.subwords != first.subwords]
            # A stored output has forced decoding's score, and the others have the search's.
            found.append([same[0] if usual is not None and same else first, *others])
        return self.with_texts(inputs, found)

    def with_texts(self, inputs: Inputs, lists: Pools) -> Pools:
        return [
            [replace(one, text=self.model.text(one.subwords, source)) for one in some]
            for some, source in zip(lists, inputs.sources, strict=True)
        ]

    def with_probabilities(self, inputs: Inputs, chosen: Sequence[Candidate]) -> list[Candidate]:
        """The candidates, each with the probability of every subword."""
        return self._run(inputs, lambda engine: engine.with_probabilities(inputs.subwords, chosen))

    def _best_of(self, some: Sequence[Candidate]) -> Candidate:
        return candidates.best(some, self.decoding.alpha, self.decoding.length_penalty)

    def _limits(self, inputs: Inputs) -> list[int]:
        limits = [length_limit(length, self.decoding) for length in inputs.lengths]
        positions = self.model.positions
        return [min(limit, positions - 4) for limit in limits] if positions else limits

    # The searches that remedies ask for.

    def _searched(self, segments: Sequence[Segment]) -> list[Answer]:
        """What each segment's `search` finds. A spare candidate that is cut off is left empty."""
        if all(isinstance(one.search, Respelled) for one in segments):
            return list(map(Answer, self._respelled(segments)))
        alike, answers = defaultdict[object, list[int]](list), [Answer("")] * len(segments)
        for index, search in enumerate(one.search for one in segments):
            alike[getattr(search, "beam", None), getattr(search, "weight", None)].append(index)
        for indices in alike.values():
            found = self._found([segments[index] for index in indices])
            for index, one in zip(indices, found, strict=True):
                if one and not (one.at_limit and segments[index].is_spare):
                    text = self.model.text(one.subwords, segments[index].text)
                    answers[index] = Answer(text, not one.at_limit)
        return answers

    def _found(self, segments: Sequence[Segment]) -> Sequence[Candidate | None]:
        match segments[0].search:
            case Ranked(beam=beam):
                return self._ranked(segments, beam)
            case Contrasted(weight=weight):
                return self._contrasted(segments, weight)
        return self._sampled(segments)

    def _ranked(self, segments: Sequence[Segment], beam: int) -> list[Candidate | None]:
        distinct, in_order = {one.text: one for one in segments}, {}
        lists = self.search(self._fed(list(distinct.values())), beam)
        for text, left in zip(distinct, lists, strict=True):
            for rank in range(len(left)):
                in_order[text, rank] = left.pop(left.index(self._best_of(left)))
        return [
            in_order.get((one.text, one.search.rank))
            for one in segments
            if isinstance(one.search, Ranked)
        ]

    def _sampled(self, segments: Sequence[Segment]) -> list[Candidate]:
        from shortmt.systems.neural.steering import samples

        inputs, seeds = self._fed(segments), [f"{one.search}{one.text}" for one in segments]
        return samples(self._torch, inputs.subwords, self._limits(inputs), seeds)

    def _contrasted(self, segments: Sequence[Segment], weight: float) -> list[Candidate]:
        from shortmt.systems.neural.steering import contrastive_lists

        sources = [one.search.source for one in segments if isinstance(one.search, Contrasted)]
        inputs, others = self._fed(segments), self._fed(list(map(Segment, sources))).subwords
        limits, beam = self._limits(inputs), self.decoding.beam
        lists = contrastive_lists(self._torch, inputs.subwords, limits, beam, others, weight)
        return list(map(self._best_of, lists))

    def _respelled(self, segments: Sequence[Segment]) -> list[str]:
        model = self.model
        texts = [one.search.output for one in segments if isinstance(one.search, Respelled)]
        if not isinstance(model, PretrainedModel):
            return texts
        inputs = self._fed(segments)
        return self._run(
            inputs, lambda engine: Respeller(model, engine.score, inputs.subwords).respelled(texts)
        )

    # The engines, each of which is loaded once, when it is first needed.

    @cached_property
    def _torch(self) -> "Engine":
        return self.model.engine()

    @cached_property
    def _converted(self) -> tuple[dict[str, Any], str] | None:
        """The converted model's metadata and its device, if CTranslate2 is to run it."""
        device = beam_search.device() if self.decoding.engine == "ctranslate2" else None
        return (about, device) if device and (about := self.model.converted()) else None

    @cached_property
    def precision(self) -> str:
        """That of beam search. Telling it may convert the model, but does not load it."""
        about, device = self._converted or ({}, None)
        wanted = self.decoding.precision == "auto" and device == "cpu" and "int8_gap" in about
        return "int8" if wanted and beam_search.has_int8() else "float32"

    def settings(self) -> dict[str, Any]:
        return {"precision": self.precision}

    @cached_property
    def _ctranslate2(self) -> CTranslate2Engine | None:
        if not self._converted:
            return None
        folder, int8 = self.model.files.converted, self.precision == "int8"
        return CTranslate2Engine(folder, *self._converted, self.model.threads, int8)

    def _run(self, inputs: Inputs, work: "Callable[[Searcher], T]") -> T:
        """Do `work` with CTranslate2 if it can, or else with torch."""
        longest = max([0, *self._limits(inputs), *map(len, inputs.subwords)])
        try:
            if self._ctranslate2 and longest < self._ctranslate2.positions - 1:
                return self._timed(self._ctranslate2, work)
        except RuntimeError as error:  # Its kernels and memory are its own, so torch may work.
            if beam_search.device() == "cpu":
                raise
            warn(f"CTranslate2 failed on the GPU ({error}), so torch decodes.")
            self._ctranslate2 = None
        return self._timed(self._torch, work)

    def _timed(self, engine: "Searcher", work: "Callable[[Searcher], T]") -> T:
        if engine.library != self._library:  # A remedy may search many times.
            log.info("Searching with %s, in %s", engine.library, engine.precision)
        self._library, began = engine.library, time.monotonic()
        found = work(engine)
        self._seconds += time.monotonic() - began
        facts.note(search_seconds=f"{self._seconds:.3f}", precision=engine.precision)
        engine.note_usage()
        return found
