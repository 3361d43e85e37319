"""The data checks of `shortmt doctor`: whether each source is on disk or can be downloaded."""

from collections.abc import Iterator
from pathlib import Path

from shortmt.errors import UserError
from shortmt.formats.corpora import reader_of
from shortmt.formats.corpora.download import Download, in_mirror, kept_at, why_unreachable
from shortmt.formats.corpora.files import local_checksums
from shortmt.study import load
from shortmt.study.health.finding import Finding, fault, note, ok
from shortmt.study.layout import Layout
from shortmt.study.schema import Study


def _download(download: Download, study: Study, offline: bool) -> Finding:
    mirrors, kept = load.mirrors(study), kept_at(download, Layout.of(study.name).downloads)
    if found := in_mirror(download, mirrors):
        return ok(f"{download.address} is in the mirror, as {found}.")
    if kept.is_file() and download.accepts(kept):
        return ok(f"{download.address} has been downloaded.")
    if offline or "://" not in download.address:
        return note(f"{download.address} is still to be downloaded, and was not tried.")
    if error := why_unreachable(download.address):
        return fault(
            f"{download.address} does not answer ({error}). Check the address and any proxy, or "
            f"put the file, named {download.names[0]}, in the folder that SHORTMT_MIRROR names."
        )
    return ok(f"{download.address} answers.")


def sources(study: Study, file: Path, offline: bool) -> Iterator[Finding]:
    try:
        load.check_files(study, [file], list(study.pairs))
        if local := local_checksums(one for *_, one in load.named_files(study)):
            yield ok(f"All {len(local)} local files are there.")
    except UserError as error:
        yield from map(fault, str(error).splitlines())
    seen = set()
    for name, pair in study.pairs.items():
        for source in pair.sources().values():
            try:
                for download in reader_of(source, name).downloads():
                    if download.address not in seen:
                        seen.add(download.address)
                        yield _download(download, study, offline)
            except UserError as error:
                yield fault(str(error))
