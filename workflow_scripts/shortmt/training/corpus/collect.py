"""Collects a corpus: from a pair's sources to clean, aligned text for train, dev and test."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from shortmt.errors import UserError
from shortmt.files import read_json, read_lines, text_writer, write_json
from shortmt.formats.corpora.base import SegmentPair
from shortmt.formats.corpora.files import local_checksums, located
from shortmt.formats.corpora.readers import reader_of
from shortmt.formats.corpora.settings import FromDebian, LibreOffice, Source, Wheel
from shortmt.formats.drafts import REVIEW_THEM
from shortmt.formats.prepared import (
    HELD_OUT,
    SEPARATOR,
    SIDES,
    SPLITS,
    AnnexWriter,
    DataFiles,
)
from shortmt.formats.registry import format_of
from shortmt.progress import counted
from shortmt.text import countable
from shortmt.text.languages import languages_of
from shortmt.training.corpus import holdout
from shortmt.training.corpus.holdout import Placed, Row
from shortmt.training.corpus.selection import cleaned, sampled, with_few_short
from shortmt.training.corpus.settings import Clean, Corpus


def _label(text: str) -> str:
    """Make a part's name or an original language safe for use in the name of a split."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", text)


def _parts(sources: Sequence[Source], pair: str) -> Iterator[str]:
    """Yield the name of each source's part.

    Sources that the study gives the same name form one part. Default names that clash are numbered.
    """
    names = [source.name or _label(reader_of(source, pair).name()) for source in sources]
    for number, (source, name) in enumerate(zip(sources, names, strict=True), 1):
        unique = source.name or (name and names.count(name) == 1)
        yield name if unique else f"{name or 'part'}-{number}"


def _is_catalogue(source: Source, fetched: Mapping[str, Path]) -> bool:
    """Whether a source holds a program's strings, which have no order and form no documents."""
    if isinstance(source, Wheel):
        return True
    if isinstance(source, FromDebian):
        return isinstance(source, LibreOffice) and source.text == "interface"
    files = source.files()
    formats = {format_of(located(file, fetched)) for file in files.values()}
    return "documents" not in files and not formats.isdisjoint({"po", "mo", "xliff"})


def _grouped(
    segments: Iterable[SegmentPair], part: str, is_catalogue: bool
) -> Iterator[SegmentPair]:
    """Where a source has no groups, each document is one, or else the whole part."""
    for segment in segments:
        own = part if is_catalogue or not segment.document else f"{part} {segment.document}"
        yield segment._replace(group=segment.group or own)


