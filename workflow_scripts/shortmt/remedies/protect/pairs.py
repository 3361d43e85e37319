"""Masks training pairs as `protect` masks a source, with the same stand-ins on both sides."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from shortmt.remedies.protect.fragile import fragile_pattern
from shortmt.remedies.protect.masking import STAND_INS, Broken, Message
from shortmt.systems.translator import Translator


def masked_pairs(
    pairs: Iterable[tuple[str, str]], model: Translator, literals: bool
) -> Iterator[tuple[str, str]]:
    """A pair whose sides differ in their codes comes back empty: it would teach losing them."""
    pairs = list(pairs)
    fragile = fragile_pattern((source for source, _ in pairs), model, literals)
    for pair in pairs:
        theirs, ours = (Message(text, "", STAND_INS[0], fragile).lines for text in pair)
        masked = "", ""
        with suppress(Broken):
            if len(theirs) == len(ours) == 1:
                masked = theirs[0].source, ours[0].masked_like(theirs[0])
        yield masked
