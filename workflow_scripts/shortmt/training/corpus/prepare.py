"""Prepares a collected corpus: tokenisation, truecasing, BPE and the length filter.

Truecasing and BPE are learned from the training split only. Text is streamed from disk.
"""

import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from operator import call
from pathlib import Path
from typing import Any

from shortmt.errors import UserError
from shortmt.files import (
    checksum,
    iter_lines,
    read_json,
    text_writer,
    whole,
    whole_folder,
    write_json,
)
from shortmt.formats.corpora.base import SHARED_MARK
from shortmt.formats.prepared import COLUMNS, HELD_OUT, SIDES, SPLITS, DataFiles
from shortmt.formats.preprocessing import Restorer, Segmenter
from shortmt.progress import counted, log, warn
from shortmt.text.languages import languages_of
from shortmt.text.words import tokenizer
from shortmt.training.corpus import checks, shards
from shortmt.training.corpus.holdout import RUN_MARK
from shortmt.training.corpus.settings import Prepare

CHUNK_LINES = 2000  # The minimum lines that justify another process.


def _new(folder: Path) -> Path:
    folder.mkdir()
    return folder


def _shards_here(
    pair: str, settings: Prepare, data: DataFiles, threads: int, scratch: Path
) -> tuple[Path, list[Path]]:
    """Tokenise, learn BPE and segment the training set in local processes, not in separate jobs.

    Returns the folder of learned files, and the folders of the segmented shards.
    """
    total = shards.training_pairs(data)
    count = max(1, min(threads, total // CHUNK_LINES))
    words, pieces = ([_new(scratch / f"{k}{n}") for n in range(count)] for k in ("words", "pieces"))
    tasks = [
        partial(
            shards.tokenize_side,
            pair,
            settings,
            data,
            shards.share(total, number, count),
            folder,
            side,
        )
        for side in SIDES
        for number, folder in enumerate(words, 1)
    ]
    shards.each(call, tasks, count)
    learned = _new(scratch / "learned")
    shards.learn_from(settings, words, learned, count)
    tasks = [
        partial(shards.segment_shard, settings, learned, *both)
        for both in zip(words, pieces, strict=True)
    ]
    shards.each(call, tasks, count)
    for folder in words:
        shutil.rmtree(folder)
    return learned, pieces


def _tokens(pair: str, data: DataFiles, split: str) -> Iterator[Sequence[list[str]]]:
    sides = (
        map(tokenizer(code).split, iter_lines(data.raw(split, side)))
        for side, code in zip(SIDES, languages_of(pair), strict=True)
    )
    return zip(*sides, strict=False)


def _segmenters(joint: bool, learned: Path, training: Sequence[Path]) -> list[Segmenter]:
    """Return the segmenters for dev and test, which are restricted to the training vocabulary."""
    known = {
        side: {piece for shard in training for piece in iter_lines(shard / f"vocabulary.{side}")}
        for side in SIDES
    }
    if joint:
        known = dict.fromkeys(SIDES, known["src"] | known["tgt"])
    return [Segmenter.of(learned, side, known[side]) for side in SIDES]


def _write_split(pair: str, data: DataFiles, split: str, parts: Sequence[Path]) -> Counter[str]:
    """Join a split's shards, and write its table of segments. Count the kept and the dropped."""
    checks.in_step(*(data.raw(split, side) for side in (*SIDES, "meta")))
    counts: Counter[str] = Counter()
    documents: dict[tuple[str, str], int] = {}
    fates = chain.from_iterable(iter_lines(part / "fates") for part in parts)
    rows = counted(
        zip(fates, iter_lines(data.raw(split, "meta")), strict=True), f"lines of {split}"
    )
    with text_writer(data.segments(split)) as table:
        print(*COLUMNS, sep="\t", file=table)
        for line, (fate, meta) in enumerate(rows, 1):
            counts["kept" if fate[0].isdigit() else fate] += 1
            if fate[0].isdigit():
                part, name, origin = meta.split("\t")
                key = "" if name.startswith(SHARED_MARK) else part, name
                document = documents.setdefault(key, len(documents) + 1) if name else 0
                run = int(name.startswith(RUN_MARK))
                table.write(f"{line}\t{part}\t{document}\t{run}\t{origin}\t{fate}\n")
        if counts and not counts["kept"]:
            raise UserError(
                f"{pair}: every training pair was dropped ({dict(counts)}). "
                "Check the training text, or raise `prepare.max_tokens` or `prepare.max_ratio`."
            )
    for kind, files in (("words", data.words), ("subwords", data.subwords)):
        for side in SIDES:
            with whole(files(split, side)) as draft, draft.open("wb") as out:
                for shard in parts:
                    with (shard / f"{kind}.{side}").open("rb") as content:
                        shutil.copyfileobj(content, out)
    checks.in_step(*(files(split, side) for files in (data.words, data.subwords) for side in SIDES))
    return counts


def _report(
    pair: str, truecased: bool, data: DataFiles, counts: dict[str, Counter[str]]
) -> dict[str, Any]:
    collected = read_json(data.collected)
    kept = {split: counts[split].pop("kept", 0) for split in SPLITS}
    restorer = Restorer(pair, truecased)
    overlaps, with_references = checks.overlaps(data), collected.get("references", {})
    return {
        "truecased": truecased,
        "segments": kept,
        "dropped": {"sources": collected["dropped"], "train": counts["train"]},
        "round_trips": {split: checks.round_trips(data, split, restorer) for split in HELD_OUT},
        "overlaps": overlaps,
        "warnings": [
            f"{pair}: {shared:,} of the {kept[split]:,} {split} segments have a source that "
            f"is also in {other}."
            for split, others in overlaps.items()
            for other, shared in others.items()
            if shared
        ],
        "sources": collected["sources"],
        # Snakemake ignores a small input that is rewritten unchanged. Later rules watch this file
        # for all the others, so it must change whenever one of them does.
        "checksums": {
            str(file.relative_to(data.folder)): checksum(file)
            for split in SPLITS
            for file in (
                *(files(split, side) for files in (data.raw, data.subwords) for side in SIDES),
                data.segments(split),
                *([data.raw(split, "references")] if split in with_references else []),
            )
        },
    }


def prepare(pair: str, settings: Prepare, data: DataFiles, threads: int = 1) -> None:
    with tempfile.TemporaryDirectory(dir=data.folder, prefix=".tokens", suffix=".part") as scratch:
        if not shards.training_pairs(data):
            return _without_training(pair, data, Path(scratch))
        if settings.shards == 1:
            learned, training = _shards_here(pair, settings, data, threads, Path(scratch))
        else:
            learned = data.learned_from_shards
            training = [data.segmented_shard(number) for number in settings.numbers]
        counts = {"train": _write_split(pair, data, "train", training)}
        segmenters = _segmenters(settings.joint, learned, training)
        for split in HELD_OUT:
            folder = _new(Path(scratch, split))
            shards.write_segmented(_tokens(pair, data, split), segmenters, folder)
            counts[split] = _write_split(pair, data, split, [folder])
            checks.same_text(data, split)
        with whole_folder(data.learned) as folder:
            shutil.copytree(
                learned, folder, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True
            )
    _conclude(pair, settings.truecase, data, counts)


def _without_training(pair: str, data: DataFiles, scratch: Path) -> None:
    """Prepare a corpus with no training set. No BPE can be learned, so words stay whole."""
    counts, as_it_is = {}, [Segmenter(set(), None)] * len(SIDES)
    for split in SPLITS:
        shards.write_segmented(_tokens(pair, data, split), as_it_is, _new(scratch / split))
        counts[split] = _write_split(pair, data, split, [scratch / split])
    with whole_folder(data.learned):
        pass
    _conclude(pair, False, data, counts)


def _conclude(pair: str, truecased: bool, data: DataFiles, counts: dict[str, Counter[str]]) -> None:
    report = _report(pair, truecased, data, counts)
    write_json(data.prepared, report)
    dropped = Counter(report["dropped"]["sources"]) + counts["train"]
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
    if kept := report["segments"]["train"]:
        log.info(f"Kept {kept:,} training pairs; dropped {reasons or 'none'}")
    for warning in report["warnings"]:
        warn(warning)
