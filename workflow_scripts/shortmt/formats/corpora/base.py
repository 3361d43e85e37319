"""What every kind of source provides."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from shortmt.formats.corpora.download import Download
from shortmt.formats.pairing import aligned
from shortmt.formats.roles import TEXT_ROLES, Role
from shortmt.formats.rows import CONTEXT_COLUMNS
from shortmt.formats.streams import Input
from shortmt.text.languages import Languages, codes_of, languages_of

S = TypeVar("S")
# Starts the id of a document that may span several parts. Cleaned text never has this character.
SHARED_MARK = "\x1e"


class SegmentPair(NamedTuple):
    source: str
    target: str
    document: str = ""
    origin: str = ""
    """The language that the text was first written in."""
    line: int = 0
    """The segment's line number in its file, for error messages."""
    context: str = ""
    """What a translator may read beside the source, such as a title's body."""
    group: str = ""
    """The project or source package, whose text must not be in two splits."""
    others: tuple[str, ...] = ()
    """The references after `target`."""
    is_draft: bool = False
    """Whether its only translations are ones that nobody has reviewed. `target` is then empty."""


@dataclass
class Reader(ABC, Generic[S]):
    spec: S
    pair: str
    key: str = "corpus"
    """The key under which the study lists the source, such as `dev`."""
    fetched: Mapping[str, Path] = field(default_factory=dict)
    """The downloads' files, by address."""
    dropped: Counter[str] = field(default_factory=Counter)
    """Counts the segments that are skipped, by reason."""

    @cached_property
    def languages(self) -> Languages:
        return languages_of(self.pair)

    @abstractmethod
    def name(self) -> str:
        """What to call this part of a split, if the study does not say."""

    @abstractmethod
    def downloads(self) -> list[Download]: ...

    def listed_downloads(self) -> Iterator[Download]:
        """The files that earlier downloads name. Each is in `fetched` before the next is asked."""
        return iter(())

    @abstractmethod
    def segments(self) -> Iterator[SegmentPair]:
        """The clean text."""

    def read_aligned(
        self, files: Mapping[Role, Input], others: Sequence[Input] = ()
    ) -> Iterator[SegmentPair]:
        """The role `value` is the context. Without it, the source's own file may give one.

        `others` are further references, which training has no use for.
        """
        given = list(files.items())
        if self.key != "train":
            given += [("reference", file) for file in others]
        drops_long_lines = self.key in ("train", "corpus")  # Elsewhere they are an error.
        wanted = [
            (replace(file, passes_long_lines=drops_long_lines and role in TEXT_ROLES), role)
            for role, file in given
        ]
        for row in aligned(wanted, codes_of(self.pair)):
            texts = {role: cell.text for role, cell in zip(files, row, strict=False)}
            about = texts.get("document", ""), texts.get("origin", "")
            references = row[1], *row[len(files) :]
            # A reference must never be given away as context.
            is_reference = any(cell.column in CONTEXT_COLUMNS for cell in references)
            context = texts.get("value", "" if is_reference else row[0].context)
            target, *more = [one.text for one in references if not one.is_draft] or [""]
            more += [""] * (len(references) - 1 - len(more))
            is_draft = any(one.is_draft for one in references) and not any([target, *more])
            place = row[0].line, context
            yield SegmentPair(
                texts["source"], target, *about, *place, others=tuple(more), is_draft=is_draft
            )
