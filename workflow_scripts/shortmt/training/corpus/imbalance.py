"""Makes short pairs rare in a training set, as they are in most models' training text."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator

from shortmt.text.words import tokenizer
from shortmt.training.corpus.holdout import Row
from shortmt.training.corpus.settings import HoldOut


def with_few_short(
    rows: Iterable[tuple[str, Row]], settings: HoldOut, language: str, dropped: Counter[str]
) -> Iterator[tuple[str, Row]]:
    """Pass on all of dev and test, and only `settings.keep_short` of the short training pairs.

    Each pair's lot depends only on its source, so a smaller share keeps a subset of a larger one.
    """

    def is_dropped(source: str) -> bool:
        lot = int.from_bytes(
            hashlib.sha256(f"short {settings.seed} {source}".encode()).digest()[:4]
        )
        unlucky = lot >= settings.keep_short * 2**32
        return unlucky and len(tokenizer(language).split(source)) <= settings.short_words

    for split, (part, segment) in rows:
        if split == "train" and is_dropped(segment.source):
            dropped["short"] += 1
        else:
            yield split, (part, segment)
