"""Loads a model's tokeniser with transformers. Remote code is never run."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import transformers
from tokenizers.models import Unigram

from shortmt.errors import UserError
from shortmt.systems.huggingface.families import end_of
from shortmt.systems.huggingface.files import SAFELY, first_line
from shortmt.systems.huggingface.splitter import Marks, PlainSplitter, TextSplitter
from shortmt.systems.vocabulary import Side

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


def languages_in(tokenizer: Any) -> dict[str, int]:
    """The ids of the language tokens that M2M-100 keeps outside its vocabulary."""
    return getattr(tokenizer, "lang_token_to_id", {})


class _PythonSplitter(TextSplitter):
    """A tokeniser that transformers writes in Python, such as Marian's, M2M-100's and FSMT's."""

    def __init__(self, own: Any, marks: Marks) -> None:
        self._source = self._target = own
        self.marks, self.source = marks, {**own.get_vocab(), **languages_in(own)}
        self.target = getattr(own, "target_encoder", None) or self.source  # Marian may have two.
        if isinstance(own, transformers.FSMTTokenizer):
            # It splits a target as a source, so that needs one with the languages swapped.
            files = own.tgt_vocab_file, own.src_vocab_file, own.merges_file
            languages = [own.tgt_lang, own.src_lang]
            self._target = type(own)(languages, *files, do_lower_case=own.do_lower_case)
            self.target = dict(self._target.get_vocab())

    def split(
        self, texts: list[str], side: Side, framed: bool = False, reads_special: bool = False
    ) -> list[list[int]]:
        if not texts:
            return []
        own, key = (self._source, "text") if side == "source" else (self._target, "text_target")
        options = {"add_special_tokens": framed, "split_special_tokens": not reads_special}
        return list(own(**{key: texts}, **options)["input_ids"])

    def join(self, numbers: Sequence[int]) -> str:
        return str(self._source.decode(numbers, clean_up_tokenization_spaces=False))


def splitter_of(tokenizer: Any) -> TextSplitter:
    special = [*tokenizer.all_special_tokens, *languages_in(tokenizer)]
    marks = Marks(special, end_of(tokenizer), tokenizer.unk_token_id)
    if not isinstance(tokenizer, transformers.TokenizersBackend):
        return _PythonSplitter(tokenizer, marks)
    tokenizer("")  # A call sets it up for sources, and switches off its padding and truncation.
    return PlainSplitter(tokenizer.backend_tokenizer.to_str(), marks)
