"""The remedy `fragments`: adds short training pairs that are cut out of long ones."""

from __future__ import annotations

import heapq
import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from shortmt.errors import UserError
from shortmt.files import iter_lines, write_lines
from shortmt.formats.pieces import FINAL_MARKS, Piece
from shortmt.formats.prepared import SIDES, DataFiles, evenly_spaced, read_segments
from shortmt.formats.preprocessing import Segmenter, training_subwords
from shortmt.progress import counted, log
from shortmt.remedies.base import Remedy
from shortmt.sections import Count, Section
from shortmt.text.buckets import Buckets

if TYPE_CHECKING:
    from shortmt.systems.thot.aligner import Links, Pair, Words

    Aligner = Callable[[Sequence[Pair]], Iterable[Links]]


Share = Annotated[float, Field(ge=0, le=1)]
Span = tuple[int, int]  # The index of a phrase's first word, and of the word after its last.
FEWEST_LINKED = 0.6  # The share of a fragment's words that must be aligned, on each side.
CASES = ("small", "title", "capitals")


class Fragments(Section):
    """Short training pairs that are cut from long ones."""

    share: float = Field(default=0.25, gt=0)
    """The maximum number of fragments, as a share of the number of training pairs."""
    min_words: Count = 1
    """The minimum source words in a fragment. The maximum is the short bucket's upper edge."""
    punctuated: Share = 0.5
    """The share of fragments that get their sentence's final punctuation. The rest have none."""
    recased: Share = 0.1
    """The share of fragments that are changed to lower case, title case or upper case."""
    max_pairs: Count = 500_000
    """Cut fragments from at most this many training pairs, evenly spaced through the corpus."""


def spans(links: Links, longest: int) -> Iterator[tuple[Span, Span]]:
    """Yield the phrase pairs of up to `longest` source words that are consistent with `links`.

    A phrase must start and end on aligned words, and most of its words must be aligned.
    """
    forward: dict[int, list[int]] = {}
    back: dict[int, list[int]] = {}
    for source, target in links:
        forward.setdefault(source, []).append(target)
        back.setdefault(target, []).append(source)
    for first in sorted(forward):
        reached: list[int] = []
        aligned = (word for word in range(first, first + longest) if word in forward)
        for linked, last in enumerate(aligned, 1):
            reached += forward[last]
            theirs = range(min(reached), max(reached) + 1)
            owners = [back[word] for word in theirs if word in back]
            if (
                all(first <= word <= last for some in owners for word in some)
                and linked >= FEWEST_LINKED * (last + 1 - first)
                and len(owners) >= FEWEST_LINKED * len(theirs)
            ):
                yield (first, last + 1), (theirs.start, theirs.stop)


def _body(words: Words) -> Words:
    return words[:-1] if words and words[-1] in FINAL_MARKS else words


def _is_whole(words: Words) -> bool:
    """Whether `words` can stand alone as a segment.

    They must have no punctuation at either edge, no sentence end inside, and no unpaired bracket or
    quotation mark.
    """
    if not (any(map(str.isalnum, words[0])) and any(map(str.isalnum, words[-1]))):
        return False
    marks = [word for word in words if len(word) == 1 and not word.isalnum()]
    paired = [m for m in marks if m == '"' or unicodedata.category(m) in ("Ps", "Pe", "Pi", "Pf")]
    return len(paired) % 2 == 0 and FINAL_MARKS.isdisjoint(marks)


class Edges:
    """Estimates how likely each word is to start or end a real segment.

    A phrase such as `with a` can be consistent with the alignment, yet nobody would write it alone.
    """

    def __init__(self, texts: Iterable[Words]) -> None:
        self._all, self._first, self._last = Counter[str](), Counter[str](), Counter[str]()
        for words in filter(None, map(_body, texts)):
            self._all.update(words)
            self._first[words[0]] += 1
            self._last[words[-1]] += 1
        self._usual = self._first.total() / self._all.total()

    def fit(self, words: Words) -> float:
        ends = ((self._first, words[0]), (self._last, words[-1]))
        return math.prod((seen[word] + self._usual) / (self._all[word] + 1) for seen, word in ends)


def recased(pair: Pair, case: str) -> Pair:
    """Return `pair` in the given case.

    Upper case applies to both sides. Lower case (as in a query) and title case apply to the source
    only, because they do not carry over to a translation.
    """
    source, target = pair
    if case == "capitals":
        changed = [word.upper() for word in source]
        return (changed, [word.upper() for word in target]) if changed != source else pair
    return [w.lower() if case == "small" else w[:1].upper() + w[1:] for w in source], target


