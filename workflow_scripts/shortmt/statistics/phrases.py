"""The table `phrases`: the words and phrases most often added, dropped or changed on short texts.

They are read off TER's alignment, so they are the edits that the example browser marks. Words are
whole numbers until a phrase is listed.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.metrics.sums import Values
from shortmt.metrics.ter import REMOVED, SUBSTITUTED
from shortmt.progress import counted
from shortmt.ragged import Numbering, Ragged
from shortmt.statistics.counts import Mask
from shortmt.statistics.lines import picked
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Row, Scored, with_columns
from shortmt.text.tokens import written_in

KINDS = ("added", "dropped", "changed")
LONGEST = 4  # In words, as in compare-mt.
MOST_LISTED = 50  # For each system and kind: so many words, and as many longer phrases.

Ints = NDArray[np.signedinteger]
Phrases = Sequence[Sequence[int]]
"""A phrase's words and, if it was changed, those of its replacement."""


class _Lexicon(Numbering):
    def __init__(self) -> None:
        super().__init__()
        self.words: list[str] = []
        self.lower = np.empty(0, np.int32)
        """For each word, the number of its form in lower case."""

    def __missing__(self, word: str) -> int:
        self.words.append(word)
        return super().__missing__(word)

    def fold(self) -> None:
        """Extend `lower` to the words that are new."""
        while new := self.words[len(self.lower) :]:
            numbers = np.array([self[word.lower()] for word in new], np.int32)
            self.lower = np.append(self.lower, numbers)

    def spelt(self, phrases: Phrases) -> list[list[str]]:
        return [[self.words[number] for number in phrase] for phrase in phrases]


class _Stretches(NamedTuple):
    """The stretches of one length in some `_Edited`."""

    starts: Ints
    names: Ints
    """A number that equal stretches share."""
    keeps_case: Mask
    """Whether case is all that was changed. Only then does it tell two stretches apart."""


def _named(first: Ints, second: Ints) -> Ints:
    """Number the distinct pairs from 0, in half the memory that `np.unique` or pandas takes."""
    keys = first.astype(np.int64) << 32 | second
    order, names = np.argsort(keys), np.zeros(len(keys), np.int32)
    keys.sort()
    names[order[1:]] = np.cumsum(keys[1:] != keys[:-1], dtype=np.int32)
    return names


@dataclass(frozen=True)
class _Edited:
    """The words, in order, that have one kind of edit. Neighbours form phrases."""

    written: Ints
    """A row of words and, if they were changed, a row of their replacements."""
    lines: Ints
    """Each word's line, where that is needed."""
    follows: Mask
    """Whether each is the neighbour of the one before."""
    lexicon: _Lexicon

    def _stretches(self) -> Iterator[_Stretches]:
        """Those of 1 to LONGEST words."""
        starts, follows = np.arange(len(self.lines), dtype=np.int32), np.append(self.follows, False)
        lower = self.lexicon.lower[self.written]
        folded, written = (_named(one[0], one[-1]) for one in (lower, self.written))
        in_case = (lower[0] == lower[-1]) & (len(self.written) > 1)
        names, exact, keeps_case = folded, written, in_case
        for size in range(1, LONGEST + 1):
            yield _Stretches(
                starts, _named(np.where(keeps_case, exact, names), keeps_case), keeps_case
            )
            longer = follows[starts + size]
            last = (starts := starts[longer]) + size
            names, exact = _named(names[longer], folded[last]), _named(exact[longer], written[last])
            keeps_case = keeps_case[longer] & in_case[last]

    def _distinct(self) -> Iterator[tuple[_Stretches, Mask]]:
        """With whether each name is wanted. A phrase that only a longer one has would repeat it."""
        levels = list(self._stretches())
        counts = [np.bincount(level.names) for level in levels]
        for size, level in enumerate(levels, 1):
            is_wanted = np.ones(len(counts[size - 1]), bool)
            for step in (0, 1) if 1 < size < LONGEST else ():
                longer = levels[size]
                parts = np.searchsorted(level.starts, longer.starts + step)
                names = level.names[parts]
                is_same = counts[size - 1][names] == counts[size][longer.names]
                is_wanted[names[is_same & (level.keeps_case[parts] == longer.keeps_case)]] = False
            yield level, is_wanted

    def listed(self, weights: Values | None) -> list[tuple[float, Phrases]]:
        """The commonest words and then longer phrases, each with its count or its weight."""
        found: list[list[tuple[float, list[list[str]], Phrases]]] = []
        for size, (level, is_wanted) in enumerate(self._distinct(), 1):
            own = None if weights is None else weights[self.lines[level.starts]]
            totals, example = np.bincount(level.names, own), np.empty(len(is_wanted), np.intp)
            example[level.names] = np.arange(len(level.names))
            least = np.sort(totals[is_wanted])[-MOST_LISTED:].min(initial=np.iinfo(int).max)
            best = np.flatnonzero(is_wanted & (totals >= least))
            places = level.starts[example[best], None] + np.arange(size)
            keeps_case = level.keeps_case[example[best], None]
            words = self.written[:, places]
            words = np.where(keeps_case, words, self.lexicon.lower[words])
            phrases = map(np.ndarray.tolist, words.swapaxes(0, 1))
            both = zip(map(float, -totals[best]), phrases, strict=True)
            ranked = ((total, self.lexicon.spelt(one), one) for total, one in both)
            found.append(heapq.nsmallest(MOST_LISTED, ranked))
        longer = heapq.nsmallest(MOST_LISTED, heapq.merge(*found[1:]))
        return [(-total, phrases) for total, _, phrases in (*found[0], *longer)]

    def starts_of(self, wanted: Sequence[Phrases]) -> Iterator[Ints]:
        """For each of `wanted`, every place at which it starts."""
        lower, follows = self.lexicon.lower, np.append(self.follows, False)
        firsts = lower[[phrases[0][0] for phrases in wanted]]
        places = np.flatnonzero(np.isin(lower, firsts)[self.written[0]])
        keys = lower[self.written[0, places]]
        places = places[np.argsort(keys, kind="stable")]
        keys.sort()
        ends = [np.searchsorted(keys, firsts + step) for step in (0, 1)]
        for phrases, start, end in zip(wanted, *ends, strict=True):
            starts, folded = places[start:end], lower[np.array(phrases)].tolist()
            keeps_case = len(folded) > 1 and folded[0] == folded[1]
            for step, column in enumerate(zip(*(phrases if keeps_case else folded), strict=True)):
                starts = starts[follows[step:][starts]] if step else starts
                for row, word in zip(self.written, column, strict=True):
                    found = row[step:].take(starts)
                    starts = starts[(found if keeps_case else lower.take(found)) == word]
            yield starts


