"""Writes the report, which is one HTML file that needs no network, and the files in `figures/`."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from shortmt.files import text_writer, write_lines
from shortmt.formats.outputs import Outputs
from shortmt.report import grid
from shortmt.report.drawing import STYLE as STYLE
from shortmt.report.drawing import save
from shortmt.report.drawing import styled as styled
from shortmt.report.earlier import WRITTEN, listed_figures, report_outputs
from shortmt.report.examples import examples
from shortmt.report.figures import MOST_LINES, Drawing, Painter
from shortmt.report.latex import latex_tables
from shortmt.report.names import EDIT_TITLES
from shortmt.report.power import power_section
from shortmt.report.raters import rater_grids, raters_legend
from shortmt.report.review import IN_PAGE, order_of, worst_lines
from shortmt.report.what_to_try import limits, named, to_try
from shortmt.report.words import COUNTED_IN, accuracy_grids, phrase_grids
from shortmt.statistics.scored import Scored
from shortmt.study.figures import of_papers
from shortmt.study.papers.exhibits import exhibit, label, latex_of
from shortmt.study.papers.results import Results
from shortmt.study.reporting.advice import advice_grid, advice_text, points_grids
from shortmt.study.reporting.analyses import analysis_grids
from shortmt.text.buckets import ALL
from shortmt.versions import __version__

ASSETS = files("shortmt.report") / "assets"


@dataclass(frozen=True)
class Lead:
    """What a command adds to a pair's part of the page."""

    template: str
    """A file of `assets`, which is shown after the warnings and reads `content`."""
    content: Mapping[str, Any]
    links: Mapping[str, str]
    """The titles of the template's sections, by their ids."""
    drawings: Callable[[Painter], Iterator[Drawing]]
    line_names: Sequence[str]
    """What the example browser calls each line."""
    failures: Sequence[str]
    """The kinds of failure that were found, besides flags and edits."""


@dataclass(frozen=True)
class Part:
    """What the report says of one language pair."""

    scored: Scored
    tables: Mapping[str, pd.DataFrame]
    findings: Sequence[str]
    signatures: Mapping[str, str]
    lead: Lead | None = None


def _saved(drawing: Drawing, folder: Path, stem: str, outputs: Outputs) -> dict[str, str]:
    """Write a figure's files, and return what the page shows of it."""
    for form in ("pdf", "svg"):
        with outputs.file(folder / f"{stem}.{form}") as draft:
            save(drawing.figure, draft, form)
    image = base64.b64encode(draft.read_bytes()).decode()
    return {"title": drawing.title, "caption": drawing.caption, "image": image}


def _draw(part: Part, folder: Path, outputs: Outputs) -> Iterator[dict[str, str]]:
    pair = part.scored.pair.name
    for name, text in latex_tables(part.tables, part.scored.buckets.labels[0]):
        with outputs.file(folder / f"{pair}.{name}.tex") as draft:
            write_lines(draft, [text])
    painter = Painter(part.scored, part.tables)
    for drawing in chain(part.lead.drawings(painter) if part.lead else (), painter.all()):
        yield _saved(drawing, folder, f"{pair}.{drawing.name}", outputs)


def _papers(results: Results, folder: Path, outputs: Outputs) -> Iterator[dict[str, Any]]:
    """Write the papers' tables and figures, and yield what the page shows of each."""
    for recipe in of_papers(results.pairs):
        entry: dict[str, Any] = {"label": label(recipe), "stem": recipe.stem, "lacks": recipe.lacks}
        if not recipe.lacks:
            made = exhibit(results, recipe)
            with outputs.file(folder / f"{recipe.stem}.tex") as draft:
                write_lines(draft, [latex_of(made, recipe)])
            if isinstance(made, Drawing):
                entry["figure"] = _saved(made, folder, recipe.stem, outputs)
            else:
                entry["table"] = made
        yield entry


