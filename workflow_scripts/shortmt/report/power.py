"""What the report and `shortmt power` say of the seeds and segments that a difference needs."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from shortmt.report.grid import Grid, figure, headed
from shortmt.report.names import judged_against, title
from shortmt.report.plain_text import aligned, wrapped
from shortmt.statistics.power import NO_VARIANCE, Goal, Variances
from shortmt.tsv import dicts_of, grouped

NONE = "none suffices"
SEEDS_SHOWN = (2, 3, 5, 10, 20)
HEAD = ["power now", "seeds alone", "segments alone", "both"]


def _needs(row: Mapping[Any, Any]) -> list[str]:
    """The cells under `HEAD`."""
    if pd.isna(row.get("power")):
        return [""] * len(HEAD)
    seeds = "" if row["seeds"] == 1 else figure(row["seeds_needed"], ".0f") or NONE
    both = ""
    if pd.notna(row.get("joint_seeds")):
        both = f"{row['joint_seeds']:.0f} seeds, {row['joint_segments']:,.0f} segments"
    # Rounding up would promise a power that the design does not reach.
    return [f"{int(row['power'])}%", seeds, figure(row["segments_needed"], ",.0f") or NONE, both]


def _grid(rows: pd.DataFrame) -> Grid:
    groups = []
    for system, some in grouped(dicts_of(rows), "system").items():
        first = some[0]
        start = [str(system), figure(first["seeds"], ".0f"), figure(first["detectable"], "#.3g")]
        cells = ([figure(row["difference"], "g"), *_needs(row)] for row in some)
        groups.append(headed(start, cells))
    # The cells themselves say where nothing suffices.
    caveats = rows.assign(note=rows["note"].astype(str).fillna("").str.split("; ")).explode("note")
    caveats = caveats[(caveats["note"] != "") & ~caveats["note"].str.endswith("alone suffices")]
    notes = []
    for note, own in caveats.groupby("note", sort=False):
        names = list(own["system"].unique())
        who = "Note" if len(names) == len(groups) else ", ".join(names)
        notes.append(f"{who}: {note}.")
    head = ["system", "seeds", "detectable", "difference", *HEAD]
    if not (rows["seeds"] > 1).any():
        kept = [n for n, name in enumerate(head) if name not in ("seeds", "seeds alone", "both")]
        head = [head[n].removesuffix(" alone") for n in kept]
        groups = [[[row[n] for n in kept] for row in group] for group in groups]
    return Grid(head, groups, (0,), notes)


def _legend(rows: pd.DataFrame, goal: Goal) -> str:
    against = judged_against(rows)
    text = (
        f"Each system against {against}, on {rows['segments'].iloc[0]:,.0f} short "
        f"test segments. Power is the chance that a true difference comes out with p < "
        f"{goal.level:.2g}, and the sizes reach {100 * goal.power:g}%. Detectable is the least "
        "difference that reaches it now."
    )
    if (rows["seeds"] > 1).any():
        text += " “Alone” leaves the other of the two as it is."
    return text


def power_section(table: pd.DataFrame) -> dict[str, Any]:
    """For the page: a grid for each metric of overall quality, and their legend."""
    rows = table[~table["metric"].str.endswith("_ratio")]
    grids = {title(str(name)): _grid(own) for name, own in rows.groupby("metric", sort=False)}
    return {"grids": grids, "legend": _legend(table, Goal(0))}


def replanned(table: pd.DataFrame, metric: str, goal: Goal) -> pd.DataFrame:
    """The table's rows on one metric, worked out again for another goal."""
    rows: list[dict[Any, Any]] = []
    kept = ["pair", "system", "baseline", "metric", "segments"]
    for row in table[table["metric"] == metric].drop_duplicates(kept).to_dict("records"):
        if not (found := Variances.in_row(row)):
            rows.append({key: row[key] for key in kept} | {"note": NO_VARIANCE})
            continue
        needs = dict.fromkeys(("joint_seeds", "joint_segments")) | found.needs(goal)
        caveats = [note for note in str(row["note"]).split("; ") if " has one seed" in note]
        needs["note"] = "; ".join(filter(None, [needs["note"], *caveats]))
        rows.append({**row, **needs, "detectable": found.detectable(goal)})
    return pd.DataFrame(rows).reindex(columns=table.columns)


def _trade_off(rows: pd.DataFrame, goal: Goal) -> Iterator[list[str]]:
    for row in rows[rows["seeds"] > 1].to_dict("records"):
        if found := Variances.in_row(row):
            needed = (found.segments_needed(goal, seeds) for seeds in SEEDS_SHOWN)
            yield [row["system"], *(f"{count:,}" if count else NONE for count in needed)]


def power_text(rows: pd.DataFrame, goal: Goal) -> Iterator[str]:
    """The terminal's lines, from `replanned` rows."""
    for pair, own in rows.groupby("pair", sort=False):
        grid, metric = _grid(own), title(own["metric"].iloc[0])
        yield from (f"{pair}: a difference of {goal.difference:g} in {metric}", "")
        yield from grid.lines()
        if body := list(_trade_off(own, goal)):
            yield from ("", "Short test segments needed, by the number of seeds:", "")
            yield from aligned([["system", *(f"{n} seeds" for n in SEEDS_SHOWN)], *body], (0,))
        yield from ("", *map(wrapped, [_legend(own, goal), *grid.notes]), "")
