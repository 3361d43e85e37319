"""Reads a translation memory or a glossary, in any format that holds both languages."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from shortmt.corpus.sources.files import ParallelReader
from shortmt.errors import UserError
from shortmt.study.sources import File, ParallelFile


def pairs_in(files: Iterable[Path], pair: str) -> Iterator[tuple[str, str]]:
    for file in files:
        if not file.expanduser().is_file():
            raise UserError(f"`lookup`: there is no file {file}. Check the path.")
        reader = ParallelReader(ParallelFile(file=File(path=str(file))), pair)
        found = [one[:2] for one in reader.segments({}, Counter()) if one.source and one.target]
        if not found:
            raise UserError(f"`lookup`: {file} has no translated entry for {pair}. Check the file.")
        yield from found
