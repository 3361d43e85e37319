"""Finds the catalogues in a folder of locales, and the locale of each from its path."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from shortmt.errors import UserError
from shortmt.formats import apple
from shortmt.formats.registry import FORMATS
from shortmt.formats.streams import Input
from shortmt.text.languages import GETTEXT_SCRIPTS, short_code, standard, tag_of

KINDS = ("po", "mo", "xliff", "strings", "stringsdict", "xcstrings", "properties", "fluent", "json")
SUFFIXES = {".json": "json", ".xml": "android"}
SUFFIXES |= {suffix: kind for kind in KINDS for suffix in FORMATS[kind].suffixes}
# Those that hold their own source texts.
BILINGUAL = {"po", "mo", "xliff", "xcstrings"}
NOT_SEARCHED = {"node_modules", "__pycache__"}
LOCALE = re.compile(
    r"([a-z]{2,3})(?:[-_+]([A-Za-z]{4}))?(?:[-_+]r?([A-Za-z]{2}|\d{3}))?(?:[-_@]([a-z]{5,10}))?"
)
ANDROID = re.compile(r"values(?:-(b\+[\w+]+|[a-z]{2,3}(?:-r[A-Z]{2})?)(?![^-]))?(.*)")
NO_LOCALE = ""


class _Reading(NamedTuple):
    """What a file's path says."""

    catalogue: str
    """The path without its locale, which is the same in every language."""
    locale: str


@lru_cache(4096)
def locale_of(word: str, is_expected: bool = False) -> str | None:
    """`pt-br` or `pt-rBR` as `pt_BR`, and `sr@latin` as `sr_Latn`. None if it is no locale.

    Most words of three letters are some language's code. So unless a locale `is_expected` in that
    place, its language must be one that CLDR has data for.
    """
    from babel import localedata

    if not (found := LOCALE.fullmatch(word.removeprefix("b+"))):
        return None
    language, script, region, variant = found.groups()
    if variant in GETTEXT_SCRIPTS:
        script, variant = GETTEXT_SCRIPTS[variant], None
    usual = standard(language) if len(language) == 2 else short_code(language) or language
    is_known = not variant and localedata.exists(usual or "")
    is_valid = tag_of(language).is_valid() and (not script or tag_of(f"und-{script}").script)
    if not (is_expected or (is_known and is_valid)):
        return None
    parts = (language, script and script.title(), region and region.upper(), variant)
    return "_".join(filter(None, parts))


def _without(parts: tuple[str, ...], index: int, *instead: str) -> str:
    return "/".join((*parts[:index], *instead, *parts[index + 1 :]))


def _conventional(parts: tuple[str, ...]) -> _Reading | None:
    """The place of a file in one of the layouts that leave no doubt."""
    for index, part in enumerate(parts[:-1]):
        if part.endswith(".lproj"):
            locale = locale_of(part.removesuffix(".lproj"), True)
            return _Reading(_without(parts, index), locale or NO_LOCALE)
        if parts[index + 1] == "LC_MESSAGES" and (locale := locale_of(part, True)):
            return _Reading(_without(parts, index), locale)
    if parts[-1].endswith(".xml") and len(parts) > 1 and (found := ANDROID.fullmatch(parts[-2])):
        # `car` is a kind of device, and `hdr` a kind of screen.
        if found[1] not in (None, "car", "hdr") and (locale := locale_of(found[1], True)):
            return _Reading(_without(parts, len(parts) - 2, f"values{found[2]}"), locale)
        return _Reading("/".join(parts), NO_LOCALE)
    return None


def _places(parts: tuple[str, ...]) -> Iterator[_Reading]:
    """Yield each reading of a path: `de/menu.json`, `de.json` or `menu_de.properties`."""
    if place := _conventional(parts):
        yield place
        return
    for index, part in enumerate(parts[:-1]):
        if locale := locale_of(part):
            yield _Reading(_without(parts, index), locale)
    name = Path(parts[-1])
    for start in re.finditer(r"^|[-_.]", name.stem):
        if locale := locale_of(name.stem[start.end() :]):
            rest = name.stem[: start.start()] + name.suffix
            yield _Reading(_without(parts, len(parts) - 1, rest), locale)


def kind_of(path: Path) -> str | None:
    return SUFFIXES.get(path.suffix.lower())


def _files(root: Path) -> Iterator[Path]:
    for folder, inner, names in os.walk(root):
        inner[:] = sorted(n for n in inner if not n.startswith(".") and n not in NOT_SEARCHED)
        for path in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            is_other_xml = kind_of(path) == "android" and not ANDROID.fullmatch(path.parent.name)
            if kind_of(path) and not is_other_xml and path.is_file():
                yield path


class LocaleFolder:
    """The catalogues under a folder, or the one that a single file is."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.locales: dict[str, dict[str, Path]] = defaultdict(dict)
        """Each locale's files by catalogue. Those that name no locale are under `NO_LOCALE`."""
        paths = list(_files(root)) if root.is_dir() else [root]
        base = root if root.is_dir() else root.parent
        parts = {path: path.relative_to(base).parts for path in paths}
        readings = {path: list(_places(own)) for path, own in parts.items()}
        if not any(readings.values()):  # The folder may be one locale's, and named after it.
            readings = {p: list(_places((base.resolve().name, *own))) for p, own in parts.items()}
        # In `de/id.json` the locale is the part in which more files differ.
        shared = Counter(place.catalogue for places in readings.values() for place in places)
        # A PO file comes last, and so replaces the MO file that was compiled from it.
        for path in sorted(paths, key=lambda path: kind_of(path) != "mo"):
            plain = _Reading("/".join(parts[path]), NO_LOCALE)
            place = max(readings[path], key=lambda one: shared[one.catalogue], default=plain)
            is_shared = kind_of(path) == "xcstrings"
            for locale in apple.languages_in(Input(path)) if is_shared else [place.locale]:
                name = plain.catalogue if is_shared else place.catalogue
                self._add(locale_of(locale, True) or locale, re.sub(r"\.g?mo$", ".po", name), path)

    def _add(self, locale: str, catalogue: str, path: Path) -> None:
        other = self.locales[locale].get(catalogue)
        if other and kind_of(other) != "mo" and locale and not other.samefile(path):
            raise UserError(f"{other} and {path} are both for {locale}. Remove one of them.")
        self.locales[locale][catalogue] = path

    def files(self, locale: str) -> dict[str, Path]:
        return self.locales.get(locale, {})

    def own_locale(self, code: str) -> str | None:
        """The folder's name for a language: `en`, or else `en_US`, for `en`."""
        tag = tag_of(code).prefer_macrolanguage()
        names = [name for name in self.locales if name and locale_of(name)]
        wanted = locale_of(code, True)
        if wanted in self.locales:
            return wanted
        usual = tag.maximize()
        same = (n for n in names if tag_of(n).prefer_macrolanguage().maximize() == usual)
        return min(same, key=len, default=None)

    def source_of(self, catalogue: str, language: str, is_only: bool) -> Path | None:
        """The file with a catalogue's source texts. A locale's only catalogue needs no name."""
        if self.root.is_file():
            names = {Path(name).name for files in self.locales.values() for name in files}
            return self.root if is_only or Path(catalogue).name in names else None
        named = self.files(self.own_locale(language) or language).get(catalogue)
        default = self.files(NO_LOCALE).get(catalogue)
        # In Android and Java the default file is complete, and any other only overrides it.
        is_complete = default and kind_of(default) in ("android", "properties")
        return default if is_complete else named or default
