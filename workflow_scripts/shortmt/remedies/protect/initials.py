"""Puts back a capital that a model cannot write: t5-small has no Ä, and writes `nderungen`."""

from functools import partial

from shortmt.systems.translator import Segment, Translator
from shortmt.systems.vocabulary import alphabet
from shortmt.text import casing
from shortmt.text.languages import codes_of


def _starts_with_piece(word: str, pieces: set[str], shortest: int) -> bool:
    return any(word[:end] in pieces for end in range(shortest, len(word) + 1))


def _mended(word: str, capitals: list[str], pieces: set[str], source: str) -> str:
    """The vocabulary must know no start of the word, but a long start with the lost letter."""
    small = word.lower()
    if small not in source and not _starts_with_piece(small, pieces, 3):
        for capital in capitals:
            if _starts_with_piece(capital.lower() + small, pieces, 5):
                return capital + (word if word.isupper() else word[0].lower() + word[1:])
    return word


def with_lost_initials(outputs: dict[Segment, str], model: Translator) -> dict[Segment, str]:
    letters = alphabet(codes_of(model.pair).target)
    if not (capitals := model.lacking(list(filter(str.isupper, letters)), "target")):
        return outputs
    pieces = {piece.lower() for piece in model.word_starts()}
    mend = partial(_mended, capitals=capitals, pieces=pieces)
    return {
        one: casing.recased(text, one.syntax, partial(mend, source=one.text.lower()))
        for one, text in outputs.items()
    }
