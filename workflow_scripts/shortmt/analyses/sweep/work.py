"""Scores the n-best lists at each beam size and alpha, and gives the tables, claims and figures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import product, repeat
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shortmt.analyses.sweep import SweepJob
from shortmt.files import read_lines
from shortmt.formats.prepared import HELD_OUT
from shortmt.formats.preprocessing import Restorer
from shortmt.metrics.measures import REFERENCE_SCORES
from shortmt.progress import counted
from shortmt.report.names import EDIT_TITLES
from shortmt.statistics.intervals import Estimate
from shortmt.statistics.plans import BASELINE, SystemPlan
from shortmt.statistics.quality import SCORES, scores
from shortmt.statistics.scored import Row, Term
from shortmt.study.layout import RunFiles
from shortmt.study.place import Place
from shortmt.study.stages.score import scorer_for
from shortmt.study.tables.analyses import by_system, unsigned_row
from shortmt.study.tables.effects import ABOVE, Claim, Effects, NotRun, noted
from shortmt.study.tables.evidence import Evidence
from shortmt.systems import candidates
from shortmt.tsv import read_table, write_table

if TYPE_CHECKING:
    from shortmt.report.drawing import Drawing
    from shortmt.report.figures import Painter

Cell = tuple[int, float]  # A beam size and an alpha.


def measure(job: SweepJob, place: Place) -> None:
    data, files, scorer = place.data(job), place.run(job), scorer_for(job, job.scoring, place)
    restorer, sources = Restorer.of(job.pair, data), read_lines(data.raw(job.split, "src"))
    lists = {beam: candidates.read_lists(files.candidates(job.split, beam)) for beam in job.beams}
    cells, penalty = list(product(job.beams, job.alphas)), job.decoding.length_penalty
    lines = lists[job.beams[0]]
    chosen = {
        line: [candidates.best(lists[beam][line], alpha, penalty) for beam, alpha in cells]
        for line in counted(lines, "segments ranked", len(lines))
    }
    # Most (beam, alpha) settings choose the same few hypotheses, so cache their text.
    text = cache(lambda line, pieces: restorer.from_subwords(pieces, sources[line - 1]))
    texts = {
        n - 1: [text(n, tuple(one.subwords)) if one.text is None else one.text for one in some]
        for n, some in chosen.items()
    }
    records = scorer.of_lines(texts)
    records["beam"], records["alpha"] = (own * len(chosen) for own in zip(*cells, strict=True))
    records["at_limit"] = [int(one.at_limit) for some in chosen.values() for one in some]
    columns = ["beam", "alpha", "line", *scorer.counts, "at_limit"]
    write_table(files.sweep(job.split), records[columns])


def read_cells(
    evidence: Evidence, run: RunFiles, splits: Sequence[str] = HELD_OUT
) -> dict[Any, pd.DataFrame]:
    """One run's records by beam and alpha."""
    records = evidence.placed({split: read_table(run.sweep(split)) for split in splits})
    cells = records.groupby(["beam", "alpha"])
    return {cell: frame.drop(columns=["beam", "alpha"]) for cell, frame in cells}


