"""Reads what a spreadsheet program saves: a workbook in xlsx, xls or ods, or else CSV."""

import re
import zipfile
from collections.abc import Callable, Collection, Iterator
from itertools import compress

from python_calamine import CalamineError, CalamineWorkbook

from shortmt.errors import UserError
from shortmt.formats import sizes
from shortmt.formats.delimited import Cells, csv_cells, table_rows
from shortmt.formats.rows import Row
from shortmt.formats.streams import DAMAGE, Input, open_bytes
from shortmt.progress import warn_once
from shortmt.text.cleaning import clean

OLD_EXCEL = b"\xd0\xcf\x11\xe0"
MAX_CELLS = 20_000_000
XLSX_FILLED = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d+)"[^<>]*(?<!/)>(?!</)')
ODS_PART = re.compile(rb"<table:(?:covered-)?table(-row|-cell|)(?=[\s/>])([^<>]*)>")
ODS_REPEATS = re.compile(rb'number-(?:rows|columns)-repeated="(\d+)"')


Grid = list[list[str]]


def _filled_cells(xml: bytes) -> Iterator[tuple[int, int]]:
    """Yield each filled cell's column and row, which xlsx states and ods leaves to be counted."""
    from openpyxl.utils import column_index_from_string  # It is slow to import.

    for cell in XLSX_FILLED.finditer(xml):
        yield column_index_from_string(cell[1].decode()), int(cell[2])
    column = row = 0
    for part in ODS_PART.finditer(xml):
        repeats = int(found[1]) if (found := ODS_REPEATS.search(part[2])) else 1
        if part[1] != b"-cell":
            column, row = 0, row + repeats if part[1] else 0
            continue
        column += repeats
        if b"value-type=" in part[2]:
            yield column, row


def _check_size(file: Input) -> None:
    """Refuse a huge workbook: calamine allocates every cell up to the furthest filled one."""
    with zipfile.ZipFile(file.path) as book:
        parts = [part for part in book.infolist() if part.filename.endswith((".xml", ".bin"))]
        cure = "Remove what is not needed, or save it as CSV"
        sizes.check_unpacked(file, sum(part.file_size for part in parts), cure)
        for part in parts:
            width = height = 0
            for column, row in _filled_cells(book.read(part)):
                width, height = max(width, column), max(height, row)
                if width * height > MAX_CELLS:
                    raise UserError(
                        f"{file}, row {row}, column {column}: this cell makes the sheet larger "
                        f"than the limit of {MAX_CELLS:,} cells. Clear it."
                    )


def _is_old_excel(file: Input) -> bool:
    with open_bytes(file) as stream:
        return stream.peek().startswith(OLD_EXCEL)


def _shown(cell: object) -> str:
    """A cell as a spreadsheet shows it. Every number is stored with a fraction."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _sheets(file: Input) -> Iterator[tuple[str, Grid]]:
    """Yield the name and the cells of each sheet of a workbook."""
    try:
        if not _is_old_excel(file):
            _check_size(file)
        with file.path.open("rb") as content:
            book = CalamineWorkbook.from_filelike(content)
        for name in book.sheet_names:
            grid = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            yield name, [list(map(_shown, row)) for row in grid]
    except (CalamineError, *DAMAGE) as error:
        raise UserError(f"{file} cannot be read ({error}). Save it again as .xlsx.") from None


def tables_in(
    file: Input, of_text: Callable[[Input], Iterator[Cells]] = csv_cells
) -> Iterator[Iterator[Cells]]:
    """Yield the numbered rows of each sheet of a workbook, or those that `of_text` finds."""
    if _is_old_excel(file) or zipfile.is_zipfile(file.path):
        yield from (enumerate(grid, 1) for _, grid in _sheets(file))
    else:
        yield of_text(file)


def rows(file: Input, columns: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the rows below the first header that has `columns`, with their row numbers."""
    for table in tables_in(file):
        names: list[str] = []
        for number, (_, cells) in enumerate(table, 1):
            sizes.check_columns(file, number, len(cells))
            if names:
                padded = cells + [""] * len(names)
                yield number, {column: clean(padded[names.index(column)]) for column in columns}
            elif set(columns) <= set(header := [clean(cell).lower() for cell in cells]):
                names = header
        if names:
            return
    raise UserError(f"{file} has no header with the columns {' and '.join(columns)}. Restore it.")


def _table(file: Input, grid: Grid) -> list[Row]:
    # Empty columns before the table are a margin, unless the user counts columns as the sheet does.
    kept = [isinstance(file.column, int) or any(cells) for cells in zip(*grid, strict=True)]
    return list(table_rows(file, enumerate((list(compress(row, kept)) for row in grid), 1)))


def _width(grid: Grid) -> int:
    return sum(map(any, zip(*grid, strict=True)))


def _has_header(file: Input, grid: Grid) -> bool:
    plain = Input(file.path, shown_as=str(file), languages=file.languages)
    return any("1" not in row.cells for row in _table(plain, grid))


def read(file: Input) -> Iterator[Row]:
    """Read the one sheet that is not empty, or the one that follows only cover sheets."""
    grids = {name: grid for name, grid in _sheets(file) if any(map(any, grid))}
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
