"""A Hugging Face model's tokeniser, prefix and language codes. Remote code is never run."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import transformers
from numpy.typing import NDArray

from shortmt.backends.huggingface.languages import candidates, choose
from shortmt.backends.model import Inputs, PretrainedModel, Side
from shortmt.errors import UserError, suggest
from shortmt.files import read_json, write_json
from shortmt.formats.language_codes import fits, script_of, tag_of
from shortmt.formats.roles import differs
from shortmt.formats.text import clean
from shortmt.hypotheses.candidates import Text
from shortmt.progress import Progress
from shortmt.study.languages import codes_of, languages_of
from shortmt.study.layout import RunFiles
from shortmt.study.pretrained import HuggingFace

if TYPE_CHECKING:
    from shortmt.backends.engine import Engine

FAMILIES = ("t5", "mt5", "marian", "m2m_100")
MARK = re.compile(r"<(/?s>|pad>|unk>)")
SAFELY: Any = {"trust_remote_code": False, "local_files_only": True}
# Unused in this module, which looks languages up in the model's tokeniser.
NLLB = {
    code: f"{tag_of(code).to_alpha3()}_{script_of(code)}"
    for code in ("cs", "de", "en", "es", "fr", "it", "nl", "pl", "pt", "ru", "uk", "zh")
}
TEXTS_AT_ONCE = 2000
T5_TASK = re.compile(r"translation_(\w+)_to_(\w+)")

transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]


def load_tokenizer(folder: Path) -> Any:
    try:
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **SAFELY)
        if len(tokenizer) <= len(tokenizer.all_special_tokens) + 1:
            raise ValueError("it has no vocabulary")  # With no files, transformers makes one up.
    except Exception as error:  # Each tokeniser raises different exception types.
        said = str(error).strip().splitlines()[0]
        raise UserError(
            f"The tokeniser in {folder} cannot be loaded ({said}). Save it there with "
            "`save_pretrained`."
        ) from None
    return tokenizer


def _unmarked(text: str) -> str:
    """Break `</s>` and its like with a space, or T5 would still read them as special tokens."""
    return MARK.sub(r"< \1", text)


def unknown_to(tokenizer: Any, characters: Sequence[str], side: Side) -> list[str]:
    """Those of the `characters` that the tokeniser turns into its unknown token."""
    key, unknown = "text" if side == "source" else "text_target", tokenizer.unk_token_id
    split = (tokenizer(**{key: one}, add_special_tokens=False)["input_ids"] for one in characters)
    return [one for one, numbers in zip(characters, split, strict=True) if unknown in numbers]


def _language(tokenizer: Any, given: str | None, language: str, key: str) -> tuple[str, str]:
    """M2M-100's or NLLB's code for a language, and its token."""
    tokens = getattr(tokenizer, "lang_code_to_token", None)
    tokens = tokens or {token: token for token in tokenizer.get_added_vocab() if "_" in token}
    code = given or choose(language, tokens, key)
    if code not in tokens:
        raise UserError(f"The model has no language '{code}'. Set `{key}`. {suggest(code, tokens)}")
    return code, tokens[code]


def _t5_prefix(model: HuggingFace, config: dict[str, Any], pair: str) -> str:
    tasks, (source, target) = config.get("task_specific_params") or {}, codes_of(pair)
    prefixes = {
        (task[1], task[2]): tasks[task[0]].get("prefix")
        for task in map(T5_TASK.fullmatch, tasks)
        if task
    }
    sources = candidates(source, {first for first, _ in prefixes})
    targets = candidates(target, {second for first, second in prefixes if [first] == sources})
    if len(targets) == 1 and (prefix := prefixes[sources[0], targets[0]]):
        return str(prefix)
    if config["model_type"] in ("t5", "mt5"):
        raise UserError(
            f"{model.huggingface} does not say how to ask it for {pair}. Set its `prefix`, such as "
            "'translate English to German: ', or to '' if it takes none."
        )
    return ""


def _marian_prefix(model: HuggingFace, tokenizer: Any, pair: str) -> str:
    """Return the target-language prefix, such as `>>deu<<`, that a multilingual Marian needs."""
    marks = [mark.strip("<>") for mark in getattr(tokenizer, "supported_language_codes", [])]
    if len(marks) > 1:
        return f">>{choose(codes_of(pair).target, marks, 'prefix', '>>{}<< ')}<< "
    for side, bare, code in zip(
        ("source", "target"), languages_of(pair), codes_of(pair), strict=True
    ):
        made_for = getattr(tokenizer, f"{side}_lang", None) or ""
        if tag_of(made_for).language == tag_of(bare).language and not fits(code, made_for):
            raise UserError(
                f"The {side} language of {model.huggingface} is '{made_for}', which may not cover "
                f"'{code}'. If it does, set the model's `prefix` to ''."
            )
    return ""


def feeding(model: HuggingFace, folder: Path, pair: str) -> dict[str, Any]:
    """Return the prefix and language tokens that tell the model which pair to translate.

    Any doubt is an error, because a model that is given the wrong language still produces output.
    """
    try:
        config = read_json(folder / "config.json")
    except ValueError as error:
        raise UserError(f"{folder / 'config.json'} is not JSON ({error}). Restore it.") from None
    family, (source, target) = config.get("model_type"), codes_of(pair)
    if family not in FAMILIES:
        raise UserError(
            f"{model.huggingface} is of the type '{family}', and shortmt runs T5, Marian, M2M-100 "
            f"and NLLB under `pretrained`. Write `system: hf:{model.huggingface}` in its place, or "
            "give its output as `hypotheses`."
        )
    if config.get("quantization_config"):  # Running it would take code from elsewhere.
        raise UserError(f"{model.huggingface} is quantised. Give the model that it was made from.")
    tokenizer = load_tokenizer(folder)
    found: dict[str, Any] = {"prefix": model.prefix, "start": []}
    if family == "m2m_100":
        found["source_code"], _ = _language(tokenizer, model.source_code, source, "source_code")
        found["start"] = [_language(tokenizer, model.target_code, target, "target_code")[1]]
    elif model.source_code or model.target_code:
        raise UserError(
            f"{model.huggingface} takes no language codes. Use `prefix` in their place."
        )
    made_for = [getattr(tokenizer, f"{side}_lang", None) for side in ("source", "target")]
    if any(map(differs, made_for, languages_of(pair))):
        raise UserError(
            f"{model.huggingface} is from {made_for[0]} into {made_for[1]}, not {pair}. Choose "
            "another model."
        )
    if model.prefix is None:
        found["prefix"] = _t5_prefix(model, config, pair)
        if family == "marian" and not found["prefix"]:
            found["prefix"] = _marian_prefix(model, tokenizer, pair)
    return found | {"positions": config.get("max_position_embeddings")}


class HuggingFaceModel(PretrainedModel):
    @cached_property
    def folder(self) -> Path:
        return Path(self.about["files"]["config.json"]["path"]).parent

    @cached_property
    def tokenizer(self) -> Any:
        tokenizer = load_tokenizer(self.folder)
        if "source_code" in self.about:
            tokenizer.src_lang = tokenizer.tgt_lang = self.about["source_code"]
        return tokenizer

    @property
    def _languages(self) -> dict[str, int]:
        """The ids of the language tokens, which M2M-100 keeps outside its vocabulary."""
        return getattr(self.tokenizer, "lang_token_to_id", {})

    @cached_property
    def source_numbers(self) -> dict[str, int]:
        return {**self.tokenizer.get_vocab(), **self._languages}

    @cached_property
    def target_numbers(self) -> dict[str, int]:
        """The target tokens' ids. A Marian model may have a separate target vocabulary."""
        return getattr(self.tokenizer, "target_encoder", None) or self.source_numbers

    @cached_property
    def _symbols(self) -> tuple[dict[int, str], dict[int, str]]:
        source, target = self.source_numbers, self.target_numbers
        return {n: s for s, n in source.items()}, {n: s for s, n in target.items()}

    @cached_property
    def written(self) -> set[str]:
        """The symbols that an output may hold."""
        marks = {*self.tokenizer.all_special_tokens, *self._languages}
        return self.target_numbers.keys() - marks | {self.tokenizer.eos_token}

    def _numbers(self, **given: Any) -> list[int]:
        """Tokenise text into ids, treating a literal `</s>` or similar as ordinary text."""
        for key in given.keys() & {"text", "text_target"}:
            given[key] = _unmarked(given[key])
        return list(self.tokenizer(**given, split_special_tokens=True)["input_ids"])

    def encode(self, sources: Sequence[str]) -> Inputs:
        bare = len(self._numbers(text=self.about["prefix"].strip()))
        numbers = (self._numbers(text=self.about["prefix"] + s) if s else [] for s in sources)
        subwords = [[self._symbols[0][n] for n in some] for some in numbers]
        return Inputs(subwords, [max(0, len(text) - bare) for text in subwords])

    def numbered(self, texts: Sequence[str], side: Side) -> list[NDArray[np.int32] | None]:
        """The ids of many texts, as `encode` or `target_subwords` splits them.

        A text that the vocabulary cannot spell gets None.
        """
        is_source, found = side == "source", []
        key, prefix = ("text", self.about["prefix"]) if is_source else ("text_target", "")
        unknown, progress = self.tokenizer.unk_token_id, Progress(f"{side}s split", len(texts))
        for first in range(0, len(texts), TEXTS_AT_ONCE):
            some = [_unmarked(prefix + text) for text in texts[first : first + TEXTS_AT_ONCE]]
            split = self.tokenizer(
                **{key: some}, add_special_tokens=is_source, split_special_tokens=True
            )
            found += [None if unknown in n else np.array(n, np.int32) for n in split["input_ids"]]
            progress.advance(len(some))
        return found

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return unknown_to(self.tokenizer, characters, side)

    def target_subwords(self, text: str) -> list[str]:
        numbers = self._numbers(text_target=text, add_special_tokens=False)
        return [self._symbols[1][n] for n in numbers]

    def text(self, subwords: Text, source: str) -> str:
        numbers = [self.target_numbers[subword] for subword in subwords]
        return clean(self.tokenizer.decode(numbers, clean_up_tokenization_spaces=False))

    def engine(self) -> "Engine":
        from shortmt.backends.huggingface.engine import HuggingFaceEngine

        return HuggingFaceEngine(self)

    def convert(self, folder: Path) -> dict[str, Any]:
        from ctranslate2.converters import TransformersConverter

        from shortmt.backends.huggingface.engine import HuggingFaceEngine

        # The converter's loader would follow the model's settings, which can name remote code.
        converter, model = (
            TransformersConverter(str(self.folder)),
            HuggingFaceEngine(self).model.cpu(),
        )
        converter.load_model = lambda *_, **__: model
        tokenizer = load_tokenizer(self.folder)
        tokenizer.get_vocab = lambda: self.source_numbers
        converter.load_tokenizer = lambda *_, **__: tokenizer
        try:
            converter.convert(str(folder), force=True)
        except (ValueError, KeyError, AttributeError, RuntimeError) as error:
            return {"problem": " ".join(str(error).split())}
        (listed,) = (f for f in folder.glob("*_vocabulary.json") if not f.name.startswith("source"))
        return {
            "banned": [symbol for symbol in read_json(listed) if symbol not in self.written],
            "positions": self.about["positions"] or 1 << 30,
            "start": self.about["start"],
        }


class LooseModel(HuggingFaceModel):
    """A model that no study has obtained, and that has no data."""

    def __init__(
        self, model: HuggingFace, folder: Path, pair: str, threads: int, scratch: Path
    ) -> None:
        """The folder `scratch` takes the place of a run's, and holds the converted model."""
        self.pair, self.threads, self.folder = pair, threads, folder
        self.files, self.about = RunFiles(scratch), feeding(model, folder, pair)

    def some_pairs(self) -> list[tuple[str, str]]:
        # A faithful copy gives the same scores for any text, whether it is a translation or not.
        return [("The file was saved.", "Die Datei wurde gespeichert."), ("Open 12 items", "12")]

    def converted(self) -> dict[str, Any] | None:
        write_json(self.files.pretrained, self.about)
        return super().converted()
