"""The table `phrases`: the words and phrases most often added, dropped or changed on short texts.

They are read off TER's alignment, so they are the edits that the example browser marks.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from statistics import mode
from typing import NamedTuple

from shortmt.metrics.sums import Values
from shortmt.metrics.ter import REMOVED, SUBSTITUTED
from shortmt.progress import counted
from shortmt.spool import Spool, in_blocks
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.scored import Row, Scored, with_columns
from shortmt.text.tokens import remembering_split

KINDS = ("added", "dropped", "changed")
LONGEST = 4  # In words, as in compare-mt.
MOST_LISTED = 50  # For each system and kind: so many words, and as many longer phrases.
LINES_IN_A_SHARD = 20_000

Words = tuple[str, ...]


class PhraseEdit(NamedTuple):
    kind: str
    phrase: Words
    """The output's words if they were added, and otherwise the reference's."""
    replacement: Words = ()

    def folded(self) -> "PhraseEdit":
        """In lower case, unless case is all that was changed."""
        phrase, replacement = _lower(self.phrase), _lower(self.replacement)
        return self if phrase == replacement else PhraseEdit(self.kind, phrase, replacement)


def _lower(words: Sequence[str]) -> Words:
    return tuple(map(str.lower, words))


def _stretches(marked: Sequence[bool]) -> Iterator[slice]:
    """Every stretch of up to LONGEST neighbouring places that are all marked."""
    for start in range(len(marked)):
        for end in range(start, min(start + LONGEST, len(marked))):
            if not marked[end]:
                break
            yield slice(start, end + 1)


def edits_of(
    output: Words, reference: Words, letters: str, links: list[int]
) -> Iterator[PhraseEdit]:
    for some in _stretches([letter == REMOVED for letter in letters]):
        yield PhraseEdit("added", output[some])
    linked = set(links)
    for some in _stretches([place not in linked for place in range(len(reference))]):
        yield PhraseEdit("dropped", reference[some])
    for some in _stretches([letter == SUBSTITUTED for letter in letters]):
        places = links[some]
        if places == list(range(places[0], places[0] + len(places))):
            yield PhraseEdit("changed", reference[places[0] : places[-1] + 1], output[some])


class _Tally:
    """The edits in one system's short outputs.

    They are dealt into shards, with equal edits in the same one, and one is in memory at a time.
    """

    def __init__(self, scored: Scored, system: SystemPlan) -> None:
        self.seed = scored.median_seed(system)
        is_short = scored.short_test[scored.splits["test"]]
        shards = 1 + int(is_short.sum()) // LINES_IN_A_SHARD
        self._shards = [
            Spool[tuple[PhraseEdit, PhraseEdit, int]](per_block=512) for _ in range(shards)
        ]
        self.outputs, self.references = Spool[Words](), Spool[Words]()
        split = remembering_split(scored.test_set.tokenizer)
        texts = scored.test_text(system, self.seed)
        for records in scored.record_blocks(system, self.seed):
            short = records.loc[is_short[records.index], ["reference", "edits", "links"]]
            for line, closest, letters, links in short.fillna("").itertuples():
                output = tuple(split(texts[line]))
                reference = tuple(split(scored.test_set.references[closest - 1][line]))
                for edit in edits_of(output, reference, letters, [*map(int, links.split())]):
                    folded = edit.folded()
                    self._shards[hash(folded) % shards].append((folded, edit, line))
                self.outputs.append(_lower(output))
                self.references.append(_lower(reference))

    def _lines(self) -> Iterator[dict[PhraseEdit, list[int]]]:
        """For each shard, the line of each time that an edit was made."""
        for shard in self._shards:
            found = defaultdict(list)
            for edit, _, line in shard:
                found[edit].append(line)
            yield found

    def _distinct(self) -> Iterator[tuple[PhraseEdit, list[int]]]:
        """Leave out the phrases that occur only inside one longer phrase, and would repeat it."""
        parts = [Spool[tuple[PhraseEdit, list[int]]](per_block=512) for _ in self._shards]
        for edit, lines in (one for shard in self._lines() for one in shard.items()):
            for some in (slice(1, None), slice(-1)) if len(edit.phrase) > 2 else ():
                part = PhraseEdit(edit.kind, edit.phrase[some], edit.replacement[some])
                parts[hash(part) % len(parts)].append((part, lines))
        for shard, own in zip(self._lines(), parts, strict=True):
            repeats = {part for part, lines in own if shard.get(part) == lines}
            yield from (one for one in shard.items() if one[0] not in repeats)

    def listed(self, weights: Values | None) -> dict[PhraseEdit, float]:
        """The commonest edits in the table's order, each with its count or its weight."""
        best: dict[tuple[int, bool], list[tuple[float, PhraseEdit]]] = defaultdict(list)
        for block in in_blocks(self._distinct()):
            for edit, lines in block:
                size = float(len(lines) if weights is None else weights[lines].sum())
                best[KINDS.index(edit.kind), len(edit.phrase) > 1].append((-size, edit))
            best.update({key: heapq.nsmallest(MOST_LISTED, own) for key, own in best.items()})
        return {edit: -size for key in sorted(best) for size, edit in best[key]}

    def uses(self, edits: Collection[PhraseEdit]) -> dict[PhraseEdit, list[tuple[PhraseEdit, int]]]:
        """Each time that one of `edits` was made: as it was written, and its line."""
        found: dict[PhraseEdit, list[tuple[PhraseEdit, int]]] = {edit: [] for edit in edits}
        for edit, written, line in chain.from_iterable(self._shards):
            if edit in found:
                found[edit].append((written, line))
        return found


def _occurrences(lines: Iterable[Words], wanted: Collection[Words]) -> Counter[Words]:
    firsts = {phrase[0] for phrase in wanted}
    found = (
        words[start:end]
        for words in lines
        for start, word in enumerate(words)
        if word in firsts
        for end in range(start + 1, min(start + LONGEST, len(words)) + 1)
    )
    return Counter(filter(wanted.__contains__, found))


@with_columns(
    "system seed kind words phrase replacement count occurrences baseline_count first_line"
)
def phrases(scored: Scored) -> Iterator[Row]:
    if not scored.test_set.references:
        return
    weights, baseline = scored.weights, _Tally(scored, scored.pair.baseline)
    for system in counted(scored.pair.systems, "systems' edits listed", len(scored.pair.systems)):
        tally = baseline if system == scored.pair.baseline else _Tally(scored, system)
        listed = tally.listed(weights)
        uses, in_baseline = tally.uses(listed), baseline.uses(listed)
        wanted = {_lower(edit.phrase) for edit in listed}
        in_output = _occurrences(tally.outputs, wanted)
        in_reference = _occurrences(tally.references, wanted)
        for edit, size in listed.items():
            seen = in_output if edit.kind == "added" else in_reference
            usual = mode(written for written, _ in uses[edit])
            yield {
                "system": system.name,
                "seed": tally.seed,
                "kind": edit.kind,
                "words": len(edit.phrase),
                "phrase": " ".join(usual.phrase),
                "replacement": " ".join(usual.replacement),
                "count": len(uses[edit]),
                "occurrences": seen[_lower(edit.phrase)],
                "baseline_count": len(in_baseline[edit]),
                "first_line": scored.test_set.line(uses[edit][0][1]),
            } | ({} if weights is None else {"weight": size})
