"""The `binarize` stage: vocabularies, and train and dev in fairseq's binary format."""

import math
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from shortmt.files import checksum, iter_lines, text_writer, whole_folder, write_json
from shortmt.formats.prepared import SIDES, DataFiles, Side, read_segments
from shortmt.formats.preprocessing import Segmenter
from shortmt.progress import counted
from shortmt.remedies.registry import REMEDIES
from shortmt.study.jobs import BinarizeJob
from shortmt.study.place import Place
from shortmt.text.cleaning import clean
from shortmt.text.languages import languages_of
from shortmt.text.words import tokenizer
from shortmt.training.corpus.checks import in_step
from shortmt.training.fairseq.binary_format import Vocabulary, write_dataset
from shortmt.tsv import read_table

# fairseq's names for the splits that training reads.
FAIRSEQ_SPLITS = {"train": "train", "dev": "valid"}
UNITS = ("words", "subwords")
FRAGMENTS = "fragments.json"  # Holds the number of pairs that remedies added.


def _add_pairs(
    job: BinarizeJob, data: DataFiles, vocabularies: dict[Side, Vocabulary], folder: Path
) -> pd.DataFrame:
    """Write the subwords of the pairs that remedies add, and give their sources' lengths."""
    splits = [tokenizer(language).split for language in languages_of(job.pair)]
    known = {side: set(vocabularies[side].symbols) for side in SIDES}
    segmenters = [Segmenter.of(data.learned, side, known[side]) for side in SIDES]
    lengths = []
    with text_writer(folder / "src") as sources, text_writer(folder / "tgt") as targets:
        for remedy in (one.load(REMEDIES) for one in job.remedies):
            raw = zip(*(iter_lines(data.raw("train", side)) for side in SIDES), strict=True)
            for pair in counted(remedy.added_to(job.pair, raw), f"pairs added by {remedy.name}"):
                (words, source), (_, target) = (
                    segment(split(clean(text)))
                    for segment, split, text in zip(segmenters, splits, pair, strict=True)
                )
                # Such a target would teach the model to write <unk>. A plug-in's pairs are all
                # kept, as they were for the models that exist.
                if remedy.name in REMEDIES.built_in and not known["tgt"].issuperset(target):
                    continue
                if all(0 < len(side) <= (job.max_tokens or math.inf) for side in (source, target)):
                    print(*source, file=sources)
                    print(*target, file=targets)
                    lengths.append((len(words), len(source)))
    return pd.DataFrame(lengths, columns=list(UNITS), dtype=np.int64)


def run(job: BinarizeJob, place: Place) -> None:
    data = place.data(job)
    text = {
        split: {"src": data.inputs(job.input_view, split), "tgt": data.subwords(split, "tgt")}
        for split in FAIRSEQ_SPLITS
    }
    # Added pairs leave the vocabulary alone, so a model without them can be fine-tuned on them.
    if job.joint:
        vocabularies = dict.fromkeys(SIDES, Vocabulary.of(text["train"].values()))
    else:
        vocabularies = {side: Vocabulary.of([text["train"][side]]) for side in SIDES}
    with whole_folder(data.binary(job.view)) as folder, tempfile.TemporaryDirectory() as scratch:
        made = [read_table(data.fragments("tsv"))[list(UNITS)]] if job.with_fragments else []
        if job.remedies:
            made.append(_add_pairs(job, data, vocabularies, Path(scratch)))
        for side in SIDES:
            vocabularies[side].save(folder / f"dict.{side}.txt")
        for split, name in FAIRSEQ_SPLITS.items():
            in_step(*text[split].values(), data.subwords(split, "src"))
            for side in SIDES:
                added = [data.fragments(side)] * job.with_fragments + [Path(scratch, side)] * bool(
                    job.remedies
                )
                prefix = folder / f"{name}.src-tgt.{side}"
                texts = [text[split][side], *added * (split == "train")]
                write_dataset(texts, vocabularies[side], prefix)
        # Buckets depend on the source's length without any context, so save those lengths
        # separately.
        lengths = read_segments(data, "train", UNITS)
        if job.with_fragments:
            in_step(*map(data.fragments, SIDES))
        if made:
            write_json(folder / FRAGMENTS, sum(map(len, made)))
            lengths = pd.concat([lengths, *made])
        for unit in UNITS:
            np.save(folder / f"train.{unit}.npy", lengths[unit].to_numpy(np.int64))
        checksums = {file.name: checksum(file) for file in sorted(folder.iterdir())}
        write_json(folder / "checksums.json", checksums)
