"""Preprocesses new source text into subwords, in the same way as a study's dev and test sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shortmt.files import iter_lines, read_lines
from shortmt.formats.prepared.files import SIDES, DataFiles, Side
from shortmt.formats.text import clean
from shortmt.text import casing, subwords
from shortmt.text.languages import languages_of
from shortmt.text.words import tokenizer


def to_subwords(text: str, pair: str, data: DataFiles, vocabulary: set[str]) -> list[str]:
    words = tokenizer(languages_of(pair).source).split(clean(text))
    return Segmenter.of(data.learned, "src", vocabulary)(words)[1]


def training_subwords(data: DataFiles, side: Side) -> set[str]:
    lines = iter_lines(data.subwords("train", side))
    return {subword for line in lines for subword in line.split()}


def known_subwords(data: DataFiles, joint: bool, side: Side = "src") -> set[str]:
    """Return the training subwords, from the vocabulary file if it exists, since that is faster."""
    listed = data.binary("plain") / f"dict.{side}.txt"
    if listed.exists():
        return {line.rpartition(" ")[0] for line in iter_lines(listed)}
    return set().union(*(training_subwords(data, one) for one in (SIDES if joint else [side])))


def prepared(
    texts: Sequence[str], pair: str, data: DataFiles, joint: bool
) -> tuple[list[list[str]], list[list[str]]]:
    """Each clean text's truecased words, and its subwords."""
    split = tokenizer(languages_of(pair).source).split
    segmenter = Segmenter.of(data.learned, "src", known_subwords(data, joint))
    both = [segmenter(split(text)) for text in texts]
    return [words for words, _ in both], [subwords for _, subwords in both]


@dataclass
class Segmenter:
    """One language's truecasing and BPE."""

    lower: set[str]
    splitter: subwords.Splitter | None

    @classmethod
    def of(cls, learned: Path, side: str, vocabulary: set[str] | None = None) -> "Segmenter":
        codes = (learned / f"bpe.{side}").read_text(encoding="utf-8")
        lower = set(read_lines(learned / f"lowercase.{side}"))
        return cls(lower, subwords.Splitter(codes, vocabulary))

    def __call__(self, tokens: Sequence[str]) -> tuple[list[str], list[str]]:
        words = casing.truecase(tokens, self.lower)
        return words, self.splitter.split(words) if self.splitter else words
