"""The format version of a study's folder."""

from shortmt import __version__
from shortmt.errors import UserError
from shortmt.files import read_json, write_json
from shortmt.study.layout import Layout

# Raise it only with a migration, and add a folder of the new format to tests/stored.
FORMAT = 1


def check_format(layout: Layout) -> None:
    """A folder that does not say is of format 1."""
    if not layout.format.exists():
        return
    try:
        found = read_json(layout.format)
        newer = found["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{layout.format} is damaged. Restore it, or delete it.") from None
    if newer:
        raise UserError(
            f"{layout.folder} is of format {found['format']}, and shortmt {__version__} reads up "
            f"to {FORMAT}. Upgrade shortmt, or give the study another name."
        )


def write_format(layout: Layout) -> None:
    if not layout.format.exists():
        write_json(layout.format, {"format": FORMAT})