@by_system("sweep", f"system seed split bucket beam alpha default {SCORES}")
def sweep(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    short, default = evidence.buckets.labels[0], evidence.pair.default_cell(system)
    for seed, run in evidence.runs(system).items():
        for (beam, alpha), records in read_cells(evidence, run).items():
            counts = evidence.counts([records])
            for split in HELD_OUT:
                (row,) = scores(counts, evidence.splits[split], evidence.note(system))
                cell = {"beam": beam, "alpha": alpha, "default": (beam, alpha) == default}
                where = {"seed": seed, "split": split, "bucket": short}
                yield where | cell | row


def estimates(evidence: Evidence, system: SystemPlan) -> Iterator[Row]:
    """Yield estimates for each beam at the default alpha, and each alpha at the default beam."""
    seeds = [read_cells(evidence, run, ["test"]) for run in evidence.runs(system).values()]
    bootstrap = evidence.bootstrap(evidence.short_test)
    default = evidence.pair.default_cell(system)
    for beam, alpha in seeds[0]:
        if beam == default[0] or alpha == default[1]:
            counts = evidence.counts([cells[beam, alpha] for cells in seeds])
            sums, exposures = bootstrap.sums(counts), bootstrap.exposures(counts)
            where = {"split": "test", "bucket": evidence.buckets.labels[0]}
            for name, metric in REFERENCE_SCORES.items():
                found = bootstrap.estimate(metric(sums), exposure=exposures.get(name))
                yield where | {"beam": beam, "alpha": alpha} | unsigned_row(name, found)


@lru_cache(maxsize=1)
def _cells(effects: Effects) -> list[dict[Cell, pd.DataFrame]]:
    """The baseline's sweep, for each seed."""
    runs = effects.evidence.runs(effects.system(BASELINE, "sweep"))
    effects.rows("test", 0)
    return [read_cells(effects.evidence, run) for run in runs.values()]


def _term(effects: Effects, chosen: Iterable[Cell], sign: int = 1) -> Term:
    """The baseline's counts, with each seed's from the cell that is `chosen` for it."""
    seeds = [cells[cell] for cells, cell in zip(_cells(effects), chosen, strict=False)]
    return Term(effects.system(BASELINE), effects.evidence.counts(seeds), sign)


def _cell_minus(effects: Effects, metric: str, first: Cell, second: Cell) -> Estimate:
    if first == second:
        raise NotRun("the sweep has no second cell to compare")
    terms = _term(effects, repeat(first)), _term(effects, repeat(second), -1)
    note = "beam {}, alpha {:g} against beam {}, alpha {:g}".format(*first, *second)
    return noted(effects.change(metric, *terms), note)


def _default(effects: Effects) -> Cell:
    return effects.evidence.pair.default_cell(effects.system(BASELINE))


def widest_beam(effects: Effects) -> Estimate:
    default, widest = _default(effects), max(beam for beam, _ in _cells(effects)[0])
    return _cell_minus(effects, "under_ratio", (widest, default[1]), default)


def alpha_range(effects: Effects) -> Estimate:
    beam, alphas = _default(effects)[0], [alpha for _, alpha in _cells(effects)[0]]
    return _cell_minus(effects, "over_ratio", (beam, max(alphas)), (beam, min(alphas)))


def tuning_gain(effects: Effects) -> Estimate:
    """Estimate the test TER gained by tuning beam size and alpha on dev for each seed."""
    default, dev = _default(effects), effects.rows("dev", 0)
    if len(_cells(effects)[0]) < 2:
        raise NotRun("the sweep has no second cell to compare")
    chosen = []
    for cells in _cells(effects):
        ter = {
            cell: REFERENCE_SCORES["ter"](effects.evidence.counts([records]).sums(dev))[0]
            for cell, records in cells.items()
        }
        chosen.append(min([default, *ter], key=ter.__getitem__))  # The default wins a tie.
    if set(chosen) == {default}:
        note = "dev chooses the default for every seed, so nothing is gained on any text"
        return Estimate(0, np.nan, np.nan, np.nan, note, is_certain=True)
    tuned, usual = _term(effects, chosen), _term(effects, repeat(default))
    beside = effects.beside_ter(tuned, usual._replace(sign=-1))
    cells_chosen = ", ".join(f"beam {beam} alpha {alpha:g}" for beam, alpha in chosen)
    found = effects.change("ter", usual, tuned._replace(sign=-1))
    return noted(found, f"chosen on dev: {cells_chosen}", f"chosen minus default: {beside}")


CLAIMS = {
    "beam-under": Claim(
        "The widest beam under-translates more than the default",
        "Wan, figure 2a",
        ABOVE,
        widest_beam,
    ),
    "alpha-over": Claim(
        "The largest alpha over-translates more than the smallest",
        "Wan, figure 2b",
        ABOVE,
        alpha_range,
    ),
    "tuning-no-help": Claim(
        "Beam and alpha chosen on dev gain less than 0.5 TER on short test texts",
        "Wan, figure 2",
        (-inf, 0.5),
        tuning_gain,
    ),
}


def figures(painter: Painter) -> Iterator[Drawing]:
    from shortmt.report.drawing import Drawing

    pair = painter.scored.pair
    swept = painter.rows("analyses", analysis="sweep")
    if swept.empty:
        return
    cells = {system.name: pair.default_cell(system) for system in pair.systems}
    for x, other, place in (("beam", "alpha", 1), ("alpha", "beam", 0)):
        rows = swept[swept[other] == swept["system"].map({n: c[place] for n, c in cells.items()})]
        figure, panels = painter.line_panels(rows, 6, 3, height=2.2)
        titles = {"ter": "TER", **EDIT_TITLES, "length_ratio": "length"}
        for axes, (metric, title) in zip(panels, titles.items(), strict=True):
            painter.lines(axes, rows[rows["metric"] == metric], x, sorted(rows[x].unique()))
            axes.set_title(title)
            if rows[x].nunique() > 7 and not painter.is_crowded(rows):
                axes.tick_params("x", labelrotation=90)
        first, *more = rows[other].unique()
        figure.supxlabel(
            f"{x}, at each system's own {other}" if more else f"{x}, at {other} {first:g}"
        )
        figure.supylabel("percent of reference words")
        caption = "On short test texts. As the paper's figure 2."
        yield Drawing(f"sweep-{x}", f"Errors by {x}", caption, painter.finish(figure, rows))
