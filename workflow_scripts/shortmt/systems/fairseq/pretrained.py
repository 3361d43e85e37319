"""A pretrained fairseq checkpoint, with the tokenisation and subwords that it was trained on."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.sax.saxutils import escape, unescape

from shortmt.errors import UserError
from shortmt.files import read_lines
from shortmt.formats.preprocessing import Restorer, join_subwords
from shortmt.systems.candidates import Text
from shortmt.systems.neural.model import Inputs, PretrainedModel
from shortmt.systems.settings import FairseqCheckpoint
from shortmt.systems.vocabulary import Side
from shortmt.text.casing import truecase
from shortmt.text.cleaning import clean
from shortmt.text.languages import languages_of
from shortmt.text.subwords import Splitter
from shortmt.text.words import Tokenizer, tokenizer

if TYPE_CHECKING:
    from shortmt.systems.fairseq.engine import FairseqEngine

# The escapes that the Moses tokeniser applies, besides `&`, `<` and `>`.
ESCAPES = {"'": "&apos;", '"': "&quot;", "|": "&#124;", "[": "&#91;", "]": "&#93;"}
ESCAPED = ("&apos;", "&quot;", "&amp;")  # A vocabulary with one of these was made so.
HYPHEN = re.compile(r"(?<=[^\W_])-(?=[^\W_])")
MOST_UNKNOWN = 0.05  # A higher share of unknown source subwords shows wrong preprocessing.
LINES_CHECKED = 1000


def _lines(path: str) -> list[str]:
    try:
        text = Path(path).expanduser().read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Give the file that fairseq used.") from None
    return text.rstrip("\n").split("\n")


def read_symbols(path: str) -> list[str]:
    """Return fairseq's four special symbols, followed by the symbols in a `dict.txt`."""
    symbols = ["<s>", "<pad>", "</s>", "<unk>"]
    for number, line in enumerate(_lines(path), 1):
        symbol, _, count = line.rstrip(" ").rpartition(" ")
        if not (symbol and count.isdigit()):
            raise UserError(f"{path}, line {number}: a vocabulary has a symbol and its count.")
        symbols.append(symbol)
    return symbols


def _merges(path: str) -> str:
    """Read BPE codes from subword-nmt or fastBPE, and return them in subword-nmt's format.

    fastBPE's files have a count after each merge and no version line, and behave as version 0.2.
    """
    lines = [line.split(" ") for line in _lines(path)]
    version = lines.pop(0) if lines[0][0].startswith("#version") else None
    for number, fields in enumerate(lines, 1 + bool(version)):
        if len(fields) not in (2, 3):
            raise UserError(f"{path}, line {number}: a merge is two symbols. Give the BPE codes.")
    version = version or (["#version: 0.2"] if len(lines[0]) == 3 else [])
    return "\n".join(" ".join(fields[:2]) for fields in filter(None, (version, *lines)))


