"""Turns fragments back into raw text, for a model that has a tokeniser of its own."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from shortmt.files import iter_lines
from shortmt.formats.prepared.files import SIDES, DataFiles
from shortmt.formats.prepared.raw_pairs import raw_pairs
from shortmt.formats.prepared.restore import join_subwords
from shortmt.remedies.fragments import FINAL_MARKS
from shortmt.text import messages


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


def raw_fragments(data: DataFiles) -> Iterator[tuple[tuple[str, str], int, int]]:
    """Each fragment whose sides have the same codes, with its source's words and subwords."""
    _, *table = (row.split("\t") for row in iter_lines(data.fragments("tsv")))
    lines = raw_pairs(data, "train", (int(row[0]) for row in table))
    texts = zip(*(iter_lines(data.fragments(side)) for side in SIDES), strict=True)
    for (number, words, subwords), both in zip(table, texts, strict=True):
        split = (join_subwords(one.split())[0] for one in both)
        source, target = map(spelled, split, lines[int(number)])
        if source and target and not messages.breaks(source, target):
            yield (source, target), int(words), int(subwords)
