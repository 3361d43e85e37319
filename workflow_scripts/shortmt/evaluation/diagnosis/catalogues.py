"""Reads one locale from the folders of catalogues that a diagnosis compares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from shortmt.errors import UserError, suggest
from shortmt.evaluation.inputs import AlignedTexts, Opener
from shortmt.formats.columns import Cell, names_in
from shortmt.formats.doubts import Doubt
from shortmt.formats.locale_folders import BILINGUAL, NO_LOCALE, LocaleFolder, kind_of
from shortmt.formats.pairing import aligned
from shortmt.formats.registry import read_rows
from shortmt.formats.roles import Role
from shortmt.formats.streams import Input
from shortmt.text.languages import Languages, tag_of

Wanted = Sequence[tuple[Input, Role]]
Row = list[tuple[str, Cell]]
"""One segment in each folder, with the name of its file."""


@dataclass
class Locale:
    columns: AlignedTexts | None
    """None if nothing is translated."""
    untranslated: int
    warnings: list[str] = field(default_factory=list)
    unchecked: list[Doubt] = field(default_factory=list)


class Catalogues:
    """The folders of a diagnosis. `wanted` starts with the source."""

    def __init__(self, wanted: Wanted, opener: Opener) -> None:
        self.wanted, self.opener = list(dict.fromkeys(wanted)), opener
        self.language = opener.languages.source
        for file, role in self.wanted:
            if role != "source" and not (file.path.is_dir() or kind_of(file.path) == "xcstrings"):
                raise UserError(
                    f"{file} is not a folder of locales. Give folders alone, or files alone with "
                    "both languages, as in --pair en-de."
                )
        paths = dict.fromkeys(file.path for file, _ in self.wanted)
        self.folders = {path: LocaleFolder(path) for path in paths}
        for folder in self._of("reference") + self._of("hypothesis"):
            if not self.locales_in(folder):
                raise UserError(
                    f"{folder.root} holds no catalogues of locales, such as de/LC_MESSAGES/app.po, "
                    "values-de/strings.xml, de.lproj or de.json. Check the path."
                )

    def _of(self, role: Role) -> list[LocaleFolder]:
        return [self.folders[file.path] for file, its in self.wanted if its == role]

    def locales_in(self, folder: LocaleFolder) -> set[str]:
        own = folder.own_locale(self.language)
        # Beside Android's or Java's default files, `en_US` is a locale like any other.
        defaults = map(kind_of, folder.files(NO_LOCALE).values())
        if own != self.language and not {"android", "properties"}.isdisjoint(defaults):
            own = None
        return set(folder.locales) - {NO_LOCALE, own}

    def locales(self, role: Role) -> set[str]:
        return {locale for folder in self._of(role) for locale in self.locales_in(folder)}

    def find(self, code: str) -> str:
        """The systems' name for the locale that the user calls `code`.

        `de_DE` serves for `de`. But `pt` does not for `pt_BR`, as it may be any region's.
        """
        locales = self.locales("hypothesis")
        for folder in self._of("hypothesis"):
            own = folder.own_locale(code)
            if own in locales and tag_of(code).territory in (None, tag_of(own).territory):
                return own
        root = self._of("hypothesis")[0].root
        raise UserError(f"{root} has no locale '{code}'. {suggest(code, sorted(locales))}")

    def _input(self, path: Path | None, languages: Languages) -> Input | None:
        """None for a file that is missing or holds no message, such as Android's colours."""
        if path is None:
            return None
        self.opener.opened.append(path.absolute())
        encoding, form = self.opener.encoding, kind_of(path)
        file = Input(path, encoding=encoding, format=form, languages=languages, every_form=True)
        file = replace(file, rows=list(read_rows(file)))
        return file if names_in(file, languages) else None

    def _source(self, name: str, is_only: bool, languages: Languages) -> Input | None:
        paths = (one.source_of(name, self.language, is_only) for one in self.folders.values())
        return next(filter(None, (self._input(path, languages) for path in paths)), None)

    def _rows(self, files: list[Input | None], name: str, languages: Languages) -> Iterator[Row]:
        present = [(file, role) for file, (_, role) in zip(files, self.wanted, strict=True) if file]
        both = zip(files, self.wanted, strict=True)
        names = [str(file) if file else f"{root} ({name})" for file, (root, _) in both]
        for row in aligned(present, languages, partial=True):
            cells = iter(row)
            yield [
                (shown, next(cells) if file else Cell("", 1, None, ""))
                for shown, file in zip(names, files, strict=True)
            ]

    def _has(self, row: Row, role: Role) -> bool:
        cells = zip(row, self.wanted, strict=True)
        return any(cell.text for (_, cell), (_, its) in cells if its == role)

    def _of_the_source(self) -> set[str]:
        """The names of the catalogues that the source language has files of its own for."""
        names = set[str]()
        for folder in self.folders.values():
            own = folder.files(folder.own_locale(self.language) or self.language)
            names |= {name for name, path in own.items() if kind_of(path) not in BILINGUAL}
            # Other files of no locale, such as package.json, are catalogues only if translated.
            translated = {name for one in self.locales_in(folder) for name in folder.files(one)}
            names |= translated & folder.files(NO_LOCALE).keys()
        return names

    def read(self, locale: str, keep_untranslated: bool = False) -> Locale:
        """Read the catalogues that any system has, leaving out the messages nobody translated."""
        languages, warnings = Languages(self.language, locale), []
        rows: list[Row] = []
        sources = set[Path]()
        names = {name for folder in self._of("hypothesis") for name in folder.files(locale)}
        absent = self._of_the_source() - names if keep_untranslated else set()
        for folder in self._of("reference"):
            if lacking := sorted(folder.files(locale).keys() - names):
                warnings.append(
                    f"No system has {len(lacking):,} of the reference's catalogues, such as "
                    f"{folder.files(locale)[lacking[0]]}. They are left out. Translate them."
                )
        for name in sorted(names):
            paths = (self.folders[file.path].files(locale).get(name) for file, _ in self.wanted[1:])
            files = [self._input(path, languages) for path in paths]
            if not (first := next(filter(None, files), None)):
                continue
            is_own = first.format in BILINGUAL
            if source := first if is_own else self._source(name, len(names) == 1, languages):
                rows += self._rows([source, *files], name, languages)
                sources.add(source.path)
            else:
                warnings.append(
                    f"{first} is left out, because no file has its source texts in "
                    f"{self.language}. Give them with --source, or name their language with --pair."
                )
        for name in sorted(absent):
            if (source := self._source(name, False, languages)) and source.path not in sources:
                rows += self._rows([source, *[None] * (len(self.wanted) - 1)], name, languages)
        # A message with no reference is read if a system translates it, for the sake of its flags.
        kept = [
            row
            for row in rows
            if keep_untranslated or self._has(row, "reference") or self._has(row, "hypothesis")
        ]
        unchecked = [Doubt("coverage", text, locale) for text in warnings]
        if self._of("reference") and not any(self._has(row, "reference") for row in kept):
            if any(self._has(row, "hypothesis") for row in kept):
                said = "No message has a reference. Add one, or choose the others with --locales."
                unchecked.append(Doubt("coverage", said, locale))
            kept = []
        columns = AlignedTexts(self.wanted, kept) if kept else None
        return Locale(columns, len(rows) - len(kept), warnings, unchecked)
