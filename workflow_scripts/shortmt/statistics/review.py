"""The table `review`: the lines most worth a person's time, worst first."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.progress import counted
from shortmt.spool import Spool
from shortmt.statistics.lines import flag_bits, joined_flags, line_chrf, marked_words, picked
from shortmt.statistics.scored import Row, Scored, with_columns
from shortmt.tsv import dicts_of

COLUMNS = "rank system seed line bucket source output reason flags"
MOST_UNFLAGGED = 100  # For each run. Every flagged line is listed.
ROWS_AT_ONCE = 100_000
WORDS_OF = {"addition": "added_words", "omission": "omitted_words"}


def _order(lines: pd.DataFrame) -> NDArray[np.intp]:
    """Worst first: by the semantic priority if there is one, then flagged lines, then by chrF."""
    keys = {"priority": -1, "flagged": -1, "chrf": 1, "raised": -1, "line": 1}
    return np.lexsort([sign * lines[key] for key, sign in reversed(keys.items()) if key in lines])


def _sort_keys(records: pd.DataFrame, has_reference: bool) -> pd.DataFrame:
    raised = np.bitwise_count(flag_bits(records)).astype(np.int8)
    lines = records.filter(items=["line", "priority"]).astype({"line": np.int32})
    lines = lines.assign(flagged=np.sign(raised), raised=raised)
    return lines.assign(chrf=line_chrf(records)) if has_reference else lines


def _most_doubtful(lines: pd.DataFrame) -> pd.DataFrame:
    """Every flagged line of a run, and the worst of the others."""
    doubtful, flagged = pd.Series(False, lines.index), lines["flagged"] > 0
    if "priority" in lines:
        doubtful = lines["priority"] > 0
    elif "chrf" in lines:
        doubtful = lines["chrf"] < 100 - 1e-9
    others = lines[doubtful & ~flagged]
    return pd.concat([lines[flagged], others.iloc[_order(others)[:MOST_UNFLAGGED]]])


def _ranks(runs: Iterable[pd.DataFrame]) -> list["pd.Series[int]"]:
    """For each run, the rank of its listed lines among those of all runs, in the lines' order."""
    listed = [_most_doubtful(lines).sort_index() for lines in runs]
    indices, keys = [lines.index for lines in listed], pd.concat(listed, ignore_index=True)
    del listed
    ranks = np.empty(len(keys), np.int64)
    ranks[_order(keys)] = np.arange(1, len(keys) + 1)
    parts = np.split(ranks, np.cumsum(list(map(len, indices)))[:-1])
    return list(map(pd.Series, parts, indices))


def _doubt(line: Row, flag: str) -> str:
    if flag not in SEMANTIC_FLAGS:
        return flag
    words = line.get(WORDS_OF.get(flag, ""))
    return f"{flag} (probability {line[flag]:.2f}" + (f": {words})" if words else ")")


def _reason(line: Row) -> str:
    parts = [_doubt(line, flag) for flag in line["flags"].split(",") if flag]
    if not parts:
        parts = ["no flag"]
        if "priority" in line:
            parts.append(f"a severe error has the probability {line['priority']:.2f}")
    if pd.notna(line.get("chrf")):
        parts.append(f"chrF {line['chrf']:.0f}")
    return "; ".join(parts)


def _rows(scored: Scored, records: pd.DataFrame, outputs: Sequence[str]) -> pd.DataFrame:
    """Some records of one run, with their texts and the reason to look at them."""
    test_set, buckets = scored.test_set, scored.bucket[scored.splits["test"]][records.index]
    lines = records.filter(items=["line", "priority", *SEMANTIC_FLAGS]).assign(
        bucket=np.array(scored.buckets.labels)[buckets],
        source=picked(test_set.sources, records.index),
        output=picked(outputs, records.index),
        flags=joined_flags(records),
        **marked_words(records, test_set.sources, outputs),
    )
    if test_set.references:
        closest = zip(records.index, records["reference"], strict=True)
        lines["reference_text"] = [test_set.references[n - 1][line] for line, n in closest]
        lines["chrf"] = line_chrf(records)
    return lines.assign(reason=list(map(_reason, dicts_of(lines))))


class Review:
    """One pair's table. Every output may be flagged, so only the sort keys are held in memory."""

    def __init__(self, scored: Scored) -> None:
        runs = scored.pair.runs
        has_reference = bool(scored.test_set.references)
        ranks = _ranks(
            pd.concat(_sort_keys(records, has_reference) for records in scored.record_blocks(*run))
            for run in runs
        )
        # Each of these takes the rows of one range of ranks.
        starts = range(0, sum(map(len, ranks)), ROWS_AT_ONCE)
        self._ranges = [Spool[pd.DataFrame](per_block=1) for _ in starts]
        ranked = counted(zip(runs, ranks, strict=True), "runs' lines ranked", len(runs))
        for (system, seed), own in ranked:
            outputs = scored.test_text(system, seed)
            for records in scored.record_blocks(system, seed):
                if (rank := own.loc[records.index[0] : records.index[-1]]).empty:
                    continue
                rows = _rows(scored, records.loc[rank.index], outputs)
                rows = rows.assign(pair=scored.pair.name, system=system.name, seed=seed, rank=rank)
                rows = rows[list(dict.fromkeys(["pair", *COLUMNS.split(), *rows]))]
                for _, some in rows.groupby((rank - 1) // ROWS_AT_ONCE):
                    self._ranges[(some["rank"].iloc[0] - 1) // ROWS_AT_ONCE].append(some)

    def blocks(self) -> Iterator[pd.DataFrame]:
        if not self._ranges:
            yield pd.DataFrame(columns=["pair", *COLUMNS.split()])
        for parts in self._ranges:
            yield pd.concat(parts).sort_values("rank", ignore_index=True)


@with_columns(COLUMNS)
def review(scored: Scored) -> Iterator[Row]:
    for block in Review(scored).blocks():
        yield from dicts_of(block)
