"""Predicts from an LSTM's cell states how many source subwords it has read, and shows how well.

Units are chosen and weights fitted on dev. Test is only scored.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shortmt.analyses.probe import ProbeJob
from shortmt.analyses.regression import METHODS, Moments, Regression, Units, predict, r2_of
from shortmt.errors import UserError
from shortmt.files import read_json, read_lines, write_json
from shortmt.formats.prepared import HELD_OUT, DataFiles
from shortmt.formats.preprocessing import Restorer, to_subwords
from shortmt.metrics.sums import Values
from shortmt.report.grid import Grid, figure
from shortmt.statistics.intervals import Estimate
from shortmt.statistics.paper import PROBE
from shortmt.statistics.scored import Row, Scored, with_columns
from shortmt.study.place import Place
from shortmt.study.tables.analyses import Measurements
from shortmt.study.tables.effects import Claim, Effects, noted
from shortmt.study.tables.evidence import Evidence
from shortmt.systems.candidates import Text, best, length_limit
from shortmt.systems.settings import Decoding
from shortmt.text.hashes import internal_seed
from shortmt.tsv import read_table, rows_where, write_table

if TYPE_CHECKING:
    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter
    from shortmt.systems.fairseq.engine import TrainedEngine

CLAIMED_UNITS = 10
MEASURED = Measurements.on_test("probe", lambda run: run.probe_records)
FITS = ["r2", "r2_held_out", "r2_untrained"]
METHOD_TITLES = {
    "all": "all units",
    "single": "ten, best singly",
    "greedy": "ten, greedy",
    "beam": "ten, beam search",
}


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


def _moments(engine: TrainedEngine, inputs: Sequence[Text]) -> list[Moments]:
    from shortmt.systems.fairseq.states import encoder_cells

    lstm = engine.model.encoder.lstm
    layers = [Moments(lstm.hidden_size) for _ in range(lstm.num_layers)]
    for tokens in encoder_cells(engine, inputs):
        for moments, cells in zip(layers, tokens.states, strict=True):
            moments.add(cells, tokens.position)
    return layers


def _probe(
    engine: TrainedEngine, inputs: dict[str, list[list[str]]], job: ProbeJob
) -> tuple[list[dict[tuple[str, int], Fit]], Values]:
    """Return each layer's fits, and each test segment's squared error with dev's best ten cells."""
    from shortmt.systems.fairseq.states import encoder_cells

    dev, test = (_moments(engine, inputs[split]) for split in HELD_OUT)
    if not (dev[0].spread and test[0].spread):
        raise UserError(f"{job.pair}: the probe needs sources of two subwords or more. Add some.")
    layers = [fits(*both, job.probe.units, job.probe.beam) for both in zip(dev, test, strict=True)]
    tens = [layer["beam", min(CLAIMED_UNITS, len(dev[0].sums) - 2)] for layer in layers]
    best, errors = int(np.argmax([fit.r2 for fit in tens])), np.zeros(len(inputs["test"]))
    for tokens in encoder_cells(engine, inputs["test"]):
        missed = predict(tens[best].weights, tokens.states[best]) - tokens.position
        np.add.at(errors, tokens.segment, missed**2)
    return layers, errors


def measure(job: ProbeJob, place: Place) -> None:
    from shortmt.systems.fairseq.engine import TrainedEngine

    model, files = place.model(job), place.run(job)
    inputs: dict[str, list[list[str]]] = {split: model.inputs(split).subwords for split in HELD_OUT}
    trained = TrainedEngine(files.model, model.threads)
    layers, errors = _probe(trained, inputs, job)
    untrained = TrainedEngine(files.model, model.threads, internal_seed(job.seed, "untrained"))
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
    usual = read_lines(model.data.raw("test", "src"))[int(np.argmax(n >= np.quantile(n, 0.9)))]
    layer, units = chosen_units(table)
    paths = [
        trajectory(trained, model.data, job.pair, sentence, job.decoding, layer, units)
        for sentence in job.probe.sentences or [usual]
    ]
    write_json(files.trajectories, paths)
    write_table(files.probe_records, pd.DataFrame(records))
    write_table(files.probe, table)


def chosen_units(probe: pd.DataFrame, layer: int | None = None) -> tuple[int, list[int]]:
    """Return the layer and the two cells that best predict length on dev, numbered from 1."""
    rows = probe[(probe["method"] == "beam") & (probe["k"] <= 2)]
    rows = rows if layer is None else rows[rows["layer"] == layer]
    row = rows.sort_values(["k", "r2"]).iloc[-1]
    return int(row["layer"]), [int(unit) for unit in str(row["units"]).split(",")]


def trajectory(
    engine: TrainedEngine,
    data: DataFiles,
    pair: str,
    sentence: str,
    decoding: Decoding,
    layer: int,
    units: Sequence[int],
) -> dict[str, Any]:
    """Some cells, and log P(end), through one sentence: Shi et al.'s figure 4."""
    from shortmt.systems.fairseq.states import lstm_path

    source = to_subwords(sentence, pair, data, set(engine.source.symbols))
    if not source:
        raise UserError("The sentence is empty. Give one in the source language.")
    (found,) = engine.search([source], [length_limit(len(source), decoding)], decoding.beam)
    output = best(found, decoding.alpha, decoding.length_penalty).subwords
    encoding, decoded, ends = lstm_path(engine, source, output)
    cells = np.concatenate([encoding, decoded])
    return {
        "source": sentence,
        "translation": Restorer.of(pair, data).from_subwords(output, sentence),
        "read": ["<S>", *reversed(source)],
        "written": [*output, "<EOS>"],
        "layer": layer,
        "cells": {str(unit): cells[:, layer - 1, unit - 1].tolist() for unit in units},
        "log_p_end": ends,
    }