class Cutter:
    def __init__(
        self, settings: Fragments, short: Buckets, data: DataFiles, pairs: Sequence[Pair]
    ) -> None:
        import numpy as np

        self.settings, self.short, self.random = settings, short, np.random.default_rng(0)
        self.vocabularies = [training_subwords(data, side) for side in SIDES]
        self.segmenters = list(map(partial(Segmenter.of, data.learned), SIDES, self.vocabularies))
        self.edges = [Edges(side) for side in zip(*pairs, strict=True)]

    def subwords(self, pair: Pair) -> Pair | None:
        """Split `pair` into subwords; None if the source is not short or a subword is unknown."""
        source, target = (cut(words)[1] for cut, words in zip(self.segmenters, pair, strict=True))
        length = len(source if self.short.unit == "subwords" else pair[0])
        known = map(set.issuperset, self.vocabularies, (source, target))
        return (source, target) if self.short.index(length) == 0 and all(known) else None

    def candidates(self, pair: Pair, links: Links) -> Iterator[tuple[float, Pair]]:
        """Yield each fragment of a pair with a random sort key.

        Taking the lowest keys samples fragments in proportion to `Edges.fit`.
        """
        for span in spans(links, self.short.edges[0]):
            source, target = (words[a:b] for words, (a, b) in zip(pair, span, strict=True))
            if len(source) >= self.settings.min_words and all(map(_is_whole, (source, target))):
                fit = self.edges[0].fit(source) * self.edges[1].fit(target)
                yield self.random.exponential() / fit, (source, target)

    def variants(self, fragment: Pair, whole: Pair) -> Iterator[Pair]:
        """Yield the fragment with randomly chosen punctuation and case.

        A recased fragment is followed by the original case as a fallback, because capitals take
        more subwords and may make the fragment too long.
        """
        ends = all(words[-1] in FINAL_MARKS for words in whole)
        if self.random.random() < self.settings.punctuated and ends:
            fragment = (fragment[0] + whole[0][-1:], fragment[1] + whole[1][-1:])
        if self.random.random() < self.settings.recased:
            yield recased(fragment, CASES[self.random.integers(len(CASES))])
        yield fragment


def write_fragments(
    settings: Fragments, short: Buckets, pair: str, data: DataFiles, align: Aligner
) -> None:
    """Cut fragments from a sample of the training pairs, and write them as subwords.

    Dev and test are never read. A fragment is skipped if its source equals an earlier fragment's,
    or a source in the sample. Training pairs outside the sample are not checked.
    """
    segments = read_segments(data, "train", ["line", short.unit])
    rows = evenly_spaced(len(segments), settings.max_pairs)
    wanted_rows = set(rows.tolist())
    lines = enumerate(zip(*(iter_lines(data.words("train", s)) for s in SIDES), strict=True))
    pairs = [(source.split(), target.split()) for n, (source, target) in lines if n in wanted_rows]
    cutter = Cutter(settings, short, data, pairs)
    is_long = segments[short.unit].to_numpy()[rows] > short.edges[0]
    wanted = math.ceil(settings.share * len(segments))
    # Draw spares: some fragments will be too long, or duplicates.
    each = 2 + math.ceil(wanted / max(1, is_long.sum()))
    drawn = [
        (lot, row, fragment)
        for row, links in enumerate(counted(align(pairs), "pairs cut", len(pairs)))
        if is_long[row]
        for lot, fragment in heapq.nsmallest(each, cutter.candidates(pairs[row], links))
    ]
    seen = {tuple(_body(source)) for source, _ in pairs}
    made: list[tuple[int, int, Words, Words]] = []
    for _, row, fragment in sorted(drawn):
        if len(made) < wanted and tuple(fragment[0]) not in seen:
            for variant in cutter.variants(fragment, pairs[row]):
                if pieces := cutter.subwords(variant):
                    seen.add(tuple(fragment[0]))
                    made.append((segments["line"][rows[row]], len(variant[0]), *pieces))
                    break
    if not made:
        raise UserError(
            f"{pair}: no fragment can be cut from the {is_long.sum():,} long training pairs. "
            "Lower `fragments.min_words`, or leave `fragments` out of the systems."
        )
    for side, texts in zip(SIDES, list(zip(*made, strict=True))[2:], strict=True):
        write_lines(data.fragments(side), map(" ".join, texts))
    table = (f"{line}\t{words}\t{len(source)}" for line, words, source, _ in made)
    write_lines(data.fragments("tsv"), ["line\twords\tsubwords", *table])
    log.info(
        f"Cut {len(made):,} fragments, of {wanted:,} wanted, from {is_long.sum():,} long pairs"
    )


class AddFragments(Remedy):
    """Adds fragments to the training data.

    Word alignment is slow, so a separate stage cuts the fragments once for all systems.
    """

    systems: ClassVar[dict[str, dict[str, Any]]] = {"fragments": {"fragments": True}}

    fragments: bool = False
    """Add short training pairs that are cut from long ones."""
    settings: Fragments = Fragments()
    """The remedy `fragments`."""

    def pieces(self, data: DataFiles) -> Iterator[Piece]:
        _, *table = (row.split("\t") for row in iter_lines(data.fragments("tsv")))
        texts = (iter_lines(data.fragments(side)) for side in SIDES)
        for (line, words, _), source, target in zip(table, *texts, strict=True):
            yield Piece(int(line), int(words), source.split(), target.split())
