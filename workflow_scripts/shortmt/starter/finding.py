"""Sorts a user's files into the sources of each split."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from shortmt.corpus.language_names import code_of
from shortmt.errors import UserError
from shortmt.formats.registry import read_rows
from shortmt.formats.roles import matching
from shortmt.formats.streams import Input
from shortmt.starter import names
from shortmt.study.languages import Languages, languages_of

Source = dict[str, Any]


class Found(NamedTuple):
    pair: str
    guessed_direction: bool
    splits: dict[str, list[Source]]
    left_out: list[Path]


def _listed(folder: Path) -> Iterator[Path]:
    for path in sorted(path for path in folder.iterdir() if path.name[0] != "."):
        if path.is_file():
            yield path
        elif path.is_dir() and names.split_of_folder(path):
            yield from _listed(path)


def _is_text(file: Path) -> bool:
    return names.is_parallel(file) or names.one_side(file) is not None


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no {path}. Give your corpus's files, or their folder.")
        if path.is_dir():
            yield from _listed(path)
        elif _is_text(path):
            yield path
        else:
            raise UserError(
                f"The name of {path} does not say its language. End it in a code, as in "
                f"{path.stem}.en, or in .tsv if it holds both."
            )


def _first_row(file: Input) -> dict[str, str]:
    try:
        row = next(read_rows(file), None)
    except UserError as error:
        raise UserError(
            f"{error}\nIf it is no part of the corpus, name the files that are."
        ) from None
    return row.cells if row else {}


def _named_columns(file: Input) -> dict[str, str]:
    """The columns that a file names after a language, by its code."""
    cells = _first_row(file)
    heads = [name.strip() for name in (cells.values() if "1" in cells else cells)]
    codes = {name: code_of(name.rpartition(".")[2]) for name in heads if name.lower() != "id"}
    return {code: name for name, code in codes.items() if code}


def _columns(file: Input, languages: Languages) -> dict[str, Any]:
    """The key `columns`, where a study would not find the languages by itself."""
    cells = _first_row(file)
    if matching(cells, "source", languages) and matching(cells, "reference", languages):
        return {}
    named = _named_columns(file)
    if not all(code in named for code in languages):
        return {}
    return {"columns": {"source": named[languages.source], "target": named[languages.target]}}


def _pair(files: list[Path], encoding: str | None) -> tuple[str, bool]:
    """The pair, and whether its direction is a guess."""
    seen: list[str] = []
    sources = set()
    for file in files:
        if not (one := names.one_side(file)):
            seen += _named_columns(Input(file, encoding=encoding))
        elif one.language:
            seen.append(one.language)
            sources |= {one.language} if one.side == names.SOURCE else set()
    codes = list(dict.fromkeys(seen))
    for both in (both for file in files for both in names.pair_in(file.name)):
        if len(sources) != 1 and set(codes) in (set(), set(both)):
            return "-".join(both), False
    if len(codes) != 2:
        said = f"name the languages {', '.join(sorted(codes))}" if codes else "name no language"
        raise UserError(f"The files {said}. Say which two you mean, as in --pair en-de.")
    first = sources.pop() if (is_said := len(sources) == 1) else "en"
    return "-".join(sorted(codes, key=lambda code: code != first)), not is_said


def _counterparts(
    files: list[Path], languages: Languages, given: Sequence[Path]
) -> Iterator[list[Path]]:
    """Each source file with its translation."""
    by_side = dict(zip((names.SOURCE, names.TARGET), languages, strict=True))
    texts: dict[Path, dict[str, Path]] = defaultdict(dict)
    for file in files:
        one = names.one_side(file)
        if one and (code := one.language or by_side[str(one.side)]) in languages:
            other = texts[one.stem].setdefault(code, file)
            if other != file:
                raise UserError(f"{other} and {file} look like the same text. Name only one.")
    # Two files that the user named, and that have no other counterpart, are meant for each other.
    lone = [own for own in texts.values() if len(own) == 1]
    if len(lone) == 2 and len(both := lone[0] | lone[1]) == 2 and set(both.values()) <= set(given):
        lone[0].update(both)
        lone[1].clear()
    for own in filter(None, texts.values()):
        for code in set(languages) - own.keys():
            (alone,) = own.values()
            raise UserError(
                f"{alone} has no counterpart of the same name in '{code}'. Add that, or name only "
                "the files to use."
            )
        yield [own[code] for code in languages]


def _languages(pair: str) -> Languages:
    try:
        languages = Languages(*(code_of(code) or code for code in languages_of(pair)))
    except ValueError as error:
        raise UserError(f"--pair: {error}") from None
    if languages.source == languages.target:
        raise UserError(f"--pair: {pair} is one language twice. Write such a study by hand.")
    return languages


def find(paths: Sequence[Path], pair: str | None, encoding: str | None = None) -> Found:
    every = list({file.resolve(): file for file in _files(paths)}.values())
    if not (files := list(filter(_is_text, every))):
        raise UserError(
            f"There is no corpus in {', '.join(map(str, paths))}. Give files such as train.en and "
            "train.de, or one that holds both languages, such as pairs.tsv or memory.tmx."
        )
    pair, guessed = (pair, False) if pair else _pair(files, encoding)
    languages = _languages(pair)
    several_folders = len({file.parent for file in files}) > 1

    def entry(file: Path) -> Any:
        return {"path": str(file), "encoding": encoding} if encoding else str(file)

    def split(file: Path) -> str:
        by_folder = names.split_of_folder(file.parent) if several_folders else None
        return names.split_of(file.name) or by_folder or "train"

    splits: dict[str, list[Source]] = defaultdict(list)
    used: list[Path] = []
    for file in filter(names.is_parallel, files):
        table = Input(file, encoding=encoding, languages=languages)
        if len(_first_row(table)) > 1 or file in paths:  # One column in a folder may be ids.
            splits[split(file)].append({"file": entry(file)} | _columns(table, languages))
            used.append(file)
    for source, target in _counterparts(files, languages, paths):
        splits[split(source)].append({"source": entry(source), "target": entry(target)})
        used += (source, target)
    if not splits:
        raise UserError(f"None of the files is in a language of {pair}. Correct --pair.")
    return Found(pair, guessed, dict(splits), [file for file in every if file not in used])
