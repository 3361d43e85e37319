"""A Hugging Face model's tokeniser, and its copy for CTranslate2. Remote code is never run."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import transformers
from numpy.typing import NDArray
from tokenizers.models import Unigram

from shortmt.errors import UserError
from shortmt.files import read_json, write_json
from shortmt.formats.prepared import DataFiles
from shortmt.progress import Progress
from shortmt.systems.candidates import Text
from shortmt.systems.ctranslate2.beam_search import END, symbols_in
from shortmt.systems.huggingface.families import FAMILIES, Asked, end_of, steering
from shortmt.systems.huggingface.files import SAFELY, first_line, read_settings
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.neural.model import Inputs, PretrainedModel
from shortmt.systems.settings import HuggingFace
from shortmt.systems.vocabulary import Side
from shortmt.text.cleaning import clean

if TYPE_CHECKING:
    from shortmt.systems.huggingface.engine import HuggingFaceEngine

MARK = re.compile(r"<(/?s>|pad>|unk>)")
TEXTS_AT_ONCE = 2000
T5_UNKNOWN = 2

transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]


def load_tokenizer(folder: Path) -> Any:
    try:
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **SAFELY)
        if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
            raise ValueError("it has no vocabulary")  # With no files, transformers makes one up.
    except Exception as error:  # Each tokeniser raises different exception types.
        raise UserError(
            f"The tokeniser in {folder} cannot be loaded ({first_line(error)}). Save it there with "
            "`save_pretrained`."
        ) from None
    if isinstance(tokenizer, transformers.T5Tokenizer) and tokenizer.unk_token_id != T5_UNKNOWN:
        # The class takes T5's id for granted, which in MADLAD makes `</s>` of an unknown character.
        pieces = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["vocab"]
        tokenizer.backend_tokenizer.model = Unigram([*map(tuple, pieces)], tokenizer.unk_token_id)
    return tokenizer


def _unmarked(text: str) -> str:
    """Break `</s>` and its like with a space, or T5 would still read them as special tokens."""
    return MARK.sub(r"< \1", text)


def unknown_to(tokenizer: Any, characters: Sequence[str], side: Side) -> list[str]:
    """Those of the `characters` that the tokeniser turns into its unknown token."""
    key, unknown = "text" if side == "source" else "text_target", tokenizer.unk_token_id
    split = (tokenizer(**{key: one}, add_special_tokens=False)["input_ids"] for one in characters)
    return [one for one, numbers in zip(characters, split, strict=True) if unknown in numbers]


def is_translation_model(config: dict[str, Any], model: HuggingFace) -> bool:
    """Whether its family is known, or it is an encoder-decoder and the user says how to ask it."""
    is_stated = model.prefix is not None or model.source_code or model.target_code
    is_known = config.get("model_type") in FAMILIES
    return is_known or bool(config.get("is_encoder_decoder") and is_stated)


def feeding(model: HuggingFace, folder: Path, pair: str) -> dict[str, Any]:
    """Return the prefix and language tokens that tell the model which pair to translate."""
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
        tokenizer = load_tokenizer(self.folder)
        if "source_code" in self.about:
            tokenizer.tgt_lang = tokenizer.src_lang = self.about["source_code"]
        return tokenizer

    @cached_property
    def _target_tokenizer(self) -> Any:
        """FSMT's own splits a target as a source, so it needs one with the languages swapped."""
        own = self.tokenizer
        if not isinstance(own, transformers.FSMTTokenizer):
            return own
        files = own.tgt_vocab_file, own.src_vocab_file, own.merges_file
        return type(own)([own.tgt_lang, own.src_lang], *files, do_lower_case=own.do_lower_case)

    @property
    def end(self) -> str:
        return end_of(self.tokenizer)

    @property
    def _languages(self) -> dict[str, int]:
        """The ids of the language tokens, which M2M-100 keeps outside its vocabulary."""
        return getattr(self.tokenizer, "lang_token_to_id", {})

    @cached_property
    def source_numbers(self) -> dict[str, int]:
        return {**self.tokenizer.get_vocab(), **self._languages}

    @cached_property
    def target_numbers(self) -> dict[str, int]:
        """The target tokens' ids. Marian and FSMT may have a separate target vocabulary."""
        if self._target_tokenizer is not self.tokenizer:
            return dict(self._target_tokenizer.get_vocab())
        return getattr(self.tokenizer, "target_encoder", None) or self.source_numbers

    @cached_property
    def _symbols(self) -> tuple[dict[int, str], dict[int, str]]:
        source, target = self.source_numbers, self.target_numbers
        return {n: s for s, n in source.items()}, {n: s for s, n in target.items()}

    @cached_property
    def written(self) -> set[str]:
        """The symbols that an output may hold."""
        marks = {*self.tokenizer.all_special_tokens, *self._languages}
        return self.target_numbers.keys() - marks | {self.end}

    @cached_property
    def _prefix_is_special(self) -> bool:
        return any(token in self.about["prefix"] for token in self.tokenizer.all_special_tokens)

    def _numbers(self, texts: Sequence[str], side: Side, prefix: str = "") -> list[list[int]]:
        """Tokenise texts into ids, treating a literal `</s>` or similar as ordinary text."""
        texts = [prefix + _unmarked(text) for text in texts]
        if side == "source":
            found = self.tokenizer(texts, split_special_tokens=not self._prefix_is_special)
        else:
            found = self._target_tokenizer(
                text_target=texts, add_special_tokens=False, split_special_tokens=True
            )
        return list(found["input_ids"])

    def encode(self, sources: Sequence[str]) -> Inputs:
        prefix = self.about["prefix"]
        bare = len(self._numbers([""], "source", prefix.strip())[0])
        numbers = (self._numbers([s], "source", prefix)[0] if s else [] for s in sources)
        subwords = [[self._symbols[0][n] for n in some] for some in numbers]
        return Inputs(sources, subwords, [max(0, len(text) - bare) for text in subwords])

    def numbered(self, texts: Sequence[str], side: Side) -> list[NDArray[np.int32] | None]:
        """The ids of many texts, as `encode` or `target_subwords` splits them.

        A text that the vocabulary cannot spell gets None.
        """
        prefix, found = self.about["prefix"] if side == "source" else "", []
        unknown, progress = self.tokenizer.unk_token_id, Progress(f"{side}s split", len(texts))
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            some = self._numbers(texts[first : first + TEXTS_AT_ONCE], side, prefix)
            found += [None if unknown in n else np.array(n, np.int32) for n in some]
            progress.advance(len(some))
        return found

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        tokenizer = self.tokenizer if side == "source" else self._target_tokenizer
        return unknown_to(tokenizer, characters, side)

    def target_subwords(self, text: str) -> list[str]:
        return [self._symbols[1][n] for n in self._numbers([text], "target")[0]]

    def text(self, subwords: Text, source: str) -> str:
        numbers = [self.target_numbers[subword] for subword in subwords]
        return clean(self.tokenizer.decode(numbers, clean_up_tokenization_spaces=False))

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
        try:
            converter.convert(str(folder), force=True)
        except (ValueError, KeyError, AttributeError, RuntimeError) as error:
            return {"problem": " ".join(str(error).split())}
        if "first" in self.about:  # The converter guesses which kind of mBART it has.
            file, first = folder / "config.json", {"decoder_start_token": self.about["first"]}
            write_json(file, read_json(file) | first)
        return {
            "banned": [one for one in symbols_in(folder, "target") if one not in self.written],
            "positions": self.about["positions"] or 1 << 30,
            "start": self.about["start"],
        }


class LooseModel(HuggingFaceModel):
    """A model that no study has obtained, and that has no data."""

    def __init__(
        self, model: HuggingFace, folder: Path, pair: str, threads: int, scratch: Path
    ) -> None:
        """The folder `scratch` holds the converted model."""
        super().__init__(pair, DataFiles(scratch), ModelFiles(scratch), threads)
        self.folder, self.about = folder, feeding(model, folder, pair)
        self.name = ""  # Its client warns, since that also sees the texts that the cache answers.

    def _some_pairs(self) -> list[tuple[str, str]]:
        # A faithful copy gives the same scores for any text, whether it is a translation or not.
        return [("The file was saved.", "Die Datei wurde gespeichert."), ("Open 12 items", "12")]

    def _converted(self) -> dict[str, Any] | None:
        write_json(self.files.pretrained, self.about)
        return super()._converted()
