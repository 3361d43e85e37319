"""The toy size of a study: a sample of the corpus, and the least work that fills every table."""

import math
from dataclasses import replace

from shortmt.study.new_study.corpus_size import PairText
from shortmt.training.fitting import Sections

PAIRS = {"train": 1000, "dev": 60, "test": 120}
DESCRIPTION = "This study has toy size. It shows the method, and its figures mean nothing."
MODELS: Sections = {
    "prepare": {"merges": 300, "max_tokens": 100},
    "model": {
        "encoder_layers": 1,
        "decoder_layers": 1,
        "width": 32,
        "feed_forward": 64,
        "heads": 2,
        "norm": "pre",
        "dropout": 0,
        "attention_dropout": 0,
        "activation_dropout": 0,
    },
    "training": {
        "updates": 80,
        "tokens_per_update": 512,
        "batch_tokens": 512,
        "learning_rate": 0.01,
        "warmup": 16,
        "clip_norm": 1,
        "checkpoint_every": 16,
        "max_repeats": 10,
    },
}
# What only the papers' study has.
OF_THE_PAPERS: Sections = {
    "lstm": {
        "width": 32,
        "epochs": 3,
        "batch": 32,
        "optimizer": "adam",
        "learning_rate": 0.01,
        "checkpoint_every": 16,
    },
    "sweep": {"beams": [1, 10], "alphas": [-1.0, 0.0, 1.0], "systems": ["baseline"]},
    "uncertainty": {"passes": 2, "systems": ["baseline", "tm"]},
    "phrase_based": {"max_tune_pairs": 10, "tune_rounds": 1},
    "probe": {"beam": 5},
    "toy": {"seeds": [1], "epochs": 12},
}


def sampled(corpus: PairText) -> PairText:
    """The corpus with a `sample` of each split that is too large."""
    splits, sizes = dict(corpus.found.splits), dict(corpus.sizes)
    wanted = {split: PAIRS[split] for split in sizes}
    # The last split is cut up to give those that are missing.
    wanted[list(sizes)[-1]] += sum(PAIRS[split] for split in PAIRS.keys() - sizes.keys())
    for split, pairs in wanted.items():
        if sizes[split].pairs > pairs:
            each = math.ceil(pairs / len(splits[split]))
            splits[split] = [source._replace(sample=each) for source in splits[split]]
            sizes[split] = replace(sizes[split], pairs=pairs)
    return PairText(corpus.found._replace(splits=splits), sizes, (PAIRS["dev"], PAIRS["test"]))
