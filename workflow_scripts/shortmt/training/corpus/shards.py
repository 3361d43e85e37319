"""The steps of preprocessing that run on shards of a corpus, in processes or as cluster jobs.

`tokenize` splits and counts words, `learn` learns truecasing and BPE from the counts, and `segment`
applies them.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

from shortmt.errors import UserError
from shortmt.files import iter_lines, read_json, whole_folder, write_json, write_lines
from shortmt.formats.prepared import SIDES, DataFiles, Side
from shortmt.formats.preprocessing import Segmenter
from shortmt.progress import counted
from shortmt.text import casing, subwords
from shortmt.text.languages import UNCASED, languages_of
from shortmt.text.words import tokenizer
from shortmt.training.corpus.settings import Prepare

T = TypeVar("T")


def each(work: Callable[[Any], T], items: Sequence[Any], threads: int) -> list[T]:
    if min(threads, len(items)) < 2:
        return list(map(work, items))
    try:
        with ProcessPoolExecutor(min(threads, len(items)), get_context("fork")) as pool:
            return list(pool.map(work, items))
    except BrokenProcessPool:
        raise UserError(
            "A process was killed, most likely for want of memory. Give the job more, or lower "
            "`resources.data_threads`."
        ) from None


def share(total: int, shard: int, shards: int) -> range:
    """Return the 0-based line indices of a shard. Shards are numbered from 1."""
    return range((shard - 1) * total // shards, shard * total // shards)


def _writer(path: Path) -> Any:
    return path.open("w", encoding="utf-8", newline="\n")


def tokenize_side(
    pair: str, settings: Prepare, data: DataFiles, lines: range, folder: Path, side: Side
) -> None:
    code = languages_of(pair)[SIDES.index(side)]
    split, cased = tokenizer(code).split, settings.truecase and code not in UNCASED
    counts, firsts, forms = Counter[str](), Counter[str](), Counter[str]()
    own = islice(iter_lines(data.raw("train", side)), lines.start, lines.stop)
    texts = counted(own, "lines tokenised", len(lines))
    with _writer(folder / side) as out:
        while some := list(map(split, islice(texts, 1000))):
            out.writelines(f"{' '.join(words)}\n" for words in some)
            counts.update(word for words in some for word in words)
            if cased:
                firsts.update(filter(None, map(casing.first_word, some)))
                forms.update(casing.count_forms(some))
    write_json(folder / f"{side}.json", {"words": counts, "firsts": firsts, "forms": forms})


def _truecased_counts(folders: Sequence[Path], side: Side) -> tuple[Counter[str], set[str]]:
    """How often each word occurs once the text is truecased, and the words that get lowered."""
    totals = {kind: Counter[str]() for kind in ("words", "firsts", "forms")}
    for folder in folders:
        for kind, counts in read_json(folder / f"{side}.json").items():
            totals[kind].update(counts)
    words, lower = totals["words"], casing.usually_lower(totals["forms"])
    for word, count in totals["firsts"].items():
        words[word] -= count
        words[casing.truecase([word], lower)[0]] += count
    return +words, lower


def _learn(
    settings: Prepare, tokenized: Sequence[Path], folder: Path, sides: Sequence[Side]
) -> None:
    together = Counter[str]()
    for side in sides:
        words, lower = _truecased_counts(tokenized, side)
        together.update(words)
        write_lines(folder / f"lowercase.{side}", sorted(lower))
    del words
    codes = subwords.learn(together, settings.merges)
    for side in sides:
        (folder / f"bpe.{side}").write_text(codes, encoding="utf-8")


def learn_from(settings: Prepare, tokenized: Sequence[Path], folder: Path, threads: int) -> None:
    groups = [SIDES] if settings.joint else [(side,) for side in SIDES]
    each(partial(_learn, settings, tokenized, folder), groups, threads)


def _ratio(*lengths: int) -> float:
    return max(lengths) / min(lengths)


def write_segmented(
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
            (words, pieces) = segmenters[0](source)
            (their_words, their_pieces) = segmenters[1](target)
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
                for out, tokens in zip(
                    files, (words, pieces, their_words, their_pieces), strict=True
                ):
                    out.write(f"{' '.join(tokens)}\n")
    for side, vocabulary in zip(SIDES, vocabularies, strict=True):
        write_lines(folder / f"vocabulary.{side}", sorted(vocabulary))


def segment_shard(settings: Prepare, learned: Path, tokenized: Path, folder: Path) -> None:
    sides = (map(str.split, iter_lines(tokenized / side)) for side in SIDES)
    pairs = counted(zip(*sides, strict=True), "pairs cut into subwords")
    segmenters = [Segmenter.of(learned, side) for side in SIDES]
    write_segmented(pairs, segmenters, folder, settings.max_tokens, settings.max_ratio)


def training_pairs(data: DataFiles) -> int:
    total: int = read_json(data.collected)["segments"]["train"]
    return total


def tokenize(pair: str, settings: Prepare, data: DataFiles, shard: int, threads: int) -> None:
    lines = share(training_pairs(data), shard, settings.shards)
    with whole_folder(data.tokenized_shard(shard)) as folder:
        each(partial(tokenize_side, pair, settings, data, lines, folder), SIDES, threads)


def learn(settings: Prepare, data: DataFiles, threads: int) -> None:
    with whole_folder(data.learned_from_shards) as folder:
        learn_from(settings, [data.tokenized_shard(n) for n in settings.numbers], folder, threads)


def segment(settings: Prepare, data: DataFiles, shard: int) -> None:
    with whole_folder(data.segmented_shard(shard)) as folder:
        segment_shard(settings, data.learned_from_shards, data.tokenized_shard(shard), folder)
