"""Some of an LSTM's cells, and log P(end), through one sentence: Shi et al.'s figure 4."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from shortmt.errors import UserError
from shortmt.formats.prepared import DataFiles
from shortmt.formats.preprocessing import Restorer, to_subwords
from shortmt.systems.candidates import best, length_limit
from shortmt.systems.fairseq.engine import TrainedEngine
from shortmt.systems.fairseq.states import lstm_path
from shortmt.systems.settings import Decoding


def chosen_units(probe: pd.DataFrame, layer: int | None = None) -> tuple[int, list[int]]:
    """Return the layer and the two cells that best predict length on dev, numbered from 1."""
    rows = probe[(probe["method"] == "beam") & (probe["k"] <= 2)]
    rows = rows if layer is None else rows[rows["layer"] == layer]
    row = rows.sort_values(["k", "r2"]).iloc[-1]
    return int(row["layer"]), [int(unit) for unit in str(row["units"]).split(",")]


def trajectory(
    translator: TrainedEngine,
    data: DataFiles,
    pair: str,
    sentence: str,
    decoding: Decoding,
    layer: int,
    units: Sequence[int],
) -> dict[str, Any]:
    source = to_subwords(sentence, pair, data, set(translator.source.symbols))
    if not source:
        raise UserError("The sentence is empty. Give one in the source language.")
    (found,) = translator.search([source], [length_limit(len(source), decoding)], decoding.beam)
    output = best(found, decoding.alpha, decoding.length_penalty).subwords
    encoding, decoded, ends = lstm_path(translator, source, output)
    return {
        "source": sentence,
        "translation": Restorer.of(pair, data).from_subwords(output, sentence),
        "read": ["<S>", *reversed(source)],
        "written": [*output, "<EOS>"],
        "layer": layer,
        "cells": {
            str(unit): [
                *encoding[:, layer - 1, unit - 1].tolist(),
                *decoded[:, layer - 1, unit - 1].tolist(),
            ]
            for unit in units
        },
        "log_p_end": ends,
    }
