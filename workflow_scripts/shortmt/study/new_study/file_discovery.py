"""Sorts a user's files into the sources of each split."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.formats.columns import by_language, heads_of
from shortmt.formats.registry import suffix_of
from shortmt.formats.streams import Input
from shortmt.study.new_study import file_names
from shortmt.study.new_study.file_names import OneSide
from shortmt.study.new_study.sources import Columns, FoundSource, declared_pairs, sources_in
from shortmt.text.languages import Languages, code_of, codes_of, languages_of


class Found(NamedTuple):
    pair: str
    guessed_direction: bool
    splits: dict[str, list[FoundSource]]
    left_out: list[Path]

    def for_testing(self) -> "Found":
        """Keep the files that are named as dev or test. If none is, all are the test set."""
        splits = dict(self.splits)
        train = splits.pop("train", [])
        if not splits:
            return self._replace(splits={"test": train})
        used = {file for own in splits.values() for one in own for file in one.files}
        unused = dict.fromkeys(file for one in train for file in one.files if file not in used)
        return self._replace(splits=splits, left_out=[*unused, *self.left_out])


def _listed(folder: Path, pairs: Sequence[str], whole: bool = False) -> Iterator[Path]:
    """Yield files and skipped subfolders. A split's, language's or pair's folder is entered."""
    for path in sorted(path for path in folder.iterdir() if path.name[0] != "."):
        if path.is_dir() and (
            whole
            or path.name in pairs
            or file_names.is_split(path)
            or file_names.language_of_folder(path)
        ):
            yield from _listed(path, pairs, whole=not path.is_symlink())
        else:
            yield path


def _everything(paths: Sequence[Path], pairs: Sequence[str]) -> list[Path]:
    for path in (path for path in paths if not path.exists()):
        raise UserError(f"There is no {path}. Give your corpus's files, or their folder.")
    listed = (one for path in paths for one in (_listed(path, pairs) if path.is_dir() else [path]))
    once = {one.parent.resolve() / one.name: one for one in listed}
    return [one for one in once.values() if one.is_file() or one not in paths]


def _tables(files: list[Path], paths: Sequence[Path], encoding: str | None) -> Iterator[Input]:
    """The files that hold both languages. Any that the user named is taken for text."""
    for file in files:
        table, is_named = Input(file, encoding=encoding), file in paths
        suffix = suffix_of(table)
        if suffix in file_names.PARALLEL or (suffix == ".xml" and is_named):
            try:
                if is_named or len(heads_of(table)) > 1 or suffix == ".tmx":  # One may be of ids.
                    yield table
            except UserError as error:
                cure = " If it is no part of the corpus, name the files that are."
                raise UserError(str(error) if is_named else f"{error}{cure}") from None


def _guess_pair(sides: dict[Path, OneSide], tables: list[Input]) -> tuple[str, bool]:
    """The pair, and whether its direction is a guess."""
    seen = [one.language for one in sides.values() if one.language]
    said = [both for file in sides for both in file_names.pairs_in(file.name)]
    for table in tables:
        named, declared = by_language(heads_of(table)), declared_pairs(table)
        seen += named if len(named) > 1 else [code for both in declared[-1:] for code in both]
        said += declared
    codes = list(dict.fromkeys(seen or (code for both in said for code in both)))
    if len(codes) != 2:
        listed = f"name the languages {', '.join(sorted(codes))}" if codes else "name no language"
        raise UserError(
            f"The files {listed}. Say which two you mean, as in --pair en-de, once for each pair."
        )
    firsts = {
        one.language for one in sides.values() if one.language and one.side == file_names.SOURCE
    }
    firsts = firsts or {both[0] for both in said if set(both) == set(codes)}
    first = min(firsts) if len(firsts) == 1 else "en"
    return "-".join(sorted(codes, key=lambda code: code != first)), len(firsts) != 1


def _languages(pair: str) -> Languages:
    try:
        languages = Languages(*(code_of(code) or code for code in languages_of(pair)))
    except ValueError as error:
        raise UserError(f"--pair: {error}") from None
    if languages.source == languages.target:
        raise UserError(f"--pair: {pair} is one language twice. Write such a study by hand.")
    return languages


