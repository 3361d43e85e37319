"""A source of a study's text, and the sources that a file with both languages gives."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from shortmt.errors import UserError
from shortmt.formats.columns import by_language, heads_of, names_in
from shortmt.formats.corpora.files import split_in, split_named
from shortmt.formats.gettext import CHARSET
from shortmt.formats.pairing import aligned
from shortmt.formats.registry import format_of, read_rows
from shortmt.formats.roles import Role, closest, matching
from shortmt.formats.streams import Input
from shortmt.formats.text import raw_lines
from shortmt.progress import counted, warn
from shortmt.study.new_study import file_names
from shortmt.text.cleaning import clean
from shortmt.text.languages import Languages, code_of

Columns = tuple[int | str, int | str]
SPLIT_COLUMN = "split"
ROWS_LOOKED_AT = 100


class FoundSource(NamedTuple):
    """An entry of a split. Its texts are a file each, or the columns of one file."""

    source: Input
    targets: Sequence[Input]
    split: str | None = None
    """If set, only the rows whose `split_column` says so are read."""
    split_column: int | str = SPLIT_COLUMN
    sample: int | None = None

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(one.path for one in (self.source, *self.targets)))

    def written(self) -> dict[str, Any]:
        """As a study gives it."""
        is_table = self.source.column is not None
        first, *targets = (
            one.column if is_table else _entry(one) for one in (self.source, *self.targets)
        )
        keys = {"source": first, "target": targets if len(targets) > 1 else targets[0]}
        if self.split_column != SPLIT_COLUMN:
            keys["split"] = self.split_column
        if is_table:
            keys = {"file": _entry(self.source), "columns": keys}
        keys |= {"split": self.split, "sample": self.sample}
        return {key: value for key, value in keys.items() if value is not None}


def _entry(file: Input) -> Any:
    return {"path": str(file.path), "encoding": file.encoding} if file.encoding else str(file.path)


def declared_pairs(file: Input) -> list[tuple[str, str]]:
    """The language pairs stated by a PO header (always from English), or else by the file name."""
    if format_of(file) == "po":
        header = "".join(islice(raw_lines(file, CHARSET), 100))
        said = re.search(r'^(?:msgstr )?"Language: *([\w-]+)', header, re.MULTILINE)
        if code := code_of(said[1] if said else file.path.stem):
            return [("en", code)]
    return file_names.pairs_in(file.path.name)


def _named_references(known: list[str]) -> list[str]:
    """The columns such as `ref`, `ref:A` and `reference2`."""
    return [name for name in known if file_names.REFERENCE.fullmatch(name.partition(":")[0])]


def _references(file: Input, target: int | str, languages: Languages) -> list[int | str]:
    """The `target` column, and the file's other references."""
    named = _named_references(names_in(file, languages))
    if target in named:
        return list(named)
    # Beside columns that are named otherwise, a bare `ref` is more often an id or an address.
    if labelled := [name for name in named if name.lower() not in ("ref", "reference")]:
        raise UserError(
            f"{file} has {', '.join(labelled)}, but its target seems to be '{target}'. Choose "
            "with --columns SOURCE TARGET, and list any further references in the study."
        )
    return [target]


def _by_side(heads: list[str], known: list[str], languages: Languages) -> Columns | None:
    """Find the columns by names like `source`, or by order in a two-column table with no header."""
    source, target = (matching(known, role, languages) for role in ("source", "reference"))
    target = target or _named_references(known)
    if len(source) == 1 and target:
        return source[0], target[0]
    marks = [
        (mark.lastgroup, head)
        for head in heads
        if " " not in head and (mark := file_names.SIDE.search(head))
    ]
    if len(marks) == len(by_side := dict(marks)) == 2:
        return by_side[file_names.SOURCE], by_side[file_names.TARGET]
    if known != ["1", "2"]:
        return None
    # `Deutsch, English` may be a header, and `German, Deutsch` a segment.
    misplaced = zip(map(code_of, heads), languages[::-1], strict=True)
    return None if any(named == other for named, other in misplaced) else (1, 2)


def columns_of(file: Input, languages: Languages, codes: Languages) -> Columns | None:
    """The file's source and target columns, or None if the file is in other languages.

    The pair's full `codes` choose between columns such as `pt-BR` and `pt-PT`.
    """
    heads, known = heads_of(file), names_in(file, languages)
    if not heads:
        raise UserError(f"{file} holds no text. Check it, or name only the files to use.")
    named = by_language(heads)
    ours = [named.get(code, []) for code in languages]
    ours = [closest(own, code) or own for own, code in zip(ours, codes, strict=True)]
    if list(map(len, ours)) == [1, 1]:
        return ours[0][0], ours[1][0]
    by_language_alone = "1" not in known and not matching(known, "source", languages)
    if len(named) > 1 and not all(ours) and (any(ours) or by_language_alone):
        return None
    declared = declared_pairs(file)
    if declared and not all(ours) and {languages, languages[::-1]}.isdisjoint(declared):
        return None
    if all(ours) or not (found := _by_side(heads, known, languages)):
        listed = ", ".join(f"{number} ({head[:20]})" for number, head in enumerate(heads, 1))
        raise UserError(
            f"{file} has the columns {listed}. Say which are the source and the target, by name or "
            "number: --columns SOURCE TARGET."
        )
    return (found[1], found[0]) if declared and languages not in declared else found


def _split_column(file: Input, texts: Columns) -> int | str | None:
    """The column called `split`, or else one whose first rows all name a split."""
    rows = list(islice(read_rows(replace(file, column=texts[0])), ROWS_LOOKED_AT))
    taken = {str(one).lower() for one in texts}
    names = enumerate(rows[0].cells if rows else (), 1)
    others = [name for number, name in names if taken.isdisjoint({name.lower(), str(number)})]
    for name in (name for name in others if name.lower() == SPLIT_COLUMN):
        if any(split_named(clean(row.cells.get(name, ""))) for row in rows):
            return SPLIT_COLUMN
        warn(f"The column '{name}' of {file} does not say train, dev or test, so it is ignored.")
    for name in others:
        if all(split_named(clean(row.cells.get(name, ""))) for row in rows):
            return int(name) if name.isdecimal() else name
    return None


def sources_in(
    table: Input, languages: Languages, codes: Languages, columns: Columns | None
) -> list[FoundSource]:
    """The file as one source or, if its rows name their splits, as one for each split."""
    table = replace(table, languages=languages)
    if not (chosen := columns or columns_of(table, languages, codes)):
        return []
    names = [chosen[1]] if columns else _references(table, chosen[1], languages)
    whole = FoundSource(replace(table, column=chosen[0]), [replace(table, column=n) for n in names])
    table = replace(table, passes_long_lines=True)
    if (name := _split_column(table, chosen)) is None:
        return [whole]
    roles: dict[Role, int | str] = {"source": chosen[0], "reference": chosen[1], "value": name}
    wanted = [(replace(table, column=one), role) for role, one in roles.items()]
    rows = counted(aligned(wanted, codes), f"lines of {table}")
    splits = {split_in(table, cell) for *both, cell in rows if any(one.text for one in both)}
    return [whole._replace(split=split, split_column=name) for split in sorted(splits)] or [whole]
