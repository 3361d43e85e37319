"""The data behind the example browser, kept small: it is part of the page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.metrics.ter import ERROR_TYPES
from shortmt.statistics.lines import flag_bits, picked, spans_in
from shortmt.statistics.scored import Scored
from shortmt.text.tokens import written_in

CUT = "\x1f"  # Python treats this as white space, so cleaned text never contains it.
MOST_TEXTS = 60_000  # Sources, references and outputs together. They take about 20 MB.


def cut(text: str, words: Sequence[str]) -> str:
    """The text as it was written, with CUT before each word but the first."""
    pieces, position, start = [], 0, 0
    for index, word in enumerate(words):
        found = text.find(word, position)
        if found < 0:  # The tokeniser changed the word, by dropping a control character.
            return f" {CUT}".join(words)
        if index:
            pieces.append(text[start:found])
            start = found
        position = found + len(word)
    return CUT.join([*pieces, text[start:]])


def _meaning(records: pd.DataFrame, texts: Sequence[str], shown: Sequence[str]) -> dict[str, Any]:
    """The semantic columns. Spans count code points, and only lines with a span are listed."""
    found: dict[str, Any] = {"priority": records["priority"].round(4)}
    for kind in ("added", "omitted"):
        spans = enumerate(map(spans_in, records[f"{kind}_spans"]))
        found[kind] = {line: some for line, some in spans if some}
    # The spans refer to the text that was scored, which `cut` cannot always keep.
    changed = (line for line, text in enumerate(texts) if shown[line].replace(CUT, "") != text)
    return found | {"exact": {line: texts[line] for line in changed}}


def _spread(lines: NDArray[np.intp], groups: NDArray[Any], most: int) -> NDArray[np.intp]:
    """Up to `most` of `lines`: equally many of each group, and evenly spaced within it."""
    members = sorted((lines[groups[lines] == group] for group in np.unique(groups[lines])), key=len)
    found = [lines[:0]]
    for place, own in enumerate(members):  # What a small group leaves goes to the larger ones.
        count = min(len(own), most // (len(members) - place))
        found.append(own[np.arange(count) * len(own) // max(count, 1)])
        most -= count
    return np.concatenate(found)


def _shown_lines(scored: Scored) -> NDArray[np.intp]:
    """Every test line or, if they are too many, flagged lines for up to half, and then others."""
    buckets = scored.bucket[scored.splits["test"]]
    most = MOST_TEXTS // (1 + len(scored.test_set.references) + len(scored.pair.systems))
    if len(buckets) <= most:
        return np.arange(len(buckets))
    bits = np.zeros(len(buckets), np.int64)
    for system in scored.pair.systems:
        for records in scored.record_blocks(system, scored.median_seed(system)):
            bits[records.index] |= flag_bits(records)
    # A line stands for the rarest of its flags, so that a common flag crowds out no other.
    kinds = np.zeros_like(bits)
    flags = (1 << n for n in range(int(bits.max()).bit_length()))
    for flag in sorted(flags, key=lambda flag: -np.count_nonzero(bits & flag)):
        kinds[bits & flag > 0] = flag
    flagged = _spread(np.flatnonzero(bits), kinds, most // 2)
    others = np.setdiff1d(np.arange(len(buckets)), flagged)
    return np.union1d(flagged, _spread(others, buckets, most - len(flagged)))


def examples(scored: Scored) -> dict[str, Any]:
    """The test set, and each system's output from its median seed, column by column.

    `lines` gives the place of each entry in the test set's file, from 0. `total` are scored.
    """
    test_set, buckets = scored.test_set, scored.bucket[scored.splits["test"]]
    lines = _shown_lines(scored).tolist()
    known: dict[str, str] = {}

    def pieces(texts: Sequence[str], tokens: Sequence[str]) -> list[str]:
        for text, line in zip(texts, lines, strict=True):
            if text not in known:
                known[text] = cut(text, written_in(tokens[line]))
        return [known[text] for text in texts]

    systems = []
    for system in scored.pair.systems:
        seed = scored.median_seed(system)
        blocks = (block[block.index.isin(lines)] for block in scored.record_blocks(system, seed))
        records, texts = pd.concat(blocks), picked(scored.test_text(system, seed), lines)
        found: dict[str, Any] = {
            "name": system.name,
            "about": f"seed {seed}" if len(system.seeds) > 1 else "",
            # Without a reference, there are no edits to mark.
            "text": pieces(texts, scored.output_tokens(system, seed))
            if test_set.references
            else texts,
            "flags": flag_bits(records),
        }
        if "priority" in records:
            found |= _meaning(records, texts, found["text"])
        if test_set.references:
            found |= {column: records[column] for column in (*ERROR_TYPES, "reference")}
            found |= {column: records[column].fillna("") for column in ("edits", "links")}
        systems.append({k: v.tolist() if hasattr(v, "tolist") else v for k, v in found.items()})
    return {
        "buckets": scored.buckets.labels,
        "total": len(buckets),
        "lines": [test_set.line(row) - 1 for row in lines],
        "bucket": buckets[lines].tolist(),
        "source": picked(test_set.sources, lines),
        "references": [
            pieces(picked(texts, lines), tokens)
            for texts, tokens in zip(test_set.references, scored.reference_tokens, strict=True)
        ],
        "systems": systems,
        "baseline": scored.pair.systems.index(scored.pair.baseline),
        "flags": list(scored.flags),
    }
