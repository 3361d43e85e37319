"""Opens the Hugging Face model that an `hf:` SPEC names."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from shortmt.disk_cache import DiskCache
from shortmt.errors import UserError
from shortmt.systems.huggingface.files import hub_files
from shortmt.systems.live.client import Reply
from shortmt.systems.live.hub_client import HubClient, section_of
from shortmt.systems.settings import Decoding
from shortmt.systems.spec import Spec
from shortmt.systems.translator import Answer, Segment, Side, Translator, Usage
from shortmt.text.cleaning import clean

if TYPE_CHECKING:
    from shortmt.systems.huggingface.model import LooseModel

LIBRARIES = ("torch", "transformers", "ctranslate2", "sentencepiece")
CHAT_FILES = ("*.jinja", "merges.txt")  # Only a language model's tokeniser needs these.


class EncoderDecoder(HubClient):
    """Puts a `NeuralTranslator` behind the cache of answers."""

    batch_size = 256
    searches = True

    def identity(self) -> object:
        return [self._contents, self._model.about]  # That has the prefix and the language codes.

    @cached_property
    def _model(self) -> "LooseModel":
        from shortmt.systems.huggingface.model import LooseModel

        section = section_of(self.spec)
        identity = self._contents, self.pair, section.target_code
        scratch = DiskCache("model", *identity).folder()
        return LooseModel(section, self.folder, self.pair, self.threads, scratch)

    @cached_property
    def _translator(self) -> Translator:
        from shortmt.systems.neural.translator import NeuralTranslator

        keys: dict[str, Any] = {"beam": self.spec.beam} if self.spec.beam else {}
        if self.spec.max_tokens:
            keys |= {"max_length_ratio": 0, "max_length_extra": self.spec.max_tokens}
        return NeuralTranslator(self._model, Decoding(**keys), self.name)

    def call(self, texts: Sequence[str]) -> Iterator[Reply]:
        used = self._translator.usage = Usage()  # A reply tells the tokens of one call.
        answers = self._translator.answers([Segment(clean(text)) for text in texts])
        yield Reply(dict(zip(texts, answers, strict=True)), used.input_tokens, used.output_tokens)

    def searched(self, segments: Sequence[Segment]) -> list[Answer]:
        return self._translator.answers([one.saying(clean(one.text)) for one in segments])

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return self._model.lacking(characters, side)

    def word_starts(self) -> list[str]:
        return self._model.word_starts()


def open_model(spec: Spec, pair: str, threads: int) -> HubClient:
    if missing := [name for name in LIBRARIES if find_spec(name) is None]:
        raise UserError(
            f"`hf:` needs {', '.join(missing)}. Install shortmt again with its "
            "extra `hf`: in a clone, pip install '.[hf]'"
        )
    files = hub_files(section_of(spec), CHAT_FILES)
    from shortmt.systems.huggingface.model import is_translation_model, read_settings
    from shortmt.systems.live.language_model import LanguageModel

    config = read_settings(files["config.json"])
    if spec.prompt is None and is_translation_model(config, section_of(spec)):
        return EncoderDecoder(spec, pair, threads, files)
    if config.get("quantization_config"):  # Running it would take code from elsewhere.
        raise UserError(
            f"{spec.target} is quantised. Serve it, and name the server with `openai:`."
        )
    return LanguageModel(spec, pair, threads, files)
