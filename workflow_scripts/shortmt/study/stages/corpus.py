"""The stages from a pair's sources to the text that a model trains on.

`fetch` downloads every file, so that the later ones need no network. `retrieve` and `fragments`
make a remedy's data once for all systems.
"""

from itertools import chain
from pathlib import Path

from shortmt.errors import UserError
from shortmt.files import checksum, read_json, write_json
from shortmt.formats.corpora.download import obtain
from shortmt.formats.corpora.readers import reader_of
from shortmt.formats.prepared import HELD_OUT, SPLITS, DataFiles
from shortmt.progress import log
from shortmt.remedies.fragments import write_fragments
from shortmt.sealing import sealed_url
from shortmt.study import jobs
from shortmt.study.place import Place
from shortmt.study.stages.held_out import check_split
from shortmt.training.corpus import collect as collecting
from shortmt.training.corpus import prepare as preparing
from shortmt.training.fairseq import binarize as binarizing


def fetch(job: jobs.FetchJob, place: Place) -> None:
    paths: dict[str, Path] = {}
    for source in job.corpus.sources().values():
        reader = reader_of(source, job.pair, fetched=paths)
        for download in chain(reader.downloads(), reader.listed_downloads()):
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


def collect(job: jobs.CollectJob, place: Place) -> None:
    data = place.data(job)
    sizes = collecting.collect(job.pair, job.corpus, data, _fetched_files(data))
    for split in HELD_OUT:
        check_split(data, job.pair, split, job.corpus.overrule)
    log.info("Collected %s", ", ".join(f"{sizes[split]:,} {split}" for split in SPLITS))


def _shards(job: jobs.PrepareJob, place: Place) -> preparing.Shards:
    data = place.data(job)
    return preparing.Shards(job.pair, job.prepare, data, place.threads, out=data)


def tokenize(job: jobs.ShardJob, place: Place) -> None:
    _shards(job, place).tokenize(job.shard)


def learn(job: jobs.PrepareJob, place: Place) -> None:
    _shards(job, place).learn()


def segment(job: jobs.ShardJob, place: Place) -> None:
    _shards(job, place).segment(job.shard)


def prepare(job: jobs.PrepareJob, place: Place) -> None:
    preparing.prepare(job.pair, job.prepare, place.data(job), place.threads)


def retrieve(job: jobs.RetrieveJob, place: Place) -> None:
    job.write_inputs(place.data(job), place.threads)


def fragments(job: jobs.FragmentsJob, place: Place) -> None:
    from shortmt.systems.thot.aligner import align  # The other stages do without Thot.

    write_fragments(job.fragments, job.short, job.pair, place.data(job), align)


def binarize(job: jobs.BinarizeJob, place: Place) -> None:
    data = place.data(job)
    out, remedies = data.binary(job.view), job.applied()
    binarizing.binarize(job.pair, data, job.input_view, out, job.joint, remedies, job.max_tokens)
