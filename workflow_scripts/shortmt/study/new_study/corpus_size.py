"""Reads every line of a corpus as a study will, and previews it, so that a fault shows at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from shortmt.errors import UserError
from shortmt.formats.corpora.base import SegmentPair
from shortmt.formats.corpora.readers import reader_of
from shortmt.formats.corpora.settings import Source
from shortmt.formats.prepared import HELD_OUT
from shortmt.progress import counted
from shortmt.study.new_study.file_discovery import Found
from shortmt.study.new_study.sources import FoundSource
from shortmt.text import countable
from shortmt.text.hashes import likeness
from shortmt.text.languages import languages_of
from shortmt.text.messages import MAX_CHARACTERS
from shortmt.text.words import tokenizer

SAMPLE = 5000
MOST_REMEMBERED = 500_000  # Distinct sources. A higher count would change no decision.
FEWEST_PAIRS = 200
MOST_LEFT_OUT = 8
WIDTH = 45
MOST_REPEATED = 0.2  # The fraction of a held-out set that may repeat. Real sets repeat a little.


@dataclass
class SplitSize:
    pairs: int = 0
    seen: set[bytes] = field(default_factory=set)
    """Hashes of the split's distinct source segments."""
    in_training: set[bytes] = field(default_factory=set)
    """The hashes in `seen` that also occur in the training set."""
    examples: dict[str, SegmentPair] = field(default_factory=dict)
    """The first pair of each file."""
    lengths: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    """The lengths in words of an evenly spaced sample of the source segments."""
    words: float = 0
    """The estimated number of target words in the split."""


class PairText(NamedTuple):
    """A pair's files, and the size of each of its splits."""

    found: Found
    sizes: dict[str, SplitSize]
    most_held_out: tuple[int, int] = (2000, 3000)

    @property
    def hold_out(self) -> dict[str, int]:
        """The sizes of dev and test, if they are to be cut from the corpus."""
        if list(self.sizes) != ["train"]:
            return {}
        tenth = len(self.sizes["train"].seen) // 10
        return {key: min(n, tenth) for key, n in zip(HELD_OUT, self.most_held_out, strict=True)}

    @property
    def held_out(self) -> int:
        """The size of the smaller of dev and test. A single held-out set is halved."""
        given = [self.sizes[split].pairs for split in HELD_OUT if split in self.sizes]
        return given[0] // 2 if len(given) == 1 else min(given or self.hold_out.values())

    @property
    def training_pairs(self) -> int:
        return self.sizes["train"].pairs - sum(self.hold_out.values())

    @property
    def training_words(self) -> float:
        return self.sizes["train"].words * self.training_pairs / self.sizes["train"].pairs


def _usable(source: FoundSource, pair: str, split: str) -> Iterator[SegmentPair]:
    name, languages = str(source.source), languages_of(pair)
    settings = TypeAdapter(Source).validate_python(source.written())
    reader = reader_of(settings, pair, key="corpus" if split == "train" else split)
    for one in counted(reader.segments(), f"lines of {name}"):
        if not (one.source and one.target):
            continue
        if split != "train":
            for text, code in zip((one.source, one.target), languages, strict=True):
                countable.check_length(text, code, name, one.line)
        if max(len(one.source), len(one.target)) <= MAX_CHARACTERS:  # Training drops others.
            yield one


def _check_start(name: str, first: Sequence[SegmentPair]) -> None:
    if not first:
        raise UserError(f"{name} holds no text with a translation. Check it, or leave it out.")
    for side, role in enumerate(("source", "target")):
        if sum(any(map(str.isalpha, str(one[side]))) for one in first) <= len(first) / 2:
            raise UserError(
                f"{name}: the {role} is not text, but such as '{first[-1][side]}'. Choose other "
                "--columns, or name only the files to use."
            )


