"""A study's page: a diagnosis's, with the advice, the claims, the analyses and the papers."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from shortmt.metrics.registry import Scoring
from shortmt.report.drawing import Drawing, styled
from shortmt.report.figures import Painter
from shortmt.report.findings import findings, human_floor
from shortmt.report.folder import Page
from shortmt.report.latex import floating, latex_tables, tabular
from shortmt.report.page import PairReport, Tables, add_drawing, add_latex, report_page
from shortmt.statistics.tables import build
from shortmt.statistics.texts import against_first_reference
from shortmt.study.analysis_base import ANALYSES
from shortmt.study.figures import FigureRecipe, of_papers
from shortmt.study.papers import shi_tables, wan_figures, wan_tables
from shortmt.study.papers.likeness import beside_the_paper
from shortmt.study.papers.results import PaperTable, Results
from shortmt.study.reporting.advice import advice_grid, advice_text, points_grids
from shortmt.study.schema.study import study_in
from shortmt.text.buckets import ALL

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


def drawings(painter: Painter) -> Iterator[Drawing]:
    yield from painter.on_scores()
    for analysis in ANALYSES.values():
        yield from analysis.figures(painter)


def typeset(tables: Tables, short: str) -> Iterator[tuple[str, str]]:
    """Each LaTeX table of one pair that can be made from `tables`, with its name."""
    if (corpus := tables.get("corpus")) is not None:
        sizes = corpus.set_index(["split", "bucket"])
        wanted = {split: (split, ALL) for split in corpus["split"].unique() if ":" not in split}
        wanted["test, short"] = ("test", short)
        rows = [
            [name, *(f"{sizes[c][key]:,}" for c in ("segments", "tokens"))]
            for name, key in wanted.items()
        ]
        yield "corpus", tabular([["Split", "Segments", "Source tokens"], *rows])
    yield from latex_tables(tables, short)


def _content(tables: Tables) -> dict[str, Any]:
    """What the template adds to a pair's section. A study may lack any of these tables."""
    advice, points, claims, memory = map(tables.get, ("advice", "grid", "claims", "memory"))
    of_analyses = (analysis.grids(tables) for analysis in ANALYSES.values())
    return {
        "advice": [] if advice is None else list(advice_text(advice)),
        "choices": None if advice is None else advice_grid(advice),
        "grid": {} if points is None else points_grids(points),
        "claims": [] if claims is None else claims.to_dict("records"),
        "memory": [] if memory is None else memory[memory["bucket"] == ALL].to_dict("records"),
        "analyses": {title: grid for grids in of_analyses for title, grid in grids.items()},
    }


def _part(
    results: Results, pair: str, scoring: Scoring, signatures: Mapping[str, str]
) -> PairReport:
    evidence, tables = results.evidence(pair), results.of_pair(pair)
    said = findings(evidence, tables["comparisons"], tables["gaps"])
    said += beside_the_paper(tables["summary"], tables["corpus"])
    for analysis in ANALYSES.values():
        said += analysis.findings(evidence, tables)
    if floor := against_first_reference(evidence, scoring):
        tables["human"] = build("summary", [floor])
        said += human_floor(floor)
    return PairReport(evidence, tables, said, signatures, drawings, typeset, _content(tables))


def exhibit(results: Results, recipe: FigureRecipe) -> Exhibit:
    make = MAKERS[recipe.name]
    return make(results, recipe.pair) if recipe.pair else make(results)


def _label(recipe: FigureRecipe) -> str:
    """Such as `Wan et al., table 3`."""
    author, _, part = recipe.name.partition("-")
    text = f"{author.title()} et al., {part[:-1]} {part[-1]}"
    return f"{text}, {recipe.pair}" if recipe.pair else text


def latex_of(made: Exhibit, recipe: FigureRecipe) -> str:
    if isinstance(made, PaperTable):
        return made.latex(recipe.stem)
    picture = rf"\includegraphics[width=\linewidth]{{{recipe.stem}.pdf}}"
    return floating("figure", recipe.stem, made.caption, [picture])


def _papers(page: Page, results: Results) -> Iterator[dict[str, Any]]:
    """Add the papers' tables and figures, and yield what the template shows of each."""
    for recipe in of_papers(results.pairs):
        entry: dict[str, Any] = {"stem": recipe.stem, "lacks": recipe.lacks}
        if not recipe.lacks:
            made = exhibit(results, recipe)
            add_latex(page, recipe.stem, latex_of(made, recipe))
            if isinstance(made, Drawing):
                entry["figure"] = add_drawing(page, recipe.stem, made)
            else:
                entry["table"] = made
        yield entry | {"label": _label(recipe)}


def study_page(results: Results, provenance: Mapping[str, Any]) -> Page:
    study, pairs = study_in(provenance["study"]), provenance["pairs"]
    parts = [_part(results, one, study.scoring, pairs[one]["signatures"]) for one in results.names]
    title, template = f"Study {study.name}", "study/reporting/page.html"
    page = report_page(title, provenance["warnings"], parts, template, study.description)
    with styled():
        page.values["papers"] = list(_papers(page, results))
    return page
