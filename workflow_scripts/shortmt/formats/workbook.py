"""Reads a sheet of a workbook as a table: xlsx, xls or ods."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from shortmt.errors import UserError
from shortmt.formats.delimited import table_rows
from shortmt.formats.streams import Input
from shortmt.formats.text import Row
from shortmt.progress import warn_once


def _shown(cell: object) -> str:
    """A cell as a spreadsheet shows it. Every number is stored with a fraction."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _table(file: Input, grid: Iterable[Sequence[object]]) -> list[Row]:
    rows = [list(map(_shown, row)) for row in grid]
    # Empty columns before the table are a margin, unless the user counts columns as the sheet does.
    kept = [isinstance(file.column, int) or any(cells) for cells in zip(*rows, strict=True)]
    return list(table_rows(file, enumerate((list(compress(row, kept)) for row in rows), 1)))


def read(file: Input) -> Iterator[Row]:
    """Read the one sheet that has a header or, if none has, the one that is not empty."""
    from shortmt.formats.spreadsheet import sheets  # Its libraries are slow to import.

    grids = {name: grid for name, grid in sheets(file) if any(map(any, grid))}
    plain = Input(file.path, shown_as=str(file), languages=file.languages)
    headed = [
        n for n, grid in grids.items() if any("1" not in r.cells for r in _table(plain, grid))
    ]
    if len(tables := headed or list(grids)) > 1:
        raise UserError(
            f"{file} has text on several sheets, such as '{tables[0]}' and '{tables[1]}'. Put it "
            "on one, or save the sheet that you want by itself."
        )
    name = next(iter(tables), None)
    if len(grids) > 1:
        warn_once(f"{file}: of its {len(grids)} sheets, only '{name}' has a header, and is read.")
    return iter(_table(file, grids[name]) if name else ())
