"""Prepares a collected corpus: tokenisation, truecasing, BPE and the length filter.

Truecasing and BPE are learned from the training split only. Text is streamed from disk.
The training set goes in `Shards`, by processes or by cluster jobs, with the same result.
"""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from multiprocessing import get_context
from operator import call
from pathlib import Path
from typing import Any, TextIO

from shortmt.errors import UserError
from shortmt.files import (
    checksum,
    iter_lines,
    read_json,
    text_writer,
    whole,
    whole_folder,
    write_json,
    write_lines,
)
from shortmt.formats.corpora.base import SHARED_MARK
from shortmt.formats.prepared import COLUMNS, HELD_OUT, SIDES, SPLITS, DataFiles, Side
from shortmt.formats.preprocessing import Restorer, Segmenter
from shortmt.progress import counted, log, warn
from shortmt.text import casing, subwords
from shortmt.text.languages import UNCASED, languages_of
from shortmt.text.words import tokenizer
from shortmt.training.corpus import checks
from shortmt.training.corpus.holdout import RUN_MARK
from shortmt.training.corpus.settings import Prepare

CHUNK_LINES = 2000  # The minimum lines that justify another process.


def _run_all(tasks: Sequence[Callable[[], None]], threads: int) -> None:
    if min(threads, len(tasks)) < 2:
        for task in tasks:
            task()
        return
    try:
        with ProcessPoolExecutor(min(threads, len(tasks)), get_context("fork")) as pool:
            list(pool.map(call, tasks))
    except BrokenProcessPool:
        raise UserError(
            "A process was killed, most likely for want of memory. Give the job more, or lower "
            "`resources.data_threads`."
        ) from None


