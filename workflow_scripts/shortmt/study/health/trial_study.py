"""The toy study that a trial runs: the real study's models and batches, on made-up text."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, product
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from shortmt import sealing
from shortmt.files import write_lines
from shortmt.study.cluster import costs
from shortmt.study.health.workload import Workload, text_of
from shortmt.study.schema.study import Study
from shortmt.study.stages.registry import STAGES

# Synthetic text has no language. These names only tell the toy study's pairs apart.
PAIR_NAMES = ("en-de", "en-fr", "en-es")
# The FLOP/s of a slow core, which sets how far a large model's work is scaled down on a CPU.
CORE_FLOPS = 25e9
UPDATE_SECONDS, DECODING_SECONDS = 6, 20
MOST_DEV_SEGMENTS = 64
MOST_TOKENS = 600_000
TITLES = {"transformer": "Transformer", "lstm": "LSTM", "pretrained": "pretrained model"}
# Faster than any device. These bound the updates, so that training ends if the trial is killed.
TOP_FLOPS, SHORTEST_UPDATE = {True: 4e15, False: 1e13}, 0.003


@dataclass(frozen=True)
class Subject:
    """One of the study's models, as the trial runs it."""

    model: Workload
    toy_pair: str
    vocabulary: int = 100
    tokens_per_segment: float = 8
    train_pairs: int = 200
    dev_segments: int = 4
    batch_share: float = 1
    """The fraction of the study's update size. Below 1 if a CPU would take minutes an update."""
    work_share: float = 1
    """The fraction of the study's operations for each token. Below 1 if the vocabulary is cut."""

    @property
    def kind(self) -> str:
        """The kind of model, which is also the system's name in the toy study."""
        return self.model.kind

    @property
    def trains(self) -> bool:
        return self.kind in ("transformer", "lstm")

    def __str__(self) -> str:
        return f"{self.model.name}'s {TITLES.get(self.kind, f'{self.kind} system')}"


def _operations(model: Workload, vocabulary: int) -> float:
    """The floating-point operations of a forward pass, for one token."""
    prepare = model.pair.prepare.model_copy(update={"merges": vocabulary})
    return 2 * costs.weights(model.pair.model_copy(update={"prepare": prepare}), model.system).used


def _sized(study: Study, model: Workload, toy_pair: str, on_gpu: bool) -> Subject:
    each, vocabulary = model.text.tokens_per_segment, model.text.vocabulary
    forward = _operations(model, vocabulary)
    flops = math.inf if on_gpu else CORE_FLOPS * min(4, study.resources.model_threads)
    # A barely trained model may write up to the length limit, and is then searched twice.
    passes = 5 * model.pair.decoding.beam + STAGES["uncertainty"].passes(study)
    dev = max(2, int(min(MOST_DEV_SEGMENTS, DECODING_SECONDS * flops / (forward * each * passes))))
    if model.kind == "pretrained":
        return Subject(model, toy_pair, dev_segments=max(dev, 8))
    whole = model.tokens_per_update
    update = min(whole, max(UPDATE_SECONDS * flops / (3 * forward), 8 * each))
    tokens = min(16 * update, MOST_TOKENS)
    if model.kind == "lstm" and update < whole:  # An LSTM trains for whole epochs.
        tokens = 4 * update
        vocabulary = min(vocabulary, int(tokens / 2))
    pairs = math.ceil(max(tokens, 2 * vocabulary) / each)
    batch_share, work_share = update / whole, _operations(model, vocabulary) / forward
    return Subject(model, toy_pair, vocabulary, each, pairs, dev, batch_share, work_share)


def subjects(study: Study, on_gpu: bool) -> list[Subject]:
    """Choose one model of each neural kind for the trial: untimed first, and then the costliest."""
    models = [
        Workload(study, name, system, text_of(study, name))
        for name in study.pairs
        for system in study.systems_of(name)
        if not system.base
    ]

    def need(model: Workload) -> tuple[bool, float]:
        pairs = costs.size_of(study, model.name).pairs
        seconds = costs.training_gpu_seconds(model.pair, model.system, pairs)
        return not model.measured(on_gpu), seconds

    chosen: list[Subject] = []
    for kind in ("pretrained", "transformer", "lstm"):
        if alike := [model for model in models if model.kind == kind]:
            model, taken = max(alike, key=need), [other.toy_pair for other in chosen]
            # A pretrained model is told its languages by its pair's name.
            names = [model.name] if kind == "pretrained" else PAIR_NAMES
            toy_pair = next(name for name in names if name not in taken)
            chosen.append(_sized(study, model, toy_pair, on_gpu))
    other = min(models, key=lambda model: model.kind != "phrase-based")
    return chosen or [Subject(other, PAIR_NAMES[0])]


