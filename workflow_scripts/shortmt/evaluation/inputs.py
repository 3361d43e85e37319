"""Opens the texts that a diagnosis or a check is given, and aligns them line by line.

Texts that come from Python are written to scratch files of JSON Lines, so that they get the same
checks as any file.
"""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from shortmt.errors import UserError, suggest
from shortmt.formats.columns import Cell, names_in
from shortmt.formats.columns import column as column_of
from shortmt.formats.drafts import REVIEW_THEM
from shortmt.formats.outputs import STANDARD_INPUT
from shortmt.formats.pairing import aligned
from shortmt.formats.registry import FORMATS
from shortmt.formats.roles import TEXT_ROLES, Role, labelled, matching, roles_of
from shortmt.formats.streams import Input, keep
from shortmt.progress import counted
from shortmt.spool import Spool
from shortmt.text import countable
from shortmt.text.cleaning import unless_filler
from shortmt.text.languages import Languages

Data: TypeAlias = "Sequence[Any] | np.ndarray[Any, Any] | pd.Series[Any] | pd.DataFrame"
ARRAYS = (np.ndarray, pd.Index, pd.Series, pd.DataFrame)
File = str | PathLike[str]
"""A path, or `-` for standard input. `FORMAT:` may stand before it, and `::COLUMN` after."""
Files = File | Sequence[File]
Texts: TypeAlias = "File | Data"
"""A file, or its content as a list, an array, a series or a data frame."""
Systems: TypeAlias = "Mapping[str, Texts] | Texts"
T = TypeVar("T")


class FileName(str):
    """A file's name from the command line, which is never a text to score."""


def listed(files: object) -> list[Any]:
    if files is None:
        return []
    return list(files) if isinstance(files, Iterable) and not _is_whole(files) else [files]


def _is_whole(given: object) -> bool:
    return isinstance(given, (str, PathLike, *ARRAYS))


def _parts(written: File) -> tuple[str | None, str, str | None]:
    """The format, path and column of `FORMAT:FILE::COLUMN`."""
    text = str(written)
    if os.path.exists(text):  # noqa: PTH110 (pathlib fails on a text that is too long for a name)
        return None, text, None
    prefix, _, rest = text.partition(":")
    form, text = (prefix, rest) if prefix in FORMATS and rest[:1] != ":" else (None, text)
    text, _, column = text.partition("::")
    return form, text, column


def _names_file(text: str) -> bool:
    return os.path.isfile(os.path.expanduser(_parts(text)[1].replace("\0", "")))  # noqa: PTH111, PTH113


def _cell(value: object, name: str) -> str:
    if not pd.api.types.is_scalar(value) or isinstance(value, bytes):
        raise UserError(f"{name} holds a {type(value).__name__}. Give one string for each segment.")
    if pd.isna(value):
        return ""
    return str(value)


def _write(data: Data, path: Path, name: str, exact: bool = False) -> None:
    """With `exact`, 1.125 is written so that it cannot be taken for 1,125."""

    def text(value: object) -> str:
        is_fraction = exact and isinstance(value, float | np.floating) and np.isfinite(value)
        return f"{value:.17e}" if is_fraction else _cell(value, name)

    rows: list[Any]
    if isinstance(data, pd.DataFrame):
        names = list(map(str, data.columns))
        if len(set(names)) < len(names):
            raise UserError(f"{name} has two columns of one name. Rename one.")
        cells = data.itertuples(index=False, name=None)
        rows = [dict(zip(names, map(text, row), strict=True)) for row in cells]
    else:
        rows = list(map(text, data))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def _check_order(first: "pd.Index[Any]", other: "pd.Index[Any]", name: str) -> None:
    """Rows are paired by position. pandas would pair these by their index, so refuse to guess."""
    if len(first) == len(other) and not first.equals(other) and set(first) == set(other):
        raise UserError(
            f"{name} has the index of the source in another order. Sort both alike, or pass a list."
        )


@dataclass(frozen=True)
class Given:
    """The columns of a diagnosis, by their purpose."""

    source: Input
    references: list[Input]
    outputs: dict[str, list[Input]]
    """Each system's file for each seed."""
    scores: Mapping[tuple[str, int], dict[str, Input]] = field(default_factory=dict)
    """For each system and seed, its file of each tool's scores."""
    documents: Input | None = None
    labels: Input | None = None
    weights: Input | None = None

    def wanted(self) -> list[tuple[Input, Role]]:
        scores = (file for tools in self.scores.values() for file in tools.values())
        wanted: list[tuple[Input | None, Role]] = [(self.source, "source")]
        wanted += [(self.documents, "document")]
        wanted += [(file, "reference") for file in self.references]
        wanted += [(file, "hypothesis") for files in self.outputs.values() for file in files]
        wanted += [(file, "value") for file in (self.labels, self.weights, *scores)]
        return [(file, role) for file, role in wanted if file]


