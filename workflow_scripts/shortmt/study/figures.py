"""Which figures and LaTeX tables a study has, and the job that makes one of them alone."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from shortmt.errors import UserError, suggest
from shortmt.registry import ANALYSES
from shortmt.study.buckets import Buckets
from shortmt.study.layout import Layout
from shortmt.study.plan import PairPlan, SummingJob, plan, runs, training_records
from shortmt.study.schema import Study
from shortmt.study.settings import Statistics

PICTURES, TYPESET = ("svg", "pdf"), ("tex",)
# What makes a file, if no analysis does.
SCORES, LATEX, PAPERS = "scores:", "latex:", "papers:"


class Recipe(NamedTuple):
    """How a figure or a LaTeX table is made."""

    maker: str
    """The name of an analysis, or else `SCORES`, `LATEX` or `PAPERS`."""
    pair: str
    """Empty if it shows all pairs."""
    name: str
    forms: tuple[str, ...]
    tables: tuple[str, ...]
    lacks: str = ""
    """What the study would need for it, if it cannot be made."""

    @property
    def stem(self) -> str:
        return f"{self.pair}.{self.name}" if self.pair else self.name

    def shows(self, file: str) -> list[str]:
        """The picture that `file` includes, if it is a figure's LaTeX."""
        return [f"{self.stem}.pdf"] * (file.endswith(".tex") and "pdf" in self.forms)


def _of_a_pair(study: Study, pair: PairPlan) -> Iterator[Recipe]:
    scoring = study.scoring
    for name, table, lacks in (
        ("ter-by-length", "summary", ""),
        ("error-types", "summary", ""),
        ("meaning-by-length", "summary", "`scoring.semantic`" * (not scoring.runs_a_model)),
        ("semantic-flags", "summary", "`scoring.semantic`" * (not scoring.semantic)),
        ("gaps", "gaps", ""),
        ("changes", "comparisons", "a second system" * (len(pair.systems) < 2)),
        ("word-accuracy", "word_accuracy", ""),
    ):
        yield Recipe(SCORES, pair.name, name, PICTURES, (table,), lacks)
    for name, tables, lacks in (
        ("corpus", ("corpus",), ""),
        ("gaps", ("gaps",), ""),
        ("short-texts.test", ("summary", "comparisons"), ""),
        (
            "short-texts.test-paper",
            ("summary",),
            "a `combined` split `test-paper`" * ("test-paper" not in pair.combined),
        ),
    ):
        yield Recipe(LATEX, pair.name, name, TYPESET, tables, lacks)


def of_papers(pairs: Sequence[PairPlan]) -> Iterator[Recipe]:
    """The tables and figures of Wan et al. (2022) and Shi et al. (2016), in the papers' order."""
    # The LaTeX of a figure is a float with its caption.
    drawn = (*PICTURES, *TYPESET)

    def table(name: str, *tables: str) -> Recipe:
        return Recipe(PAPERS, "", name, TYPESET, tables)

    def edits(number: int, system: str) -> Recipe:
        lacks = f"the system `{system}`" * all(system not in pair.names for pair in pairs)
        return Recipe(PAPERS, "", f"wan-figure{number}", drawn, ("summary", "comparisons"), lacks)

    def by_length(number: int) -> Iterator[Recipe]:
        return (Recipe(PAPERS, p.name, f"wan-figure{number}", drawn, ("summary",)) for p in pairs)

    def analysed(number: int, analysis: str) -> Iterator[Recipe]:
        for pair in pairs:
            # Which point of a grid will be the baseline is not known yet.
            points = pair.grids.get(pair.baseline.listed_as, [pair.baseline])
            lacks = f"the analysis `{analysis}`" * all(analysis not in p.analyses for p in points)
            yield Recipe(PAPERS, pair.name, f"wan-figure{number}", drawn, ("analyses",), lacks)

    yield from (Recipe(PAPERS, pair.name, "wan-table1", TYPESET, ()) for pair in pairs)
    yield from by_length(1)
    yield table("wan-table2", "corpus")
    yield from analysed(2, "sweep")
    yield from by_length(3)
    for pair, recipe in zip(pairs, analysed(4, "calibration"), strict=True):
        tables = ("summary", "corpus", *(() if recipe.lacks else recipe.tables))
        is_blank = recipe.lacks and "upsample" not in pair.names
        lacks = f"the system `upsample` or {recipe.lacks}" if is_blank else ""
        yield recipe._replace(tables=tables, lacks=lacks)
    yield table("wan-table3", "summary", "comparisons", "corpus")
    yield edits(5, "upsample")
    yield from analysed(6, "uncertainty")
    yield table("wan-table4", "summary", "comparisons", "corpus")
    yield edits(7, "tm")
    is_probed = any("probe" in system.analyses for pair in pairs for system in pair.systems)
    yield from (table(f"shi-table{n}", *("probe", "corpus") * is_probed) for n in (1, 2))


