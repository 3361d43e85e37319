"""Training beside fairseq-train, fine-tuning beside Seq2SeqTrainer, and the drawing of an epoch."""

import json
import math
import sys
import timeit
from bisect import bisect_left
from collections.abc import Callable
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import yaml
from timing import (
    SCALE,
    SHORTMT,
    Took,
    agree,
    bundled,
    compare,
    fairseq,
    public_data,
    run,
    stage,
    timed,
)

from shortmt.files import read_json, read_lines, write_lines
from shortmt.formats.prepared import SIDES
from shortmt.remedies.mix import Mix
from shortmt.remedies.upsample import Upsampling
from shortmt.study.jobs import Names, TrainJob
from shortmt.study.layout import Layout
from shortmt.study.schema.load import validate
from shortmt.text.buckets import Buckets
from shortmt.training import fitting
from shortmt.training.batches import in_batch_order
from shortmt.training.fairseq.arguments import fairseq_arguments

RUN: dict[str, Any] = {"pair": "en-de", "system": "baseline", "seed": 1}
GUIDES_BATCH = 16  # Pairs, in the translation guide of transformers.


def _scaled(updates: int) -> int:
    return max(10, round(updates * SCALE))


def _multi30k(scratch: Path, dev_pairs: int) -> dict[str, Any]:
    """A study of it. A short training has a short dev, or validating would be much of its time."""
    pair: dict[str, Any] = {}
    for split, name in {"train": "train", "dev": "val", "test": "test_2016_flickr"}.items():
        source, target = (f"{public_data('multi30k')}/{name}.{end}.gz" for end in ("en", "de"))
        pair[split] = {"source": source, "target": target}
    for side, file in pair["dev"].items():
        run(f"zcat '{file}' | sed -n 1,{dev_pairs}p > dev.{side}", scratch)
        pair["dev"][side] = str(scratch / f"dev.{side}")
    return {"name": "bench", "systems": ["baseline"], "analyses": [], "pairs": {"en-de": pair}}


def _make(study: dict[str, Any], scratch: Path, *files: Path) -> None:
    """What both sides start from, which is not timed."""
    write_lines(scratch / "study.yaml", [yaml.safe_dump(study)])
    run([*SHORTMT, "run", "study.yaml", *(file.relative_to(scratch) for file in files)], scratch)


def _report(what: str, took: tuple[Took, Took], ours: Any, peer: Any, target: float) -> None:
    tokens, losses = ([one[key] for one in (ours, peer)] for key in ("target_tokens", "dev_loss"))
    said = (
        f"{ours['updates']:,} updates in {ours['precision']}; {tokens[0]:,} target tokens against "
        f"{tokens[1]:,.0f}, dev loss {losses[0]:.3f} against {losses[1]:.3f}, "
        f"{took[0].megabytes:,.0f} MB against {took[1].megabytes:,.0f}"
    )
    compare(what, took[0].seconds, took[1].seconds, target, said)
    agree(math.isclose(*tokens, rel_tol=0.03), "as many tokens, within 3%")
    agree(losses[0] < 1.05 * losses[1], "a dev loss at most 5% higher")


def _max_tokens(binary: Path, wanted: int) -> int:
    """fairseq's limit for batches of `wanted` target tokens. It counts padding and the sources."""
    import shortmt.systems.fairseq.compat  # noqa: F401

    # isort: split
    from fairseq.tasks.translation import TranslationConfig, TranslationTask

    config = TranslationConfig(data=str(binary), source_lang="src", target_lang="tgt")
    config.dataset_impl, config.required_seq_len_multiple = "mmap", 1
    (task := TranslationTask.setup_task(config)).load_dataset("train")
    pairs = task.dataset("train")
    ordered = pairs.ordered_indices()

    def mean(limit: int) -> float:
        return float(pairs.tgt_sizes.sum() / len(pairs.batch_by_size(ordered, limit, None, 8)))

    return bisect_left(range(4 * wanted), wanted, wanted, key=mean)


