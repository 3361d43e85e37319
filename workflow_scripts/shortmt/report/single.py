"""The `figure` stage: writes one figure or LaTeX table, exactly as the report does."""

from shortmt.errors import UserError
from shortmt.files import write_lines
from shortmt.registry import ANALYSES
from shortmt.report.drawing import Drawing, save, styled
from shortmt.report.earlier import report_outputs
from shortmt.report.figures import Painter
from shortmt.report.latex import latex_tables
from shortmt.report.papers.exhibits import exhibit, latex_of
from shortmt.report.papers.results import Results
from shortmt.study.figures import LATEX, PAPERS, SCORES, FigureJob, Recipe
from shortmt.study.place import Place
from shortmt.tsv import read_table


def _made(results: Results, recipe: Recipe, form: str) -> Drawing | str | None:
    """The drawing or the LaTeX, or None if the results have nothing to show in it."""
    if recipe.maker == PAPERS:
        made = exhibit(results, recipe)
        return made if isinstance(made, Drawing) and form != "tex" else latex_of(made, recipe)
    tables = results.of_pair(recipe.pair)
    if recipe.maker == LATEX:
        return dict(latex_tables(tables, results.short)).get(recipe.name)
    painter = Painter(results.evidence(recipe.pair), tables)
    drawn = (
        painter.on_scores() if recipe.maker == SCORES else ANALYSES[recipe.maker].figures(painter)
    )
    return next((drawing for drawing in drawn if drawing.name == recipe.name), None)


def run(job: FigureJob, place: Place) -> None:
    layout, recipe = place.layout, job.recipe
    file, form = layout.figures / job.figure, job.figure.rpartition(".")[2]
    tables = {name: read_table(layout.table(name)) for name in recipe.tables}
    results = Results(layout, job.pairs, job.buckets, job.statistics, tables)
    with styled(), report_outputs(layout.report, layout.figures) as outputs:
        if (made := _made(results, recipe, form)) is None:
            raise UserError(
                f"{file} would be empty: {layout.table(recipe.tables[0])} has nothing to show in "
                "it. Check that the test set has both short and longer texts."
            )
        with outputs.file(file) as draft:
            if isinstance(made, Drawing):
                save(made.figure, draft, form)
            else:
                write_lines(draft, [made])
