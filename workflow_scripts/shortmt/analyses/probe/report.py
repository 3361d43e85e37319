"""What the report shows of the length probe."""

from collections.abc import Iterator, Mapping

import pandas as pd
from matplotlib.lines import Line2D

from shortmt.analyses import cell_figures
from shortmt.files import read_json
from shortmt.report.drawing import COLOURS, Drawing
from shortmt.report.figures import Painter
from shortmt.report.grid import Grid, figure
from shortmt.statistics.paper import PROBE
from shortmt.statistics.scored import Scored
from shortmt.study.tables.evidence import Evidence

METHODS = {
    "all": "all units",
    "single": "ten, best singly",
    "greedy": "ten, greedy",
    "beam": "ten, beam search",
}


def _curves(painter: Painter, name: str, rows: pd.DataFrame) -> Drawing:
    figure, panels = painter.panels(1, rows["layer"].nunique(), height=3)
    for axes, (layer, own) in zip(panels, rows.groupby("layer"), strict=True):
        means = own.groupby(["method", "k"])[["r2_held_out", "r2_untrained"]].mean()
        for method, colour in zip(METHODS, ("0.3", *COLOURS), strict=False):
            for column, line in (("r2_held_out", "-"), ("r2_untrained", ":")):
                values = means[column][method]
                if method == "all":
                    axes.axhline(values.iloc[0], color=colour, linestyle=line)
                else:
                    axes.plot(values.index, values, line, color=colour, marker=".")
        axes.set(title=f"layer {layer}", ylim=(0, 1.02))
    keys = [Line2D([], [], color=colour) for colour in ("0.3", *COLOURS[:3])]
    keys.append(Line2D([], [], color="0.3", linestyle=":"))
    labels = [*(text.removeprefix("ten, ") for text in METHODS.values()), "untrained"]
    figure.legend(keys, labels, loc="outside upper center", ncols=len(labels))
    figure.supxlabel("cells")
    figure.supylabel("R² on test")
    caption = "The length read so far, from cells chosen on dev. A mean over seeds."
    return Drawing(f"probe-{name}", f"The length probe of {name}", caption, figure)


def figures(painter: Painter) -> Iterator[Drawing]:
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
    keys = ["system", "layer", "method"]
    return (
        rows.groupby(keys, sort=False)[["r2", "r2_held_out", "r2_untrained"]].mean().reset_index()
    )


def _grid(probe: pd.DataFrame) -> Grid:
    groups = [
        [
            [
                *(str(row["system"]), str(row["layer"]), METHODS[row["method"]]),
                *(figure(row[key], ".3f") for key in ("r2", "r2_held_out", "r2_untrained")),
                figure(PROBE.get((row["layer"], row["method"]), float("nan")), ".3f"),
            ]
            for _, row in rows.iterrows()
        ]
        for _, rows in _tens(probe).groupby(["system", "layer"], sort=False)
    ]
    head = ["system", "layer", "cells", "R² on dev", "on test", "untrained, on test", "paper"]
    notes = ["Fitted on dev. The paper's figures are in-sample, for 1,000 units and WMT14 En→Fr."]
    return Grid(head, groups, (0, 2), notes)


def grids(tables: Mapping[str, pd.DataFrame]) -> dict[str, Grid]:
    rows = tables.get("probe", pd.DataFrame())
    return {"Length read so far, from the LSTM's cells": _grid(rows)} if len(rows) else {}


def findings(scored: Scored, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    if len(probe := tables.get("probe", pd.DataFrame())):
        for name, rows in _tens(probe[probe["method"] == "beam"]).groupby("system", sort=False):
            best = rows.sort_values("r2").iloc[-1]
            yield (
                f"A linear probe on ten cells in layer {best['layer']} of {name} predicts how many "
                f"subwords have been read, with a held-out R² of {best['r2_held_out']:.3f}. On the "
                f"untrained model it reaches {best['r2_untrained']:.3f}."
            )
