"""Sources that name their files: two aligned ones, or one that holds both languages."""

import glob
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from shortmt.errors import UserError
from shortmt.files import checksum
from shortmt.formats.columns import (
    Cell,
    by_language,
    column,
    heads_of,
    names_in,
    origins_in,
    references_in,
)
from shortmt.formats.corpora.base import Reader, SegmentPair
from shortmt.formats.corpora.download import Download
from shortmt.formats.corpora.settings import (
    AlignedFiles,
    File,
    ParallelFile,
    SourceBase,
    as_list,
    file_name,
)
from shortmt.formats.roles import Role
from shortmt.formats.streams import Input
from shortmt.text.languages import code_of

S = TypeVar("S", bound=SourceBase)


# The usual spellings of the splits, in a file's name or in a `split` column.
SPLIT_WORDS = {
    "train": "train|training",
    "dev": "dev|development|news[a-z]*dev|val|valid|validation|tune|tuning",
    "test": "tests?|testing|devtest|news[a-z]*test|tst|eval|evaluation|h[eo]ld[- ]?out",
}
SPLIT = "|".join(f"(?P<{split}>(?:{words})(?:set|data)?)" for split, words in SPLIT_WORDS.items())


@lru_cache(maxsize=100)
def split_named(word: str) -> str | None:
    """The split that the whole of `word` names: `dev` for `Validation set` or `dev2010`."""
    found = re.fullmatch(rf"(?:{SPLIT})(?:[-_ ]?(?:set|data|\d+))?", word.lower())
    return found.lastgroup if found else None


def split_in(file: Input, cell: Cell) -> str:
    """The split that a cell of a `split` column names."""
    if split := split_named(cell.text):
        return split
    found = f"has '{cell.text[:40]}'" if cell.text else "is empty"
    raise UserError(
        f"{file}, line {cell.line}: the column '{cell.column}' {found}. Write train, dev or test."
    )


def located(file: File, fetched: Mapping[str, Path]) -> Input:
    path = fetched[file.url] if file.url else Path(str(file.path)).expanduser()
    return Input(path, file.member, file.encoding, file.format, file.column)


def local_checksums(files: Iterable[File]) -> dict[str, str]:
    """Return each local file's SHA-256. Raises an error if the study expects a different one."""
    checksums: dict[str, str] = {}
    for file in files:
        if file.path and (path := located(file, {}).path).is_file():
            found = checksums[file.path] = checksums.get(file.path) or checksum(path)
            if file.sha256 and file.sha256.lower() != found:
                raise UserError(
                    f"{path} has the sha256 {found}, where the study expects {file.sha256}. "
                    "Restore the file, or correct the study."
                )
    return checksums


class FilesReader(Reader[S]):
    def name(self) -> str:
        first = next(iter(self.spec.files().values()))
        return Path(first.member or first.path or file_name(str(first.url))).name.split(".")[0]

    def downloads(self) -> list[Download]:
        return [
            Download(file.url, (glob.escape(file_name(file.url)) or "download",), file.sha256)
            for file in self.spec.files().values()
            if file.url
        ]

    def _read(
        self, source: Input, targets: Sequence[Input], named: dict[Role, Input]
    ) -> Iterator[SegmentPair]:
        """Documents and original languages come with the source, unless they are `named`."""
        origins = origins_in(source, self.languages)
        first, *others = (one for file in targets for one in references_in(file, self.languages))
        return self.read_aligned({"source": source, "reference": first, **origins, **named}, others)


class AlignedReader(FilesReader[AlignedFiles]):
    def segments(self) -> Iterator[SegmentPair]:
        spec = self.spec
        named: dict[Role, Input] = {}
        if spec.documents:
            named["document"] = located(spec.documents, self.fetched)
        targets = [located(file, self.fetched) for file in as_list(spec.target)]
        return self._read(located(spec.source, self.fetched), targets, named)


class ParallelReader(FilesReader[ParallelFile]):
    def _check_order(self, file: Input) -> None:
        """Raise an error if the first row looks like a header with the languages in another order.

        A header with unusual names is read as a segment, so the columns would be silently swapped.
        """
        heads = heads_of(file)
        named = by_language(heads)
        source, target = (named.get(code_of(code) or code, []) for code in self.languages)
        is_header = len(named) > 1 and (source or target)
        if is_header and not (heads[0] in source and heads[1] in target):
            raise UserError(
                f"{file} seems to have the header {', '.join(heads)}, which does not start with "
                f"the languages of {self.pair}. Say which column is which, with `columns`."
            )

    def segments(self) -> Iterator[SegmentPair]:
        file, columns = located(self.spec.file, self.fetched), self.spec.columns
        source, target = columns.source, columns.target
        names = names_in(replace(file, column=source), self.languages)
        if len(names) == 1:
            raise UserError(
                f"{file} has one text a line, not two. Give its `format`, or name two files with "
                "`source` and `target`."
            )
        if names[:1] == ["1"] and not source:  # A table with no header.
            self._check_order(file)
            source, target = 1, 2
        targets = [replace(file, column=one) for one in as_list(target)]
        named: dict[Role, Input] = {}
        if columns.document:
            named["document"] = replace(file, column=columns.document)
        if columns.context:
            named["value"] = replace(file, column=columns.context)
        read = self._read(replace(file, column=source), targets, named)
        return self._of_split(read, file) if self.spec.split else read

    def _of_split(self, segments: Iterator[SegmentPair], file: Input) -> Iterator[SegmentPair]:
        own = replace(file, column=self.spec.columns.split, passes_long_lines=True)
        # Blank rows at the end of the file are not segments, so there may be more cells.
        for segment, cell in zip(segments, column(own, "value", self.languages), strict=False):
            if (segment.source or segment.target) and split_in(file, cell) == self.spec.split:
                yield segment