def _marks_in(
    records: pd.DataFrame,
    outputs: Sequence[str],
    references: Sequence[str],
    lexicon: _Lexicon,
) -> dict[str, _Edited]:
    """The words that have each kind of edit, and all those of either side. The texts are packed."""
    output, reference = (
        Ragged.of_words(list(map(written_in, own)), lexicon) for own in (outputs, references)
    )
    letters = np.frombuffer("".join(records["edits"].tolist()).encode(), np.uint8)
    links = np.array(" ".join(records["links"].tolist()).split(), np.int64)
    linked = links + np.repeat(reference.starts[:-1], output.lengths)
    is_dropped = np.ones(len(reference.values), bool)
    is_dropped[linked[links >= 0]] = False
    added, changed = (np.flatnonzero(letters == ord(one)) for one in (REMOVED, SUBSTITUTED))

    def marked(*sides: tuple[Ragged, Ints], has_lines: bool = True) -> _Edited:
        first, at = sides[0]
        lines = np.repeat(records.index.to_numpy(np.int32), first.lengths)[at]
        follows = np.diff(lines, prepend=-1) == 0
        for _, places in sides:
            follows[1:] &= np.diff(places) == 1
        written = np.array([words.values[places] for words, places in sides])
        return _Edited(written, lines if has_lines else lines[:0].copy(), follows, lexicon)

    return {
        "added": marked((output, added)),
        "dropped": marked((reference, np.flatnonzero(is_dropped))),
        "changed": marked((reference, linked[changed]), (output, changed)),
        "output": marked((output, np.arange(len(output.values))), has_lines=False),
        "reference": marked((reference, np.arange(len(reference.values))), has_lines=False),
    }


def _joined(parts: Sequence[_Edited]) -> _Edited:
    fields = zip(*((part.written, part.lines, part.follows) for part in parts), strict=True)
    written, lines, follows = map(np.hstack, fields)
    return _Edited(written, lines, follows, parts[0].lexicon)


def _marks(scored: Scored, system: SystemPlan, lexicon: _Lexicon) -> dict[str, _Edited]:
    """As `_marks_in`, for all of a system's short texts."""
    seed, is_short = scored.median_seed(system), scored.short_test[scored.splits["test"]]
    outputs, references, blocks = scored.output_tokens(system, seed), scored.reference_tokens, []
    for records in scored.record_blocks(system, seed):
        short = records.loc[is_short[records.index], ["reference", "edits", "links"]].fillna("")
        both = zip(short["reference"].tolist(), short.index.tolist(), strict=True)
        closest = [references[number - 1][line] for number, line in both]
        blocks.append(_marks_in(short, picked(outputs, short.index), closest, lexicon))
    lexicon.fold()
    return {name: _joined([block.pop(name) for block in blocks]) for name in list(blocks[0])}


@with_columns(
    "system seed kind words phrase replacement count occurrences baseline_count first_line"
)
def phrases(scored: Scored) -> Iterator[Row]:
    if not scored.test_set.references:
        return
    weights, lexicon = scored.weights, _Lexicon()
    baseline = _marks(scored, scored.pair.baseline, lexicon)
    for system in counted(scored.pair.systems, "systems' edits listed", len(scored.pair.systems)):
        own = baseline if system == scored.pair.baseline else _marks(scored, system, lexicon)
        seed = scored.median_seed(system)
        for kind in KINDS:
            marks, text = own[kind], own["output" if kind == "added" else "reference"]
            if not (listed := marks.listed(weights)):
                continue
            sizes, wanted = zip(*listed, strict=True)
            uses, in_baseline = marks.starts_of(wanted), baseline[kind].starts_of(wanted)
            in_text = text.starts_of([one[:1] for one in wanted])
            for size, (phrase, *_), starts in zip(sizes, wanted, uses, strict=True):
                written = marks.written[:, starts[:, None] + np.arange(len(phrase))]
                usual = mode(map(np.ndarray.tobytes, written.swapaxes(0, 1)))
                words = np.frombuffer(usual, written.dtype).reshape(-1, len(phrase)).tolist()
                spelt = [*map(" ".join, lexicon.spelt(words)), ""]
                yield {
                    "system": system.name,
                    "seed": seed,
                    "kind": kind,
                    "words": len(phrase),
                    "phrase": spelt[0],
                    "replacement": spelt[1],
                    "count": len(starts),
                    "occurrences": len(next(in_text)),
                    "baseline_count": len(next(in_baseline)),
                    "first_line": scored.test_set.line(int(marks.lines[starts[0]])),
                } | ({} if weights is None else {"weight": size})
        del own["output"], own["reference"], own, marks, text  # Before the next system's are read.
