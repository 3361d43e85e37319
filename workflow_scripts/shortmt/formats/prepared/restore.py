"""Postprocessing: joins subwords, recases and detokenises a model's output."""

from collections.abc import Sequence

from shortmt.files import read_json
from shortmt.formats.prepared.files import DataFiles
from shortmt.text.casing import recase
from shortmt.text.languages import languages_of
from shortmt.text.words import UNCASED, tokenizer

# Both tokenisers split a real `@@` into two words, so this mark is never part of the text.
CONTINUES = "@@"
# Parts a translation memory's match from the source. Both tokenisers split off `<` and `>`, so
# this token cannot occur in tokenised text.
SEPARATOR = "<sep>"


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
