"""Pieces of training pairs, which a remedy adds to them: in subwords, and as raw text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from shortmt.formats.prepared import DataFiles, raw_pairs
from shortmt.formats.preprocessing import join_subwords
from shortmt.text import messages
from shortmt.text.marks import marks

FINAL_MARKS = set(marks(".!?:…"))


class Piece(NamedTuple):
    line: int
    """The number of the training pair that it is a part of."""
    words: int
    """The source's length in words."""
    source: list[str]
    target: list[str]


def _occurrences(words: Sequence[str], line: str) -> Iterator[tuple[str, int, int]]:
    """Each place where `line` has the words, in any case: as text with its spaces, and the span."""
    letters = [(one, at) for at, c in enumerate(line) if not c.isspace() for one in c.casefold()]
    folded, wanted = "".join(one for one, _ in letters), "".join(words).casefold()
    first = -1
    while (first := folded.find(wanted, first + 1)) >= 0:
        *breaks, end = (first + n for n in accumulate(len(word.casefold()) for word in words))
        spaces = [line[letters[n - 1][1] + 1 : letters[n][1]] for n in breaks]
        text = "".join(map(str.__add__, words, [*spaces, ""]))
        yield text, letters[first][1], letters[end - 1][1] + 1


def spelled(words: Sequence[str], line: str) -> str | None:
    """A fragment of `line` as raw text. None if it cuts a placeholder or a tag, or recases one.

    The spaces come from `line`, because a detokeniser would guess, and write `% s` for `%s`.
    """
    mark = ""
    if len(words) > 1 and words[-1] in FINAL_MARKS:  # The line's own, with any space before it.
        *words, mark = words
        mark = line[len(line.removesuffix(mark).rstrip()) :] or mark
    # `in to` is also found in `into`, so the place with the most spaces is taken.
    found = max(_occurrences(words, line), key=lambda one: len(one[0]), default=None)
    if found is None:
        return None
    text, start, end = found
    touched = (code for code in messages.codes(line) if code.start < end and start < code.end)
    return text + mark if all(line[code.start : code.end] in text for code in touched) else None


def spelled_out(
    pieces: Iterable[Piece], data: DataFiles
) -> Iterator[tuple[tuple[str, str], Piece]]:
    """Pieces as raw text, for a model that has a tokeniser of its own.

    Those whose sides do not have the same codes are left out.
    """
    pieces = list(pieces)
    lines = raw_pairs(data, "train", (piece.line for piece in pieces)) if pieces else {}
    for piece in pieces:
        words = (join_subwords(side)[0] for side in (piece.source, piece.target))
        source, target = map(spelled, words, lines[piece.line])
        if source and target and not messages.breaks(source, target):
            yield (source, target), piece
