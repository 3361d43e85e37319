"""Makes any of the papers' tables and figures by its name, and gives its LaTeX."""

from collections.abc import Callable

from shortmt.report.drawing import Drawing
from shortmt.report.latex import floating
from shortmt.study.figures import FigureRecipe
from shortmt.study.papers import shi_tables, wan_figures, wan_tables
from shortmt.study.papers.results import Results
from shortmt.study.papers.table import PaperTable

Exhibit = PaperTable | Drawing
MAKERS: dict[str, Callable[..., Exhibit]] = {
    "wan-table1": wan_tables.examples,
    "wan-table2": wan_tables.corpus,
    "wan-table3": wan_tables.upsampling,
    "wan-table4": wan_tables.memory,
    "wan-figure1": wan_figures.neural_and_phrase_based,
    "wan-figure2": wan_figures.beam_and_alpha,
    "wan-figure3": wan_figures.errors_by_length,
    "wan-figure4": wan_figures.calibration,
    "wan-figure5": wan_figures.upsampling,
    "wan-figure6": wan_figures.uncertainty,
    "wan-figure7": wan_figures.memory,
    "shi-table1": shi_tables.top_units,
    "shi-table2": shi_tables.best_subsets,
}


def exhibit(results: Results, recipe: FigureRecipe) -> Exhibit:
    make = MAKERS[recipe.name]
    return make(results, recipe.pair) if recipe.pair else make(results)


def label(recipe: FigureRecipe) -> str:
    """Such as `Wan et al., table 3`."""
    author, _, part = recipe.name.partition("-")
    text = f"{author.title()} et al., {part[:-1]} {part[-1]}"
    return f"{text}, {recipe.pair}" if recipe.pair else text


def latex_of(made: Exhibit, recipe: FigureRecipe) -> str:
    if isinstance(made, PaperTable):
        return made.latex(recipe.stem)
    picture = rf"\includegraphics[width=\linewidth]{{{recipe.stem}.pdf}}"
    return floating("figure", recipe.stem, made.caption, [picture])
