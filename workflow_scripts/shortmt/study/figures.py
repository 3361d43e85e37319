"""Which figures and LaTeX tables a study has, and the job that makes one of them alone."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from shortmt.errors import UserError, suggest
from shortmt.formats.outputs import Outputs
from shortmt.formats.prepared import HeldOut
from shortmt.statistics.paper import PAPERS_SPLIT
from shortmt.statistics.plans import BASELINE, PairPlan
from shortmt.statistics.settings import Advice, Statistics
from shortmt.study.analysis_base import ANALYSES
from shortmt.study.layout import Layout
from shortmt.study.needs import for_choosing, inputs_of, shown_in, trainings_behind
from shortmt.study.plan import SummingJob, plan
from shortmt.study.schema.study import Study
from shortmt.text.buckets import Buckets

PICTURES, TYPESET = ("svg", "pdf"), ("tex",)
# What makes a file, if no analysis does.
SCORES, LATEX, PAPERS = "scores:", "latex:", "papers:"
EXAMPLES = "wan-table1"


def report_outputs() -> Outputs:
    """The writer of a study's page and figures."""
    return Outputs("run", "Give the study another `name`")


class FigureRecipe(NamedTuple):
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
    systems: tuple[str, ...] | None = None
    """The systems that it shows, or None for all that have rows in its tables."""
    splits: tuple[str, ...] = ("test",)
    """The splits whose scores it shows, which may be `combined` ones."""
    analysis: str = ""
    """The analysis whose rows of the table `analyses` it shows."""

    @property
    def stem(self) -> str:
        return f"{self.pair}.{self.name}" if self.pair else self.name

    def shows(self, file: str) -> list[str]:
        """The picture that `file` includes, if it is a figure's LaTeX."""
        return [f"{self.stem}.pdf"] if file.endswith(".tex") and "pdf" in self.forms else []

    def narrowed(self, pair: PairPlan) -> PairPlan:
        """The pair with only the systems, splits and analyses that this shows."""
        if self.systems is not None:
            named = (pair.baseline.listed_as if name == BASELINE else name for name in self.systems)
            pair = pair.only(set(named))
        parts = {part for split in self.splits for part in pair.combined.get(split, [split])}
        return pair.on_splits(parts)


def plotted_split(pair: PairPlan, *others: str) -> HeldOut:
    """The paper plots TER on dev. Ready-made output may lack it, and then test stands in."""
    shown = pair.only({pair.baseline.listed_as, *others}).systems
    return "dev" if all("dev" in system.splits for system in shown) else "test"


def _of_a_pair(study: Study, pair: PairPlan) -> Iterator[FigureRecipe]:
    scoring = study.scoring
    for name, table, lacks in (
        ("ter-by-length", "summary", ""),
        ("error-types", "summary", ""),
        ("meaning-by-length", "summary", "" if scoring.runs_a_model else "`scoring.semantic`"),
        ("semantic-flags", "summary", "" if scoring.semantic else "`scoring.semantic`"),
        ("gaps", "gaps", ""),
        ("changes", "comparisons", "" if len(pair.systems) > 1 else "a second system"),
        ("word-accuracy", "word_accuracy", ""),
    ):
        yield FigureRecipe(SCORES, pair.name, name, PICTURES, (table,), lacks)
    for name, tables in (
        ("corpus", ("corpus",)),
        ("gaps", ("gaps",)),
        ("short-texts.test", ("summary", "comparisons")),
    ):
        yield FigureRecipe(LATEX, pair.name, name, TYPESET, tables)
    lacks = "" if PAPERS_SPLIT in pair.combined else f"a `combined` split `{PAPERS_SPLIT}`"
    name, splits = f"short-texts.{PAPERS_SPLIT}", (PAPERS_SPLIT,)
    yield FigureRecipe(LATEX, pair.name, name, TYPESET, ("summary",), lacks, splits=splits)


def _wan_figure(pair: str, number: int, tables: tuple[str, ...], *others: str) -> FigureRecipe:
    """A figure of the baseline and `others`. Its LaTeX is a float with its caption."""
    forms = (*PICTURES, *TYPESET)
    return FigureRecipe(
        PAPERS, pair, f"wan-figure{number}", forms, tables, systems=(BASELINE, *others)
    )


def _by_length(pair: PairPlan, number: int, other: str) -> FigureRecipe:
    recipe = _wan_figure(pair.name, number, ("summary",), other)
    return recipe._replace(splits=(plotted_split(pair, other),))


def _analysed(pair: PairPlan, number: int, analysis: str, *others: str) -> FigureRecipe:
    # Which point of a grid will be the baseline is not known yet.
    points = pair.grids.get(pair.baseline.listed_as, [pair.baseline])
    lacks = "" if any(analysis in one.analyses for one in points) else f"the analysis `{analysis}`"
    recipe = _wan_figure(pair.name, number, ("analyses",), *others)
    return recipe._replace(lacks=lacks, analysis=analysis)


def _ter_and_calibration(pair: PairPlan) -> FigureRecipe:
    recipe = _by_length(pair, 4, "upsample")._replace(tables=("summary", "corpus"))
    if not (lacks := _analysed(pair, 4, "calibration").lacks):
        return recipe._replace(tables=(*recipe.tables, "analyses"), analysis="calibration")
    if "upsample" in pair.names:
        return recipe
    return recipe._replace(lacks=f"the system `upsample` or {lacks}")


