"""Turns text into a prepared corpus's subwords, and a model's subwords back into text."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shortmt.files import iter_lines, read_json, read_lines
from shortmt.formats.prepared import SIDES, DataFiles, Side
from shortmt.text.casing import recase, truecase
from shortmt.text.cleaning import clean
from shortmt.text.languages import UNCASED, languages_of
from shortmt.text.subwords import Splitter
from shortmt.text.words import tokenizer

# Both tokenisers split a real `@@` into two words, so this mark is never part of the text.
CONTINUES = "@@"
# Parts a translation memory's match from the source. Both tokenisers split off `<` and `>`, so
# this token cannot occur in tokenised text.
SEPARATOR = "<sep>"


@dataclass
class Segmenter:
    """One language's truecasing and BPE."""

    lower: set[str]
    splitter: Splitter | None

    @classmethod
    def of(cls, learned: Path, side: str, vocabulary: set[str] | None = None) -> "Segmenter":
        codes = (learned / f"bpe.{side}").read_text(encoding="utf-8")
        lower = set(read_lines(learned / f"lowercase.{side}"))
        return cls(lower, Splitter(codes, vocabulary))

    def __call__(self, tokens: Sequence[str]) -> tuple[list[str], list[str]]:
        words = truecase(tokens, self.lower)
        return words, self.splitter.split(words) if self.splitter else words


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


def join_subwords(subwords: Sequence[str]) -> tuple[list[str], list[int]]:
    """The words, and for each subword the index of its word."""
    words: list[str] = []
    owners = []
    continuing = False
    for subword in subwords:
        if not continuing:
            words.append("")
        words[-1] += subword.removesuffix(CONTINUES)
        owners.append(len(words) - 1)
        continuing = subword.endswith(CONTINUES)
    return words, owners


class Restorer:
    def __init__(self, pair: str, truecased: bool) -> None:
        self._languages = languages_of(pair)
        self._truecased = truecased

    @classmethod
    def of(cls, pair: str, data: DataFiles) -> "Restorer":
        return cls(pair, read_json(data.prepared)["truecased"])

    def recase(self, words: Sequence[str], source: str) -> list[str]:
        if not self._truecased or self._languages.target in UNCASED:
            return list(words)
        return recase(words, source, source_has_case=self._languages.source not in UNCASED)

    def from_words(self, words: Sequence[str], source: str) -> str:
        return tokenizer(self._languages.target).join(self.recase(words, source))

    def from_subwords(self, subwords: Sequence[str], source: str) -> str:
        return self.from_words(join_subwords(subwords)[0], source)
