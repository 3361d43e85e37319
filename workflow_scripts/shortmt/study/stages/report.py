"""The stages `report`, which writes a study's page, and `figure`, which writes one file of it."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from shortmt.errors import UserError
from shortmt.files import read_json, write_lines
from shortmt.report.drawing import Drawing, save, styled
from shortmt.report.figures import Painter
from shortmt.report.folder import ResultsFolder
from shortmt.study.analysis_base import ANALYSES
from shortmt.study.figures import LATEX, PAPERS, SCORES, FigureJob, report_outputs
from shortmt.study.layout import Layout
from shortmt.study.papers.results import Results
from shortmt.study.place import Place
from shortmt.study.plan import ReportJob
from shortmt.study.reporting.page import exhibit, latex_of, study_page, typeset
from shortmt.study.tables.build import table_of
from shortmt.study.tables.grid_choice import chosen_in
from shortmt.tsv import read_table, write_table


def report(job: ReportJob, place: Place) -> None:
    layout = place.layout
    folder = ResultsFolder(layout.report.parent, report_outputs())
    folder.check([], [layout.report.name])  # Drawing takes long.
    tables = {name: read_table(layout.table(name)) for name in job.tables}
    results = Results(layout, job.pairs, job.buckets, job.statistics, tables)
    folder.write({}, study_page(results, read_json(layout.provenance)))


def _as_stored(table: pd.DataFrame) -> pd.DataFrame:
    """The report draws from the tables' files, whose figures are rounded."""
    with TemporaryDirectory() as folder:
        write_table(file := Path(folder, "table.tsv"), table)
        return read_table(file)


def _results(job: FigureJob, layout: Layout) -> Results:
    grid = table_of(job, layout, "grid", map(job.choosing, job.pairs))
    choices = {pair.name: chosen_in(grid, pair.name) for pair in job.pairs}
    tables = {}
    for name in job.recipe.tables:
        pairs = (job.rows_of(name, pair) for pair in job.pairs)
        tables[name] = _as_stored(table_of(job, layout, name, pairs, choices))
    shown = list(map(job.shown, job.pairs))
    return Results(layout, shown, job.buckets, job.statistics, tables, choices)


def _made(job: FigureJob, results: Results, form: str) -> Drawing | str | None:
    """The drawing or the LaTeX, or None if the results have nothing to show in it."""
    recipe = job.recipe
    if recipe.maker == PAPERS:
        made = exhibit(results, recipe)
        return made if isinstance(made, Drawing) and form != "tex" else latex_of(made, recipe)
    tables = results.of_pair(recipe.pair)
    if recipe.maker == LATEX:
        return dict(typeset(tables, results.short)).get(recipe.name)
    order = [system.listed_as for system in job.pairs[0].systems]
    painter = Painter(results.evidence(recipe.pair), tables, order)
    drawn = (
        painter.on_scores() if recipe.maker == SCORES else ANALYSES[recipe.maker].figures(painter)
    )
    return next((drawing for drawing in drawn if drawing.name == recipe.name), None)


def figure(job: FigureJob, place: Place) -> None:
    layout = place.layout
    file, form = layout.figures / job.figure, job.figure.rpartition(".")[2]
    results = _results(job, layout)
    with styled(), report_outputs() as outputs:
        if (made := _made(job, results, form)) is None:
            raise UserError(
                f"{file} would be empty: the results have nothing to show in it. Check that the "
                "test set has both short and longer texts."
            )
        with outputs.file(file) as draft:
            if isinstance(made, Drawing):
                save(made.figure, draft, form)
            else:
                write_lines(draft, [made])
