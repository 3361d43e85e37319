"""A check's page, which extends a diagnosis's."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from shortmt.evaluation.checking.display import (
    LEGEND,
    LENGTH_LEGEND,
    crossed_grids,
    grids,
    worst_strings,
)
from shortmt.evaluation.checking.tables import CONSISTENCY, FAILURE, ScoredVariants, other_failures
from shortmt.evaluation.checking.variants import VARIANTS
from shortmt.report.drawing import Drawing, error_bars
from shortmt.report.figures import Painter
from shortmt.report.folder import Page
from shortmt.report.page import PairReport, Tables, report_page
from shortmt.text.buckets import ALL
from shortmt.tsv import rows_where

STRINGS_IN_PAGE = 12


def _drawings(painter: Painter) -> Iterator[Drawing]:
    titles = {
        FAILURE: "failure rate (lower is better)",
        CONSISTENCY: "consistency (higher is better)",
    }
    rows = painter.rows("summary", bucket=ALL)
    names = [name for name in VARIANTS if name in set(rows["variant"])]
    figure, panels = painter.panels(1, 2, height=1 + 0.22 * len(names))
    for axes, (metric, title) in zip(panels, titles.items(), strict=True):
        for index, system in enumerate(painter.systems):
            own = rows_where(rows, metric=metric, system=system)
            own = own.set_index("variant").loc[names]
            places = np.arange(len(names)) + 0.6 * ((index + 0.5) / len(painter.systems) - 0.5)
            axes.errorbar(own["mean"], places, xerr=error_bars(own), ls="", **painter.style(system))
        axes.set(title=title, xlim=(-2, 102), ylim=(len(names) - 0.5, -0.5), xlabel="percent")
        axes.set_yticks(range(len(names)), names)
    caption = "Each variant is made only of the strings that it applies to."
    yield Drawing("by-variant", "By variant", caption, painter.finish(figure, rows))
    figure = painter.by_bucket(painter.rows("summary", variant=ALL), "metric", titles, "percent")
    yield Drawing("by-length", "By length", f"Over all variants. {LENGTH_LEGEND}", figure)
    yield from painter.on_scores()


def check_page(
    scored: ScoredVariants,
    tables: Tables,
    findings: Sequence[str],
    warnings: Sequence[str],
    settings: Mapping[str, Any],
) -> Page:
    """`settings` has each system's, by its name."""
    summary, segments = tables["summary"], tables["segments"]
    signatures = {name: json.dumps(own, ensure_ascii=False) for name, own in settings.items()}
    part = PairReport(
        scored,
        {"summary": summary},
        findings,
        signatures | scored.scorer.signatures(),
        _drawings,
        content={
            "grids": grids(summary),
            "crossed": crossed_grids(summary),
            "legend": f"{LEGEND} {LENGTH_LEGEND}",
            "worst": worst_strings(segments, tables["review"], STRINGS_IN_PAGE),
            "several": len(settings) > 1,
        },
        line_names=[f"String {case.number} · {case.variant.name}" for case in scored.cases],
        failures=other_failures(segments),
    )
    template = "evaluation/checking/page.html"
    return report_page(f"Check of {scored.pair.name}", warnings, [part], template)
