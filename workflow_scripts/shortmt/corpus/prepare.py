"""The `prepare` stage: tokens, truecasing, BPE and the length filter.

All that is learned comes from the training split. Text is streamed, never held.
"""

import multiprocessing
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from shortmt.corpus import casing, checks, subwords
from shortmt.corpus.holdout import RUN_MARK
from shortmt.corpus.restore import Restorer
from shortmt.corpus.segments import COLUMNS
from shortmt.corpus.words import tokenizer
from shortmt.errors import UserError
from shortmt.files import (
    checksum,
    iter_lines,
    read_json,
    text_writer,
    whole_folder,
    write_json,
    write_lines,
)
from shortmt.progress import Progress, counted, log, warn
from shortmt.study.jobs import PrepareJob
from shortmt.study.languages import languages_of
from shortmt.study.layout import SIDES, DataFiles, Side
from shortmt.study.place import Place
from shortmt.study.schema import HELD_OUT, SPLITS

CHUNK_LINES = 2000


@dataclass
class Language:
    """One side of the corpus, and what has been learned about it."""

    code: str
    tokenized: dict[str, Path] = field(default_factory=dict)
    lower: set[str] = field(default_factory=set)
    codes: str = ""
    vocabulary: set[str] = field(default_factory=set)

    def words(self, split: str) -> Iterator[list[str]]:
        for line in iter_lines(self.tokenized[split]):
            yield casing.truecase(line.split(), self.lower)


def _tokenize_chunk(language: str, count: bool, lines: list[str]) -> tuple[str, Counter[str]]:
    segments = [tokenizer(language).split(line) for line in lines]
    text = "".join(f"{' '.join(words)}\n" for words in segments)
    return text, casing.count_forms(segments) if count else Counter()


def _tokenize(job: PrepareJob, place: Place, scratch: Path) -> dict[Side, Language]:
    data = place.data(job)
    sides = {side: Language(code) for side, code in zip(SIDES, languages_of(job.pair), strict=True)}
    total = sum(read_json(data.collected)["segments"].values())
    progress = Progress("lines tokenised", 2 * total)
    with ExitStack() as stack:
        mapper: Any = map
        if place.threads > 1 and total > 2 * CHUNK_LINES:
            mapper = stack.enter_context(multiprocessing.Pool(place.threads)).imap
        for side, language in sides.items():
            forms: Counter[str] = Counter()
            for split in SPLITS:
                count = split == "train" and job.prepare.truecase and language.code != "zh"
                lines = iter_lines(data.raw(split, side))
                chunks = iter(lambda lines=lines: list(islice(lines, CHUNK_LINES)), [])  # type: ignore[misc]
                path = language.tokenized[split] = scratch / f"{split}.{side}"
                with path.open("w", encoding="utf-8", newline="\n") as out:
                    for text, found in mapper(
                        partial(_tokenize_chunk, language.code, count), chunks
                    ):
                        out.write(text)
                        forms.update(found)
                        progress.advance(text.count("\n"))
                checks.in_step(data.raw(split, side), path, data.raw(split, "meta"))
            language.lower = casing.usually_lower(forms)
    return sides


def _learn_subwords(job: PrepareJob, sides: dict[Side, Language]) -> None:
    source, target = sides["src"], sides["tgt"]
    for group in [[source, target]] if job.prepare.joint else [[source], [target]]:
        counts: Counter[str] = Counter()
        for language in group:
            for words in counted(language.words("train"), "lines counted"):
                counts.update(words)
        codes, vocabulary = subwords.learn(counts, job.prepare.merges), set[str]()
        for language in group:
            language.codes, language.vocabulary = codes, vocabulary


def _write_split(
    job: PrepareJob, data: DataFiles, split: str, sides: dict[Side, Language]
) -> Counter[str]:
    """Write one split's words, subwords and table of segments. Count the kept and the dropped."""
    training = split == "train"
    source, target = sides["src"], sides["tgt"]
    splitters = [
        subwords.Splitter(side.codes, None if training else side.vocabulary)
        for side in (source, target)
    ]
    counts: Counter[str] = Counter()
    documents: dict[tuple[str, str], int] = {}
    rows = zip(
        source.words(split), target.words(split), iter_lines(data.raw(split, "meta")), strict=True
    )
    with ExitStack() as stack:
        word_files = [stack.enter_context(text_writer(data.words(split, s))) for s in SIDES]
        piece_files = [stack.enter_context(text_writer(data.subwords(split, s))) for s in SIDES]
        table = stack.enter_context(text_writer(data.segments(split)))
        print(*COLUMNS, sep="\t", file=table)
        for line, (source_words, target_words, meta) in enumerate(counted(rows, split), 1):
            words = (source_words, target_words)
            pieces = [splitter.split(side) for splitter, side in zip(splitters, words, strict=True)]
            if training and not all(pieces):
                counts["empty"] += 1
                continue
            if training and max(map(len, pieces)) > job.prepare.max_tokens:
                counts["too-long"] += 1
                continue
            counts["kept"] += 1
            if training:
                source.vocabulary.update(pieces[0])
                target.vocabulary.update(pieces[1])
            for out, tokens in zip(word_files + piece_files, (*words, *pieces), strict=True):
                out.write(f"{' '.join(tokens)}\n")
            part, name, origin = meta.split("\t")
            document = documents.setdefault((part, name), len(documents) + 1) if name else 0
            place = (line, part, document, int(name.startswith(RUN_MARK)), origin)
            print(*place, len(words[0]), len(pieces[0]), sep="\t", file=table)
        if not counts["kept"]:
            raise UserError(
                f"{job.pair}: every training pair was dropped ({dict(counts)}). "
                "Check the training text, or raise `prepare.max_tokens`."
            )
    checks.in_step(*(files(split, side) for files in (data.words, data.subwords) for side in SIDES))
    return counts


def _report(job: PrepareJob, data: DataFiles, counts: dict[str, Counter[str]]) -> dict[str, Any]:
    collected = read_json(data.collected)
    kept = {split: counts[split].pop("kept") for split in SPLITS}
    restorer = Restorer(job.pair, job.prepare.truecase)
    overlaps = checks.overlaps(data)
    return {
        "truecased": job.prepare.truecase,
        "segments": kept,
        "dropped": {"sources": collected["dropped"], "train": counts["train"]},
        "round_trips": {split: checks.round_trips(data, split, restorer) for split in HELD_OUT},
        "overlaps": overlaps,
        "warnings": [
            f"{job.pair}: {shared:,} of the {kept[split]:,} {split} segments have a source that "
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
            )
        },
    }


def run(job: PrepareJob, place: Place) -> None:
    data = place.data(job)
    with tempfile.TemporaryDirectory(dir=data.folder, prefix=".tokens", suffix=".part") as scratch:
        sides = _tokenize(job, place, Path(scratch))
        _learn_subwords(job, sides)
        counts = {split: _write_split(job, data, split, sides) for split in SPLITS}
    for split in HELD_OUT:
        checks.same_text(data, split)
    with whole_folder(data.learned) as folder:
        for side, language in sides.items():
            write_lines(folder / f"lowercase.{side}", sorted(language.lower))
            (folder / f"bpe.{side}").write_text(language.codes, encoding="utf-8")
    report = _report(job, data, counts)
    write_json(data.prepared, report)
    dropped = Counter(report["dropped"]["sources"]) + counts["train"]
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
    log.info(f"Kept {report['segments']['train']:,} training pairs; dropped {reasons or 'none'}")
    for warning in report["warnings"]:
        warn(warning)
