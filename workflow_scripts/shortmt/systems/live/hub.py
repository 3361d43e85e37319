"""The Hugging Face model that an `hf:` SPEC names, behind the cache of answers."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from shortmt.disk_cache import DiskCache
from shortmt.files import checksum
from shortmt.systems.huggingface.model import LooseModel, feeding
from shortmt.systems.live.client import CACHE_VERSION, Client, Reply
from shortmt.systems.neural.translator import NeuralTranslator
from shortmt.systems.settings import Decoding
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Answer, Segment, Usage, split_searches
from shortmt.systems.vocabulary import Side
from shortmt.text.cleaning import clean


class HubClient(Client):
    """A translation or language model. Its weights are loaded only if the cache lacks an answer."""

    is_pinned = True

    def __init__(self, spec: Spec, pair: str, threads: int, files: dict[str, Path]) -> None:
        super().__init__(spec, pair, threads)
        self.files, self.folder = files, files["config.json"].parent

    def found_out(self) -> dict[str, str]:
        return {} if self.spec.hub_model.folder else {"commit": self.folder.name}

    @cached_property
    def contents(self) -> dict[str, str]:
        return self.found_out() or {name: checksum(file) for name, file in self.files.items()}

    def in_order(self, texts: list[str]) -> list[str]:
        return sorted(texts, key=len)  # Texts of like length need little padding.


class EncoderDecoder(HubClient):
    batch_size = 2048
    searches = True

    def identity(self) -> object:
        return [self.contents, self._model.about, self._translator.precision]

    def settings(self) -> dict[str, Any]:
        return super().settings() | self._translator.settings()

    def _feeding(self) -> dict[str, Any]:
        """The prefix and the language codes. They are kept, since finding them is slow."""
        model = self.spec.hub_model
        cache = DiskCache("feeding", CACHE_VERSION, self.contents, self.pair)
        if not (kept := cache.get([key := model.model_dump_json()])):
            cache.put(kept := {key: json.dumps(feeding(model, self.folder, self.pair)).encode()})
        return dict(json.loads(kept[key]))

    @cached_property
    def _model(self) -> LooseModel:
        about, languages = self._feeding(), self.pair + (self.spec.source_code or "")
        scratch = DiskCache("model", self.contents, languages, self.spec.target_code).folder()
        return LooseModel(about, self.folder, self.pair, self.threads, scratch)

    @cached_property
    def _translator(self) -> NeuralTranslator:
        keys = self.spec.model_dump(include={"beam", "precision"}, exclude_none=True)
        if self.spec.max_tokens:
            keys |= {"max_length_ratio": 0, "max_length_extra": self.spec.max_tokens}
        return NeuralTranslator(self._model, Decoding(**keys), self.name)

    def call(self, texts: Sequence[str]) -> Iterator[Reply]:
        used = self._translator.usage = Usage()  # A reply tells the tokens of one call.
        answers = self._translator.answers([Segment(clean(text)) for text in texts])
        yield Reply(dict(zip(texts, answers, strict=True)), used.input_tokens, used.output_tokens)

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        return split_searches(segments, super().answers, self._searched)

    def _searched(self, segments: Sequence[Segment]) -> list[Answer]:
        return self._translator.answers([one.saying(clean(one.text)) for one in segments])

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return self._model.lacking(characters, side)

    def word_starts(self) -> list[str]:
        return self._model.word_starts()