def _language_of(file: Path, one: OneSide, languages: Languages) -> str:
    """A file's language: train.de-en.src is German, whatever the pair. Empty for another pair."""
    declared = (file_names.pairs_in(file.name) or [languages])[-1]
    by_side = declared[one.side == file_names.TARGET] if set(declared) == set(languages) else ""
    return one.language or by_side


def _without_other_pairs(
    sides: dict[Path, OneSide], languages: Languages, others: Sequence[Languages]
) -> dict[Path, OneSide]:
    """Drop a text that lacks one of `languages` since it is another pair's, as train.zh-en.en."""
    present: dict[Path, set[str | None]] = defaultdict(set)
    for one in sides.values():
        present[one.stem].add(one.language)
        present[one.family].add(one.language)

    def is_whole(one: OneSide, both: Sequence[str]) -> bool:
        return present[one.stem] | present[one.family] >= set(both)

    return {
        file: one
        for file, one in sides.items()
        if is_whole(one, languages)
        or not any(is_whole(one, both) for both in (*others, *file_names.pairs_in(file.name)))
    }


def _take_references(
    texts: dict[Path, dict[str, Path]], sides: dict[Path, OneSide], languages: Languages
) -> dict[Path, list[Path]]:
    """Move files such as ref.A.de and ref.B.de out of `texts`. Return them by their source."""
    sources = [own[languages.source] for own in texts.values() if languages.source in own]
    references = defaultdict(list)
    for own in (own for own in texts.values() if own.keys() == {languages.target}):
        file = own[languages.target]
        alike = [source for source in sources if sides[source].family == sides[file].family]
        if len(alike) == 1 and file_names.REFERENCE.search(file.name):
            references[alike[0]].append(own.pop(languages.target))
    return references


def _counterparts(
    sides: dict[Path, OneSide], languages: Languages, paths: Sequence[Path]
) -> Iterator[list[Path]]:
    """Each source file, followed by its translations."""
    texts: dict[Path, dict[str, Path]] = defaultdict(dict)
    for file, one in sides.items():
        if (code := _language_of(file, one, languages)) in languages:
            other = texts[one.stem].setdefault(code, file)
            if other != file:
                raise UserError(f"{other} and {file} look like the same text. Name only one.")
    references = _take_references(texts, sides, languages)
    for own in texts.values():
        if languages.target not in own and own.get(languages.source) in references:
            own[languages.target] = references[own[languages.source]].pop(0)
    # Two files that the user named, and that have no other counterpart, are meant for each other.
    lone = [own for own in texts.values() if len(own) == 1]
    if len(lone) == 2 and len(both := lone[0] | lone[1]) == 2 and set(both.values()) <= set(paths):
        lone[0].update(both)
        lone[1].clear()
    for own in filter(None, texts.values()):
        for code in set(languages) - own.keys():
            (alone,) = own.values()
            raise UserError(
                f"{alone} has no counterpart of the same name in '{code}'. Add that, or name only "
                "the files to use. If it holds both languages, end its name in .tsv."
            )
        yield [*(own[code] for code in languages), *references.get(own[languages.source], [])]


def _names(file: Path, among: Sequence[Path]) -> list[str]:
    """A file's name, and then those of its folders that not all the files share."""
    shared = Path(os.path.commonpath([one.absolute().parent for one in among]))
    return list(reversed(file.absolute().relative_to(shared).parts))


def _split(file: Path, among: Sequence[Path]) -> str:
    return next(filter(None, map(file_names.split_of, _names(file, among))), "train")


def _named_pairs(files: Sequence[Path], asked: Sequence[Languages]) -> dict[Path, Languages]:
    """The files whose name or folder says which of the `asked` pairs they are of."""
    named = {}
    for file in files:
        said = (both for name in _names(file, files) for both in file_names.pairs_in(name)[::-1])
        if both := next((one for one in said if one in asked or one[::-1] in asked), None):
            named[file] = Languages(*both)
    return named


