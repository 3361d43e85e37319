"""Tables on the data: `corpus`, `preparation` and `memory`."""

from collections.abc import Iterator
from itertools import compress, zip_longest
from typing import Any

import numpy as np
from sacrebleu import CHRF

from shortmt.files import read_lines
from shortmt.formats.prepared import (
    HELD_OUT,
    SPLITS,
    bucket_indices,
    read_segments,
    references_by_line,
)
from shortmt.formats.preprocessing import Restorer
from shortmt.metrics.sums import ratio
from shortmt.statistics.counts import Mask
from shortmt.statistics.scored import Row, with_columns
from shortmt.study.tables.evidence import Evidence
from shortmt.text.buckets import ALL, Buckets
from shortmt.training.corpus.checks import round_trips
from shortmt.tsv import read_table


def by_length(lengths: Any, buckets: Buckets) -> Iterator[tuple[str, Mask]]:
    index = bucket_indices(lengths, buckets)
    for number, label in enumerate(buckets.labels):
        yield label, index == number
    yield ALL, np.ones(len(index), dtype=bool)


def _size(lengths: Any, rows: Mask, split_size: int) -> Row:
    segments = int(rows.sum())
    tokens = int(lengths[rows].to_numpy(np.int64).sum())
    return {"segments": segments, "tokens": tokens, "share": 100 * segments / split_size}


@with_columns("split bucket segments tokens share copy_chrf")
def corpus(evidence: Evidence) -> Iterator[Row]:
    lengths = evidence.training_lengths
    for bucket, rows in by_length(lengths, evidence.buckets) if len(lengths) else ():
        yield {"split": "train", "bucket": bucket, **_size(lengths, rows, len(lengths))}
    lengths = evidence.segments[evidence.buckets.unit]
    sources = [line for split in HELD_OUT for line in read_lines(evidence.data.raw(split, "src"))]
    references = [own for split in HELD_OUT for own in references_by_line(evidence.data, split)]
    for split, whole in evidence.splits.items():
        for bucket, rows in evidence.by_bucket(split):
            row = {"split": split, "bucket": bucket, **_size(lengths, rows, int(whole.sum()))}
            if rows.any() and split in HELD_OUT:
                wanted = list(zip_longest(*compress(references, rows)))
                row["copy_chrf"] = CHRF().corpus_score(list(compress(sources, rows)), wanted).score
            yield row


@with_columns("split fact segments")
def preparation(evidence: Evidence) -> Iterator[Row]:
    data, prepared = evidence.data, evidence.prepared
    for stage, reasons in prepared["dropped"].items():
        for reason, count in reasons.items():
            yield {"split": stage, "fact": f"dropped-{reason}", "segments": count}
    for split in SPLITS:
        yield {"split": split, "fact": "kept", "segments": prepared["segments"][split]}
    for split in HELD_OUT:
        if prepared["segments"]["train"]:  # Otherwise no model reads the prepared text.
            # Counted anew: a change to the detokeniser does not make `prepare` run again.
            trips = round_trips(data, split, Restorer.of(evidence.pair.name, data))
            yield {"split": split, "fact": "round-trips", "segments": trips}
        for other, count in prepared["overlaps"][split].items():
            yield {"split": split, "fact": f"source-in-{other}", "segments": count}


@with_columns(
    "system split bucket segments match_rate similarity equals_reference context_tokens cut "
    "searched note"
)
def memory(evidence: Evidence) -> Iterator[Row]:
    data, unit = evidence.data, evidence.buckets.unit
    for system in filter(lambda system: system.context, evidence.pair.systems):
        for split in SPLITS:
            matches = read_table(data.matches(system.view, split))
            lengths = read_segments(data, split, [unit])[unit]
            for bucket, rows in by_length(lengths, evidence.buckets):
                some = matches[rows]
                yield {
                    "system": system.name,
                    "split": split,
                    "bucket": bucket,
                    "segments": len(some),
                    "match_rate": 100 * float(ratio(some["match"].count(), len(some))),
                    "similarity": some["similarity"].mean(),
                    "equals_reference": 100 * some["equals_reference"].mean(),
                    "context_tokens": some["context_tokens"].mean(),
                    "cut": some["cut"].sum(),
                    "searched": "+".join(sorted(some["searched"].unique())),
                    "note": evidence.note(system),
                }
