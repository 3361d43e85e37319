"""Training with upsampling beside plain fairseq-train, and the drawing of a large epoch."""

import json
import shutil
import timeit
from collections.abc import Callable
from pathlib import Path
from time import process_time

import numpy as np
from decoding import study_of_one, trained
from timing import SCALE, fairseq, run, stage, timed

from shortmt.files import read_json, write_lines
from shortmt.remedies.mix import Mix
from shortmt.remedies.upsample import Upsampling
from shortmt.study.jobs import Names, TrainJob
from shortmt.study.schema.load import validate
from shortmt.text.buckets import Buckets
from shortmt.training.batches import in_batch_order
from shortmt.training.fairseq.arguments import fairseq_arguments

UPDATES = max(20, int(10 * SCALE) * 10)


def train(scratch: Path) -> None:
    layout, study = trained(scratch), study_of_one()
    study |= {"systems": ["baseline", "upsample"]}
    study["training"] |= {"updates": UPDATES, "max_repeats": 10}
    names = {"pair": "en-de", "system": "upsample", "seed": 1}
    shutil.rmtree(layout.run(**names).folder, ignore_errors=True)
    stage(study, scratch, "train", **names)
    record = read_json(layout.run(**names).training)
    ours = record["target_tokens"] / record["seconds"]

    job, binary = TrainJob.of(validate(study), Names(names)), layout.data("en-de").binary("plain")
    arguments = fairseq_arguments(job, job.applied(), binary, False)
    logging = [
        "--no-save",
        "--disable-validation",
        "--log-format=json",
        f"--log-interval={UPDATES // 2}",
    ]
    run([*fairseq("train"), *arguments, *logging, "--log-file=peer.log"], scratch)
    said = (scratch / "peer.log").read_text()
    logged = [json.loads(line[line.index("{") :]) for line in said.splitlines() if '"wps"' in line]
    peer = float(logged[-1]["wps"])  # Of the second half, once it has warmed up.
    verdict = "met" if ours / peer >= 0.97 else "MISSED"
    print(f"train: {ours:,.0f} tokens/s against {peer:,.0f}, {ours / peer:.2f}× (0.97× {verdict})")


def collate(scratch: Path) -> None:
    """The CPU time that making one update's tensors takes, while a GPU would wait."""
    from shortmt.training.fairseq import binarize, steps

    # isort: split
    from fairseq.data import Dictionary, LanguagePairDataset, data_utils

    random, sides = np.random.default_rng(1), []
    for side in ("src", "tgt"):
        lengths = 1 + random.gamma(2.8, 9, 20_000).astype(int)
        text = (" ".join(map(str, random.integers(0, 32_000, n))) for n in lengths)
        write_lines(scratch / side, text)
        counted = binarize.Vocabulary.of([scratch / side])
        counted.save(scratch / "dict.txt")
        binarize.write_dataset([scratch / side], counted, scratch / side)
        vocabulary = Dictionary.load(str(scratch / "dict.txt"))
        texts = data_utils.load_indexed_dataset(str(scratch / side), vocabulary, "mmap")
        sides += [texts, texts.sizes, vocabulary]
    pairs = LanguagePairDataset(*sides)
    drawn = random.permutation(len(pairs))
    drawn = drawn[np.cumsum(pairs.tgt_sizes[drawn]) <= 32_768]
    batches = np.array_split(drawn[np.argsort(pairs.tgt_sizes[drawn])], 8)

    def milliseconds(make: Callable[[np.ndarray], object]) -> float:
        times = timeit.repeat(lambda: list(map(make, batches)), timer=process_time, number=1)
        return 1000 * min(times)

    ours = milliseconds(lambda batch: steps.collate(pairs, batch))
    peer = milliseconds(lambda batch: pairs.collater([pairs[int(n)] for n in batch]))
    print(f"collate: {ours:.1f} ms an update against {peer:.1f}, {peer / ours:.0f}×")


def epoch(scratch: Path) -> None:
    random, pairs = np.random.default_rng(1), int(20e6 * SCALE)
    source = 1 + random.gamma(2.8, 9, pairs).astype(np.int32)
    target = np.maximum(1, source + random.integers(-5, 6, pairs, np.int32))
    in_batch_order(np.arange(2), source[:2], target[:2])  # Compiles, if nothing has yet.
    mix = Upsampling(sampling="sentences").drawn(
        Mix.of(source.astype(np.int64), pairs, Buckets(), 1)
    )
    seconds, order = timed(lambda: in_batch_order(mix.draw(1), source, target))
    print(f"epoch: {len(order):,} draws from {pairs:,} pairs, in batch order, in {seconds:.1f} s")
