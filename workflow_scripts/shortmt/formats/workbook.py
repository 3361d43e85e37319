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


def _width(grid: Iterable[Sequence[object]]) -> int:
    return sum(map(any, zip(*grid, strict=True)))


def _has_header(file: Input, grid: Iterable[Sequence[object]]) -> bool:
    plain = Input(file.path, shown_as=str(file), languages=file.languages)
    return any("1" not in row.cells for row in _table(plain, grid))


def read(file: Input) -> Iterator[Row]:
    """Read the one sheet that is not empty, or the one that follows only cover sheets."""
    from shortmt.formats.spreadsheet import sheets  # Its libraries are slow to import.

    grids = {name: grid for name, grid in sheets(file) if any(map(any, grid))}
    if not grids:
        return iter(())
    *earlier, last = grids
    for name in earlier:
        # One column that comes before a wider table's header cannot be the rest of that table.
        is_cover = _width(grids[name]) == 1 < _width(grids[last])
        if not is_cover or _has_header(file, grids[name]) or not _has_header(file, grids[last]):
            raise UserError(
                f"{file} has text on several sheets, such as '{name}' and '{last}'. Put it on "
                "one, or save the sheet that you want by itself."
            )
    if earlier:
        warn_once(f"{file}: the table is on the sheet '{last}'. The notes before it are not read.")
    return iter(_table(file, grids[last]))
