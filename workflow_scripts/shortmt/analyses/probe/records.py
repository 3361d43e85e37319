"""The `probe` stage: predicts the number of source subwords read from an LSTM's cell states.

Units are chosen and weights fitted on dev. Test is only scored.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from shortmt.analyses.probe import ProbeJob
from shortmt.analyses.probe.trajectory import chosen_units, trajectory
from shortmt.analyses.regression import METHODS, Moments, Regression, Units, predict
from shortmt.errors import UserError
from shortmt.files import read_lines, write_json
from shortmt.formats.prepared import HELD_OUT
from shortmt.metrics.sums import Values
from shortmt.study.place import Place
from shortmt.systems.candidates import Text
from shortmt.systems.fairseq.engine import TrainedEngine
from shortmt.systems.fairseq.states import encoder_cells
from shortmt.text.hashes import internal_seed
from shortmt.tsv import write_table

CLAIMED_UNITS = 10


@dataclass(frozen=True)
class Fit:
    units: Units
    weights: Values
    r2: float
    r2_held_out: float


def fits(dev: Moments, test: Moments, most: int, width: int) -> dict[tuple[str, int], Fit]:
    """One layer's fit for each method and number of units."""
    regression, found = Regression(dev), {}
    for method, choose in METHODS.items():
        for units in choose(regression, most, width):
            weights = regression.fit(units)
            found[method, len(units)] = Fit(units, weights, dev.r2(weights), test.r2(weights))
    return found


def _moments(translator: TrainedEngine, inputs: Sequence[Text]) -> list[Moments]:
    lstm = translator.model.encoder.lstm
    layers = [Moments(lstm.hidden_size) for _ in range(lstm.num_layers)]
    for tokens in encoder_cells(translator, inputs):
        for moments, cells in zip(layers, tokens.states, strict=True):
            moments.add(cells, tokens.position)
    return layers


def _probe(
    translator: TrainedEngine, inputs: dict[str, list[list[str]]], job: ProbeJob
) -> tuple[list[dict[tuple[str, int], Fit]], Values]:
    """Return each layer's fits, and each test segment's squared error with dev's best ten cells."""
    dev, test = (_moments(translator, inputs[split]) for split in HELD_OUT)
    if not (dev[0].spread and test[0].spread):
        raise UserError(f"{job.pair}: the probe needs sources of two subwords or more. Add some.")
    layers = [fits(*both, job.probe.units, job.probe.beam) for both in zip(dev, test, strict=True)]
    tens = [layer["beam", min(CLAIMED_UNITS, len(dev[0].sums) - 2)] for layer in layers]
    best, errors = int(np.argmax([fit.r2 for fit in tens])), np.zeros(len(inputs["test"]))
    for tokens in encoder_cells(translator, inputs["test"]):
        missed = predict(tens[best].weights, tokens.states[best]) - tokens.position
        np.add.at(errors, tokens.segment, missed**2)
    return layers, errors


def run(job: ProbeJob, place: Place) -> None:
    data, files = place.data(job), place.run(job)
    inputs: dict[str, list[list[str]]] = {
        split: [line.split() for line in read_lines(data.inputs(job.view, split))]
        for split in HELD_OUT
    }
    trained = TrainedEngine(files.model, place.threads)
    layers, errors = _probe(trained, inputs, job)
    untrained = TrainedEngine(files.model, place.threads, internal_seed(job.seed, "untrained"))
    controls, control_errors = _probe(untrained, inputs, job)
    trained.note_usage()
    table = pd.DataFrame(
        {
            "layer": number,
            "method": method,
            "k": k,
            "r2": fit.r2,
            "r2_held_out": fit.r2_held_out,
            "r2_untrained": control[method, k].r2_held_out,
            "units": "" if method == "all" else ",".join(str(unit + 1) for unit in fit.units),
        }
        for number, (layer, control) in enumerate(zip(layers, controls, strict=True), 1)
        for (method, k), fit in layer.items()
    )
    n = np.array([len(text) for text in inputs["test"]])
    records = {"line": np.arange(len(n)) + 1, "tokens": n, "sum": n * (n + 1) // 2}
    records |= {"squares": n * (n + 1) * (2 * n + 1) // 6}
    records |= {"error": errors, "error_untrained": control_errors}

    # The default sentence is the first in test whose length reaches the 90th percentile.
    usual = read_lines(data.raw("test", "src"))[int(np.argmax(n >= np.quantile(n, 0.9)))]
    layer, units = chosen_units(table)
    paths = [
        trajectory(trained, data, job.pair, sentence, job.decoding, layer, units)
        for sentence in job.probe.sentences or [usual]
    ]
    write_json(files.trajectories, paths)
    write_table(files.probe_records, pd.DataFrame(records))
    write_table(files.probe, table)