def _details(part: Part) -> dict[str, Any]:
    """The parts that each come from one table, which may be empty, or absent from an old study."""
    tables = {name: table for name, table in part.tables.items() if len(table)}
    short, baseline = part.scored.buckets.labels[0], part.scored.pair.baseline.name
    makers: dict[str, Callable[[pd.DataFrame], Any]] = {
        "gaps": lambda table: grid.difference_grids(table, short),
        "comparisons": lambda table: grid.difference_grids(table, short),
        "power": power_section,
        "grid": points_grids,
        "raters": lambda table: {"grids": rater_grids(table), "legend": raters_legend(table)},
        "phrases": lambda table: phrase_grids(table, baseline),
        "word_accuracy": lambda table: {
            "grids": accuracy_grids(table, short),
            "counted_in": COUNTED_IN[table["counted_in"].iloc[0]],
        },
        "review": lambda table: {"lines": worst_lines(table, IN_PAGE), "order": order_of(table)},
    }
    return {name: make(tables[name]) if name in tables else None for name, make in makers.items()}


def _section(part: Part, figures: list[dict[str, str]]) -> dict[str, Any]:
    tables, summary = part.tables, part.tables["summary"]
    scores, corpus = grid.score_headings(summary), tables.get("corpus")
    splits = ["test", *(name for name in summary["split"].unique() if name != "test")]
    human, memory = tables.get("human"), tables.get("memory")
    return {
        "pair": part.scored.pair.name,
        "baseline": part.scored.pair.baseline.name,
        "has_controls": any(map(part.scored.pair.control, part.scored.pair.systems)),
        "findings": part.findings,
        "to_try": named(advice := to_try(summary, part.lead.failures if part.lead else ())),
        "to_try_limits": limits(advice),
        **_details(part),
        "advice": list(advice_text(tables["advice"])) if "advice" in tables else [],
        "choices": advice_grid(tables["advice"]) if "advice" in tables else None,
        "one_seed": any(len(system.seeds) == 1 for system in part.scored.pair.systems),
        "weighted": "weight" in part.scored.quality(part.scored.pair.baseline.name).columns,
        "claims": tables["claims"].to_dict("records") if "claims" in tables else [],
        "figures": figures,
        "crowded": len(part.scored.pair.systems) > MOST_LINES,
        "lead": part.lead,
        "scores": {s: grid.grid(summary, s, scores, corpus) for s in splits} if scores else {},
        "flags": {
            split: grid.grid(summary, split, grid.flag_headings(summary)) for split in splits
        },
        "flags_legend": grid.flags_legend(summary),
        "human": None if human is None else grid.grid(human, "test", grid.score_headings(human)),
        "memory": [] if memory is None else memory[memory["bucket"] == ALL].to_dict("records"),
        "analyses": analysis_grids(tables),
        "signatures": part.signatures,
        # Inside a script element only `<` could end the data early.
        "examples": json.dumps(
            examples(part.scored) | ({"names": list(part.lead.line_names)} if part.lead else {}),
            ensure_ascii=False,
            separators=(",", ":"),
        ).replace("<", "\\u003c"),
    }


def _write_page(
    path: Path,
    title: str,
    description: str,
    cautions: Sequence[str],
    sections: Sequence[Mapping[str, Any]],
    papers: Sequence[Mapping[str, Any]],
) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("shortmt.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["figure"] = grid.figure
    template, style, script = (
        (ASSETS / name).read_text(encoding="utf-8")
        for name in ("page.html", "style.css", "browser.js")
    )
    page = environment.from_string(template).generate(
        title=title,
        description=description,
        warnings=cautions,
        sections=sections,
        papers=papers,
        legends={"scores": grid.SCORES_LEGEND},
        edits={name.removesuffix("_ratio"): text for name, text in EDIT_TITLES.items()},
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=__version__,
    )
    with text_writer(path) as out:
        out.writelines(page)


def write_report(
    path: Path,
    figures: Path,
    title: str,
    description: str,
    cautions: Sequence[str],
    parts: Sequence[Part],
    outputs: Outputs | None = None,
    papers: Results | None = None,
) -> None:
    """Write the page and its figures, and remove the figures that only an earlier report had.

    `outputs` holds other files that must appear together with these. With `papers`, a
    study's results are also shown in the papers' layouts.
    """
    outputs = outputs or report_outputs(path, figures)
    listed = listed_figures(figures)
    with outputs:
        outputs.check(path)
        outputs.discard(*outputs.recorded_in(figures), *listed)
        with styled():
            sections = [_section(part, list(_draw(part, figures, outputs))) for part in parts]
            exhibits = list(_papers(papers, figures, outputs)) if papers else []
        with outputs.file(path) as draft:
            _write_page(draft, title, description, cautions, sections, exhibits)
    if listed:
        (figures / WRITTEN).unlink()
