"""`shortmt trajectory`: traces an LSTM's cell states through a sentence."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shortmt.cli.arguments import STUDY_HELP, open_study, positive
from shortmt.errors import UserError
from shortmt.formats.outputs import Outputs
from shortmt.progress import start_logging, warn
from shortmt.report.plain_text import aligned

if TYPE_CHECKING:
    from shortmt.study.schema.study import Study

FORMS = (".svg", ".pdf", ".png")


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "trajectory",
        help="trace an LSTM's cell states through a sentence",
        description="Print cell states and log P(end) as a study's LSTM translates a sentence.",
    )
    add = parser.add_argument
    add("study", metavar="STUDY", help=STUDY_HELP)
    add("sentence", metavar="SENTENCE", help="raw text in the source language")
    add("--pair", help="the language pair, if several have an LSTM")
    add("--system", help="the system, if several are LSTMs")
    add("--seed", type=int, help="default: the study's first")
    add(
        "--layer",
        type=positive,
        help="counted from 1 (default: the layer that predicts length best)",
    )
    add(
        "--cells",
        type=positive,
        nargs="+",
        metavar="N",
        help="counted from 1 (default: the two cells that predict length best)",
    )
    add("--out", type=Path, metavar="FILE", help=f"also save a plot, as {', '.join(FORMS)}")
    parser.set_defaults(command=_run)


def _choose(study: "Study", arguments: argparse.Namespace) -> tuple[str, str, int]:
    every = [
        (pair, system.name, arguments.seed if arguments.seed is not None else part.seeds[0])
        for part in (study.part(), study.part("length"))
        for pair in part.pairs
        for system in part.systems
        if system.architecture == "lstm" and not system.borrows
    ]
    if not every:
        raise UserError(f"{study.name} has no LSTM. Add `lstm` to its `systems`.")
    fitting = {
        run[:2]: run
        for run in every
        if arguments.pair in (None, run[0]) and arguments.system in (None, run[1])
    }
    if len(fitting) != 1:
        listed = "; ".join(dict.fromkeys(f"--pair {run[0]} --system {run[1]}" for run in every))
        raise UserError(f"Choose one of the study's LSTMs: {listed}.")
    return next(iter(fitting.values()))


def _run(arguments: argparse.Namespace) -> None:
    from shortmt.study.health.out_of_date import out_of_date
    from shortmt.study.layout import Layout
    from shortmt.tsv import read_table

    study = open_study(arguments.study)
    pair, system, seed = _choose(study, arguments)
    layout, layer, cells = Layout.of(study.name), arguments.layer, arguments.cells
    settings = study.for_system(system).pair(pair)
    files, lstm = layout.run(pair, system, seed), settings.lstm
    if arguments.out and arguments.out.suffix not in FORMS:
        raise UserError(f"--out {arguments.out}: end its name in one of {', '.join(FORMS)}.")
    outputs = Outputs("trajectory", "Choose another --out")
    if arguments.out:
        outputs.check(arguments.out)
    if (layer or 1) > lstm.layers or max(cells or [1]) > lstm.width:
        raise UserError(
            f"{system} has {lstm.layers} layer(s) of {lstm.width} cells. Choose among them."
        )
    read = [files.model, *([] if layer and cells else [files.probe])]
    for needed in read:
        if not needed.exists():
            raise UserError(f"{needed} is missing. Make it: shortmt run {arguments.study} {needed}")
    start_logging()
    if warning := out_of_date(study, arguments.study, read, pair):
        warn(warning)

    from shortmt.analyses.probe.work import chosen_units, trajectory
    from shortmt.systems.fairseq.engine import TrainedEngine

    if not (layer and cells):
        layer, best = chosen_units(read_table(files.probe), layer)
        cells = cells or best
    decoding, translator = settings.decoding, TrainedEngine(files.model)
    path = trajectory(
        translator, layout.data(pair), pair, arguments.sentence, decoding, layer, cells
    )
    steps = [("reads", token, "") for token in path["read"]]
    steps += [
        ("writes", token, f"{p:.2f}")
        for token, p in zip(path["written"], path["log_p_end"], strict=True)
    ]
    rows = [["", "subword", *(f"cell {cell}" for cell in path["cells"]), "ln P(end)"]]
    for (does, token, end), *values in zip(steps, *path["cells"].values(), strict=True):
        rows.append([does, token, *(f"{value:.2f}" for value in values), end])
    print(f"{path['translation']}\n\nLayer {layer} of {system}, seed {seed}:")
    print(*aligned(rows, left=(0, 1)), sep="\n")
    if arguments.out:
        from shortmt.analyses import cell_figures
        from shortmt.report.drawing import styled

        with styled(), outputs, outputs.file(arguments.out) as draft:
            cell_figures.trajectory(path).savefig(draft, format=arguments.out.suffix[1:], dpi=150)
