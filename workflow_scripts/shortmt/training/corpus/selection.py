"""Which pairs of a corpus are used: a seeded sample, few short ones, and only clean ones."""

import hashlib
import heapq
from collections import Counter
from collections.abc import Iterable, Iterator
from math import inf

import regex

from shortmt.errors import UserError
from shortmt.formats.corpora.base import SegmentPair
from shortmt.formats.corpora.settings import Sample
from shortmt.text.hashes import fingerprint, lot
from shortmt.text.languages import SCRIPTS, languages_of
from shortmt.text.messages import MAX_CHARACTERS
from shortmt.text.words import tokenizer
from shortmt.training.corpus.holdout import Placed
from shortmt.training.corpus.settings import Clean, HoldOut


class _Lowest:
    """The segments with the lowest lots so far, so that a huge source need not fit in memory."""

    def __init__(self, size: int | None) -> None:
        self._size = inf if size is None else size
        self._heap: list[tuple[int, int, SegmentPair]] = []  # Negated lots: the highest is on top.
        self._lots: set[int] = set()

    def wants(self, own: int) -> bool:
        if len(self._heap) < self._size:
            return own not in self._lots
        return bool(self._heap) and own < -self._heap[0][0] and own not in self._lots

    def add(self, own: int, place: int, segment: SegmentPair) -> None:
        heapq.heappush(self._heap, (-own, place, segment))
        self._lots.add(own)
        if len(self._heap) > self._size:
            self._lots.remove(-heapq.heappop(self._heap)[0])

    def taken(self) -> list[tuple[int, SegmentPair]]:
        return [(place, segment) for _, place, segment in self._heap]


def _is_short(text: str, language: str, edge: int) -> bool:
    # Tokenising is slow, and only ever adds words.
    if len(text) > MAX_CHARACTERS or len(text.split()) > edge:
        return False
    return len(tokenizer(language).split(text)) <= edge


def sampled(
    segments: Iterable[SegmentPair], sample: Sample, language: str, dropped: Counter[str]
) -> Iterator[SegmentPair]:
    """Yield the sample in the source's order. A larger sample contains every smaller one."""
    short, long = _Lowest(sample.size or sample.short), _Lowest(0 if sample.size else sample.long)
    count = 0
    for count, segment in enumerate(segments, 1):
        own = int.from_bytes(lot(sample.seed, segment.source))
        if segment.source and segment.target and (short.wants(own) or long.wants(own)):
            is_short = sample.size or _is_short(segment.source, language, sample.edge)
            if (pool := short if is_short else long).wants(own):
                pool.add(own, count, segment)
    taken = sorted([*short.taken(), *long.taken()])
    dropped.update({"not-sampled": count - len(taken)} if count > len(taken) else {})
    for _, segment in taken:
        yield segment


def with_few_short(
    rows: Iterable[Placed], settings: HoldOut, language: str, dropped: Counter[str]
) -> Iterator[Placed]:
    """Pass on all of dev and test, and only `settings.keep_short` of the short training pairs.

    Each pair's lot depends only on its source, so a smaller share keeps a subset of a larger one.
    """

    def is_dropped(source: str) -> bool:
        digest = hashlib.sha256(f"short {settings.seed} {source}".encode()).digest()
        unlucky = int.from_bytes(digest[:4]) >= settings.keep_short * 2**32
        return unlucky and len(tokenizer(language).split(source)) <= settings.short_words

    for split, (part, segment) in rows:
        if split == "train" and is_dropped(segment.source):
            dropped["short"] += 1
        else:
            yield split, (part, segment)


class _Scripts:
    """Tells by their letters whether a pair's two sides are in their languages."""

    def __init__(self, pair: str) -> None:
        sides = [set(SCRIPTS.get(code, "").split()) for code in languages_of(pair)]
        self._needed = [self._any_of(own) for own in sides]
        self._foreign = [self._any_of(theirs - own) for own, theirs in (sides, sides[::-1])]

    @staticmethod
    def _any_of(scripts: set[str]) -> regex.Pattern[str] | None:
        classes = "".join(rf"\p{{{name}}}" for name in sorted(scripts))
        return regex.compile(f"[{classes}]") if scripts else None

    def fit(self, *texts: str) -> bool:
        return not any(
            (needed and not needed.search(text)) or (foreign and foreign.search(text))
            for text, needed, foreign in zip(texts, self._needed, self._foreign, strict=True)
        )


def cleaned(
    rows: Iterable[Placed], clean: Clean, pair: str, dropped: Counter[str]
) -> Iterator[Placed]:
    """Keep the first of each repeated pair. An empty side is left for `prepare` to count."""
    scripts, seen, misfits, kept = _Scripts(pair), set[bytes](), 0, 0
    for split, (part, segment) in rows:
        if split == "train" and segment.source and segment.target:
            if clean.wrong_script and not scripts.fit(segment.source, segment.target):
                dropped["wrong-script"] += 1
                misfits += 1
                continue
            if clean.duplicates:
                if (key := fingerprint(f"{segment.source}\t{segment.target}")) in seen:
                    dropped["duplicate-pair"] += 1
                    continue
                seen.add(key)
            kept += 1
        yield split, (part, segment)
    if misfits and not kept:
        raise UserError(
            f"{pair}: `clean.wrong_script` drops all {misfits:,} training pairs. Check that "
            "`source` and `target` are not swapped."
        )
