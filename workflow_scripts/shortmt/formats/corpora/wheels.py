"""Software messages: the gettext catalogues inside a wheel."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator

from shortmt.errors import UserError, suggest
from shortmt.formats.corpora.base import Reader, SegmentPair
from shortmt.formats.corpora.download import Download
from shortmt.formats.corpora.settings import Wheel
from shortmt.formats.registry import read_rows
from shortmt.formats.rows import context_of
from shortmt.formats.streams import Input
from shortmt.text.cleaning import clean
from shortmt.text.languages import locales_of

CATALOGUE = re.compile(r"(.*?)([^/]+)/LC_MESSAGES/([^/]+)\.([pm]o)")
MARKUP = re.compile(r"[%{}<>$_`|*\\=\[\]]|&#?\w+;|://")


class WheelReader(Reader[Wheel]):
    def name(self) -> str:
        return self.spec.wheel.partition("==")[0]

    def downloads(self) -> list[Download]:
        package, _, version = self.spec.wheel.partition("==")
        pattern = f"{re.sub(r'[-_.]+', '_', package)}-{version}-*.whl"
        return [Download(self.spec.wheel, (pattern,), self.spec.sha256)]

    def _locales(self, present: list[str]) -> list[str]:
        """The locales that stand for the translated language, best first."""
        if self.spec.locale:
            return [self.spec.locale]
        return locales_of(self.pair, self.languages.source == "en", present)

    def _catalogues(self, members: list[str]) -> dict[str, str]:
        """Choose one file for each catalogue. PO is preferred, as it keeps message order."""
        found: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
        for member in sorted(members):
            if match := CATALOGUE.fullmatch(member):
                found[match[1] + match[3]][match[2], match[4]] = member
        locales = sorted({locale for versions in found.values() for locale, _ in versions})
        wanted = [(locale, form) for locale in self._locales(locales) for form in ("po", "mo")]
        chosen = {}
        for catalogue, versions in found.items():
            if best := next((key for key in wanted if key in versions), None):
                chosen[catalogue] = versions[best]
        if not chosen:
            raise UserError(
                f"{self.spec.wheel} has no gettext catalogue for {wanted[0][0]}. Remove it, or "
                f"set its `locale`. {suggest(wanted[0][0], locales)}"
            )
        return chosen

    def segments(self) -> Iterator[SegmentPair]:
        path = self.fetched[self.spec.wheel]
        with zipfile.ZipFile(path) as wheel:
            catalogues = self._catalogues(wheel.namelist())
        from_english, project = self.languages.source == "en", self.name().lower()
        for catalogue, member in catalogues.items():
            for row in read_rows(Input(path, member)):
                english, translated = clean(row.cells["source"]), clean(row.cells["target"])
                if row.cells["fuzzy"] or not (english and translated):
                    self.dropped["untranslated"] += 1
                elif not self.spec.keep_markup and MARKUP.search(f"{english} {translated}"):
                    self.dropped["markup"] += 1
                else:
                    both = (english, translated) if from_english else (translated, english)
                    yield SegmentPair(*both, catalogue, "", row.line, context_of(row), project)
