"""The table `segments`, with a row for each output."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from shortmt.formats.roles import OUTSIDE
from shortmt.metrics.measures import OPTIONAL
from shortmt.metrics.semantic import SEMANTIC_FLAGS
from shortmt.metrics.ter import ERROR_TYPES
from shortmt.statistics.lines import joined_flags, marked_words, picked
from shortmt.statistics.plans import SystemPlan
from shortmt.statistics.texts import ScoredTexts


def _rows(
    scored: ScoredTexts, system: SystemPlan, seed: int, records: pd.DataFrame
) -> pd.DataFrame:
    lines = records.index
    frame = records.reindex(columns=["line", *ERROR_TYPES, "ref_tokens", "hyp_tokens"])
    frame.insert(0, "system", system.name)
    frame.insert(1, "seed", seed)
    frame.insert(3, "bucket", np.array(scored.buckets.labels, object)[scored.bucket[lines]])
    frame["flags"] = joined_flags(records)
    if scored.labels is not None:
        frame["label"] = picked(scored.labels, lines)
    if scored.weights is not None:
        frame["weight"] = scored.weights[lines]
    named = list(dict.fromkeys([*OPTIONAL, *SEMANTIC_FLAGS, "priority"]))
    scores = records.filter(items=named), records.filter(regex=f"^{OUTSIDE}")
    words = marked_words(records, scored.test_set.sources, scored.test_text(system, seed))
    spans = records.filter(items=["added_spans", "omitted_spans"])
    return frame.join(list(scores)).assign(**words).join(spans)


def segment_blocks(scored: ScoredTexts) -> Iterator[pd.DataFrame]:
    for system, seed in scored.pair.runs:
        for records in scored.record_blocks(system, seed):
            yield _rows(scored, system, seed, records)


def segments_of(scored: ScoredTexts) -> pd.DataFrame:
    return pd.concat(segment_blocks(scored), ignore_index=True)
