"""Pairs the segments of several files: by their keys, then by their sources, then by position."""

import html
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from shortmt.errors import UserError
from shortmt.formats import plurals
from shortmt.formats.columns import Cell
from shortmt.formats.columns import column as read_column
from shortmt.formats.plurals import Form
from shortmt.formats.registry import FORMATS, format_of
from shortmt.formats.roles import TEXT_ROLES, Codes, Role
from shortmt.formats.streams import Input
from shortmt.progress import warn_once
from shortmt.spool import Spool
from shortmt.text.cleaning import clean

BLANK_ROWS_IN_MEMORY = 256
SHOWN = 40  # The characters of a text that a message quotes.


Key = tuple[str | None, int]
Messages = dict[Key, list[Cell]]


class Column:
    def __init__(self, file: Input, role: Role, languages: Codes) -> None:
        self.file, self.role = file, role
        rest = read_column(file, role, languages)
        self.first = next(rest, None)
        self.cells: Iterable[Cell] = chain([self.first] if self.first else [], rest)

    @property
    def family(self) -> str:
        return FORMATS[format_of(self.file)].keys or format_of(self.file)

    def shares_file(self, other: "Column") -> bool:
        return (self.file.path, self.file.member) == (other.file.path, other.file.member)


def _messages(cells: Iterable[Cell]) -> Messages:
    """Each message's plural forms, by its key and by how often that key has come before."""
    seen: Counter[tuple[str | None, str | None]] = Counter()
    found: Messages = {}
    for cell in cells:
        name = cell.key, cell.form and cell.form.name
        seen[name] += 1
        found.setdefault((cell.key, seen[name]), []).append(cell)
    return found


def _refuse_missing(columns: Sequence[Column], found: Sequence[Messages]) -> None:
    for index in range(1, len(columns)):
        for a, b in ((0, index), (index, 0)):
            if key := next((key for key in found[a] if key not in found[b]), None):
                raise UserError(
                    f"{columns[a].file}, line {found[a][key][0].line}: {columns[b].file} has no "
                    f"segment {key[0]} ({len(found[a]):,} segments against {len(found[b]):,}). "
                    "Add it, or remove it."
                )


def _keys_to_score(columns: Sequence[Column], found: Sequence[Messages]) -> list[Key]:
    """The source's keys that have a translation. A locale's file often lacks some of them."""
    source, keys = columns[0].file, list(found[0])
    has_reference = any(column.role == "reference" for column in columns)
    # An output with no reference is not scored, but its flags count.
    translations = [own for c, own in zip(columns, found, strict=True) if c.role in TEXT_ROLES[1:]]
    kept = [key for key in keys if not has_reference or any(key in own for own in translations)]
    for column, own in zip(columns, found, strict=True):
        if own.keys().isdisjoint(keys):
            raise UserError(
                f"{column.file} has none of the keys of {source}, such as {keys[0][0]}. Check "
                "that both are the same catalogue."
            )
        if column.role == "hypothesis" and (lost := [key for key in kept if key not in own]):
            warn_once(
                f"{column.file} lacks {len(lost):,} keys, the first being {lost[0][0]}. Each is "
                "scored as an empty output."
            )
    if len(kept) < len(keys):
        warn_once(f"{source}: {len(keys) - len(kept):,} keys that have no reference are left out.")
    return kept


def _chosen(message: list[Cell], form: Form | None, translated: bool) -> Cell | None:
    index = plurals.choose([cell.form for cell in message], form, translated)
    return None if index is None else message[index]


def _forms_to_score(translations: list[list[Cell]]) -> list[Cell]:
    """One cell for each plural form that any translation of a message has."""
    leading: list[Cell] = []
    for message in translations:
        reached = [_chosen(message, cell.form, True) for cell in leading]
        leading += [cell for cell in message if cell.form and cell not in reached]
    return leading or [cell for message in translations for cell in message][:1]