def _by_split(
    sources: list[FoundSource], directions: dict[Path, Languages], languages: Languages
) -> dict[str, list[FoundSource]]:
    """Where a split has files for each of two `directions`, only this direction's are kept."""
    among = [file for one in sources for file in one.files]
    splits: dict[str, list[FoundSource]] = {}
    for one in sources:
        splits.setdefault(one.split or _split(one.source.path, among), []).append(one)
    for split, own in splits.items():
        if any(directions.get(one.source.path) == languages for one in own):
            splits[split] = [
                one for one in own if directions.get(one.source.path, languages) == languages
            ]
    if "train" in splits and len(splits) > 1:  # Nothing is held out of it, so all are trained on.
        splits["train"] = [
            one._replace(targets=[target]) for one in splits["train"] for target in one.targets
        ]
    return splits


def find(
    paths: Sequence[Path],
    pair: str | None,
    encoding: str | None = None,
    columns: Columns | None = None,
    other_pairs: Sequence[str] = (),
) -> Found:
    """The text of `pair`. The files that are those of the study's `other_pairs` are left out."""
    pairs = [pair, *other_pairs] if pair else []
    everything, asked = _everything(paths, pairs), list(map(_languages, pairs))
    asked_for = {code for both in asked for code in both}
    files = list(filter(Path.is_file, everything))
    tables = list(_tables(files, paths, encoding))
    sides = {file: one for file in files if (one := file_names.one_side(file, asked_for))}
    texts = [*sides, *(table.path for table in tables)]
    for file in (file for file in files if file in paths and file not in texts):
        raise UserError(
            f"The name of {file} does not say its language. End it in a code, as in "
            f"{file.stem}.en, or in .tsv if it holds both. A rare code also needs --pair."
        )
    if not texts:
        raise UserError(
            f"There is no corpus in {', '.join(map(str, paths))}. Name its own folder, or its "
            "files: train.en and train.de, say, or pairs.tsv or memory.tmx."
        )
    if columns and not tables:
        raise UserError("--columns is for a file that holds both languages. Remove it.")
    pair, guessed = (pair, False) if pair else _guess_pair(sides, tables)
    languages = _languages(pair)
    named = _named_pairs(texts, asked) if other_pairs else {}
    ours = {file for file in texts if set(named.get(file, languages)) == set(languages)}
    tables = [table for table in tables if table.path in ours]
    sides = {file: one for file, one in sides.items() if file in ours}
    sides = _without_other_pairs(sides, languages, asked[1:])

    codes = codes_of(pair)
    sources = [one for table in tables for one in sources_in(table, languages, codes, columns)]
    for own in _counterparts(sides, languages, paths):
        first, *targets = (Input(file, encoding=encoding) for file in own)
        sources.append(FoundSource(first, targets))
    if not sources:
        raise UserError(f"None of the files is in the languages of {pair}. Correct --pair.")
    splits = _by_split(sources, named if languages[::-1] in asked else {}, languages)
    used = {file for own in splits.values() for one in own for file in one.files}
    return Found(pair, guessed, splits, [path for path in everything if path not in used])


def _texts_read(found: Found) -> Iterator[tuple[str, str]]:
    """Each file or column that a pair reads, with the language that it takes it for."""
    languages = _languages(found.pair)
    for one in (one for own in found.splits.values() for one in own):
        for text in (one.source, *one.targets):
            name = str(text) if text.column is None else f"column {text.column} of {text}"
            yield name, languages.source if text is one.source else languages.target


def find_pairs(
    paths: Sequence[Path],
    pairs: Sequence[str],
    encoding: str | None = None,
    columns: Columns | None = None,
) -> list[Found]:
    """The text of each pair or, if none is given, of the one that the files name."""
    if not pairs:
        return [find(paths, None, encoding, columns)]
    every = [
        find(paths, pair, encoding, columns, [other for other in pairs if other != pair])
        for pair in dict.fromkeys(pairs)
    ]
    taken: dict[str, tuple[str, str]] = {}
    for found in every:
        for text, code in _texts_read(found):
            first, its_code = taken.setdefault(text, (found.pair, code))
            if its_code != code:
                raise UserError(
                    f"{first} would read {text} as '{its_code}', and {found.pair} as '{code}'. Put "
                    f"each file's pair in its name, as in train.{first}.tsv, or put each pair's "
                    f"files in a folder such as {first}/."
                )
    return every
