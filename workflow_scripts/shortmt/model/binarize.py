"""The `binarize` stage: vocabularies, and train and dev in fairseq's binary format."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import shortmt.model.compat  # noqa: F401

# isort: split
from fairseq.data import Dictionary, indexed_dataset

from shortmt.corpus.checks import in_step
from shortmt.corpus.segments import read_segments
from shortmt.files import checksum, iter_lines, whole_folder, write_json
from shortmt.progress import counted
from shortmt.study.jobs import BinarizeJob
from shortmt.study.layout import SIDES
from shortmt.study.place import Place
from shortmt.tsv import read_table

# fairseq's names for the splits that training reads.
FAIRSEQ_SPLITS = {"train": "train", "dev": "valid"}
UNITS = ("words", "subwords")
FRAGMENTS = "fragments.json"  # Holds their number.


def _vocabulary(files: Iterable[Path]) -> Dictionary:
    counts: Counter[str] = Counter()
    for file in files:
        for line in counted(iter_lines(file), "lines counted"):
            counts.update(line.split())
    vocabulary = Dictionary()
    for subword, count in counts.items():
        vocabulary.add_symbol(subword, count)
    vocabulary.finalize()
    return vocabulary


def encode(subwords: Iterable[str], vocabulary: Dictionary) -> torch.Tensor:
    return torch.tensor([*map(vocabulary.index, subwords), vocabulary.eos()])


def _write(texts: Sequence[Path], vocabulary: Dictionary, prefix: Path) -> None:
    """fairseq's builder takes one tensor a line, which costs more than all the rest."""
    kind, sizes = indexed_dataset.best_fitting_int_dtype(len(vocabulary)), array("i")
    numbers = defaultdict(vocabulary.unk, vocabulary.indices)
    lines = counted(chain.from_iterable(map(iter_lines, texts)), f"lines of {texts[0].name}")
    with Path(f"{prefix}.bin").open("wb") as out:
        while some := [[*line.split(), vocabulary.eos_word] for line in islice(lines, 10_000)]:
            sizes.extend(map(len, some))
            out.write(np.fromiter(map(numbers.__getitem__, chain.from_iterable(some)), kind).data)
    with indexed_dataset.MMapIndexedDataset.Index.writer(f"{prefix}.idx", kind) as index:
        index.write(sizes)


def run(job: BinarizeJob, place: Place) -> None:
    data = place.data(job)
    text = {
        split: {"src": data.inputs(job.input_view, split), "tgt": data.subwords(split, "tgt")}
        for split in FAIRSEQ_SPLITS
    }
    # Fragments add nothing to a vocabulary, so a model without them can be fine-tuned on them.
    if job.joint:
        vocabularies = dict.fromkeys(SIDES, _vocabulary(text["train"].values()))
    else:
        vocabularies = {side: _vocabulary([text["train"][side]]) for side in SIDES}
    with whole_folder(data.binary(job.view)) as folder:
        for side in SIDES:
            vocabularies[side].save(str(folder / f"dict.{side}.txt"))
        for split, name in FAIRSEQ_SPLITS.items():
            in_step(*text[split].values(), data.subwords(split, "src"))
            for side in SIDES:
                added = [data.fragments(side)] * (job.with_fragments and split == "train")
                prefix = folder / f"{name}.src-tgt.{side}"
                _write([text[split][side], *added], vocabularies[side], prefix)
        # Buckets go by the source alone, whose length the input no longer shows if it has context.
        lengths = read_segments(data, "train", UNITS)
        if job.with_fragments:
            made = read_table(data.fragments("tsv"))
            in_step(*map(data.fragments, SIDES))
            write_json(folder / FRAGMENTS, len(made))
            lengths = pd.concat([lengths, made[list(UNITS)]])
        for unit in UNITS:
            np.save(folder / f"train.{unit}.npy", lengths[unit].to_numpy(np.int64))
        checksums = {file.name: checksum(file) for file in sorted(folder.iterdir())}
        write_json(folder / "checksums.json", checksums)
