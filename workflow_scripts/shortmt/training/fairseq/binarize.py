"""Writes the vocabularies, and train and dev, in fairseq's formats, byte for byte as fairseq does.

fairseq's own writers are not used. Importing them takes seconds, and they need a tensor for each
line, which would dominate the run time.
"""

import math
import struct
import tempfile
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shortmt.files import (
    checksum,
    iter_lines,
    read_json,
    text_writer,
    whole_folder,
    write_json,
    write_lines,
)
from shortmt.formats.prepared import SIDES, DataFiles, Side, read_segments
from shortmt.formats.preprocessing import Segmenter
from shortmt.progress import counted
from shortmt.remedies.base import Remedy
from shortmt.remedies.mix import Indices
from shortmt.remedies.registry import REMEDIES
from shortmt.text.cleaning import clean
from shortmt.text.languages import languages_of
from shortmt.text.words import tokenizer
from shortmt.training.corpus.checks import in_step
from shortmt.training.settings import UNITS

# fairseq's names for the splits that training reads.
FAIRSEQ_SPLITS = {"train": "train", "dev": "valid"}
ADDED = "fragments.json"  # Holds the number of pairs that remedies added.
END, UNKNOWN = "</s>", "<unk>"
SPECIAL = ("<s>", "<pad>", END, UNKNOWN)
MULTIPLE = 8  # A vocabulary is padded to a multiple of this size, which suits a GPU.
MAGIC, FORMAT_VERSION = b"MMIDIDX\0\0", 1
TYPE_CODES = {"uint16": 8, "uint32": 9}
TOO_MANY_FOR_16_BITS = 65_500
Added = tuple[int, list[str], list[str]]  # The source's length in words, and both sides' subwords.


class Vocabulary(NamedTuple):
    counts: dict[str, int]
    """How often each subword occurs, in the order of their ids, which follow those of SPECIAL."""

    @classmethod
    def of(cls, files: Iterable[Path]) -> "Vocabulary":
        found: Counter[str] = Counter()
        for file in files:
            for line in counted(iter_lines(file), "lines counted"):
                found.update(line.split())
        ranked = sorted(found.keys() - set(SPECIAL), key=lambda one: (-found[one], one))
        counts, padding = {subword: found[subword] for subword in ranked}, 0
        while (len(SPECIAL) + len(counts)) % MULTIPLE:
            counts.setdefault(f"madeupword{padding:04d}", 0)
            padding += 1
        return cls(counts)

    @property
    def symbols(self) -> list[str]:
        return [*SPECIAL, *self.counts]

    def save(self, file: Path) -> None:
        write_lines(file, (f"{subword} {count}" for subword, count in self.counts.items()))


def write_dataset(texts: Sequence[Path], vocabulary: Vocabulary, prefix: Path) -> None:
    """Write the ids of the lines of `texts` to `prefix`.bin, and their places to `prefix`.idx."""
    symbols, sizes = vocabulary.symbols, array("i")
    kind = np.dtype("uint16" if len(symbols) < TOO_MANY_FOR_16_BITS else "uint32")
    ids = defaultdict(lambda: SPECIAL.index(UNKNOWN), {one: n for n, one in enumerate(symbols)})
    lines = counted(chain.from_iterable(map(iter_lines, texts)), f"lines of {texts[0].name}")
    with Path(f"{prefix}.bin").open("wb") as out:
        while some := [[*line.split(), END] for line in islice(lines, 10_000)]:
            sizes.extend(map(len, some))
            out.write(np.fromiter(map(ids.__getitem__, chain.from_iterable(some)), kind).data)
    lengths = np.array(sizes, np.int64)
    with Path(f"{prefix}.idx").open("wb") as out:
        out.write(MAGIC + struct.pack("<QBQ", FORMAT_VERSION, TYPE_CODES[kind.name], len(sizes)))
        out.write(sizes)
        out.write(((np.cumsum(lengths) - lengths) * kind.itemsize).data)