@dataclass
class _Collector:
    """Reads a pair's sources, and counts what is left out on the way."""

    pair: str
    corpus: Corpus
    fetched: Mapping[str, Path]
    dropped: Counter[str] = field(default_factory=Counter)

    def _reviewed(self, segments: Iterable[SegmentPair]) -> Iterator[SegmentPair]:
        for segment in segments:
            if segment.is_draft:
                self.dropped["unreviewed"] += 1
            else:
                yield segment

    def rows(self, key: str) -> Iterator[Row]:
        """Yield the segments of the sources that the study lists under `key`."""
        sources, pair, dropped = getattr(self.corpus, key), self.pair, self.dropped
        for source, part in zip(sources, _parts(sources, pair), strict=True):
            reader = reader_of(source, pair, key=key, fetched=self.fetched, dropped=dropped)
            segments = counted(reader.segments(), f"lines of {part}")
            segments = self._reviewed(segments)
            if source.sample:
                segments = sampled(segments, source.sample, reader.languages.source, dropped)
                if _is_catalogue(source, self.fetched):  # Its strings were drawn one by one.
                    segments = (segment._replace(document="") for segment in segments)
            if self.corpus.hold_out.by_group:
                segments = _grouped(segments, part, _is_catalogue(source, self.fetched))
            empty, drafts = True, dropped["unreviewed"]
            for segment in segments:
                empty = False
                yield part, segment
            if empty and dropped["unreviewed"] > drafts:
                raise UserError(f"{pair}: the source '{part}' holds only drafts. {REVIEW_THEM}")
            if empty:
                raise UserError(
                    f"{pair}: the source '{part}' holds no text. Check it, or remove it."
                )

    def _measurable(self, key: str) -> Iterator[Row]:
        """A segment that is too long to score is dropped from a `corpus`, and else an error."""
        languages = languages_of(self.pair)
        for part, segment in self.rows(key):
            sides = zip((segment.source, segment.target), languages, strict=True)
            if key != "corpus":
                for side in sides:
                    countable.check_length(*side, f"{self.pair}, the source '{part}'", segment.line)
            elif any(countable.too_long(*side) for side in sides):
                self.dropped["too-long"] += 1
                continue
            yield part, segment

    def _held_out(self) -> Iterator[Placed]:
        if not (halves := self.corpus.halves):
            return ((split, row) for split in HELD_OUT for row in self._measurable(split))
        parts = zip(halves, _parts(halves, self.pair), strict=True)
        catalogues = {part for source, part in parts if _is_catalogue(source, self.fetched)}
        both = list(self._measurable("halves"))
        return holdout.halves(both, self.pair, catalogues, self.corpus.halves_in_order)

    def placed(self, scratch: Path) -> Iterator[Placed]:
        """Every segment that is used, with its split."""
        pair, corpus, dropped = self.pair, self.corpus, self.dropped
        if corpus.corpus:
            rows = holdout.cut(self._measurable("corpus"), corpus.hold_out, dropped, scratch)
            rows = with_few_short(rows, corpus.hold_out, languages_of(pair).source, dropped)
        else:  # Held-out text first, so that a mistake in it does not wait for millions of lines.
            rows = chain(self._held_out(), (("train", row) for row in self.rows("train")))
        if corpus.clean != Clean():  # Before `disjoint`, so that dev and test have no say in it.
            rows = cleaned(rows, corpus.clean, pair, dropped)
        if corpus.is_disjoint and not corpus.corpus:
            rows = holdout.disjoint(rows, pair, dropped)
        return rows


def _write(
    rows: Iterable[Placed], pair: str, data: DataFiles
) -> tuple[Counter[str], dict[str, dict[str, object]]]:
    """Write the raw files. Return each split's size, and the summaries of the annexes."""
    sizes, language = Counter[str](), languages_of(pair).target
    with ExitStack() as stack:
        out = {
            (split, side): stack.enter_context(text_writer(data.raw(split, side)))
            for split in SPLITS
            for side in (*SIDES, "meta")
        }
        annexes = AnnexWriter(data, stack)
        for split, (part, segment) in rows:
            if segment.context:
                annexes.write("contexts", split, sizes[split], segment.context)
            if segment.others and split != "train":
                where = f"{pair}, the source '{part}'"
                for text in segment.others:
                    countable.check_length(text, language, where, segment.line)
                annexes.write("references", split, sizes[split], SEPARATOR.join(segment.others))
            sizes[split] += 1
            out[split, "src"].write(f"{segment.source}\n")
            out[split, "tgt"].write(f"{segment.target}\n")
            out[split, "meta"].write(f"{part}\t{segment.document}\t{_label(segment.origin)}\n")
    return sizes, annexes.finish()


def collect(
    pair: str, corpus: Corpus, data: DataFiles, fetched: Mapping[str, Path]
) -> Counter[str]:
    """Write the raw text, and return each split's size. `fetched` has the downloads by address."""
    checksums = local_checksums(f for s in corpus.sources().values() for f in s.files().values())
    checksums |= {address: file["sha256"] for address, file in read_json(data.downloads).items()}
    collector = _Collector(pair, corpus, fetched)
    sizes, annexes = _write(collector.placed(data.folder), pair, data)
    for side, language in zip(SIDES, languages_of(pair), strict=True):
        test = data.raw("test", side)
        name = f"{pair}: the {'source' if side == 'src' else 'target'} of test"
        countable.check_script(read_lines(test), language, False, name)
    sizes["train"] += 0  # List train in the output even if it is empty.
    summary = {"segments": sizes, "dropped": collector.dropped, "sources": checksums}
    write_json(data.collected, summary | annexes)
    return sizes