def _measure(found: Found, split: str, held_out: list[SplitSize]) -> SplitSize:
    size, kept, step = SplitSize(), list[SegmentPair](), 1
    drops_repeats = split == "train" and not held_out  # As a study does when it cuts the corpus.
    for source in found.splits[split]:
        name, segments = str(source.source), _usable(source, found.pair, split)
        _check_start(name, first := list(islice(segments, 100)))
        size.examples[name] = first[0]
        for segment in chain(first, segments):
            key = likeness(segment.source)
            if drops_repeats and key in size.seen:
                continue
            if len(size.seen) < MOST_REMEMBERED:
                size.seen.add(key)
            for other in (other for other in held_out if key in other.seen):
                other.in_training.add(key)
            if size.pairs % step == 0:
                kept.append(segment)
            if len(kept) > 2 * SAMPLE:
                kept, step = kept[::2], 2 * step
            size.pairs += 1
    lengths = []
    for side, code in enumerate(languages_of(found.pair)):
        texts = [str(segment[side]) for segment in kept]
        countable.check_script(texts, code, False, f"The {('source', 'target')[side]} of {split}")
        lengths.append(np.array([len(tokenizer(code).split(text)) for text in texts], np.int64))
    size.lengths, size.words = lengths[0], size.pairs * float(lengths[1].mean())
    return size


def measure_held_out(found: Found) -> PairText:
    sizes: dict[str, SplitSize] = {
        split: _measure(found, split, []) for split in HELD_OUT if split in found.splits
    }
    for split in (split for split, size in sizes.items() if size.pairs < 2):
        raise UserError(
            f"{found.pair}: {split} has under two segments. Add some, or leave its files out."
        )
    return PairText(found, sizes)


def measure(found: Found) -> PairText:
    """Measure each split. Raises `UserError` if the corpus is too small for a study."""
    if "train" not in found.splits:
        raise UserError(
            f"{found.pair}: by the files' names or their `split` column, all the text is dev or "
            "test. Add some to train on, or study a system that you have with --system, or analyse "
            "its output with `shortmt diagnose`."
        )
    held_out = measure_held_out(found).sizes
    train = _measure(found, "train", list(held_out.values()))
    if len(train.seen) < FEWEST_PAIRS:
        raise UserError(
            f"{found.pair} has {len(train.seen)} distinct pairs to train on, and a study needs "
            f"{FEWEST_PAIRS}. Add more, or study a system that you have with --system, or analyse "
            "its output with `shortmt diagnose`."
        )
    return PairText(found, {"train": train, **held_out})


def _start(text: str) -> str:
    return "".join(filter(str.isprintable, text[:WIDTH])) + ("…" if len(text) > WIDTH else "")


def preview(corpora: Sequence[PairText]) -> Iterator[str]:
    """What was read, to reveal a wrong direction, column or file before training."""
    for corpus in corpora:
        yield from _of_pair(corpus.found, corpus.sizes)
    first, *others = (corpus.found.left_out for corpus in corpora)
    if left_out := [path for path in first if all(path in own for own in others)]:
        listed, more = ", ".join(map(str, left_out[:MOST_LEFT_OUT])), len(left_out[MOST_LEFT_OUT:])
        yield f"Left out: {listed}, and {more} more" if more else f"Left out: {listed}"


def _of_pair(found: Found, sizes: dict[str, SplitSize]) -> Iterator[str]:
    yield f"Check that this is {found.pair}, and that each file is in its place."
    for split, size in sizes.items():
        is_halved = len(sizes) == 1 and split != "train"
        yield f"{'dev and test' if is_halved else split}: {size.pairs:,} pairs"
        for name, one in size.examples.items():
            yield f"  {name}\n    {_start(one.source)}  ->  {_start(one.target)}"
        for targets in (one.targets for one in found.splits[split] if len(one.targets) > 1):
            use = ", of which training takes the first" if split == "train" else ""
            names = ", ".join(str(one.column or one) for one in targets)
            yield f"  {len(targets)} references{use}: {names}"
    for split, size in (item for item in sizes.items() if item[0] != "train"):
        if (share := len(size.in_training) / len(size.seen)) > MOST_REPEATED:
            yield f"Warning: {share:.0%} of the sources of {split} are in train. Is a file in both?"
        if (share := 1 - len(size.seen) / size.pairs) > MOST_REPEATED:
            yield f"Warning: {share:.0%} of {split} repeats its other lines. Is a file there twice?"