def made_up_text(subject: Subject, segments: int, whole_vocabulary: bool) -> list[list[str]]:
    """Zipf-distributed text. With `whole_vocabulary`, every word occurs twice, so BPE learns it."""
    chance = random.Random(segments)
    spellings = map("".join, product(ascii_lowercase, repeat=4))
    words = list(islice(spellings, subject.vocabulary))
    # As in real text, lengths are skewed. The end of a segment counts as a token.
    scale = max(1, subject.tokens_per_segment - 1) / 3
    lengths = [min(150, max(1, round(chance.gammavariate(3, scale)))) for _ in range(segments)]
    stream = words * 2 if whole_vocabulary else []
    while sum(lengths) < len(stream):
        lengths.append(math.ceil(3 * scale))
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    stream += chance.choices(words, cum_weights=zipf, k=sum(lengths) - len(stream))
    chance.shuffle(stream)
    ends = list(accumulate(lengths))
    return [stream[end - length : end] for end, length in zip(ends, lengths, strict=True)]


def _corpus(subject: Subject, folder: Path) -> dict[str, Any]:
    """Write a synthetic corpus, whose targets are the reversed sources, and return its keys."""
    sizes = {"train": subject.train_pairs, "dev": subject.dev_segments, "test": 1}
    # The text is in no language, and its few held-out segments may be in train by chance.
    section: dict[str, Any] = {"overrule": ["language"], "disjoint": False}
    for split, size in sizes.items():
        lines = made_up_text(subject, size, split == "train")
        files = {
            side: folder / f"{subject.toy_pair}.{split}.{side}" for side in ("source", "target")
        }
        write_lines(files["source"], map(" ".join, lines))
        write_lines(files["target"], (" ".join(reversed(line)) for line in lines))
        section[split] = {side: str(file) for side, file in files.items()}
    return section


def _settings(subject: Subject, on_gpu: bool, seconds: float) -> dict[str, Any]:
    pair, share = subject.model.pair, subject.batch_share
    own = pair.model_dump(mode="json", include={"prepare", "model", "training", "decoding", "lstm"})
    # With merges to spare, each made-up word is one subword, so the vocabulary has the size meant.
    merges = min(max(pair.prepare.merges, subject.vocabulary * 6 // 5), 3 * subject.vocabulary)
    own["prepare"] |= {"merges": merges + len(ascii_lowercase) ** 2 * 2, "shards": 1}
    tokens = math.ceil(share * pair.training.tokens_per_update)
    batch = math.ceil(share * pair.lstm.batch)
    in_one = batch * subject.tokens_per_segment if subject.kind == "lstm" else tokens
    work = 3 * _operations(subject.model, subject.vocabulary) * in_one
    updates = math.ceil(2 * seconds / max(SHORTEST_UPDATE, work / TOP_FLOPS[on_gpu])) + 100
    own["training"] |= {"updates": updates, "tokens_per_update": tokens}
    own["lstm"] |= {"epochs": math.ceil(updates * batch / subject.train_pairs), "batch": batch}
    for section in ("training", "lstm"):  # Saving would slow the updates that are timed.
        own[section] |= {"checkpoint_every": 10 * updates, "patience": None, "average": 1}
    return own


def _system(subject: Subject, corpus: dict[str, Any]) -> dict[str, Any]:
    system = subject.model.system
    keys: dict[str, Any] = {"architecture": system.architecture}
    if system.pretrained:
        model = system.pretrained[subject.model.name].model_dump(exclude_defaults=True)
        keys = {"pretrained": {subject.toy_pair: model}}
    elif subject.kind == "external":
        keys = system.own_keys | {"settings": system.settings}
    elif subject.kind == "phrase-based":
        keys = {"phrase_based": True}
    elif subject.kind == "ready-made":
        output = {split: corpus[split]["target"] for split in ("dev", "test")}
        keys = {"hypotheses": {subject.toy_pair: output}}
    return {"name": subject.kind, **keys}


def toy_study(
    study: Study, chosen: Sequence[Subject], folder: Path, on_gpu: bool, seconds: float
) -> dict[str, Any]:
    """Write the corpora into `folder` and return the toy study, which trains for over `seconds`."""
    sealing.hand_on()
    corpora = {one.toy_pair: _corpus(one, folder / "text") for one in chosen}
    return {
        "name": folder.name,
        "launcher": study.launcher,
        "resources": study.resources.model_dump() | {"data_threads": 1},
        "pairs": {
            one.toy_pair: corpora[one.toy_pair] | _settings(one, on_gpu, seconds) for one in chosen
        },
        "systems": [_system(one, corpora[one.toy_pair]) for one in chosen],
        # Score the reference, since a barely trained model's output may have any length.
        "uncertainty": study.model_dump()["uncertainty"] | {"text": "reference", "systems": None},
        "phrase_based": {"max_tune_pairs": 4, "tune_rounds": 1},
    }


def caveats(subject: Subject) -> Iterator[str]:
    if subject.batch_share < 1:
        yield (
            f"A CPU is too slow for whole updates of this model, so each was cut to "
            f"{subject.batch_share:.1%} of its size. The study needs more memory than this."
        )
    if subject.work_share < 1:
        yield (
            f"Its vocabulary was cut to {subject.vocabulary:,} too. The forecast takes "
            f"{subject.work_share:.0%} of this speed, in proportion to the operations."
        )