@dataclass
class Opener:
    """Turns file arguments, such as `FORMAT:FILE::COLUMN`, and texts into `Input` objects."""

    languages: Languages
    encoding: str | None
    scratch: Path
    opened: list[Path] = field(default_factory=list)
    reads_headers: bool = True
    """Whether a file is searched for several systems."""
    _source: Input | None = None
    _index: "pd.Index[Any] | None" = None
    _held: list[Path] = field(default_factory=list)

    def source(self, given: Texts) -> Input:
        self._source = self.input(given, "the source")
        return self._source

    def is_held(self, file: Input) -> bool:
        """Whether the texts came from Python, and not from a file."""
        return file.path in self._held

    def _hold(self, data: Data, name: str, exact: bool) -> Input:
        if isinstance(data, pd.Series | pd.DataFrame):
            self._index = data.index if self._index is None else self._index
            _check_order(self._index, data.index, name)
        self._held.append(path := self.scratch / f"{len(self._held)}.jsonl")
        _write(data, path, name, exact)
        return Input(path, format="jsonl", shown_as=name, languages=self.languages)

    def _are_texts(self, items: list[Any]) -> bool:
        """Whether a list holds one text for each segment, and not several files."""
        if not items or not all(pd.api.types.is_scalar(one) for one in items):
            return False
        if not self._source or any(isinstance(one, FileName) for one in items):
            return False
        if not all(isinstance(one, str) for one in items):
            return True
        is_file, in_python = list(map(_names_file, items)), self.is_held(self._source)
        if not in_python and (any(is_file) or len(items) == 1 or self._source.path.is_dir()):
            return False
        sources = [cell.text for cell in column_of(self._source, "source", self.languages)]
        fits = len(items) <= len(sources) and not any(sources[len(items) :])
        if fits and all(is_file):
            raise UserError(
                f"{items[0]!r} and the rest of its list could be texts or files. Pass texts as a "
                "pandas.Series, or files as pathlib.Path."
            )
        return fits or (in_python and not all(is_file))

    def each(self, given: "Texts | None") -> list[Any]:
        """The files or columns of texts in an argument that may give several."""
        items = listed(given)
        return [items] if not _is_whole(given) and self._are_texts(items) else items

    def input(self, written: Texts, name: str = "the list", exact: bool = False) -> Input:
        """`name` is what messages call texts from Python. `exact` is for numbers."""
        if not isinstance(written, str | PathLike):
            return self._hold(written, name, exact)
        form, text, column = _parts(written)
        chosen = int(column) if column and column.isdecimal() else column or None
        if chosen == 0:
            raise UserError(f"{written}: columns are numbered from 1.")
        path, shown_as = self._kept(text)
        about = self.encoding, form, chosen, shown_as, self.languages
        return Input(path, None, *about, every_form=True)

    def _kept(self, text: str) -> tuple[Path, str | None]:
        """A rereadable path, and its display name. A pipe can be read only once, so is copied."""
        path = Path(text).expanduser()
        if text != "-" and not os.path.exists(path):  # noqa: PTH110
            if " " in text and not path.suffix[1:].isalnum():
                raise UserError(
                    f"There is no file {text[:60]!r}. Check the path or, to pass texts from "
                    "Python, give one for each segment of the source."
                )
            near = [str(other) for other in path.parent.glob("*") if other.is_file()]
            raise UserError(
                f"There is no file {text}. {suggest(text, near) if near else 'Check the path.'}"
            )
        self.opened.append(STANDARD_INPUT if text == "-" else path.absolute())
        if text != "-" and (path.is_file() or path.is_dir()):
            return path, None
        copy = self.scratch / text.encode().hex()
        name = "standard input" if text == "-" else text
        if not copy.exists():
            keep(sys.stdin.buffer if text == "-" else path.open("rb"), copy, name)
        return copy, name

    def whole(self, written: File) -> Path:
        """A file that is read later, by a reader of its own, and so cannot be a pipe."""
        path, shown_as = self._kept(str(written))
        if shown_as:
            raise UserError(f"Human labels cannot be read from {shown_as}. Save them in a file.")
        return path

    def several(self, written: Texts, role: Role, name: str = "reference") -> dict[str, Input]:
        """Each reference or system in a file, by name. A single one is named after the file."""
        if isinstance(written, pd.Series) and isinstance(written.name, str):
            name = written.name
        file = self.input(written, name)
        if file.path.is_dir():
            return {file.path.resolve().name: file}
        if file.column is None and self.reads_headers:
            names = names_in(file, self.languages)
            found = matching(names, role, self.languages)
            if named := labelled(names, role, self.languages):
                return {n.partition(":")[2] or n: replace(file, column=n) for n in named}
            is_plain = not found and not matching(names, "source", self.languages)
            if isinstance(written, pd.DataFrame) and is_plain and not any(map(roles_of, names)):
                return {name: replace(file, column=place) for place, name in enumerate(names, 1)}
        return {str(file.column or file.shown_as or file.path.name): file}

    def systems(self, systems: Systems) -> dict[str, list[Input]]:
        entries = list(systems.items()) if isinstance(systems, Mapping) else self.each(systems)
        found: dict[str, list[Input]] = {}
        for place, entry in enumerate(entries, 1):
            name, files = entry if isinstance(entry, tuple) and len(entry) == 2 else ("", [entry])
            if not isinstance(name, str) or not name.isprintable() or not listed(files):
                raise UserError(f"The system {name!r} needs a printable name and a file.")
            for file in self.each(files):
                if name:
                    found.setdefault(name, []).append(self.input(file, name))
                    continue
                default = f"system {place}" if len(entries) > 1 else "system"
                for own, one in self.several(file, "hypothesis", default).items():
                    if found.setdefault(own, [one]) != [one]:
                        raise UserError(
                            f"Two systems would be called '{own}'. Name them: NAME=FILE."
                        )
        if not found:
            raise UserError("There is no system to diagnose. Give one: --system NAME=FILE.")
        return found


