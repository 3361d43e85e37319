"""The stages `fetch`, after which no stage needs the network, and `collect`."""

from itertools import chain
from pathlib import Path

from shortmt.errors import UserError
from shortmt.files import checksum, read_json, write_json
from shortmt.formats.corpora.download import obtain
from shortmt.formats.corpora.readers import reader_of
from shortmt.formats.prepared import HELD_OUT, SPLITS, DataFiles
from shortmt.progress import log
from shortmt.sealing import sealed_url
from shortmt.study.held_out import check_split
from shortmt.study.jobs import CollectJob, FetchJob
from shortmt.study.place import Place
from shortmt.training.corpus import collect as collecting


def fetch(job: FetchJob, place: Place) -> None:
    paths: dict[str, Path] = {}
    for source in job.corpus.sources().values():
        reader = reader_of(source, job.pair)
        for download in chain(reader.downloads(), reader.listed_downloads(paths)):
            if download.address not in paths:
                paths[download.address] = obtain(download, place.layout.downloads, place.mirrors)
            elif not download.accepts(paths[download.address]):
                raise UserError(
                    f"{job.pair}: the sources that use {download.address} differ in their "
                    "`sha256`. Give all of them the same."
                )
    found = {at: {"path": str(path), "sha256": checksum(path)} for at, path in paths.items()}
    write_json(place.data(job).downloads, found)


def _fetched_files(data: DataFiles) -> dict[str, Path]:
    """Return the paths of the files that `fetch` got, by address.

    Their checksums are verified again, because a file in a mirror may have changed since.
    """
    files = {}
    for address, entry in read_json(data.downloads).items():
        path = files[sealed_url(address)] = Path(entry["path"])
        if not path.is_file() or checksum(path) != entry["sha256"]:
            raise UserError(
                f"{path} has gone or changed since it was fetched. Delete {data.downloads} and "
                "run the study again."
            )
    return files


def collect(job: CollectJob, place: Place) -> None:
    data = place.data(job)
    sizes = collecting.collect(job.pair, job.corpus, data, _fetched_files(data))
    for split in HELD_OUT:
        check_split(data, job.pair, split, job.corpus.overrule)
    log.info("Collected %s", ", ".join(f"{sizes[split]:,} {split}" for split in SPLITS))