def _examples(pair: PairPlan) -> FigureRecipe:
    others = [one.listed_as for one in pair.systems if one.listed_as != pair.baseline.listed_as]
    return FigureRecipe(PAPERS, pair.name, EXAMPLES, TYPESET, (), systems=(BASELINE, *others[:1]))


def of_papers(pairs: Sequence[PairPlan]) -> Iterator[FigureRecipe]:
    """The tables and figures of Wan et al. (2022) and Shi et al. (2016), in the papers' order."""

    def table(name: str, *tables: str) -> FigureRecipe:
        return FigureRecipe(PAPERS, "", name, TYPESET, tables)

    def scores(number: int, system: str) -> FigureRecipe:
        recipe = table(f"wan-table{number}", "summary", "comparisons", "corpus")
        return recipe._replace(systems=(BASELINE, system), splits=("test", PAPERS_SPLIT))

    def edits(number: int, system: str) -> FigureRecipe:
        lacks = "" if any(system in pair.names for pair in pairs) else f"the system `{system}`"
        return _wan_figure("", number, ("summary", "comparisons"), system)._replace(lacks=lacks)

    yield from map(_examples, pairs)
    yield from (_by_length(pair, 1, "pbsmt") for pair in pairs)
    yield table("wan-table2", "corpus")
    yield from (_analysed(pair, 2, "sweep") for pair in pairs)
    yield from (_wan_figure(pair.name, 3, ("summary",)) for pair in pairs)
    yield from map(_ter_and_calibration, pairs)
    yield scores(3, "upsample")
    yield edits(5, "upsample")
    yield from (_analysed(pair, 6, "uncertainty", "tm") for pair in pairs)
    yield scores(4, "tm")
    yield edits(7, "tm")
    is_probed = any("probe" in system.analyses for pair in pairs for system in pair.systems)
    tables = ("probe", "corpus") if is_probed else ()
    yield from (table(f"shi-table{n}", *tables) for n in (1, 2))


def recipes(study: Study) -> dict[str, FigureRecipe]:
    """Each file that the folder `figures` of one part of a study can hold, by its name."""
    pairs, found = plan(study, study.analyses), list[FigureRecipe]()
    for pair, fully in zip(pairs, plan(study, list(ANALYSES)), strict=True):
        found += _of_a_pair(study, pair)
        for name, analysis in ANALYSES.items():
            drawn = analysis.figure_tables(study, pair)
            for figure, tables in (analysis.figure_tables(study, fully) | drawn).items():
                lacks = "" if figure in drawn else f"the analysis `{name}`"
                named = analysis.figure_systems(pair, figure)
                shown = None if named is None else tuple(named), analysis.drawn_on, name
                found.append(FigureRecipe(name, pair.name, figure, PICTURES, tables, lacks, *shown))
    found += of_papers(pairs)
    return {f"{recipe.stem}.{form}": recipe for recipe in found for form in recipe.forms}


def require_figure(study: Study, file: Path) -> FigureRecipe:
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
    """Makes one file of `figures`, exactly as the report does.

    It reads no table, since a table waits for all its runs. It computes the rows that it shows.
    """

    version = 2
    figure: str
    recipe: FigureRecipe
    pairs: list[PairPlan]
    buckets: Buckets
    statistics: Statistics
    advice: Advice = Advice()

    @classmethod
    def settings(cls, study: Study, wildcards: Any) -> dict[str, Any]:
        recipe, pairs = recipes(study)[wildcards.figure], plan(study, study.analyses)
        shown = [pair for pair in pairs if recipe.pair in ("", pair.name)]
        return {"recipe": recipe, "pairs": shown, "advice": study.advice}

    def rows_of(self, table: str, pair: PairPlan) -> PairPlan:
        """What the figure's rows of one table come from."""
        pair = self.recipe.narrowed(pair)
        if table == "analyses":
            systems = [one.with_analyses([self.recipe.analysis]) for one in pair.systems]
            pair = pair.model_copy(update={"systems": systems})
        return shown_in(table, pair)

    def shown(self, pair: PairPlan) -> PairPlan:
        """The pair as the figure shows it."""
        narrowed = self.recipe.narrowed(pair)
        if self.recipe.systems is not None:
            return narrowed
        rows = (self.rows_of(table, pair) for table in self.recipe.tables)
        return narrowed.only({one.listed_as for own in rows for one in own.systems})

    def choosing(self, pair: PairPlan) -> PairPlan:
        """What the choice of the shown grids' points rests on."""
        return for_choosing(pair, self.shown(pair).grids)

    def _inputs_of(self, pair: PairPlan, layout: Layout) -> Iterator[Path]:
        recipe, shown = self.recipe, self.shown(pair)
        for table in recipe.tables:
            yield from inputs_of(table, self.rows_of(table, pair), layout)
        yield from inputs_of("grid", self.choosing(pair), layout)
        if recipe.maker in ANALYSES:
            yield from ANALYSES[recipe.maker].report_inputs(layout, shown)
        if recipe.maker == PAPERS and shown.systems:
            yield layout.data(pair.name).prepared
            yield from trainings_behind(shown, layout)  # For the caveats.
        for system, seed in shown.runs if recipe.name == EXAMPLES else ():
            run = layout.run(pair.name, system.name, seed)
            yield from (run.hypotheses("test"), run.records("test"))

    def inputs(self, layout: Layout) -> list[Path]:
        layout = layout.under(self.prefix)
        files = [file for pair in self.pairs for file in self._inputs_of(pair, layout)]
        files += (layout.figures / name for name in self.recipe.shows(self.figure))
        return list(dict.fromkeys(files))
