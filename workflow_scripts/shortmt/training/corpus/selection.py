"""Takes a seeded sample of a source's pairs."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from math import inf

from shortmt.formats.corpora.base import Segment
from shortmt.formats.corpora.settings import Sample
from shortmt.text.hashes import lot
from shortmt.text.messages.limits import MAX_CHARACTERS
from shortmt.text.words import tokenizer


class _Lowest:
    """The segments with the lowest lots so far, so that a huge source need not fit in memory."""

    def __init__(self, size: int | None) -> None:
        self._size = inf if size is None else size
        self._heap: list[tuple[int, int, Segment]] = []  # Negated lots: the highest is on top.
        self._lots: set[int] = set()

    def wants(self, own: int) -> bool:
        if len(self._heap) < self._size:
            return own not in self._lots
        return bool(self._heap) and own < -self._heap[0][0] and own not in self._lots

    def add(self, own: int, place: int, segment: Segment) -> None:
        heapq.heappush(self._heap, (-own, place, segment))
        self._lots.add(own)
        if len(self._heap) > self._size:
            self._lots.remove(-heapq.heappop(self._heap)[0])

    def taken(self) -> list[tuple[int, Segment]]:
        return [(place, segment) for _, place, segment in self._heap]


def _is_short(text: str, language: str, edge: int) -> bool:
    # Tokenising is slow, and only ever adds words.
    if len(text) > MAX_CHARACTERS or len(text.split()) > edge:
        return False
    return len(tokenizer(language).split(text)) <= edge


def sampled(
    segments: Iterable[Segment], sample: Sample, language: str, dropped: Counter[str]
) -> Iterator[Segment]:
    """Yield the sample in the source's order. A larger sample contains every smaller one."""
    short, long = _Lowest(sample.size or sample.short), _Lowest(0 if sample.size else sample.long)
    count = 0
    for count, segment in enumerate(segments, 1):
        own = int.from_bytes(lot(sample.seed, segment.source))
        if segment.source and segment.target and (short.wants(own) or long.wants(own)):
            pool = (
                short if sample.size or _is_short(segment.source, language, sample.edge) else long
            )
            if pool.wants(own):
                pool.add(own, count, segment)
    taken = sorted([*short.taken(), *long.taken()])
    dropped.update({"not-sampled": count - len(taken)} if count > len(taken) else {})
    for _, segment in taken:
        yield segment
