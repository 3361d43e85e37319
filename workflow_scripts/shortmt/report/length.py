"""What the report says of stopping: sentences, and the tables beside those of Shi et al. (2016)."""

from collections.abc import Iterator, Mapping

import pandas as pd

from shortmt.report.grid import Grid, figure
from shortmt.tables.paper import PROBE
from shortmt.tables.scored import Scored

METHODS = {
    "all": "all units",
    "single": "ten, best singly",
    "greedy": "ten, greedy",
    "beam": "ten, beam search",
}


def _toy(toy: pd.DataFrame) -> Grid:
    columns = {
        "seed": ("seed", ".0f"),
        "cell": ("cell", ".0f"),
        "r2": ("R²", ".3f"),
        "step": ("step a symbol", "+.2f"),
        "content_right_seen": ("content right", ".1f"),
        "length_right_seen": ("length right", ".1f"),
        "content_right_beyond": ("content right, longer", ".1f"),
        "length_right_beyond": ("length right, longer", ".1f"),
        "copy_of_28": ("28 b's give", ".0f"),
    }
    rows = [[figure(row[k], spec) for k, (_, spec) in columns.items()] for _, row in toy.iterrows()]
    notes = [
        "Right is in percent, at the lengths that it trained on and at the next five. In the paper "
        "the step is about -1, the length is never wrong up to 14, and 28 b's give 27."
    ]
    return Grid([name for name, _ in columns.values()], [rows], (), notes)


def _tens(probe: pd.DataFrame) -> pd.DataFrame:
    """All units and ten of them, as means over seeds."""
    rows = probe[(probe["method"] == "all") | (probe["k"] == min(10, probe["k"].max()))]
    keys = ["system", "layer", "method"]
    return (
        rows.groupby(keys, sort=False)[["r2", "r2_held_out", "r2_untrained"]].mean().reset_index()
    )


def _probe(probe: pd.DataFrame) -> Grid:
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


def length_grids(tables: Mapping[str, pd.DataFrame]) -> dict[str, Grid]:
    makers = {
        "toy": ("The toy that copies strings", _toy),
        "probe": ("Length read so far, from the LSTM's cells", _probe),
    }
    present = (name for name in makers if name in tables and len(tables[name]))
    return {makers[name][0]: makers[name][1](tables[name]) for name in present}


def _stopping(scored: Scored, analyses: pd.DataFrame) -> Iterator[str]:
    short = analyses[
        (analyses["analysis"] == "stopping") & (analyses["bucket"] == scored.buckets.labels[0])
    ]
    baseline = scored.pair.baseline.name
    for name, rows in short.dropna(subset="mean").groupby("system", sort=False):
        own = rows.set_index("metric")
        end, past, early = (own["mean"][key] for key in ("p_end", "runs_past", "stops_short"))
        text = (
            f"Where a short reference ends, {name} gives the end a probability of {end:.0f}%. Its "
            f"output runs past that place on {past:.0f}%, and stops short on {early:.0f}%."
        )
        if "p_end_change" in own.index and pd.notna(own["low"]["p_end_change"]):
            mean, low, high = (own[key]["p_end_change"] for key in ("mean", "low", "high"))
            text += (
                f" That probability is {mean:+.1f} points from {baseline}'s (95% interval "
                f"{low:+.1f} to {high:+.1f})."
            )
        yield text


def length_findings(scored: Scored, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    if len(toy := tables.get("toy", pd.DataFrame())):
        yield (
            f"In the toy, one cell follows length with R² of {toy['r2'].min():.3f} to "
            f"{toy['r2'].max():.3f}, over {len(toy)} seed(s)."
        )
    if len(probe := tables.get("probe", pd.DataFrame())):
        for name, rows in _tens(probe[probe["method"] == "beam"]).groupby("system", sort=False):
            best = rows.sort_values("r2").iloc[-1]
            yield (
                f"Ten cells in layer {best['layer']} of {name} tell the length read so far with a "
                f"held-out R² of {best['r2_held_out']:.3f}; untrained, {best['r2_untrained']:.3f}."
            )
    if "stopping" in tables:
        yield from _stopping(scored, tables["analyses"])