def _cell(column: Column, message: list[Cell], lead: Cell) -> Cell:
    """The column's cell for the form `lead`."""
    # A file in two languages knows which of its sources goes with each of its forms.
    follows_lead = not message or (lead.form and message[0].column == "source")
    if column.role == "source" and lead.source is not None and follows_lead:
        own = message[0] if message else lead._replace(column="source")
        return own._replace(text=clean(lead.source), source=None, form=lead.form)
    cell = _chosen(message, lead.form, column.role != "source")
    if cell is None:
        return Cell("", message[0].line if message else 1, lead.key, lead.column)
    if column.role == "source":
        return cell._replace(form=lead.form or cell.form)
    if lead.form and cell.form and cell.form.is_default and cell.form.name != lead.form.name:
        warn_once(
            f"{column.file} lacks the plural form '{lead.form.name}' in some messages. Their "
            "default form is scored in its place."
        )
    return cell if cell.form == lead.form else cell._replace(source=None)


def _by_key(columns: Sequence[Column], partial: bool) -> None:
    found = [_messages(column.cells) for column in columns]
    keys, family = list(found[0]), columns[0].family
    if family == "table":  # Two tables may number the same segments differently.
        for column, own in zip(columns, found, strict=True):
            column.cells = [own[key][0] for key in (keys if own.keys() == set(keys) else own)]
        return
    if partial:
        with_source = (
            k for own in found for k, cells in own.items() if cells[0].source is not None
        )
        keys = list(dict.fromkeys([*keys, *with_source]))
    elif family == "resources" and columns[0].role == "source":
        keys = _keys_to_score(columns, found)
    else:
        _refuse_missing(columns, found)
    for column, own in zip(columns, found, strict=True):
        extra = [key for key in own if key not in found[0]]
        if extra and family == "resources":
            warn_once(
                f"{column.file}: {len(extra):,} keys that {columns[0].file} lacks are left out, "
                f"the first being {extra[0][0]}."
            )
    sides = [i for role in TEXT_ROLES[1:] for i, one in enumerate(columns) if one.role == role]
    rows = [
        [_cell(column, own.get(key, []), lead) for column, own in zip(columns, found, strict=True)]
        for key in keys
        for lead in _forms_to_score([found[i].get(key, []) for i in sides or [0]])
        or found[0][key][-1:]
    ]
    for index, column in enumerate(columns):
        column.cells = [row[index] for row in rows]


def _letters(text: str) -> str:
    """What is left of a text whatever its case, punctuation, tokenisation or subwords."""
    plain = unicodedata.normalize("NFKC", html.unescape(text)).casefold()
    return "".join(one for one in plain if unicodedata.category(one)[0] in "LMN")


def _reordered(column: Column, cells: list[Cell], own: list[str], wanted: list[str]) -> list[Cell]:
    by_source: dict[str, list[Cell]] = defaultdict(list)
    for source, cell in zip(own, cells, strict=True):
        by_source[source].append(cell)
    for first, *rest in by_source.values():
        for other in rest:
            if other.text != first.text:
                raise UserError(
                    f"{column.file} has the sources in another order, and lines {first.line} and "
                    f"{other.line} have the same one, so they cannot be paired. Sort the files "
                    "alike, or give both an `id` column."
                )
    rest_of = {source: iter(same) for source, same in by_source.items()}
    return [next(rest_of[source]) for source in wanted]


def _by_source(leader: Column, column: Column) -> None:
    sources = leader.cells = list(leader.cells)
    cells = column.cells = list(column.cells)
    if len(sources) < len(cells) or any(cell.text for cell in sources[len(cells) :]):
        return  # The difference in length is reported later.
    sources = sources[: len(cells)]
    # A source that is a column of translations, as in an English PO file, has two texts.
    wanted = [cell.text for cell in sources]
    own = [
        cell.text if it.source in (None, cell.source) else clean(it.source or "")
        for cell, it in zip(sources, cells, strict=True)
    ]
    if not any(own):
        return
    ways: tuple[Callable[[str], str], ...] = (str, _letters)
    for way in ways:
        ours, theirs = list(map(way, wanted)), list(map(way, own))
        if ours == theirs:
            return
        if Counter(ours) == Counter(theirs):
            column.cells = _reordered(column, cells, theirs, ours)
            warn_once(
                f"{column.file} has the sources of {leader.file} in another order, and is paired "
                f"by source. Any file without sources must be in the order of {leader.file}."
            )
            return
    # fairseq prints its input as the model saw it, with language tags and unknown words.
    is_prepared = "fairseq" in (format_of(leader.file), format_of(column.file))
    for source, cell, a, b in zip(sources, cells, ours, theirs, strict=True):
        is_unknown = "<unk>" in f"{source.text}{cell.source}"
        if a != b and not (is_prepared and (a in b or b in a or is_unknown)):
            raise UserError(
                f"{column.file}, line {cell.line}, has the source "
                f"{clean(cell.source or '')[:SHOWN]!r}, but {leader.file}, line {source.line}, has "
                f"{source.text[:SHOWN]!r}. Give files with the same sources or, if that column is "
                "not the source text, rename it."
            )


