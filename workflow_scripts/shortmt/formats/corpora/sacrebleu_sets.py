"""Data sets from sacrebleu's catalogue. We fetch and unpack them; sacrebleu parses them."""

import copy
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sacrebleu.dataset import DATASETS

from shortmt.errors import UserError
from shortmt.formats.corpora.base import Reader, SegmentPair
from shortmt.formats.corpora.download import Download
from shortmt.formats.corpora.settings import SacrebleuSet, file_name
from shortmt.formats.roles import Role
from shortmt.formats.streams import Input, unpack

ARCHIVES = (".tgz", ".tar.gz", ".zip")


class SacrebleuReader(Reader[SacrebleuSet]):
    def name(self) -> str:
        return self.spec.sacrebleu

    def downloads(self) -> list[Download]:
        entry: Any = DATASETS[self.spec.sacrebleu]
        digests = [(md5, "md5") for md5 in entry.md5 or [None] * len(entry.data)]
        if self.spec.sha256:
            if len(entry.data) > 1:
                raise UserError(f"{self.name()} has several downloads. Remove its `sha256`.")
            digests = [(self.spec.sha256, "sha256")]
        return [
            # The first name is the one in sacrebleu's own cache, which can so serve as a mirror.
            Download(url, (entry._get_tarball_filename(url), file_name(url)), *digest)
            for url, digest in zip(entry.data, digests, strict=True)
        ]

    def segments(self) -> Iterator[SegmentPair]:
        pair = "-".join(self.languages)
        with tempfile.TemporaryDirectory() as folder:
            entry: Any = copy.copy(DATASETS[self.spec.sacrebleu])
            entry._outdir = entry._rawdir = folder
            entry.maybe_download = lambda: None
            for download in self.downloads():
                if download.address.endswith(ARCHIVES):
                    unpack(self.fetched[download.address], Path(folder))
                else:
                    shutil.copy(self.fetched[download.address], Path(folder, download.names[0]))
            fields = dict(zip(entry.fieldnames(pair), entry.get_files(pair), strict=True))
            first, *others = sorted(entry.get_reference_files(pair))
            paths: dict[Role, str | None] = {
                "source": fields["src"],
                "reference": first,
                "document": fields.get("docid"),
                "origin": fields.get("origlang"),
            }
            yield from self.read_aligned(
                {role: Input(Path(path), format="text") for role, path in paths.items() if path},
                [Input(Path(path), format="text") for path in others],
            )
