"""Recognises the files of a report from a release that kept no checksums of them."""

import re
from functools import partial
from pathlib import Path

from shortmt.formats.outputs import Outputs, written_with

# Such a release listed the names of its figures in this file, just before it wrote the page.
WRITTEN = ".written"
FIGURE = re.compile(r"\w+-\w+\.[\w.-]+\.(pdf|svg|tex)")
TITLE = re.compile(r"<title>(\w+) .* · shortmt</title>")


def listed_figures(figures: Path) -> list[Path]:
    """Return the figures that `.written` lists, or none if shortmt did not write that file."""
    if not (figures / WRITTEN).is_file():
        return []
    names = (figures / WRITTEN).read_text(errors="replace").splitlines()
    return [figures / name for name in names] if all(map(FIGURE.fullmatch, names)) else []


def kind_of_page(page: Path) -> str | None:
    """Return `Study` or `Diagnosis` if `page` is a shortmt report, and otherwise None."""
    if not page.is_file():
        return None
    with page.open(encoding="utf-8", errors="replace") as content:
        title = TITLE.search(content.read(4096))
    return title[1] if title else None


def is_of_report(path: Path, page: Path, figures: Path, kind: str) -> bool:
    if path == page:
        known = kind_of_page(page) == kind
    else:  # Snakemake removes a study's page before it is made again.
        known = path in listed_figures(figures) and kind_of_page(page) in (kind, None)
    # Only shortmt writes to a study's folder, and copying reorders its file times, so the times are
    # checked only for a diagnosis.
    return known and (kind == "Study" or written_with(path, figures / WRITTEN, ""))


def report_outputs(page: Path, figures: Path) -> Outputs:
    """The writer of a study's report and figures, which also knows those of such a release."""
    earlier = partial(is_of_report, page=page, figures=figures, kind="Study")
    return Outputs("run", "Give the study another `name`", unrecorded=earlier)
