"""Tells from files' names and columns what their languages and splits are."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mtdata.iso import iso3_code

from shortmt.errors import UserError
from shortmt.formats.registry import COMPRESSED, FORMATS, read_rows
from shortmt.formats.roles import LANGUAGE_NAMES
from shortmt.formats.streams import Input
from shortmt.study.languages import SHORT_CODES, languages_of

Source = dict[str, Any]
SPLIT_WORDS = {"dev": r"dev|valid|validation|val|newsdev", "test": r"test|tst|newstest"}
PARALLEL = {suffix for known in FORMATS.values() for suffix in known.suffixes} - {".sgm", ".sgml"}
# Each is some language's code, but far more often a kind of file.
NO_LANGUAGES = {"py", "sh", "md", "so", "ps", "ts", "mk", "as", "rm", "db"}


class Found(NamedTuple):
    pair: str
    guessed_direction: bool
    splits: dict[str, list[Source]]


def _language(word: str) -> str | None:
    """`de`, `deu`, `de-DE` or `German`, as its code."""
    named = {name: code for code, name in LANGUAGE_NAMES.items()} | SHORT_CODES
    code = re.sub(r"[-_][a-z]{2,4}$", "", word.lower())
    if len(code) == 2 and code not in NO_LANGUAGES and iso3_code(code, fail_error=False):
        return code
    return named.get(code)


def _name(file: Path) -> str:
    return COMPRESSED.sub("", file.name)


def _side(file: Path) -> tuple[str, str] | None:
    """A file of one language, such as train.de or train_de.txt: what is left, and its language."""
    name = re.sub(r"\.(txt|sgml?)$", "", _name(file))
    for pattern in (r"(.*)\.([^.]+)", r"(?:(.*)[-_])?([^-_]+)"):
        if (match := re.fullmatch(pattern, name)) and (code := _language(match[2])):
            return str(file.with_name(match[1] or "_")), code
    return None


def _is_parallel(file: Path) -> bool:
    return Path(_name(file)).suffix.lower() in PARALLEL


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no {path}. Give your corpus's files, or their folder.")
        if path.is_dir():
            listed = sorted(one for one in path.iterdir() if one.is_file() and one.name[0] != ".")
            yield from (one for one in listed if _is_parallel(one) or _side(one))
        elif _is_parallel(path) or _side(path):
            yield path
        else:
            raise UserError(
                f"The name of {path} does not say its language. End it in a code, as in "
                f"{path.stem}.en, or in .tsv if it holds both."
            )


def _split(file: Path) -> str:
    for split, words in SPLIT_WORDS.items():
        if re.search(rf"(?<![a-z])({words})(?![a-z])", file.name.lower()):
            return split
    return "train"


def _columns(file: Path, encoding: str | None) -> list[str]:
    """The languages that a file's first row names, if it does."""
    row = next(read_rows(Input(file, encoding=encoding)), None)
    cells = row.cells if row else {}
    names = (name.strip() for name in (cells.values() if "1" in cells else cells))
    codes = (_language(name.rpartition(".")[2]) for name in names if name.lower() != "id")
    return list(filter(None, codes))


def _pair(files: list[Path], encoding: str | None) -> tuple[str, bool]:
    seen: list[str] = []
    for file in files:
        side = None if _is_parallel(file) else _side(file)
        seen += [side[1]] if side else _columns(file, encoding)
    codes = set(seen)
    for file in files:
        for both in re.findall(r"(?<![a-z])(?=([a-z]{2,3})-([a-z]{2,3})(?![a-z]))", file.name):
            named = list(map(_language, both))
            if all(named) and codes in (set(), set(named)):
                return "-".join(map(str, named)), False
    if len(codes) != 2:
        said = f"name the languages {', '.join(sorted(codes))}" if codes else "name no language"
        raise UserError(f"The files {said}. Say which two you mean, as in --pair en-de.")
    return "-".join(sorted(dict.fromkeys(seen), key=lambda code: code != "en")), True


def find(paths: Sequence[Path], pair: str | None, encoding: str | None = None) -> Found:
    files = list(dict.fromkeys(_files(paths)))
    if not files:
        raise UserError(
            f"There is no corpus in {', '.join(map(str, paths))}. Give files such as train.en and "
            "train.de, or one that holds both languages, such as pairs.tsv or memory.tmx."
        )
    pair, guessed = (pair, False) if pair else _pair(files, encoding)
    try:
        languages = languages_of(pair)
    except ValueError as error:
        raise UserError(f"--pair: {error}") from None

    def entry(file: Path) -> Any:
        return {"path": str(file), "encoding": encoding} if encoding else str(file)

    splits: dict[str, list[Source]] = defaultdict(list)
    sides: dict[str, dict[str, Path]] = defaultdict(dict)
    for file in files:
        if _is_parallel(file):
            splits[_split(file)].append({"file": entry(file)})
        elif (side := _side(file)) and side[1] in languages:
            other = sides[side[0]].setdefault(side[1], file)
            if other != file:
                raise UserError(f"{other} and {file} look like the same text. Name only one.")
    for own in sides.values():
        first = next(iter(own.values()))
        for code in set(languages) - own.keys():
            raise UserError(f"{first} has no counterpart in '{code}'. Add that, or leave it out.")
        source, target = (entry(own[code]) for code in languages)
        splits[_split(first)].append({"source": source, "target": target})
    if not splits:
        raise UserError(f"None of the files is in a language of {pair}. Correct --pair.")
    return Found(pair, guessed, dict(splits))
