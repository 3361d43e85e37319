"""Reads which point of each grid was chosen, and lets it stand for the grid's name."""

from collections.abc import Mapping

import pandas as pd

from shortmt.errors import UserError
from shortmt.statistics.plans import PairPlan, SystemPlan
from shortmt.study.layout import Layout
from shortmt.tsv import read_table, rows_where


def chosen_in(grid: pd.DataFrame, pair: str) -> dict[str, str]:
    """The name of each grid's chosen point, from rows of the table `grid`."""
    chosen = rows_where(grid, pair=pair, chosen=1)
    return dict(zip(chosen["grid"], chosen["system"], strict=True))


def chosen_points(layout: Layout, pair: str) -> dict[str, str]:
    """The study's choices. There are none until it has made them."""
    file = layout.table("grid")
    return chosen_in(read_table(file), pair) if file.exists() else {}


def _chosen_point(
    layout: Layout, pair: PairPlan, grid: str, choices: Mapping[str, str] | None = None
) -> SystemPlan:
    name = (choices or chosen_points(layout, pair.name)).get(grid)
    for point in (one for one in pair.grids[grid] if one.name == name):
        return point
    raise UserError(
        f"No point of the grid '{grid}' has been chosen for {pair.name} yet. Run the study, which "
        f"writes the choice to {layout.table('grid')}."
    )


def system_for(layout: Layout, pair: PairPlan, name: str) -> str:
    """The system that a name stands for: a grid's chosen point, or else the system of that name."""
    return _chosen_point(layout, pair, name).name if name in pair.grids else name


def _as_its_grid(pair: PairPlan, point: SystemPlan) -> SystemPlan:
    changes: dict[str, object] = {"name": point.listed_as, "folder": point.name}
    model = pair.lineage(point)[point.borrows]
    if model != point and model.listed_as == point.listed_as:
        # The points that share a model are shown as if each had trained it.
        recipe = {key: value for key, value in point.recipe.items() if key != "base"}
        recipe |= {"base": model.base} if model.base else {}
        changes |= {"model_folder": model.name, "base": model.base, "recipe": recipe}
        changes["borrows"] = False
    return point.model_copy(update=changes)


def with_chosen(
    layout: Layout, pair: PairPlan, choices: Mapping[str, str] | None = None
) -> PairPlan:
    """The pair as its tables show it: each grid is one system, which is its chosen point.

    `choices` names each grid's point. By default they are read from the table `grid`.
    """
    if not pair.grids:
        return pair
    chosen = [_chosen_point(layout, pair, grid, choices) for grid in pair.grids]
    shown = [one for one in pair.systems if not one.point or one in chosen]
    systems = [_as_its_grid(pair, one) if one.point else one for one in shown]
    for system in tuple(shown):
        control, name = pair.control(system), f"{system.listed_as}-control"
        if control and control not in shown:
            shown.append(control)
            name = control.name if any(one.name == name for one in systems) else name
            own = {"name": name, "point": None}
            systems.append(_as_its_grid(pair, control).model_copy(update=own))
    unlisted = (*pair.unlisted, *(one for one in pair.systems if one not in shown))
    return pair.model_copy(update={"systems": systems, "unlisted": unlisted})