def _added(
    pair: str,
    data: DataFiles,
    remedies: Sequence[Remedy],
    vocabularies: dict[Side, Vocabulary],
    max_tokens: float,
) -> Iterator[Added]:
    """The pairs that remedies add: first the pieces of the corpus, and then raw text."""
    for remedy in remedies:
        yield from ((piece.words, piece.source, piece.target) for piece in remedy.pieces(data))
    known = {side: set(vocabularies[side].symbols) for side in SIDES}
    for remedy in (one for one in remedies if one.overrides("added_pairs", "added_to")):
        splits = [tokenizer(language).split for language in languages_of(pair)]
        segmenters = [Segmenter.of(data.learned, side, known[side]) for side in SIDES]
        raw = zip(*(iter_lines(data.raw("train", side)) for side in SIDES), strict=True)
        for texts in counted(remedy.added_to(pair, raw), f"pairs added by {remedy.name}"):
            (words, source), (_, target) = (
                segment(split(clean(text)))
                for segment, split, text in zip(segmenters, splits, texts, strict=True)
            )
            # Such a target would teach the model to write <unk>. A plug-in's pairs are all kept,
            # as they were for the models that exist.
            if remedy.name in REMEDIES.built_in and not known["tgt"].issuperset(target):
                continue
            if all(0 < len(side) <= max_tokens for side in (source, target)):
                yield len(words), source, target


def _write_added(pairs: Iterable[Added], folder: Path) -> Indices:
    """Write each side's subwords. Return the sources' lengths, with a column for each unit."""
    lengths = array("q")
    with text_writer(folder / "src") as sources, text_writer(folder / "tgt") as targets:
        for words, source, target in pairs:
            print(*source, file=sources)
            print(*target, file=targets)
            lengths.extend((words, len(source)))
    return np.array(lengths, np.int64).reshape(-1, len(UNITS))


def binarize(
    pair: str,
    data: DataFiles,
    inputs: str,
    out: Path,
    joint: bool,
    remedies: Sequence[Remedy] = (),
    max_tokens: int | None = None,
) -> None:
    """Write the folder `out`. `inputs` is the view of the sources that the model is fed."""
    text: dict[str, dict[Side, Path]] = {
        split: {"src": data.inputs(inputs, split), "tgt": data.subwords(split, "tgt")}
        for split in FAIRSEQ_SPLITS
    }
    # Added pairs leave the vocabulary alone, so a model without them can be fine-tuned on them.
    if joint:
        vocabularies = dict.fromkeys(SIDES, Vocabulary.of(text["train"].values()))
    else:
        vocabularies = {side: Vocabulary.of([text["train"][side]]) for side in SIDES}
    with whole_folder(out) as folder, tempfile.TemporaryDirectory() as scratch:
        pairs = _added(pair, data, remedies, vocabularies, max_tokens or math.inf)
        added = _write_added(pairs, Path(scratch))
        for side in SIDES:
            vocabularies[side].save(folder / f"dict.{side}.txt")
        for split, name in FAIRSEQ_SPLITS.items():
            in_step(*text[split].values(), data.subwords(split, "src"))
            for side, file in text[split].items():
                texts = [file, Path(scratch, side)] if split == "train" else [file]
                write_dataset(texts, vocabularies[side], folder / f"{name}.src-tgt.{side}")
        if remedies:
            write_json(folder / ADDED, len(added))
        # Buckets depend on a source's length without any context, so those lengths are saved too.
        segments = read_segments(data, "train", UNITS)
        for unit, more in zip(UNITS, added.T, strict=True):
            lengths = np.concatenate([segments[unit].to_numpy(np.int64), more])
            np.save(folder / f"train.{unit}.npy", lengths)
        checksums = {file.name: checksum(file) for file in sorted(folder.iterdir())}
        write_json(folder / "checksums.json", checksums)


def source_lengths(binary: Path) -> dict[str, Indices]:
    return {unit: np.load(binary / f"train.{unit}.npy") for unit in UNITS}


def added_pairs(binary: Path) -> int:
    """How many of the training pairs remedies added. They come last."""
    return int(read_json(binary / ADDED)) if (binary / ADDED).exists() else 0
