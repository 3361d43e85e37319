"""Cuts text into a Hugging Face model's subwords, and joins them again.

Most tokenisers are only settings for the library `tokenizers`. Once saved as such, they load
without transformers and torch, whose import takes longer than hundreds of short translations.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from tokenizers import Tokenizer

from shortmt.files import read_json, write_json
from shortmt.systems.vocabulary import Side

SAVED = "splitter.json"


class Marks(NamedTuple):
    special: list[str]
    """The tokens that are no text, such as the padding and the languages."""
    end: str
    unknown: int | None


class TextSplitter(ABC):
    marks: Marks
    source: dict[str, int]
    """The id of each source token."""
    target: dict[str, int]

    @abstractmethod
    def split(
        self, texts: list[str], side: Side, framed: bool = False, reads_special: bool = False
    ) -> list[list[int]]:
        """The ids of each text. `framed` adds the marks that stand around a source.

        A special token in a text is split like any other word, unless `reads_special`.
        """

    @abstractmethod
    def join(self, numbers: Sequence[int]) -> str: ...

    def save(self, folder: Path) -> None:  # noqa: B027
        """Write what `PlainSplitter.saved_in` reads, if it can do without transformers."""


class PlainSplitter(TextSplitter):
    """A tokeniser that needs none of transformers' code."""

    def __init__(self, settings: str, marks: Marks) -> None:
        self._settings, self._own, self.marks = settings, Tokenizer.from_str(settings), marks

    @classmethod
    def saved_in(cls, folder: Path) -> Self | None:
        if not (folder / SAVED).exists():
            return None
        saved = read_json(folder / SAVED)
        return cls(saved["settings"], Marks(**saved["marks"]))

    def save(self, folder: Path) -> None:
        write_json(folder / SAVED, {"settings": self._settings, "marks": self.marks._asdict()})

    @cached_property
    def source(self) -> dict[str, int]:  # type: ignore[override]
        return dict(self._own.get_vocab())

    @cached_property
    def target(self) -> dict[str, int]:  # type: ignore[override]
        return self.source

    def split(
        self, texts: list[str], side: Side, framed: bool = False, reads_special: bool = False
    ) -> list[list[int]]:
        self._own.encode_special_tokens = not reads_special
        return [one.ids for one in self._own.encode_batch_fast(texts, add_special_tokens=framed)]

    def join(self, numbers: Sequence[int]) -> str:
        return str(self._own.decode(numbers, skip_special_tokens=False))
