"""A preview of what `init` read, to reveal a wrong direction, column or file before training."""

from collections.abc import Iterator, Sequence

from shortmt.study.new_study.corpus_size import Measured, PairText
from shortmt.study.new_study.file_discovery import Found, path_of, targets_of

MOST_LEFT_OUT = 8
WIDTH = 45
MOST_REPEATED = 0.2  # The fraction of a held-out set that may repeat. Real sets repeat a little.


def _start(text: str) -> str:
    return "".join(filter(str.isprintable, text[:WIDTH])) + "…" * (len(text) > WIDTH)


def preview(corpora: Sequence[PairText]) -> Iterator[str]:
    for found, sizes in corpora:
        yield from _of_pair(found, sizes)
    first, *others = (found.left_out for found, _ in corpora)
    if left_out := [path for path in first if all(path in own for own in others)]:
        listed, more = ", ".join(map(str, left_out[:MOST_LEFT_OUT])), len(left_out[MOST_LEFT_OUT:])
        yield f"Left out: {listed}, and {more} more" if more else f"Left out: {listed}"


def _of_pair(found: Found, sizes: dict[str, Measured]) -> Iterator[str]:
    yield f"Check that this is {found.pair}, and that each file is in its place."
    for split, size in sizes.items():
        is_halved = len(sizes) == 1 and split != "train"
        yield f"{'dev and test' if is_halved else split}: {size.pairs:,} pairs"
        for name, one in size.examples.items():
            yield f"  {name}\n    {_start(one.source)}  ->  {_start(one.target)}"
        for targets in (own for own in map(targets_of, found.splits[split]) if len(own) > 1):
            use = ", of which training takes the first" if split == "train" else ""
            yield f"  {len(targets)} references{use}: {', '.join(map(path_of, targets))}"
    for split, size in (item for item in sizes.items() if item[0] != "train"):
        if (share := len(size.in_training) / len(size.seen)) > MOST_REPEATED:
            yield f"Warning: {share:.0%} of the sources of {split} are in train. Is a file in both?"
        if (share := 1 - len(size.seen) / size.pairs) > MOST_REPEATED:
            yield f"Warning: {share:.0%} of {split} repeats its other lines. Is a file there twice?"
