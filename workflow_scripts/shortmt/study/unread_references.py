"""Finds the stored corpora that hold only the first of several references.

Up to results format 2, `collect` left the others unread.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from shortmt.errors import UserError
from shortmt.files import read_json
from shortmt.formats.columns import references_in
from shortmt.formats.corpora.settings import (
    AlignedFiles,
    File,
    ParallelFile,
    SacrebleuSet,
    Source,
    as_list,
)
from shortmt.formats.prepared import DataFiles
from shortmt.formats.streams import Input
from shortmt.sealing import sealed_url
from shortmt.text.languages import Languages, languages_of
from shortmt.training.corpus.settings import Corpus


def _set_has_several(name: str, languages: Languages) -> bool:
    from sacrebleu.dataset import DATASETS

    entry: Any = DATASETS[name]
    if "refs" in entry.kwargs:
        return len(entry._get_langpair_allowed_refs("-".join(languages))) > 1
    return len(entry.langpairs["-".join(languages)]) > 2  # The first file is the source.


def _targets_without_column(source: Source) -> Iterator[File]:
    if isinstance(source, AlignedFiles):
        yield from (file for file in as_list(source.target) if file.column is None)
    elif isinstance(source, ParallelFile) and source.columns.target is None:
        yield source.file


def _file_has_several(file: File, languages: Languages, data: DataFiles) -> bool:
    try:
        listed = read_json(data.downloads) if file.url else {}
        fetched = {sealed_url(url): entry["path"] for url, entry in listed.items()}
        path = Path(file.path or fetched[str(file.url)]).expanduser()
        return (
            len(references_in(Input(path, file.member, file.encoding, file.format), languages)) > 1
        )
    except (UserError, OSError, KeyError):  # A file that has gone cannot be collected again.
        return False


def has_unread_references(corpus: Corpus, pair: str, data: DataFiles) -> bool:
    """Whether dev or test would now get several references from sources that name only one."""
    languages = languages_of(pair)
    return any(
        _set_has_several(source.sacrebleu, languages)
        if isinstance(source, SacrebleuSet)
        else any(_file_has_several(one, languages, data) for one in _targets_without_column(source))
        for (key, _), source in corpus.sources().items()
        if key != "train"
    )
