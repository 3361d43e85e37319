"""Reads TSV and CSV files, with named or numbered columns.

In CSV a cell may stand in quotes (RFC 4180). In TSV a quote is text, as it is in any corpus,
unless it is escaped as in CSV.
"""

import csv
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import regex

from shortmt.errors import UserError
from shortmt.formats import sizes
from shortmt.formats.roles import is_header, roles_of, without_term
from shortmt.formats.rows import Row, with_id
from shortmt.formats.streams import Input
from shortmt.formats.text import raw_lines
from shortmt.text.cleaning import clean

SAMPLE_LINES = 5000
HEADER_WITHIN = 10  # The header must be in this many first rows, since a title may precede it.
QUOTED = r'"(?:[^"]++|"")*+"'
QUOTED_TSV = regex.compile(rf'(?:(?:{QUOTED}|[^"\t\n]*+)[\t\n])*+')
Cells = tuple[int, list[str]]


def delimiter_of(sample: list[str]) -> str:
    """Return the delimiter that splits the most rows into the same number of cells.

    Excel saves CSV with `;` in much of Europe. csv.Sniffer is no substitute, because the commas
    and quotes in sentences mislead it.
    """
    rows = {}
    for delimiter in "\t;,":  # The first wins a tie. The comma is last, as texts are full of them.
        quote = None if delimiter == "\t" else '"'  # In TSV, a stray one would swallow rows.
        with suppress(csv.Error):
            widths = Counter(map(len, csv.reader(sample, delimiter=delimiter, quotechar=quote)))
            if counts := [count for width, count in widths.items() if width > 1]:
                rows[delimiter] = max(counts)
    return max(rows, key=rows.__getitem__, default=",")


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(lines, SAMPLE_LINES):
        sample.append(line)
        if (size := size + len(line)) > sizes.MAX_CHARACTERS:
            break
    return sample


def csv_cells(file: Input, delimiter: str = "") -> Iterator[Cells]:
    lines = raw_lines(file, quoted_line_ends=True)
    sample, start, size = _sample(lines), 1, 0

    def within_limit() -> Iterator[str]:
        """Apply the size limit to each row, which spans lines if its cells have line breaks."""
        nonlocal size
        for line in chain(sample, lines):
            if (size := size + len(line)) > sizes.MAX_CHARACTERS + len("\r\n"):
                raise sizes.over_limit(file, start, "row")
            yield line

    delimiter = delimiter or delimiter_of(sample)
    reader = csv.reader(within_limit(), delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            yield start, cells
            start, size = reader.line_num + 1, 0
    except csv.Error as error:
        raise UserError(
            f"{file}, line {start}: the quotes do not match ({error}). Put a cell that holds a "
            "quote in quotes, and write its own quote twice."
        ) from None


def _is_quoted(file: Input, number: int, sample: list[str]) -> bool:
    """Whether lines of TSV, from its first quote on, are quoted as CSV is."""
    text = "".join(sample)
    # One stray quote shows that they are not. A full sample may end inside a cell.
    if not QUOTED_TSV.fullmatch(text, partial=len(sample) == SAMPLE_LINES):
        return False
    if '""' not in text:
        raise UserError(
            f"{file}, line {number}: its quotes may be text, or may only enclose a cell. If a "
            "spreadsheet or pandas saved it, end its name in .csv or give the format `csv`. "
            "If they are text, give the format `plain-tsv`, or save it as a workbook."
        )
    return True


def tsv_cells(file: Input) -> Iterator[Cells]:
    lines = raw_lines(file)
    for number, line in enumerate(lines, 1):
        if '"' not in line or file.format == "plain-tsv":
            yield number, line.split("\t")
        elif _is_quoted(file, number, sample := _sample(chain([line], lines))):
            yield from (row for row in csv_cells(file, "\t") if row[0] >= number)
            return
        else:
            yield from enumerate((one.split("\t") for one in chain(sample, lines)), number)


def _header(file: Input, first: list[Cells]) -> int | None:
    """Return the header row's index, or None. Only titles, of one cell each, may precede it."""
    for index, (_, cells) in enumerate(first):
        names = [name for name in (clean(cell).lower() for cell in cells) if name]
        if isinstance(file.column, str):
            if file.column.lower() in names:
                return index
        elif is_header(list(map(without_term, names)) if file.has_terms else names, file.languages):
            return index
        elif not index and len(cells) == 1 and names and roles_of(names[0]):
            return 0
        if len(names) > 1:
            return index if isinstance(file.column, str) else None
    return 0 if isinstance(file.column, str) else None


def table_rows(file: Input, every: Iterator[Cells]) -> Iterator[Row]:
    """Name the cells of numbered rows after their header, if they have one."""
    first = []
    for line, cells in islice(every, HEADER_WITHIN):  # Later rows must be equally wide.
        sizes.check_columns(file, line, len(cells))
        first.append((line, cells))
    header = _header(file, first) if first else None
    width = len(first[header][1]) if header is not None else 0
    width = width or next((len(cells) for _, cells in first if "".join(cells).strip()), 1)
    names = [str(number) for number in range(1, width + 1)]
    if header is not None:
        for index, name in enumerate(map(clean, first[header][1])):
            names[index] = name if name and name not in names else f"column {index + 1}"
        del first[: header + 1]
    for line, cells in chain(first, every):
        if not "".join(cells).strip():
            if width == 1:  # A blank row is an empty segment only in a one-column table.
                yield Row(line, {names[0]: ""})
        elif len(cells) != width:
            # Otherwise a delimiter inside a text would silently shift the columns.
            raise UserError(
                f"{file}, line {line}: {len(cells)} columns, where the lines before have {width}. "
                "Remove or quote the delimiter inside the text, or add the missing column."
            )
        else:
            yield with_id(line, dict(zip(names, cells, strict=True)))


def read_tsv(file: Input) -> Iterator[Row]:
    return table_rows(file, tsv_cells(file))


def read_csv(file: Input) -> Iterator[Row]:
    return table_rows(file, csv_cells(file))
