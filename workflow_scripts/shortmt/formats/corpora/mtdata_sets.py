"""Corpora from mtdata's catalogue.

Only the catalogue is used. mtdata's own reader of compressed files ends a line at a stray CR, and
replaces bytes that it cannot decode.
"""

import glob
import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from shortmt.errors import UserError, suggest
from shortmt.formats.corpora.base import Reader, SegmentPair
from shortmt.formats.corpora.download import Download
from shortmt.formats.corpora.settings import MtdataSet, file_name
from shortmt.formats.streams import Input
from shortmt.text.languages import codes_of, fits, standard


def _may_hold(theirs: str, ours: str) -> bool:
    """Whether mtdata's language code `theirs` may cover `ours`.

    A bare code does not specify a script: many `zho` corpora mix Simplified and Traditional.
    """
    return (
        fits(ours, theirs) if "_" in theirs and "_" in ours else standard(ours) == standard(theirs)
    )


@cache
def _entries() -> dict[str, Any]:
    import mtdata  # noqa: F401

    logging.getLogger().setLevel(logging.WARNING)  # mtdata lowers the level, and logs a lot.
    from mtdata.index import INDEX  # The first import builds the index, in about 20 s.

    return {str(key): entry for key, entry in INDEX.entries.items()}


class MtdataReader(Reader[MtdataSet]):
    @cached_property
    def entry(self) -> Any:
        entries, wanted = _entries(), self.spec.mtdata
        if wanted not in entries:
            alike = [key for key in entries if key.split("-")[-2:] == wanted.split("-")[-2:]]
            raise UserError(f"mtdata has no corpus '{wanted}'. {suggest(wanted, alike or entries)}")
        return entries[wanted]

    @property
    def urls(self) -> list[str]:
        return [self.entry.url] if isinstance(self.entry.url, str) else list(self.entry.url)

    def _is_reversed(self) -> bool:
        ours, theirs = codes_of(self.pair), [str(tag) for tag in self.entry.did.langs]
        if all(map(_may_hold, theirs, ours)):
            return False
        if all(map(_may_hold, theirs[::-1], ours)):
            return True
        raise UserError(
            f"{self.spec.mtdata} is not a corpus of {self.pair}. Find one with "
            f"`mtdata list -l {self.pair}`."
        )

    def _is_tsv(self) -> bool:
        form = self.entry.in_ext or self.entry.ext
        files = len(self.entry.in_paths or self.urls)
        if not (("tsv" in form and files == 1) or (form.startswith(("txt", "raw")) and files == 2)):
            raise UserError(
                f"{self.spec.mtdata} comes as {form}, and only plain text and TSV are read from "
                "mtdata's catalogue. Convert it with `mtdata get`, and name the files."
            )
        return "tsv" in form

    def name(self) -> str:
        return self.spec.mtdata.split("-")[1]

    def downloads(self) -> list[Download]:
        # Refuse what cannot be read before gigabytes are fetched.
        self._is_reversed()
        self._is_tsv()
        if self.spec.sha256 and len(self.urls) > 1:
            raise UserError(f"{self.spec.mtdata} has several downloads. Remove its `sha256`.")
        # Many corpora share a file name, so this one is used only with a checksum.
        own = (self.entry.filename,) if self.spec.sha256 else ()
        return [
            Download(url, (glob.escape(file_name(url)), *own), self.spec.sha256)
            for url in self.urls
        ]

    def segments(self) -> Iterator[SegmentPair]:
        paths, members = (self.fetched[url] for url in self.urls), self.entry.in_paths or [None]
        files = [Input(path, member, format="text") for path in paths for member in members]
        if self._is_tsv():
            columns = (self.entry.cols or (0, 1))[:2]
            files = [replace(files[0], format="plain-tsv", column=index + 1) for index in columns]
        source, target = files[:: -1 if self._is_reversed() else 1]
        return self.read_aligned({"source": source, "reference": target})