def _with_keys_of(resource: Column, tables: list[Column]) -> Iterator[Column]:
    """The tables whose ids are the keys of an app's resources, as in an export for translators."""
    for table in tables:
        resource.cells, table.cells = list(resource.cells), list(table.cells)
        keys = {cell.key for cell in resource.cells}
        if 2 * sum(cell.key in keys for cell in table.cells) > len(table.cells):
            yield table


def _put_in_one_order(columns: Sequence[Column], partial: bool) -> None:
    """Reorder each column's cells to match the source's. Plain files are left to be streamed."""
    families: dict[str, list[Column]] = defaultdict(list)
    for column in columns:
        if column.first and column.first.key is not None:
            families[column.family].append(column)
    if "resources" in families:
        families["resources"] += _with_keys_of(families["resources"][0], families["table"])
        families["table"] = [one for one in families["table"] if one not in families["resources"]]
    for family in filter(None, families.values()):
        if not all(map(family[0].shares_file, family)):
            _by_key(family, partial)
    leader = next((column for column in columns if column.role == "source"), None)
    for column in columns:
        if not leader or not column.first or column.first.source is None:
            continue
        # A gettext key is the source, and an MO file has lost any `Default:` comment.
        is_gettext = leader.family == column.family == "gettext"
        if not column.shares_file(leader) and not is_gettext:
            _by_source(leader, column)


def _check_distinct(columns: Sequence[Column]) -> None:
    """Refuse a column that was chosen automatically for two roles, such as source and target."""
    taken: dict[object, Column] = {}
    for one in columns:
        if one.first is None or one.role not in TEXT_ROLES:
            continue
        other = taken.setdefault((one.file.path, one.file.member, one.first.column), one)
        guessed = None in (one.file.column, other.file.column)
        # A plain file may be reused on purpose, for example to score a copy of the source.
        meant = one.role == "hypothesis" and one.family in ("text", "resources")
        if other.role != one.role and guessed and not meant:
            raise UserError(
                f"{one.file} would give the same text ('{one.first.column}') as the {other.role} "
                f"and as the {one.role}. Check its delimiter, or say which column is which: "
                "FILE::COLUMN, or in a study `column` or `columns`."
            )


def _unequal(columns: Sequence[Column], done: int, rest: Iterable[Sequence[Cell]]) -> UserError:
    """Name the first file, and every file whose length differs from it."""
    left = Counter(index for row in rest for index, cell in enumerate(row) if cell)
    counts = dict.fromkeys(
        f"{column.file} has {done + left[index]:,}"
        for index, column in enumerate(columns)
        if not index or left[index] != left[0]
    )
    return UserError(
        f"These must have the same number of segments, but {', '.join(counts)}. "
        "Find the line that is missing or broken in two."
    )


def aligned(
    wanted: Sequence[tuple[Input, Role]], languages: Codes, partial: bool = False
) -> Iterator[tuple[Cell, ...]]:
    """Yield a tuple of cells for each segment. The columns must have the same length.

    Rows at the end that are blank in every column are not segments, and are left out. With
    `partial`, a message that a catalogue lacks is an empty cell.
    """
    columns = [Column(file, role, languages) for file, role in wanted]
    if not partial:
        _check_distinct(columns)
    _put_in_one_order(columns, partial)
    blank: Spool[tuple[Cell, ...]] | None = None  # Held back until a row with text follows.
    rows = zip_longest(*(one.cells for one in columns))
    for number, row in enumerate(rows):
        if not any(cell and cell.text for cell in row):
            blank = blank or Spool(per_block=BLANK_ROWS_IN_MEMORY)
            blank.append(row)
        elif None in row:
            raise _unequal(columns, number - len(blank or ()), chain(blank or (), [row], rows))
        else:
            yield from blank or ()
            blank = None
            yield row
