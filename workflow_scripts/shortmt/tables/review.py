"""The table `review`: the lines most worth a person's time, worst first."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from shortmt.metrics.chrf import CHRF_COUNTS, chrf
from shortmt.records.metrics import SEMANTIC_FLAGS
from shortmt.study.plan import SystemPlan
from shortmt.tables.lines import marked_words, picked, raised_flags
from shortmt.tables.scored import Row, Scored

COLUMNS = "rank system seed line bucket source output reason flags"
MOST_UNFLAGGED = 100  # For each run. Every flagged line is listed.
WORDS_OF = {"addition": "added_words", "omission": "omitted_words"}


def _chrf(records: pd.DataFrame) -> Any:
    """Each line's own chrF. A line with an empty reference has none."""
    counts = {count: records[count].to_numpy() for count in CHRF_COUNTS}
    return chrf(counts | {"segments": (records["ref_tokens"] > 0).to_numpy(int)})


def worst_first(lines: pd.DataFrame) -> pd.DataFrame:
    """By the semantic priority if there is one, then flagged lines first, then by chrF."""
    keys = {"priority": False, "flagged": False, "chrf": True, "raised": False, "line": True}
    keys = {key: rising for key, rising in keys.items() if key in lines}
    return lines.sort_values(list(keys), ascending=list(keys.values()), kind="stable")


def _most_doubtful(lines: pd.DataFrame) -> pd.DataFrame:
    """Every flagged line, and the worst of the others."""
    doubtful = pd.Series(False, lines.index)
    if "priority" in lines:
        doubtful = lines["priority"] > 0
    elif "chrf" in lines:
        doubtful = lines["chrf"] < 100 - 1e-9
    others = worst_first(lines[doubtful & ~lines["flagged"]])
    return pd.concat([lines[lines["flagged"]], others[:MOST_UNFLAGGED]]).sort_index()


def _candidates(
    scored: Scored, system: SystemPlan, seed: int, records: pd.DataFrame, outputs: Sequence[str]
) -> pd.DataFrame:
    """The most doubtful lines in one block of a run's records."""
    test_set, raised = scored.test_set, np.array(list(map(len, raised_flags(records))))
    lines = records.filter(items=["line", "priority", *SEMANTIC_FLAGS])
    lines = lines.assign(flagged=raised > 0, raised=raised)
    if test_set.references:
        lines["chrf"] = _chrf(records)
    lines = _most_doubtful(lines)
    records = records.loc[lines.index]
    # Runs often fail on the same lines, and then share one copy of the source and the reference.
    lines = lines.assign(
        system=system.name,
        seed=seed,
        source=list(map(sys.intern, picked(test_set.sources, lines.index))),
        output=picked(outputs, lines.index),
        flags=[sys.intern(",".join(own)) for own in raised_flags(records)],
        **marked_words(records, test_set.sources, outputs),
    )
    if test_set.references:
        closest = zip(lines.index, records["reference"], strict=True)
        lines["reference_text"] = [sys.intern(test_set.references[n - 1][at]) for at, n in closest]
        lines["chrf"] = lines.pop("chrf")  # It is the last column.
    rows: Any = lines.to_dict("records")
    return lines.assign(reason=[sys.intern(_reason(row)) for row in rows])


def _of_run(scored: Scored, system: SystemPlan, seed: int) -> pd.DataFrame:
    outputs, blocks = scored.test_text(system, seed), scored.record_blocks(system, seed)
    found = (_candidates(scored, system, seed, records, outputs) for records in blocks)
    return _most_doubtful(_joined(found))


def _joined(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """An empty frame has no types of its own, and must not change the others'."""
    every = list(frames)
    return pd.concat([frame for frame in every if len(frame)] or every)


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


def review_table(scored: Scored) -> pd.DataFrame:
    """One pair's table. With millions of outputs, it is too long to be built row by row."""
    runs = ((system, seed) for system in scored.pair.systems for seed in system.seeds)
    lines = worst_first(_joined(_of_run(scored, *run) for run in runs))
    buckets = scored.bucket[scored.splits["test"]][lines.index]
    lines = lines.drop(columns=["flagged", "raised"]).assign(
        pair=scored.pair.name,
        rank=np.arange(1, len(lines) + 1),
        bucket=[scored.buckets.labels[bucket] for bucket in buckets],
    )
    columns = dict.fromkeys(["pair", *COLUMNS.split(), *(lines if len(lines) else ())])
    return lines[list(columns)].reset_index(drop=True)


def review(scored: Scored) -> Iterator[Row]:
    rows: Any = review_table(scored).to_dict("records")
    yield from rows
