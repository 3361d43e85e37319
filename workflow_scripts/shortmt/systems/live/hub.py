"""Finds a Hugging Face model's files, and runs it if it is a translation model."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from shortmt.disk_cache import DiskCache
from shortmt.errors import UserError
from shortmt.files import checksum
from shortmt.systems import vocabulary
from shortmt.systems.candidates import best, length_limit
from shortmt.systems.ctranslate2 import CTranslate2
from shortmt.systems.huggingface.files import hub_files
from shortmt.systems.live.client import Client, Reply
from shortmt.systems.settings import Decoding, HuggingFace
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Answer, Segment, Side
from shortmt.text.cleaning import clean

if TYPE_CHECKING:
    from shortmt.systems.ctranslate2.beam_search import CTranslate2Translator
    from shortmt.systems.huggingface.model import LooseModel
    from shortmt.systems.neural.engine import Engine
    from shortmt.systems.neural.translator import Searches

LIBRARIES = ("torch", "transformers", "ctranslate2", "sentencepiece")
CHAT_FILES = ("*.jinja", "merges.txt")  # Only a language model's tokeniser needs these.


def _section(spec: Spec) -> HuggingFace:
    keys = spec.model_dump(include={"revision", "prefix", "source_code", "target_code"})
    return HuggingFace(huggingface=spec.target, **keys)


class HubModel(Client):
    """Its weights are loaded only when the cache lacks an answer."""

    def __init__(self, spec: Spec, pair: str, threads: int, files: dict[str, Path]) -> None:
        super().__init__(spec, pair, threads)
        self.files, self.folder = files, files["config.json"].parent

    def found_out(self) -> dict[str, str]:
        return {} if _section(self.spec).folder else {"commit": self.folder.name}

    def identity(self) -> object:
        return self._contents

    @cached_property
    def _contents(self) -> dict[str, str]:
        return self.found_out() or {name: checksum(file) for name, file in self.files.items()}

    def in_order(self, texts: list[str]) -> list[str]:
        return sorted(texts, key=len)  # Texts of like length need little padding.

    def refuse_options(self, reason: str, *keys: str) -> None:
        for key in (key for key in keys if getattr(self.spec, key) is not None):
            raise self.error(f"{reason}, so it takes no `{key}`. Remove that.")


class TranslationModel(HubModel):
    """An encoder-decoder, fed and searched as a study's pretrained model is."""

    batch_size = 256
    searches = True

    def identity(self) -> object:
        return [self._contents, self._model.about]  # That has the prefix and the language codes.

    @cached_property
    def _model(self) -> "LooseModel":
        from shortmt.systems.huggingface.model import LooseModel

        section = _section(self.spec)
        identity = self._contents, self.pair, section.target_code
        scratch = DiskCache("model", *identity).folder()
        return LooseModel(section, self.folder, self.pair, self.threads, scratch)

    @cached_property
    def _engine(self) -> "CTranslate2Translator | Engine":
        return CTranslate2.searcher(self._model, longest=0) or self._model.engine()

    @cached_property
    def _searches(self) -> "Searches":
        from shortmt.systems.neural.translator import Searches

        decoding = Decoding(beam=self.spec.beam) if self.spec.beam else Decoding()
        return Searches(self._model, self._model.encode, decoding)

    def searched(self, segments: Sequence[Segment]) -> list[Answer]:
        return list(
            map(Answer, self._searches.outputs([s.saying(clean(s.text)) for s in segments]))
        )

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return self._model.lacking(characters, side)

    def word_starts(self) -> list[str]:
        return vocabulary.word_starts(self._model.target_numbers)

    def call(self, texts: Sequence[str]) -> Iterator[Reply]:
        model, decoding = self._model, Decoding()
        inputs = model.encode(list(map(clean, texts)))
        for text, subwords in zip(texts, inputs.subwords, strict=True):
            model.check_length(subwords, f"{self.name}, at {text[:80]!r}")
        limits = [self.spec.max_tokens or length_limit(n, decoding) for n in inputs.lengths]
        if model.positions:
            limits = [min(limit, model.positions - 4) for limit in limits]
        found = self._engine.search(inputs.subwords, limits, self.spec.beam or decoding.beam)
        chosen = [best(some, decoding.alpha, decoding.length_penalty) for some in found]
        answers = {
            text: Answer(model.text(one.subwords, text), not one.at_limit)
            for text, one in zip(texts, chosen, strict=True)
        }
        yield Reply(
            answers, sum(map(len, inputs.subwords)), sum(len(one.subwords) for one in chosen)
        )


def open_model(spec: Spec, pair: str, threads: int) -> HubModel:
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        raise UserError(
            f"`hf:` needs {', '.join(missing)}. Install shortmt again with its "
            "extra `hf`: in a clone, pip install '.[hf]'"
        )
    files = hub_files(_section(spec), CHAT_FILES)
    from shortmt.systems.huggingface.model import is_translation_model, read_settings
    from shortmt.systems.live.language_model import LanguageModel

    config = read_settings(files["config.json"])
    if spec.prompt is None and is_translation_model(config, _section(spec)):
        return TranslationModel(spec, pair, threads, files)
    if config.get("quantization_config"):  # Running it would take code from elsewhere.
        raise UserError(
            f"{spec.target} is quantised. Serve it, and name the server with `openai:`."
        )
    return LanguageModel(spec, pair, threads, files)
