"""The remedy `lookup`: exact matches from a translation memory, and terms from a glossary."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, PrivateAttr

from shortmt.errors import UserError
from shortmt.progress import log
from shortmt.remedies.base import Remedy
from shortmt.sections import Section

if TYPE_CHECKING:
    from shortmt.remedies.lookup.glossary import Glossary
    from shortmt.remedies.lookup.matches import Matches
    from shortmt.study.job_files import JobFiles
    from shortmt.systems.translator import Segment, Translator

Files = Annotated[
    tuple[Path, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str | Path) else given),
]


class Looking(Section):
    """The remedy `lookup`."""

    memory: Files = ()
    """Files with both languages, such as TMX, PO or TSV. By default, the study's training pairs."""
    glossary: Files = ()
    """Files with a term and its translation in each row."""
    training: bool = True
    """Whether the study's training pairs are the memory where no `memory` is given."""
    encoding: str | None = None
    """The encoding of those files that are neither UTF-8 nor UTF-16."""


class Lookup(Remedy):
    systems: ClassVar[dict[str, dict[str, Any]]] = {"lookup": {"lookup": True}}

    lookup: bool = False
    """Take exact matches from a translation memory, and hold the model to a glossary's terms."""
    settings: Looking = Looking()
    """The remedy `lookup`."""
    _matches: Matches = PrivateAttr()
    _glossary: Glossary = PrivateAttr()

    @property
    def _reads_training_pairs(self) -> bool:
        return self.settings.training and not self.settings.memory

    def local_files(self) -> list[Path]:
        return [file.expanduser() for file in (*self.settings.memory, *self.settings.glossary)]

    def needed_files(self, files: JobFiles) -> list[Path]:
        reads = self._reads_training_pairs and files.study.pair(files.names.pair).has_training_text
        return [files.data.raw("train", side) for side in ("src", "tgt")] * reads

    def prepare(self, inner: Translator) -> None:
        from shortmt.formats.text import check_encoding
        from shortmt.remedies.lookup.glossary import Glossary
        from shortmt.remedies.lookup.matches import Matches
        from shortmt.remedies.lookup.reading import Entry, entries_in

        training = inner.training_pairs() if self._reads_training_pairs else None
        if training is None and not self.local_files():
            raise UserError(
                "`lookup` has nothing to look in. Give it a `memory` or a `glossary`: on the "
                "command line, --memory FILE or --glossary FILE."
            )
        check_encoding(self.settings.encoding)
        how = inner.pair, self.settings.encoding
        entries = starmap(Entry, training) if training else entries_in(self.settings.memory, *how)
        self._matches = Matches(entries)
        terms = (one[:2] for one in entries_in(self.settings.glossary, *how))
        self._glossary = Glossary(terms, inner.languages)

    def amending(self, stored: Self) -> Self:
        """The user's files come before the stored ones, and so win a tie."""
        both = {
            key: (*getattr(self.settings, key), *getattr(stored.settings, key))
            for key in ("memory", "glossary")
        }
        settings = super().amending(stored).settings.model_copy(update=both)
        return self.model_copy(update={"settings": settings})

    def stored(self, segment: Segment) -> str | None:
        return self._matches.translation(segment)

    def translations(self, segments: Sequence[Segment], inner: Translator) -> list[str]:
        found = {one: text for one in segments if (text := self.stored(one))}
        rest = [one for one in dict.fromkeys(segments) if one not in found]
        if found:
            log.info(f"`lookup` found {len(found):,} of {len(found) + len(rest):,} strings")
        found |= zip(rest, self._glossary.translations(rest, inner), strict=True)
        return [found[one] for one in segments]
