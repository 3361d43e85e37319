"""The page of a diagnosis, with its figures.

A check and a study extend its template, and hand in what only they show.
"""

import base64
import hashlib
import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import pandas as pd

from shortmt.parallel import results_of, workers_for
from shortmt.report import grid
from shortmt.report.drawing import Drawing, save, styled
from shortmt.report.examples import examples
from shortmt.report.figures import MOST_LINES, ON_SCORES, Painter
from shortmt.report.folder import FIGURES, TEMPLATE, Page, asset, forms_of
from shortmt.report.latex import latex_tables
from shortmt.report.names import EDIT_TITLES
from shortmt.report.power import power_section
from shortmt.report.raters import rater_grids, raters_legend
from shortmt.report.review import IN_PAGE, order_of, worst_lines
from shortmt.report.what_to_try import limits, named, to_try
from shortmt.report.words import COUNTED_IN, accuracy_grids, phrase_grids
from shortmt.statistics.scored import Scored

Tables = Mapping[str, pd.DataFrame]
Draw = Callable[[Painter], Iterable[Drawing]]
PIECE = 1 << 14  # Characters.


@dataclass(frozen=True)
class PairReport:
    """What the page says of one language pair."""

    scored: Scored
    tables: Tables
    findings: Sequence[str]
    signatures: Mapping[str, str]
    drawings: Draw | Sequence[Draw] = ON_SCORES
    """What draws the figures. Several may work at once."""
    latex: Callable[[Tables, str], Iterable[tuple[str, str]]] = latex_tables
    content: Mapping[str, Any] = field(default_factory=dict)
    """More values of the pair's section, for a template that extends the page's."""
    line_names: Sequence[str] = ()
    """What the example browser calls each line, in place of its number."""
    failures: Sequence[str] = ()
    """The kinds of failure that were found, besides flags and edits."""
    pdf: bool = True


def add_latex(page: Page, stem: str, text: str) -> None:
    page.figures[f"{FIGURES}/{stem}.tex"] = f"{text}\n".encode()


def add_drawing(page: Page, stem: str, drawing: Drawing, pdf: bool = True) -> dict[str, str]:
    """Add a drawing's files, and return what a template shows of it."""
    for form in forms_of(pdf):
        save(drawing.figure, content := io.BytesIO(), form)
        page.figures[f"{FIGURES}/{stem}.{form}"] = content.getvalue()
    image = base64.b64encode(content.getvalue()).decode()
    return {"title": drawing.title, "caption": drawing.caption, "image": image}


def _figures(part: PairReport, draw: Draw) -> Page:
    """A page that has only some figures: their files, and what a template shows of them."""
    page, pair = Page("", {}), part.scored.pair.name
    with styled():
        drawings = draw(Painter(part.scored, part.tables))
        shown = [add_drawing(page, f"{pair}.{one.name}", one, part.pdf) for one in drawings]
    return replace(page, values={"figures": shown})


def _examples(part: PairReport) -> list[str]:
    """The data as JSON, in pieces: one emoji makes a whole string take four times the room."""
    data = examples(part.scored)
    if part.line_names:
        data["names"] = list(part.line_names)
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    # In a script element, only `<` could end the data early.
    return [text[at : at + PIECE].replace("<", "\\u003c") for at in range(0, len(text), PIECE)]


def _details(part: PairReport) -> dict[str, Any]:
    """The parts that each come from one table, which may be empty or absent."""
    tables = {name: table for name, table in part.tables.items() if len(table)}
    short, baseline = part.scored.buckets.labels[0], part.scored.pair.baseline.name
    makers: dict[str, Callable[[pd.DataFrame], Any]] = {
        "gaps": lambda table: grid.difference_grids(table, short),
        "comparisons": lambda table: grid.difference_grids(table, short),
        "power": power_section,
        "raters": lambda table: {"grids": rater_grids(table), "legend": raters_legend(table)},
        "phrases": lambda table: phrase_grids(table, baseline),
        "word_accuracy": lambda table: {
            "grids": accuracy_grids(table, short),
            "counted_in": COUNTED_IN[table["counted_in"].iloc[0]],
        },
        "review": lambda table: {"lines": worst_lines(table, IN_PAGE), "order": order_of(table)},
    }
    return {name: make(tables[name]) if name in tables else None for name, make in makers.items()}


def _text(part: PairReport) -> dict[str, Any]:
    pair, summary = part.scored.pair, part.tables["summary"]
    scores, flags = grid.score_headings(summary), grid.flag_headings(summary)
    splits = ["test", *(name for name in summary["split"].unique() if name != "test")]
    human, corpus = part.tables.get("human"), part.tables.get("corpus")
    advice = to_try(summary, part.failures)
    return {
        "pair": pair.name,
        "baseline": pair.baseline.name,
        "has_controls": any(map(pair.control, pair.systems)),
        "one_seed": any(len(system.seeds) == 1 for system in pair.systems),
        "crowded": len(pair.systems) > MOST_LINES,
        "weighted": part.scored.weights is not None,
        "findings": part.findings,
        "to_try": named(advice),
        "to_try_limits": limits(advice),
        "scores": {s: grid.grid(summary, s, scores, corpus) for s in splits} if scores else {},
        "flags": {split: grid.grid(summary, split, flags) for split in splits},
        "flags_legend": grid.flags_legend(summary),
        "human": None if human is None else grid.grid(human, "test", grid.score_headings(human)),
        "signatures": part.signatures,
        "examples": _examples(part),
        **_details(part),
    }


def _written(part: PairReport) -> Page:
    """A page that has all but the drawings."""
    page, scored = Page("", _text(part)), part.scored
    for name, text in part.latex(part.tables, scored.buckets.labels[0]):
        add_latex(page, f"{scored.pair.name}.{name}", text)
    return page


def _section(page: Page, part: PairReport) -> dict[str, Any]:
    draws = part.drawings if isinstance(part.drawings, Sequence) else [part.drawings]
    tasks = [partial(_written, part), *(partial(_figures, part, draw) for draw in draws)]
    written, *drawn = results_of(tasks, workers_for())
    for one in (written, *drawn):
        page.figures |= one.figures
    figures = [shown for one in drawn for shown in one.values["figures"]]
    return {"figures": figures, **written.values, **part.content}


def report_page(
    title: str,
    warnings: Sequence[str],
    parts: Sequence[PairReport],
    template: str = TEMPLATE,
    description: str = "",
) -> Page:
    page, script = Page(template, {}), asset("browser.js")
    page.values = {
        "title": title,
        "description": description,
        "warnings": warnings,
        "sections": [_section(page, part) for part in parts],
        "scores_legend": grid.SCORES_LEGEND,
        "edits": {name.removesuffix("_ratio"): text for name, text in EDIT_TITLES.items()},
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return page
