"""Reads what results formats 1 and 2 stored in place of format 3's receipts and origins.

Their receipts left out each setting that had its default. Their checkpoints had a fingerprint,
which confirms a guess at their settings and text, and says nothing more.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from shortmt import first_defaults
from shortmt.errors import UserError
from shortmt.files import checksum, read_json
from shortmt.formats.columns import references_in
from shortmt.formats.corpora.settings import (
    AlignedFiles,
    File,
    MtdataSet,
    ParallelFile,
    SacrebleuSet,
    Source,
    Wheel,
    as_list,
)
from shortmt.formats.prepared import DataFiles
from shortmt.formats.streams import Input
from shortmt.sealing import sealed_url
from shortmt.study.jobs import CollectJob, RunJob, TrainJob, files_in
from shortmt.study.layout import Layout
from shortmt.study.stages.registry import job_class
from shortmt.text.languages import Languages, codes_of, fits, languages_of
from shortmt.training.corpus.settings import Corpus

COLLECT = 4  # The version of that stage when format 3 began.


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


def _collected_rightly(job: CollectJob, version: int, layout: Layout) -> bool:
    """Whether an earlier `version` of the stage gave this job results that still stand.

    Version 1 read a catalogue's Simplified Chinese for any Chinese.

    Up to version 2, `halves` cut its text in order. That split is valid, if less even, so it is
    kept where a new one would have models trained again.
    It also read the inline codes of TMX and XLIFF as text, which is kept for the same reason.

    Up to version 3, it read only the first of several references.
    """
    corpus = job.corpus
    if has_unread_references(corpus, job.pair, layout.data(job.pair)):
        return False
    if version <= 2 and not corpus.has_training_text:
        files = (file.model_dump_json() for file in files_in(corpus))
        has_codes = any(re.search(r"\b(tmx|xlf|xliff)\b", file) for file in files)
        if has_codes or (corpus.halves and not corpus.halves_in_order):
            return False
    codes = zip(codes_of(job.pair), languages_of(job.pair), strict=True)
    other_chinese = any(bare == "zh" and not fits(code, "zh_Hans") for code, bare in codes)
    listed = any(isinstance(one, Wheel | MtdataSet) for one in corpus.sources().values())
    return not (version == 1 and other_chinese and listed)


def _with_versions(settings: dict[str, Any], old: int, new: int) -> dict[str, Any]:
    """A training's settings, with the version `old` of `protect` and `normalise` called `new`.

    Their version 2 presents a few pairs otherwise, such as those with columns or keyboard
    shortcuts. A model that was fine-tuned under version 1 still serves, so it is kept.
    """
    settings = deepcopy(settings)
    for remedy in (settings.get("tuning") or {}).get("presenting", ()):
        if remedy["name"] in ("protect", "normalise") and remedy["version"] == old:
            remedy["version"] = new
    return settings


def upgraded(stage: str, version: int, settings: dict[str, Any], layout: Layout) -> dict[str, Any]:
    """The keys in which a receipt of format 3 differs from one with these."""
    kind = job_class(stage)
    if stage == "calibrate":  # Its labels now always keep case.
        settings = {key: value for key, value in settings.items() if key != "case_sensitive"}
    settings = first_defaults.resolved(kind, settings)
    if stage == "train":
        settings = _with_versions(settings, 1, 2)
    if stage == "collect" and _collected_rightly(kind.model_validate(settings), version, layout):
        version = COLLECT
    return {"format": 3, "version": version, "settings": settings}


def _read_by(job: TrainJob, layout: Layout) -> str:
    own = "".join(map(checksum, job.local_files()))
    if not job.tuning:
        listed = (layout.data(job.pair).binary(job.view) / "checksums.json").read_text()
        start = checksum(job.run_in(layout, job.base).model) if job.base else ""
        return listed + start + own
    start_file, *data = job.tuning.inputs(layout, job.pair, str(job.base))
    about = {k: v for k, v in read_json(start_file).items() if k not in ("model", "commit")}
    about["files"] = [file["sha256"] for file in about["files"].values()]
    files = (file for one in data for file in (sorted(one.iterdir()) if one.is_dir() else [one]))
    return f"{about} {''.join(map(checksum, files))}{own}"


def fingerprint_agrees(job: RunJob, layout: Layout) -> bool | None:
    """Whether the run's checkpoints are of `job` and today's text. None if that cannot be told."""
    mark = job.run_in(layout).checkpoints / "fingerprint"
    if not (isinstance(job, TrainJob) and mark.exists()):
        return None
    settings = _with_versions(first_defaults.left_out(job, job.resolved()), 2, 1)
    try:
        read = _read_by(job, layout)
    except FileNotFoundError:
        return None
    text = f"1 {json.dumps(settings, sort_keys=True, separators=(',', ':'))} {read}"
    return hashlib.sha256(text.encode()).hexdigest() == mark.read_text().strip()