def recipes(study: Study) -> dict[str, Recipe]:
    """Each file that the folder `figures` of one part of a study can hold, by its name."""
    pairs, found = plan(study, study.analyses), list[Recipe]()
    for pair, fully in zip(pairs, plan(study, list(ANALYSES)), strict=True):
        found += _of_a_pair(study, pair)
        for name, analysis in ANALYSES.items():
            drawn = analysis.figure_tables(study, pair)
            for figure, tables in (analysis.figure_tables(study, fully) | drawn).items():
                lacks = f"the analysis `{name}`" * (figure not in drawn)
                found.append(Recipe(name, pair.name, figure, PICTURES, tables, lacks))
    found += of_papers(pairs)
    return {f"{recipe.stem}.{form}": recipe for recipe in found for form in recipe.forms}


def require_figure(study: Study, file: Path) -> Recipe:
    """Raise `UserError` unless that part of the study can make this file of its `figures`."""
    known = recipes(study)
    if file.name not in known:
        possible = [name for name, recipe in known.items() if not recipe.lacks]
        stems = sorted({name.rpartition(".")[0] for name in possible})
        raise UserError(
            f"{file}: the study has no such figure. {suggest(file.name, possible)}\n"
            f"It has these, as .svg and .pdf or as .tex: {', '.join(stems)}."
        )
    if lacks := known[file.name].lacks:
        raise UserError(f"{file} needs {lacks}. Add that to the study, and run it again.")
    return known[file.name]


class FigureJob(SummingJob):
    """Makes one file of `figures`, exactly as the report does."""

    version = 1
    figure: str
    recipe: Recipe
    pairs: list[PairPlan]
    buckets: Buckets
    statistics: Statistics

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        recipe, pairs = recipes(study)[wildcards.figure], plan(study, study.analyses)
        return {
            "recipe": recipe,
            "pairs": [pair for pair in pairs if recipe.pair in ("", pair.name)],
            "buckets": study.buckets,
            "statistics": study.statistics,
        }

    def inputs(self, layout: Layout) -> list[Path]:
        layout, recipe = layout.under(self.prefix), self.recipe
        files = [layout.table(name) for name in recipe.tables]
        is_example = recipe.name == "wan-table1"
        if recipe.maker == LATEX or (set(recipe.tables) <= {"corpus"} and not is_example):
            return files
        files += (layout.data(pair.name).prepared for pair in self.pairs)
        files += [layout.table("grid")] * any(pair.grids for pair in self.pairs)
        if recipe.maker in ANALYSES:
            files += ANALYSES[recipe.maker].report_inputs(layout, self.pairs[0])
        if recipe.maker == PAPERS and "summary" in recipe.tables:  # For the caveats.
            files += training_records(self.pairs, layout)
        files += (layout.figures / name for name in recipe.shows(self.figure))
        for pair, system, seed in runs(self.pairs) if is_example else ():
            run = layout.run(pair.name, system.name, seed)
            files += (run.hypotheses("test"), *map(run.records, system.splits))
        return list(dict.fromkeys(files))