def _writer(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", newline="\n")


def _training_pairs(data: DataFiles) -> int:
    return int(read_json(data.collected)["segments"]["train"])


def _ratio(*lengths: int) -> float:
    return max(lengths) / min(lengths)


def _write_segmented(
    pairs: Iterable[Sequence[Sequence[str]]],
    segmenters: Sequence[Segmenter],
    folder: Path,
    max_tokens: int | None = None,
    max_ratio: float | None = None,
) -> None:
    """Write words and subwords; and in `fates`, each source's lengths or why it was dropped."""
    vocabularies = [set[str]() for _ in SIDES]
    with ExitStack() as stack:
        names = [f"{kind}.{side}" for side in SIDES for kind in ("words", "subwords")]
        *files, fates = (stack.enter_context(_writer(folder / n)) for n in (*names, "fates"))
        for source, target in pairs:
            words, pieces = segmenters[0](source)
            their_words, their_pieces = segmenters[1](target)
            if max_tokens and not (pieces and their_pieces):
                fates.write("empty\n")
            elif max_tokens and max(len(pieces), len(their_pieces)) > max_tokens:
                fates.write("too-long\n")
            elif max_ratio and _ratio(len(words), len(their_words)) > max_ratio:
                fates.write("length-ratio\n")
            else:
                fates.write(f"{len(words)}\t{len(pieces)}\n")
                vocabularies[0].update(pieces)
                vocabularies[1].update(their_pieces)
                texts = words, pieces, their_words, their_pieces
                for out, tokens in zip(files, texts, strict=True):
                    out.write(f"{' '.join(tokens)}\n")
    for side, vocabulary in zip(SIDES, vocabularies, strict=True):
        write_lines(folder / f"vocabulary.{side}", sorted(vocabulary))


@dataclass(frozen=True)
class Shards:
    """The three steps that take the training set in `settings.shards` parts, numbered from 1."""

    pair: str
    settings: Prepare
    data: DataFiles
    threads: int
    out: DataFiles
    """Where the steps write. Jobs share `data`, and one job's processes use a scratch folder."""

    def tokenize(self, *shards: int) -> None:
        """Split these shards into words, and count them."""
        with ExitStack() as stack:
            to = {n: stack.enter_context(whole_folder(self.out.tokenized_shard(n))) for n in shards}
            tasks = [partial(self._tokenize, n, side, to[n]) for side in SIDES for n in shards]
            _run_all(tasks, self.threads)

    def _tokenize(self, number: int, side: Side, folder: Path) -> None:
        code, total = languages_of(self.pair)[SIDES.index(side)], _training_pairs(self.data)
        split, cased = tokenizer(code).split, self.settings.truecase and code not in UNCASED
        start, end = (n * total // self.settings.shards for n in (number - 1, number))
        own = islice(iter_lines(self.data.raw("train", side)), start, end)
        texts = counted(own, "lines tokenised", end - start)
        counts, firsts, forms = Counter[str](), Counter[str](), Counter[str]()
        with _writer(folder / side) as out:
            while some := list(map(split, islice(texts, 1000))):
                out.writelines(f"{' '.join(words)}\n" for words in some)
                counts.update(word for words in some for word in words)
                if cased:
                    firsts.update(filter(None, map(casing.first_word, some)))
                    forms.update(casing.count_forms(some))
        write_json(folder / f"{side}.json", {"words": counts, "firsts": firsts, "forms": forms})

    def learn(self) -> None:
        """Learn truecasing and BPE from the counts of all shards."""
        groups = [SIDES] if self.settings.joint else [(side,) for side in SIDES]
        with whole_folder(self.out.learned_from_shards) as folder:
            _run_all([partial(self._learn, sides, folder) for sides in groups], self.threads)

    def _learn(self, sides: Sequence[Side], folder: Path) -> None:
        together = Counter[str]()
        for side in sides:
            together.update(self._learn_truecasing(side, folder))
        codes = subwords.learn(together, self.settings.merges)
        for side in sides:
            (folder / f"bpe.{side}").write_text(codes, encoding="utf-8")

    def _learn_truecasing(self, side: Side, folder: Path) -> Counter[str]:
        """Write the words that get lowered. Return how often each word occurs once they are."""
        totals = {kind: Counter[str]() for kind in ("words", "firsts", "forms")}
        for shard in map(self.out.tokenized_shard, self.settings.numbers):
            for kind, counts in read_json(shard / f"{side}.json").items():
                totals[kind].update(counts)
        words, lower = totals["words"], casing.usually_lower(totals["forms"])
        write_lines(folder / f"lowercase.{side}", sorted(lower))
        for word, count in totals["firsts"].items():
            words[word] -= count
            words[casing.truecase([word], lower)[0]] += count
        return +words

    def segment(self, *shards: int) -> None:
        """Apply what was learned to these shards, and filter them by length."""
        _run_all([partial(self._segment, number) for number in shards], self.threads)

    def _segment(self, number: int) -> None:
        tokenized, settings = self.out.tokenized_shard(number), self.settings
        sides = (map(str.split, iter_lines(tokenized / side)) for side in SIDES)
        pairs = counted(zip(*sides, strict=True), "pairs cut into subwords")
        segmenters = [Segmenter.of(self.out.learned_from_shards, side) for side in SIDES]
        with whole_folder(self.out.segmented_shard(number)) as folder:
            _write_segmented(pairs, segmenters, folder, settings.max_tokens, settings.max_ratio)


def _segmented(
    pair: str, settings: Prepare, data: DataFiles, threads: int, scratch: Path
) -> tuple[Path, list[Path]]:
    """The folders of what was learned and of the segmented shards, made now unless jobs have."""
    out = data
    if settings.shards == 1:
        count = max(1, min(threads, _training_pairs(data) // CHUNK_LINES))
        settings, out = settings.model_copy(update={"shards": count}), DataFiles(scratch)
        shards = Shards(pair, settings, data, count, out)
        shards.tokenize(*settings.numbers)
        shards.learn()
        shards.segment(*settings.numbers)
        for number in settings.numbers:
            shutil.rmtree(out.tokenized_shard(number))
    return out.learned_from_shards, list(map(out.segmented_shard, settings.numbers))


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
    rows = zip(fates, iter_lines(data.raw(split, "meta")), strict=True)
    with text_writer(data.segments(split)) as table:
        print(*COLUMNS, sep="\t", file=table)
        for line, (fate, meta) in enumerate(counted(rows, f"lines of {split}"), 1):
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


def _write_unsharded(
    pair: str, data: DataFiles, split: str, segmenters: Sequence[Segmenter], scratch: Path
) -> Counter[str]:
    sides = (
        map(tokenizer(code).split, iter_lines(data.raw(split, side)))
        for side, code in zip(SIDES, languages_of(pair), strict=True)
    )
    _write_segmented(zip(*sides, strict=False), segmenters, scratch)
    return _write_split(pair, data, split, [scratch])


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
    with tempfile.TemporaryDirectory(dir=data.folder, prefix=".tokens", suffix=".part") as name:
        scratch, has_training = Path(name), _training_pairs(data) > 0
        if has_training:
            learned, training = _segmented(pair, settings, data, threads, scratch)
            counts = {"train": _write_split(pair, data, "train", training)}
            segmenters = _segmenters(settings.joint, learned, training)
            for split in HELD_OUT:
                counts[split] = _write_unsharded(pair, data, split, segmenters, scratch)
                checks.same_text(data, split)
        else:  # No BPE can be learned, so words stay whole.
            as_it_is = [Segmenter(set(), None)] * len(SIDES)
            counts = {one: _write_unsharded(pair, data, one, as_it_is, scratch) for one in SPLITS}
        with whole_folder(data.learned) as folder:
            if has_training:
                hidden = shutil.ignore_patterns(".*")
                shutil.copytree(learned, folder, ignore=hidden, dirs_exist_ok=True)
    report = _report(pair, settings.truecase and has_training, data, counts)
    write_json(data.prepared, report)
    dropped = Counter(report["dropped"]["sources"]) + counts["train"]
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
    if kept := report["segments"]["train"]:
        log.info(f"Kept {kept:,} training pairs; dropped {reasons or 'none'}")
    for warning in report["warnings"]:
        warn(warning)
