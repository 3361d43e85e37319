"""The tables that any scored translations have."""

from collections.abc import Iterable

import pandas as pd

from shortmt.statistics import phrases, power, quality, review, word_accuracy
from shortmt.statistics.scored import Scored, tables_in

OF_SCORES = tables_in(quality, power, phrases, word_accuracy, review)


def build(name: str, pairs: Iterable[Scored]) -> pd.DataFrame:
    return OF_SCORES[name].frame(pairs)
