"""The remedy `memory`: puts a match from a translation memory before each source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from shortmt.extensions import Keys
from shortmt.files import LinesOnDisk, iter_lines, text_writer
from shortmt.formats.prepared import DataFiles, Side, read_segments
from shortmt.formats.preprocessing import SEPARATOR
from shortmt.remedies.base import Remedy, Sources, Texts
from shortmt.sections import BadKey, Count, Fraction, Section
from shortmt.text.hashes import internal_seed

if TYPE_CHECKING:
    from shortmt.remedies.memory.retrieval import Search

Context = Literal["source", "pair", "train"]
FED: dict[Context, tuple[Side, ...]] = {
    "source": ("src",),
    "pair": ("src", "tgt"),
    "train": ("tgt",),
}
COLUMNS = ("line", "searched", "match", "similarity", "context_tokens", "cut", "equals_reference")
NEIGHBOURS = (
    "Each string is translated with the most similar of its neighbours, so give the lines of a "
    "text together and in order. In Python, `translate_document` searches a whole document, as "
    "the study did where its test set had documents."
)


class Memory(Section):
    """The search for translation-memory matches."""

    floor: Fraction = 0
    """A match is used only if its similarity to the source, from 0 to 1, is above this."""
    window: Count = 10
    """In a split without document ids, search this many lines before and after the segment."""
    max_entries: Count | None = None
    """`tm-train` searches at most this many training pairs, evenly spread; by default, all."""


def prefix_of(source: list[str], context: list[str], limit: int) -> list[str]:
    """`context` and a separator. Only the context is truncated, so that all fits in `limit`."""
    kept = context[: max(0, limit - len(source) - 1)]
    if kept[-1:] == [SEPARATOR]:
        kept.pop()
    return [*kept, SEPARATOR] if kept else []


def _context(fed: Sequence[Texts], match: int) -> list[str]:
    return f" {SEPARATOR} ".join(side[match] for side in fed).split() if match >= 0 else []


class TranslationMemory(Remedy):
    systems: ClassVar[dict[str, dict[str, Any]]] = {
        "tm": {"context": "source"},
        "tm-pair": {"context": "pair"},
        "tm-train": {"context": "train"},
    }

    context: Context | None = None
    """Prepend a translation memory match: a document's `source` or `pair`, or a `train` target."""
    random_context: bool = False
    """As a control, replace each translation memory match with a random segment."""
    settings: Memory = Memory()
    """The translation memory."""

    @classmethod
    def check(cls, system: Keys) -> None:
        if not system.context:
            raise BadKey("this needs `context` too.", "random_context")

    @classmethod
    def why_not_exported(cls, system: Keys) -> str | None:
        if system.context == "pair":
            return (
                "was scored with references as its context, and new text has none. Try `tm-train`"
            )
        if system.random_context:
            return "is a control, whose context is drawn at random. Export another system"
        return None

    @property
    def reads_neighbours(self) -> bool:
        return self.context == "source"

    @property
    def card_notes(self) -> list[str]:
        return [NEIGHBOURS] if self.reads_neighbours else []

    def for_document(self, size: int) -> Self:
        return self.with_settings(window=size)

    def needed_files(self, data: DataFiles, has_training_text: bool) -> list[Path]:
        if self.context != "train":
            return []
        return [data.words("train", "src"), data.subwords("train", "tgt")]

    def prefixes(self, sources: Sources) -> Iterator[list[str]]:
        from shortmt.remedies.memory.retrieval import Search

        seed = internal_seed(0, sources.split or "test") if self.random_context else None
        search = Search(sources.words, self.settings.floor, sources.threads, seed)
        return self._of_split(sources, search) if sources.split else self._of_new(sources, search)

    def _of_new(self, sources: Sources, search: Search) -> Iterator[list[str]]:
        """New text has no references, so the context `pair` searches the training set instead."""
        assert self.context
        if self.context == "source":
            fed, matches = [sources.subwords], search.nearby(self.settings.window)
        else:
            fed = [LinesOnDisk(sources.data.subwords("train", side)) for side in FED[self.context]]
            matches = search.in_training(sources.data, self.settings.max_entries)
        for row, match in enumerate(matches.index):
            yield prefix_of(sources.subwords[row].split(), _context(fed, match), sources.max_tokens)

    def _of_split(self, sources: Sources, search: Search) -> Iterator[list[str]]:
        """Also write the table of matches."""
        data, split = sources.data, sources.split
        assert self.context and split and sources.table
        segments = read_segments(data, split, ["line", "part", "document", "run"])
        if self.context == "train":
            pool, matches = "train", search.in_training(data, self.settings.max_entries)
            searched = segments.assign(kind="train")["kind"]
        else:
            pool, matches = split, search.in_documents(segments, self.settings.window)
            searched = segments["document"].gt(0).map({True: "document", False: "window"})
            searched = searched.mask(segments["run"] == 1, "run")
        pool_lines = read_segments(data, pool, ["line"])["line"].to_numpy()
        fed = [LinesOnDisk(data.subwords(pool, side)) for side in FED[self.context]]
        own = [iter_lines(data.subwords(split, side)) for side in ("src", "tgt")]
        rows = zip(*own, segments["line"], searched, matches.index, matches.similarity, strict=True)
        with text_writer(sources.table) as table:
            print(*COLUMNS, sep="\t", file=table)
            for source, reference, line, kind, match, similarity in rows:
                context = _context(fed, match)
                prefix = prefix_of(source.split(), context, sources.max_tokens)
                kept = max(0, len(prefix) - 1)
                found = (pool_lines[match], similarity) if match >= 0 else ("", "")
                same = match >= 0 and fed[-1][match] == reference
                cells = (line, kind, *found, kept, int(kept < len(context)), int(same))
                print(*cells, sep="\t", file=table)
                yield prefix