class FairseqModel(PretrainedModel):
    @cached_property
    def settings(self) -> FairseqCheckpoint:
        return FairseqCheckpoint(**self.about["model"])

    @cached_property
    def symbols(self) -> list[list[str]]:
        own = self.settings
        return list(map(read_symbols, (own.vocabulary, own.target_vocabulary or own.vocabulary)))

    @cached_property
    def _pieces(self) -> Any:
        import sentencepiece

        path = Path(str(self.settings.sentencepiece)).expanduser()
        try:
            return sentencepiece.SentencePieceProcessor(model_file=str(path))
        except RuntimeError:
            raise UserError(f"{path} is no SentencePiece model. Give the `.model` file.") from None

    @cached_property
    def _tokenizers(self) -> list[Tokenizer]:
        kind = self.settings.tokenizer or ("none" if self.settings.sentencepiece else "moses")
        return [tokenizer(code if kind == "moses" else None) for code in languages_of(self.pair)]

    @cached_property
    def _escapes(self) -> list[bool]:
        return [any(one.startswith(ESCAPED) for one in side) for side in self.symbols]

    def _splitter(self, side: int) -> Callable[[str], list[str]]:
        own, escapes = self.settings, self._escapes[side]
        merges = (own.bpe, own.target_bpe or own.bpe)[side]
        splits_hyphens = "@-@" in self.symbols[side]
        cut = Splitter(_merges(merges), set(self.symbols[side])).split if merges else list

        def subwords(words: list[str]) -> list[str]:
            words = [escape(word, ESCAPES) for word in words] if escapes else words
            if own.sentencepiece:
                return list(self._pieces.encode(" ".join(words), out_type=str))
            return cut(words)

        def split(text: str) -> list[str]:
            words = self._tokenizers[side].split(text.lower() if own.lowercase else text)
            words = HYPHEN.sub(" @-@ ", " ".join(words)).split() if splits_hyphens else words
            lowered = truecase(words, {word[:1].lower() + word[1:] for word in words})
            return min(map(subwords, [lowered, words] if own.truecased else [words]), key=len)

        return split

    @cached_property
    def _splitters(self) -> list[Callable[[str], list[str]]]:
        return [self._splitter(0), self._splitter(1)]

    def encode(self, sources: Sequence[str]) -> Inputs:
        subwords = list(map(self._splitters[0], sources))
        return Inputs(sources, subwords, list(map(len, subwords)))

    def _check_preprocessing(self) -> None:
        """Refuse settings that split dev's words otherwise than the model's training text."""
        own, known = self.settings, set(self.symbols[0])
        has_subwords = any(one.endswith("@@") or one.startswith("▁") for one in known)
        is_case_right = own.lowercase or any(one != one.lower() for one in known)
        if is_case_right and not (has_subwords or own.bpe or own.sentencepiece):
            return  # A model of whole words lacks many, however its text is prepared.
        dev = self.encode(read_lines(self.data.raw("dev", "src"))[:LINES_CHECKED]).subwords
        # Symbols are left out, since the right settings cannot help a model that lacks them.
        words = [one for text in dev for one in text if any(map(str.isalpha, one))]
        if (unknown := sum(one not in known for one in words)) > MOST_UNKNOWN * len(words):
            raise UserError(
                f"{unknown / len(words):.0%} of the subwords in dev's sources are not in "
                f"{own.vocabulary}. Set `bpe`, `sentencepiece`, `tokenizer` and `lowercase` as the "
                "model was trained, or give its output as `hypotheses`."
            )

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        index = int(side == "target")
        spelt = set("".join(self.symbols[index][4:]))  # The first four are `<s>` and its like.
        # Each is first prepared as the model's text is, which may lower, escape or normalise it.
        split = ("".join(self._splitters[index](one)).replace("@@", "") for one in characters)
        return [one for one, form in zip(characters, split, strict=True) if set(form) - spelt]

    def target_subwords(self, text: str) -> list[str]:
        return self._splitters[1](text)

    def text(self, subwords: Text, source: str) -> str:
        if self.settings.sentencepiece:
            words = "".join(subwords).replace("▁", " ").split()
        else:
            words = join_subwords(subwords)[0]
        if self._escapes[1]:
            words = [unescape(word, {code: c for c, code in ESCAPES.items()}) for word in words]
        cased = self.settings.lowercase or self.settings.truecased
        words = Restorer(self.pair, cased).recase(words, source)
        return clean(self._tokenizers[1].join(words).replace(" @-@ ", "-"))

    def load(self) -> "FairseqEngine":
        from shortmt.systems.fairseq import safe_loading

        checkpoint = Path(self.settings.fairseq).expanduser()
        state = safe_loading.load_safely(checkpoint)
        safe_loading.check_pair(state, checkpoint, self.pair)
        source, target = self.symbols
        engine = safe_loading.CheckpointEngine(checkpoint, source, target, self.threads, state)
        self._check_preprocessing()
        return engine

    def convert(self, folder: Path) -> dict[str, Any]:
        return self.load().convert(folder)
