"""The tables that any scored translations have, with their columns."""

from collections.abc import Iterable

import pandas as pd

from shortmt.statistics import phrases, power, quality, review, word_accuracy
from shortmt.statistics.scored import Scored, Table

OF_SCORES = {
    "quality": Table(quality.quality, f"system seed split bucket {quality.SCORES}"),
    "summary": Table(
        quality.summary,
        "system split bucket metric mean sd seeds low high segments paper_mean paper_sd note",
    ),
    "comparisons": Table(
        quality.comparisons,
        "system baseline split bucket metric delta low high p segments resampled note",
    ),
    "gaps": Table(quality.gaps, quality.GAPS),
    "power": Table(power.power, power.COLUMNS),
    "phrases": Table(phrases.phrases, phrases.COLUMNS),
    "word_accuracy": Table(word_accuracy.word_accuracy, word_accuracy.COLUMNS),
    "review": Table(review.review, review.COLUMNS),
}


def frame_of(table: Table, pairs: Iterable[Scored]) -> pd.DataFrame:
    frame = pd.DataFrame({"pair": one.pair.name} | row for one in pairs for row in table.rows(one))
    return frame.reindex(columns=list(dict.fromkeys(["pair", *table.columns.split(), *frame])))


def build(name: str, pairs: Iterable[Scored]) -> pd.DataFrame:
    return frame_of(OF_SCORES[name], pairs)
