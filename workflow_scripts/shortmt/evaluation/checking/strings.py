"""Reads the strings to check: a file's, a folder's, a list's, or those that come with shortmt."""

import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.evaluation.inputs import AlignedTexts, Opener, Texts
from shortmt.formats.columns import column, names_in
from shortmt.formats.locale_folders import BILINGUAL, NO_LOCALE, LocaleFolder, kind_of
from shortmt.formats.streams import Input
from shortmt.text import countable
from shortmt.text.languages import without_varieties

BUNDLED = "bundled strings"


class String(NamedTuple):
    text: str
    syntax: str
    """The format flags that its catalogue gives it, such as `c-format`."""
    file: str
    line: int
    context: str = ""
    """Its comment, or the cell beside it in the column `context`."""


def _bundled(language: str) -> list[String]:
    if language != "en":
        raise UserError(
            f"The bundled strings are in English, but the pair's source language is '{language}'. "
            "Give your own, with --source FILE."
        )
    lines = Path(__file__).with_name("english.txt").read_text(encoding="utf-8").splitlines()
    return [String(text, "", BUNDLED, line) for line, text in enumerate(lines, 1)]


def _catalogues(root: Path, opener: Opener) -> Iterator[Input]:
    """The files with the source texts of the target's catalogues or, if it has none, of all."""
    folder, (source, target) = LocaleFolder(root), opener.languages
    locales = [own] if (own := folder.own_locale(target)) else [NO_LOCALE, *sorted(folder.locales)]
    found: dict[str, Path] = {}
    for locale in locales:
        for name, path in sorted(folder.files(locale).items()):
            is_bilingual = kind_of(path) in BILINGUAL
            if holder := path if is_bilingual else folder.source_of(name, source, is_only=False):
                found.setdefault(name, holder)
    if not found:
        raise UserError(
            f"{root} holds no catalogue with source texts in {source}. Check the path and the pair."
        )
    inputs = (opener.input(f"{kind_of(path)}:{path}") for path in found.values())
    return (file for file in inputs if names_in(file, opener.languages))  # Some hold no message.


def _of_file(file: Input, opener: Opener) -> Iterator[String]:
    columns = AlignedTexts.read([(file, "source")], opener.languages)
    rows = columns.texts[file, "source"], columns.syntaxes, columns.places[file, "source"]
    contexts = {cell.text: cell.context for cell in column(file, "source", opener.languages)}
    for text, syntax, place in zip(*rows, strict=True):
        yield String(text, syntax, *place, contexts.get(text, ""))


def read_strings(source: "Texts | None", opener: Opener) -> list[String]:
    """Each distinct string once, at its first place. Blank ones are left out."""
    language = without_varieties(opener.languages).source
    if source is None:
        return _bundled(language)
    given, distinct = opener.source(source), dict[str, String]()
    for file in _catalogues(given.path, opener) if given.path.is_dir() else [given]:
        for string in _of_file(file, opener):
            if string.text:
                countable.check_length(string.text, language, string.file, string.line)
                distinct.setdefault(string.text, string)
    if not distinct:
        raise UserError(f"{given}: every source is empty. Check the file, and its column.")
    countable.check_script(list(distinct), language, False, given)
    return list(distinct.values())


def sampled(strings: list[String], size: int | None, seed: int) -> list[String]:
    """`size` of the strings, drawn at random and kept in their order."""
    if size is not None and size < 1:
        raise UserError(f"--sample {size}: give the number of strings to check, at least 1.")
    if size is None or size >= len(strings):
        return strings
    return [strings[at] for at in sorted(random.Random(seed).sample(range(len(strings)), size))]
