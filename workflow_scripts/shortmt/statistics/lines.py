"""What one run's records say of single lines of the test set."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.metrics.chrf import CHRF_COUNTS, chrf
from shortmt.metrics.measures import flag_columns
from shortmt.metrics.sums import Values

Span = tuple[int, int]


def picked(texts: Sequence[str], lines: Iterable[int]) -> list[str]:
    return [texts[line] for line in lines]


def line_chrf(records: pd.DataFrame) -> Values:
    """Each line's own chrF. A line with an empty reference has none."""
    counts = {count: records[count].to_numpy() for count in CHRF_COUNTS}
    return chrf(counts | {"segments": (records["ref_tokens"] > 0).to_numpy(int)})


def flag_bits(records: pd.DataFrame) -> NDArray[np.int64]:
    """For each record, a number with a bit for each of its `flag_columns`."""
    raised = records[list(flag_columns(records.columns).values())].to_numpy(bool)
    return np.asarray(raised @ 2 ** np.arange(raised.shape[1]))


def raised_flags(records: pd.DataFrame) -> list[list[str]]:
    flags, bits = list(flag_columns(records.columns)), flag_bits(records).tolist()
    names = {own: [flag for n, flag in enumerate(flags) if own >> n & 1] for own in set(bits)}
    return [names[own].copy() for own in bits]


def joined_flags(records: pd.DataFrame) -> list[str]:
    """For each record, the flags that it raises, with commas between them."""
    _, firsts, kinds = np.unique(flag_bits(records), return_index=True, return_inverse=True)
    joined = np.array(list(map(",".join, raised_flags(records.iloc[firsts]))), object)
    return list(joined[kinds])


def spans_in(cell: object) -> list[Span]:
    """`0:5 12:18` as pairs of offsets. An empty cell is NaN once it has been on disk."""
    pairs = (span.split(":") for span in cell.split()) if isinstance(cell, str) else ()
    return sorted((int(start), int(end)) for start, end in pairs)


def _spanned(text: str, cell: object) -> str:
    """The text of the spans. Neighbouring words form one phrase, and ` | ` parts the phrases."""
    phrases: list[Span] = []
    for start, end in spans_in(cell):
        if phrases and not text[phrases[-1][1] : start].strip():
            phrases[-1] = phrases[-1][0], max(end, phrases[-1][1])
        else:
            phrases.append((start, end))
    return " | ".join(text[start:end] for start, end in phrases)


def marked_words(
    records: pd.DataFrame, sources: Sequence[str], outputs: Sequence[str]
) -> dict[str, list[str]]:
    """The columns `added_words` and `omitted_words`, if the records hold a word alignment.

    The records' index gives their lines in `sources` and `outputs`.
    """
    return {
        f"{kind}_words": list(map(_spanned, picked(texts, records.index), records[f"{kind}_spans"]))
        for kind, texts in (("added", outputs), ("omitted", sources))
        if f"{kind}_spans" in records
    }