def _beside_fairseq(what: str, study: dict[str, Any], scratch: Path, target: float) -> None:
    layout = Layout(scratch / Layout.of(study["name"]).folder)
    _make(study, scratch, binary := layout.data("en-de").binary("plain"))
    job = TrainJob.of(validate(study), Names(RUN))
    options = [
        f"--max-tokens={_max_tokens(binary, job.training.batch_tokens)}",
        # It validates and saves as often as shortmt, and not also after each epoch.
        f"--save-interval-updates={job.training.checkpoint_every}",
        f"--save-interval={job.training.updates}",
        f"--validate-interval={job.training.updates}",
        "--log-format=json",
        "--log-file=peer.log",
    ]
    peer = run([*fairseq("train"), *fairseq_arguments(job, [], binary, False), *options], scratch)
    lines = read_lines(scratch / "peer.log")
    logged = [json.loads(line[line.index("{") :]) for line in lines if '{"epoch"' in line]
    epochs = [one for one in logged if "train_wpb" in one]
    updates = np.diff([0, *(int(one["train_num_updates"]) for one in epochs)])
    theirs = {
        "target_tokens": round(updates @ [float(one["train_wpb"]) for one in epochs]),
        "dev_loss": math.log(2) * min(float(one.get("valid_loss", "inf")) for one in logged),
    }

    tokens = round(theirs["target_tokens"] / job.training.updates)
    batches = job.training.tokens_per_update // job.training.batch_tokens
    study["training"] |= {"tokens_per_update": tokens, "batch_tokens": math.ceil(tokens / batches)}
    took = stage(study, layout.folder, "train", **RUN)
    _report(what, (took, peer), read_json(layout.run(**RUN).training), theirs, target)


def train(scratch: Path) -> None:
    """The model of width 256 that `shortmt init` gives such a corpus on a GPU."""
    study = _multi30k(scratch, 300) | fitting.settings(29_000, 350_000, on_gpu=True)
    updates = _scaled(100)
    study["training"] |= {"updates": updates, "checkpoint_every": updates, "warmup": updates // 2}
    _beside_fairseq("train", study, scratch, 2.5)


def train_demo(scratch: Path) -> None:
    study = bundled("demo")
    study["training"]["updates"] = _scaled(study["training"]["updates"])
    _beside_fairseq("train-demo", study, scratch, 2)


def finetune(scratch: Path) -> None:
    study, updates, rate = _multi30k(scratch, 100), _scaled(200), 0.0001
    study["systems"] = [
        {"name": "baseline", "pretrained": {"en-de": "google-t5/t5-small"}},
        {"name": "tuned", "finetune": True},
    ]
    layout = Layout(scratch / Layout.of(study["name"]).folder)
    data, base = layout.data("en-de"), layout.run(**RUN).pretrained
    _make(study, scratch, base, data.segments("train"))
    about = read_json(base)
    work = {split: [str(data.raw(split, side)) for side in SIDES] for split in ("train", "dev")}
    folder = Path(about["files"]["config.json"]["path"]).parent
    shared = {"updates": updates, "learning_rate": rate}
    given = {"model": str(folder), "prefix": about["prefix"], "pairs": GUIDES_BATCH}
    write_lines(scratch / "work.json", [json.dumps(work | shared | given)])
    script = Path(__file__).with_name("seq2seq_trainer.py")
    peer = run([sys.executable, script, "work.json"], scratch)
    theirs = json.loads(peer.output.splitlines()[-1])

    tokens = round(theirs["target_tokens"] / updates)
    own = {"tokens_per_update": tokens, "checkpoint_every": updates}
    study["finetune"] = {"pretrained": shared | own}
    names = RUN | {"system": "tuned"}
    took = stage(study, layout.folder, "train", **names)
    _report("finetune", (took, peer), read_json(layout.run(**names).training), theirs, 3)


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
