"""A Hugging Face model's subwords, and its copy for CTranslate2. Remote code is never run."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from shortmt.errors import UserError
from shortmt.files import write_json
from shortmt.formats.prepared import DataFiles
from shortmt.progress import Progress
from shortmt.systems.candidates import Text
from shortmt.systems.ctranslate2 import conversion
from shortmt.systems.ctranslate2.beam_search import END, symbols_in
from shortmt.systems.huggingface.families import FAMILIES, Asked, steering
from shortmt.systems.huggingface.files import read_settings
from shortmt.systems.huggingface.splitter import PlainSplitter, TextSplitter
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.neural.model import Inputs, PretrainedModel
from shortmt.systems.settings import HuggingFace
from shortmt.systems.vocabulary import Side, made_unknown, some_names
from shortmt.text.cleaning import clean
from shortmt.text.languages import codes_of

if TYPE_CHECKING:
    from shortmt.systems.huggingface.engine import HuggingFaceEngine

MARK = re.compile(r"<(/?s>|pad>|unk>)")
TEXTS_AT_ONCE = 2000


def _unmarked(text: str) -> str:
    """Break `</s>` and its like with a space, or T5 would still read them as special tokens."""
    return MARK.sub(r"< \1", text)


def is_translation_model(config: dict[str, Any], model: HuggingFace) -> bool:
    """Whether its family is known, or it is an encoder-decoder and the user says how to ask it."""
    is_stated = model.prefix is not None or model.source_code or model.target_code
    is_known = config.get("model_type") in FAMILIES
    return is_known or bool(config.get("is_encoder_decoder") and is_stated)


def feeding(model: HuggingFace, folder: Path, pair: str) -> dict[str, Any]:
    """Return the prefix and language tokens that tell the model which pair to translate."""
    from shortmt.systems.huggingface.tokenizer import load_tokenizer

    config = read_settings(folder / "config.json")
    if config.get("quantization_config"):  # Running it would take code from elsewhere.
        raise UserError(f"{model.huggingface} is quantised. Give the model that it was made from.")
    if not (config.get("model_type") in FAMILIES or config.get("is_encoder_decoder")):
        raise UserError(
            f"{model.huggingface} is of the type '{config.get('model_type')}', and `pretrained` "
            f"takes an encoder-decoder. Write `system: hf:{model.huggingface}` in its place, or "
            "give its output as `hypotheses`."
        )
    if (generation := folder / "generation_config.json").exists():
        config |= {
            key: value for key, value in read_settings(generation).items() if value is not None
        }
    found = steering(Asked(model, pair, config, load_tokenizer(folder)))
    return found | {"positions": config.get("max_position_embeddings")}


class HuggingFaceModel(PretrainedModel):
    @cached_property
    def folder(self) -> Path:
        return Path(self.about["files"]["config.json"]["path"]).parent

    @cached_property
    def tokenizer(self) -> Any:
        """That of transformers, which is slow to import."""
        from shortmt.systems.huggingface.tokenizer import load_tokenizer

        tokenizer = load_tokenizer(self.folder)
        if "source_code" in self.about:
            tokenizer.tgt_lang = tokenizer.src_lang = self.about["source_code"]
        return tokenizer

    @cached_property
    def _splitter(self) -> TextSplitter:
        files = self.files
        is_current = self.exported or conversion.is_current(files.pretrained, files.converted)
        if is_current and (saved := PlainSplitter.saved_in(files.converted)):
            return saved
        from shortmt.systems.huggingface.tokenizer import splitter_of

        return splitter_of(self.tokenizer)

    @property
    def end(self) -> str:
        return self._splitter.marks.end

    @property
    def source_numbers(self) -> dict[str, int]:
        return self._splitter.source

    @property
    def target_numbers(self) -> dict[str, int]:
        """The target tokens' ids. Marian and FSMT may have a separate target vocabulary."""
        return self._splitter.target

    @cached_property
    def _symbols(self) -> tuple[dict[int, str], dict[int, str]]:
        source, target = self.source_numbers, self.target_numbers
        by_number = {n: s for s, n in source.items()}
        return by_number, by_number if target is source else {n: s for s, n in target.items()}

    @cached_property
    def written(self) -> set[str]:
        """The symbols that an output may hold."""
        return self.target_numbers.keys() - self._splitter.marks.special | {self.end}

    @cached_property
    def _prefix_is_special(self) -> bool:
        return any(token in self.about["prefix"] for token in self._splitter.marks.special)

    def _numbers(self, texts: Sequence[str], side: Side, prefix: str = "") -> list[list[int]]:
        """Tokenise texts into ids, treating a literal `</s>` or similar as ordinary text."""
        texts, is_source = [prefix + _unmarked(text) for text in texts], side == "source"
        return self._splitter.split(texts, side, is_source, is_source and self._prefix_is_special)

    def encode(self, sources: Sequence[str]) -> Inputs:
        prefix = self.about["prefix"]
        bare = len(self._numbers([""], "source", prefix.strip())[0])
        both = zip(sources, self._numbers(sources, "source", prefix), strict=True)
        subwords = [[self._symbols[0][n] for n in some] if text else [] for text, some in both]
        return Inputs(sources, subwords, [max(0, len(text) - bare) for text in subwords])

    def numbered(self, texts: Sequence[str], side: Side) -> list[NDArray[np.int32] | None]:
        """The ids of many texts, as `encode` or `target_subwords` splits them.

        A text that the vocabulary cannot spell gets None.
        """
        prefix, found = self.about["prefix"] if side == "source" else "", []
        unknown, progress = self._splitter.marks.unknown, Progress(f"{side}s split", len(texts))
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            some = self._numbers(texts[first : first + TEXTS_AT_ONCE], side, prefix)
            found += [None if unknown in n else np.array(n, np.int32) for n in some]
            progress.advance(len(some))
        return found

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        split = self._splitter.split(list(characters), side)
        return made_unknown(characters, split, self._splitter.marks.unknown)

    def target_subwords(self, text: str) -> list[str]:
        return [self._symbols[1][n] for n in self._numbers([text], "target")[0]]

    def text(self, subwords: Text, source: str) -> str:
        numbers = [self.target_numbers[subword] for subword in subwords]
        return clean(self._splitter.join(numbers))

    def word_starts(self) -> list[str]:
        return [one[1:] for one in self.target_numbers if one.startswith("▁")]

    def load(self) -> "HuggingFaceEngine":
        from shortmt.systems.huggingface.engine import HuggingFaceEngine, Symbols

        symbols = Symbols(
            self.source_numbers,
            self.target_numbers,
            self.written,
            self.end,
            self.tokenizer.pad_token_id,
            self.about.get("first"),
            self.about["start"],
        )
        return HuggingFaceEngine(self.folder, symbols, self.threads)

    def convert(self, folder: Path) -> dict[str, Any]:
        from ctranslate2.converters import TransformersConverter  # It loads torch.

        from shortmt.systems.huggingface.tokenizer import load_tokenizer

        if self.end != END:
            return {"problem": f"its texts end in {self.end}"}
        # The converter's loader would follow the model's settings, which can name remote code.
        converter, model = TransformersConverter(str(self.folder)), self.load().model.cpu()
        converter.load_model = lambda *_, **__: model
        tokenizer = load_tokenizer(self.folder)
        # mBART-50's tokeniser may name none, and CTranslate2 then cannot open its own copy.
        tokenizer.bos_token = tokenizer.bos_token or tokenizer.cls_token
        tokenizer.get_vocab = lambda: self.source_numbers
        converter.load_tokenizer = lambda *_, **__: tokenizer

        def specification() -> Any:
            spec = converter._load()
            if "first" in self.about:  # The converter guesses which kind of mBART it has.
                spec.config.decoder_start_token = self.about["first"]
            return spec

        try:
            conversion.save(specification, folder)
        except (ValueError, KeyError, AttributeError, RuntimeError) as error:
            return {"problem": " ".join(str(error).split())}
        self._splitter.save(folder)
        return {
            "banned": [one for one in symbols_in(folder, "target") if one not in self.written],
            "positions": self.about["positions"] or 1 << 30,
            "start": self.about["start"],
        }


class LooseModel(HuggingFaceModel):
    """A model that no study has obtained, and that has no data."""

    def __init__(
        self, about: dict[str, Any], folder: Path, pair: str, threads: int, scratch: Path
    ) -> None:
        """`about` is what `feeding` gives. The folder `scratch` holds the converted model."""
        super().__init__(pair, DataFiles(scratch), ModelFiles(scratch), threads)
        self.folder, self.about = folder, about
        self.name = ""  # Its client warns, since that also sees the texts that the cache answers.
        # The converted model follows this file, and serves any prefix.
        write_json(self.files.pretrained, {key: about[key] for key in about if key != "prefix"})

    def _some_pairs(self) -> list[tuple[str, str]]:
        # A faithful copy gives the same scores for any text, whether it is a translation or not.
        return [("The file was saved.", "Die Datei wurde gespeichert."), ("Open 12 items", "12")]

    def some_inputs(self, count: int) -> list[list[str]]:
        return self.encode(some_names(codes_of(self.pair).source, count)).subwords
