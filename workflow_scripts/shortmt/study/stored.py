"""The format version of a study's folder."""

from typing import Any

from shortmt.errors import UserError
from shortmt.files import read_json, write_json
from shortmt.study.layout import Layout
from shortmt.study.receipts import FORMAT
from shortmt.study.schema import Study
from shortmt.versions import __version__


def _format_of(layout: Layout) -> int:
    """The format version of a results folder. A folder without format.json is of format 1."""
    if not layout.format.exists():
        return 1
    try:
        return int(read_json(layout.format)["format"])
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{layout.format} is damaged. Restore it, or delete it.") from None


def check_format(layout: Layout) -> None:
    if (found := _format_of(layout)) > FORMAT:
        raise UserError(
            f"{layout.folder} is of format {found}, and shortmt {__version__} reads up "
            f"to {FORMAT}. Upgrade shortmt, or give the study another name."
        )


def has_format_1_jobs(layout: Layout) -> bool:
    """Whether any of the results may be from before format 2 gave each job a receipt."""
    return layout.folder.exists() and (_format_of(layout) == 1 or layout.format_1_evidence.exists())


def write_format(layout: Layout) -> None:
    if _format_of(layout) < FORMAT:
        write_json(layout.format, {"format": FORMAT})


def study_in(stated: dict[str, Any]) -> Study:
    """Rebuild the study from provenance.json, dropping `hold_out` from pairs that do not use it."""
    pairs = {
        name: {key: value for key, value in pair.items() if key != "hold_out" or pair["corpus"]}
        for name, pair in stated["pairs"].items()
    }
    return Study.model_validate(stated | {"pairs": pairs})
