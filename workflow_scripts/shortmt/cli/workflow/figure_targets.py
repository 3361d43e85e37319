"""Figures as Snakemake's targets: which may be asked for, and when they are out of date."""

from collections.abc import Iterable
from pathlib import Path

from shortmt.errors import UserError, suggest
from shortmt.study.figures import FigureJob, report_outputs, require_figure
from shortmt.study.jobs import Job
from shortmt.study.layout import Layout
from shortmt.study.migration.format_1 import listed_figures
from shortmt.study.needs import TABLES
from shortmt.study.plan import ReportJob
from shortmt.study.receipts import Receipt
from shortmt.study.schema.study import Study
from shortmt.study.staleness import Staleness


def check_targets(study: Study, targets: Iterable[str]) -> None:
    """Refuse a figure or a table that the study cannot make, and a figure that a user has edited.

    Snakemake would name no alternative to the first, and would delete the second.
    """
    for target in map(Path, targets):
        for prefix, part in study.parts.items():
            layout = Layout.of(study.name).under(prefix)
            tables = [layout.table(name) for name in TABLES]
            if target.parent == layout.figures:
                recipe = require_figure(part, target)
                made = [target, *(layout.figures / name for name in recipe.shows(target.name))]
                of_format_1 = listed_figures(layout)
                report_outputs().check(*(p for p in made if p.exists() and p not in of_format_1))
            elif target.parent == tables[0].parent and target not in tables:
                hint = suggest(target.name, (table.name for table in tables))
                raise UserError(f"{target}: shortmt has no such table. {hint}")


def drawn_by_report(study: Study, staleness: Staleness, job: Job, receipt: Receipt | None) -> bool:
    """Whether `job` is for a figure that has no receipt, because an up-to-date report wrote it."""
    if receipt or not isinstance(job, FigureJob):
        return False
    page = staleness.layout.under(job.prefix).report
    return bool(staleness.receipts.of_output(page)) and not staleness.behind(study, [page])


def figures_changed(staleness: Staleness, job: Job, receipt: Receipt | None) -> str | None:
    """Why a job must run again although its inputs are unchanged: two stages write `figures`."""
    if receipt and isinstance(job, FigureJob) and staleness.edited(receipt):
        return "the report has drawn it since, perhaps from other results"
    if not (receipt and isinstance(job, ReportJob)):
        return None
    layout = staleness.layout.under(job.prefix)
    written = report_outputs().recorded_in(layout.figures)
    gone = next((path for path in (layout.figures, *written) if not path.exists()), None)
    return f"{gone} is missing" if gone else None