def _syntax_of(cells: Sequence[Cell]) -> str:
    """A segment's format flags and kind of plural form, from the first file to give them."""
    if not any(cell.syntax or cell.form for cell in cells):
        return ""
    flags = next((cell.syntax for cell in cells if cell.syntax), "")
    form = next((cell.form for cell in cells if cell.form), None)
    return f"{flags} {form.syntax if form else ''}".strip()


def _check_length(role: Role) -> Callable[[str, str | None, object, int], None]:
    return countable.check_output_length if role == "hypothesis" else countable.check_length


class AlignedTexts:
    """All the files of a diagnosis, read together so that any difference in length shows."""

    def __init__(
        self, wanted: Sequence[tuple[Input, Role]], rows: Iterable[Iterable[tuple[str, Cell]]]
    ) -> None:
        """From rows that are aligned already, in which each cell comes with its file's name."""
        self.texts = {key: Spool[str]() for key in wanted}
        self.places = {key: Spool[tuple[str, int]]() for key in wanted}
        """The file and line of each text."""
        self.syntaxes: list[str] = []
        """Each segment's format flags and kind of plural form."""
        self._with_drafts = set[Input]()
        kept = [(*key, self.texts[key], self.places[key]) for key in wanted]
        for row in counted(rows, "lines read"):
            cells = []  # The source comes first.
            for (file, role, texts, places), (name, cell) in zip(kept, row, strict=True):
                if role in TEXT_ROLES:
                    if len(cell.text) > countable.MAX_TOKENS:  # Before long lines fill memory.
                        _check_length(role)(cell.text, None, name, cell.line)
                    cells.append(cell)
                if cell.is_draft:
                    self._with_drafts.add(file)
                is_reference = role == "reference"
                texts.append(unless_filler(cell.text, cells[0].text) if is_reference else cell.text)
                places.append((name, cell.line))
            self.syntaxes.append(_syntax_of(cells))
        if not self.syntaxes:
            raise UserError(f"{wanted[0][0]} holds no text. Check the file.")

    @classmethod
    def read(cls, wanted: Sequence[tuple[Input, Role]], languages: Languages) -> "AlignedTexts":
        wanted = list(dict.fromkeys(wanted))
        names = [str(file) for file, _ in wanted]
        return cls(wanted, (zip(names, row, strict=True) for row in aligned(wanted, languages)))

    def measured(self, file: Input, role: Role, language: str, tokenized: bool) -> Sequence[str]:
        """A column's texts, checked for length and script before they are tokenised."""
        texts, places = self.texts[file, role], self.places[file, role]
        sizes = np.fromiter(map(len, texts), int)
        for row in np.flatnonzero(sizes > countable.MAX_TOKENS).tolist():
            _check_length(role)(texts[row], None if tokenized else language, *places[row])
        if role == "reference" and file in self._with_drafts and not any(texts):
            raise UserError(f"{file}: every reference is marked as a draft. {REVIEW_THEM}")
        if role != "hypothesis" and not any(texts):
            raise UserError(f"{file}: every {role} is empty. Check the file, and its column.")
        if tokenized or role != "hypothesis":  # A system may write any script, and is scored on it.
            countable.check_script(texts, language, tokenized, places[0][0])
        return texts

    def converted(self, file: Input, convert: Callable[[str], T]) -> Iterator[T]:
        places = self.places[file, "value"]
        for text, (_, line) in zip(self.texts[file, "value"], places, strict=True):
            try:
                yield convert(text)
            except ValueError as error:
                raise UserError(f"{file}, line {line}: {error}") from None


def number(text: str, thousands: str = ",") -> float:
    if re.fullmatch(rf"[1-9]\d{{0,2}}[{thousands}]\d{{3}}", text):
        whole, decimal = re.sub(r"\D", "", text), text.replace(",", ".")
        raise ValueError(f"{text!r} could be {whole} or {decimal}0. Write one of those.")
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", text):
        raise ValueError(f"{text!r} is not a number. Give one for each segment.")
    return float(text.replace(",", "."))


def weight(text: str) -> float:
    if (value := number(text, thousands=",.")) < 0:
        raise ValueError(f"the weight {text} is negative. Give how often the line is asked for.")
    return value