@with_columns("system seed layer method k r2 r2_held_out r2_untrained units")
def probe(evidence: Evidence) -> Iterator[Row]:
    for system in evidence.systems_with("probe"):
        for seed, run in evidence.runs(system).items():
            for row in read_table(run.probe).to_dict("records"):
                yield {"system": system.name, "seed": seed} | {str(k): v for k, v in row.items()}


def _ten_cells(effects: Effects, effect: Callable[[Values, Values], Values]) -> Estimate:
    """Estimate `effect(trained R², untrained R²)` for the ten-cell probe on test."""
    counts = MEASURED.term(effects, "lstm").counts
    draws = effects.evidence.bootstrap(effects.evidence.splits["test"])
    sums = draws.sums(counts)
    return draws.estimate(effect(r2_of("error")(sums), r2_of("error_untrained")(sums)))


def held_out_r2(effects: Effects) -> Estimate:
    found = _ten_cells(effects, lambda trained, untrained: trained)
    return noted(found, f"more than the untrained control: {probe_lead(effects)}")


def probe_lead(effects: Effects) -> Estimate:
    return _ten_cells(effects, lambda trained, untrained: trained - untrained)


CLAIMS = {
    "length-probe": Claim(
        "Ten cells predict length with held-out R² above 0.9, and better than untrained ones",
        "Shi, table 1",
        (0.9, inf),
        held_out_r2,
        also_above_zero=probe_lead,
    ),
}


def _curves(painter: Painter, name: str, rows: pd.DataFrame) -> Drawing:
    from matplotlib.lines import Line2D

    from shortmt.report.drawing import COLOURS, Drawing

    figure, panels = painter.panels(1, rows["layer"].nunique(), height=3)
    for axes, (layer, own) in zip(panels, rows.groupby("layer"), strict=True):
        means = own.groupby(["method", "k"])[["r2_held_out", "r2_untrained"]].mean()
        for method, colour in zip(METHOD_TITLES, ("0.3", *COLOURS), strict=False):
            for column, line in (("r2_held_out", "-"), ("r2_untrained", ":")):
                values = means[column][method]
                if method == "all":
                    axes.axhline(values.iloc[0], color=colour, linestyle=line)
                else:
                    axes.plot(values.index, values, line, color=colour, marker=".")
        axes.set(title=f"layer {layer}", ylim=(0, 1.02))
    keys = [Line2D([], [], color=colour) for colour in ("0.3", *COLOURS[:3])]
    keys.append(Line2D([], [], color="0.3", linestyle=":"))
    labels = [*(text.removeprefix("ten, ") for text in METHOD_TITLES.values()), "untrained"]
    figure.legend(keys, labels, loc="outside upper center", ncols=len(labels))
    figure.supxlabel("cells")
    figure.supylabel("R² on test")
    caption = "The length read so far, from cells chosen on dev. A mean over seeds."
    return Drawing(f"probe-{name}", f"The length probe of {name}", caption, figure)


def figures(painter: Painter) -> Iterator[Drawing]:
    from shortmt.analyses import cell_figures
    from shortmt.report.drawing import Drawing

    evidence = painter.scored
    assert isinstance(evidence, Evidence)
    for system in evidence.systems_with("probe"):
        yield _curves(painter, system.name, painter.rows("probe", system=system.name))
        seed = evidence.median_seed(system)
        for number, path in enumerate(read_json(evidence.runs(system)[seed].trajectories), 1):
            caption = (
                f"Seed {seed} turns “{path['source']}” into “{path['translation']}”. As Shi et "
                "al.'s figure 4. On their sentence and model, "
                "P(end) rises from 10⁻⁸ to 10⁻⁴ to 0.998."
            )
            name, title = f"trajectory-{system.name}-{number}", f"Cells of {system.name}"
            yield Drawing(name, title, caption, cell_figures.trajectory(path))


def _tens(probe: pd.DataFrame) -> pd.DataFrame:
    """Return the probe's R² with all units and with ten units, averaged over seeds."""
    rows = probe[(probe["method"] == "all") | (probe["k"] == min(10, probe["k"].max()))]
    return rows.groupby(["system", "layer", "method"], sort=False)[FITS].mean().reset_index()


def grids(probe: pd.DataFrame) -> dict[str, Grid]:
    groups = [
        [
            [
                *(str(row["system"]), str(row["layer"]), METHOD_TITLES[row["method"]]),
                *(figure(row[key], ".3f") for key in FITS),
                figure(PROBE.get((row["layer"], row["method"]), float("nan")), ".3f"),
            ]
            for _, row in rows.iterrows()
        ]
        for _, rows in _tens(probe).groupby(["system", "layer"], sort=False)
    ]
    head = ["system", "layer", "cells", "R² on dev", "on test", "untrained, on test", "paper"]
    notes = ["Fitted on dev. The paper's figures are in-sample, for 1,000 units and WMT14 En→Fr."]
    return {"Length read so far, from the LSTM's cells": Grid(head, groups, (0, 2), notes)}


def findings(scored: Scored, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    tens = _tens(rows_where(tables["probe"], method="beam"))
    for name, rows in tens.groupby("system", sort=False):
        best = rows.sort_values("r2").iloc[-1]
        yield (
            f"A linear probe on ten cells in layer {best['layer']} of {name} predicts how many "
            f"subwords have been read, with a held-out R² of {best['r2_held_out']:.3f}. On the "
            f"untrained model it reaches {best['r2_untrained']:.3f}."
        )
