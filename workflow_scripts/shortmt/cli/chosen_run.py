"""The run of a study that a command's `--pair`, system and `--seed` choose."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from shortmt.cli.arguments import choose_pair
from shortmt.errors import UserError, suggest

if TYPE_CHECKING:
    from shortmt.statistics.plans import PairPlan, SystemPlan
    from shortmt.study.layout import Layout
    from shortmt.study.schema.study import Study


@dataclass(frozen=True)
class ChosenRun:
    layout: "Layout"
    pair: "PairPlan"
    system: "SystemPlan"
    seed: int
    files: list[Path]
    """The results that it is run from, or was chosen by."""

    def __str__(self) -> str:
        return f"{self.pair.name} with {self.system.name}, seed {self.seed}"


def _advised(layout: "Layout", pair: "PairPlan", among: list[str]) -> str:
    if layout.table("advice").exists():
        from shortmt.tsv import read_table

        rows = read_table(layout.table("advice"))
        for name in rows[(rows["pair"] == pair.name) & (rows["verdict"] == "advised")]["system"]:
            if name in among:
                return str(name)
    return pair.baseline.listed_as if pair.baseline.listed_as in among else among[0]


def _system(
    study: "Study", layout: "Layout", pair: "PairPlan", name: str | None, option: str
) -> "SystemPlan":
    from shortmt.study.tables.grid_choice import system_for

    able = {one.name: one for one in pair.systems if not study.system(one.name).lacks(["text"])}
    if not able:
        raise UserError(f"{pair.name} has no system that can translate new text. Add a neural one.")
    names = [one for one in pair.names if one in able or one in pair.grids]
    if name is not None and name not in names:
        raise UserError(
            f"{option}: {pair.name} has no '{name}' that can translate. {suggest(name, names)}"
        )
    return able[system_for(layout, pair, name or _advised(layout, pair, names))]


def chosen_run(study: "Study", arguments: argparse.Namespace, option: str) -> ChosenRun:
    """Raise `UserError` if the run is not finished. `option` is what names the system."""
    from shortmt.study.layout import LENGTH, Layout
    from shortmt.study.plan import every_pair
    from shortmt.study.stages.translate import needed_files
    from shortmt.study.staleness import Staleness

    pair = choose_pair(every_pair(study), arguments.pair)
    layout = Layout.of(study.name).under(LENGTH if pair.name in study.length.pairs else "")
    system = _system(study, layout, pair, arguments.system, option)
    seed = system.seeds[0] if arguments.seed is None else arguments.seed
    files = needed_files(study, layout, pair.name, system.name, seed)
    for file in (file for file in files if not file.exists()):
        raise UserError(f"{file} is missing. Make it: shortmt run {arguments.study} {file}")
    # Half way through a rerun, the subwords may be new and the model old, which gives nonsense.
    if replaced := Staleness(Layout.of(study.name)).replaced_under(files):
        raise UserError(
            f"{replaced} has changed since {system.name} was made from it, so their files may "
            f"not fit together. Finish the run: shortmt run {arguments.study}"
        )
    files += [] if arguments.system else [layout.table("advice")]
    files += [layout.table("grid")] if system.point else []
    return ChosenRun(layout, pair, system, seed, files)
