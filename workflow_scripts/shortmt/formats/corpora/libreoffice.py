"""LibreOffice's interface strings and help pages, from Debian's language packages."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from shortmt.formats.corpora.base import SegmentPair
from shortmt.formats.corpora.debian import PACKAGES, ArchiveReader, files_in
from shortmt.formats.corpora.download import Download
from shortmt.formats.corpora.settings import LibreOffice
from shortmt.formats.corpora.wheels import MARKUP
from shortmt.formats.registry import read_rows
from shortmt.formats.streams import Input
from shortmt.text.cleaning import clean

PREFIXES = {"interface": "libreoffice-l10n-", "help": "libreoffice-help-"}
CATALOGUE = re.compile(r"/([^/]+)/LC_MESSAGES/([^/]+)\.mo$")
PAGE = re.compile(r"/help/[^/]+/text/(.+)\.html$")
BLOCKS = "//*[starts-with(@id, 'par_id') or starts-with(@id, 'hd_id')][not(.//p)]"
# A page holds a wording for each platform and module, and a script shows one of them.
OTHER_WORDINGS = "//span[@class='switchinline']/span[not(starts-with(@id, 'default'))]"


class _Wording(NamedTuple):
    own: str
    english: str = ""
    context: str = ""


# A text's file, and its id there.
Texts = dict[tuple[str, str], _Wording]


def without_access_key(label: str, context: str) -> str:
    """Remove the mark of a label's underlined letter: `~Open`, `_Open`, or `開く(_O)`."""
    # Only dialogs, whose contexts have a bar, use `_`. Elsewhere it is part of a name.
    marks = "~_" if "|" in context and label.count("_") == 1 else "~"
    return clean(re.sub(rf" ?\([{marks}]\w\)|[{marks}](?=\w)", "", label))


def _interface(deb: Path) -> Texts:
    texts: Texts = {}
    catalogues = sorted((match[2], match[1], mo) for match, mo in files_in(deb, CATALOGUE))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "catalogue.mo")
        for name, _, content in catalogues:
            copy.write_bytes(content)
            for row in read_rows(Input(copy, shown_as=f"{deb}:{name}.mo")):
                context = clean(row.cells["context"])
                both = (without_access_key(row.cells[key], context) for key in ("target", "source"))
                # A package may hold a second script, as `sr-Latn` beside `sr`. The first is kept.
                texts.setdefault((name, str(row.key)), _Wording(next(both), next(both), context))
    return texts


def _help(deb: Path) -> Texts:
    from lxml import html

    texts, parser = {}, html.HTMLParser(encoding="utf-8")
    for match, content in files_in(deb, PAGE):
        page = html.document_fromstring(content, parser)
        for wording in page.xpath(OTHER_WORDINGS):
            wording.drop_tree()
        for line_break in page.iter("br"):
            line_break.tail = f" {line_break.tail or ''}"
        blocks = page.xpath(BLOCKS)
        ids = Counter(block.get("id") for block in blocks)
        for block in blocks:
            if ids[block.get("id")] == 1:
                texts[match[1], block.get("id")] = _Wording(clean(block.text_content()))
    return dict(sorted(texts.items(), key=lambda item: item[0][0]))


class LibreOfficeReader(ArchiveReader[LibreOffice]):
    @property
    def release(self) -> str:
        return self.spec.libreoffice

    def name(self) -> str:
        return f"libreoffice-{self.spec.text}"

    def _debs(self) -> dict[int, Download]:
        """The package of each side. The interface's English is in the other language's package."""
        prefix, names = PREFIXES[self.spec.text], {}
        for name in filter(lambda name: name.startswith(prefix), self.packages()):
            language, *region = name.removeprefix(prefix).split("-")
            names["_".join([language, *map(str.upper, region)])] = name
        locales = self.locales(names, f"LibreOffice {self.spec.text}")
        names["en"] = f"{prefix}en-us"
        return {
            side: self.package(names[locale])
            for side, locale in enumerate(locales)
            if locale != "en" or self.spec.text == "help"
        }

    def listed_downloads(self) -> Iterator[Download]:
        yield self.index(PACKAGES)
        yield from self._debs().values()

    def segments(self) -> Iterator[SegmentPair]:
        is_help = self.spec.text == "help"
        read = _help if is_help else _interface
        sides = {side: read(self.fetched[deb.address]) for side, deb in self._debs().items()}
        seen = set()
        for key, text in next(iter(sides.values())).items():
            source, target = (
                sides[side].get(key, _Wording("")).own if side in sides else text.english
                for side in (0, 1)
            )
            # A help page shows the English where it has no translation. A label may be the same.
            if not (source and target) or (is_help and source == target):
                self.dropped["untranslated"] += 1
            elif not self.spec.keep_markup and MARKUP.search(f"{source} {target}"):
                self.dropped["markup"] += 1
            elif (source, target) in seen:
                self.dropped["duplicate"] += 1
            else:
                seen.add((source, target))
                page = key[0] if is_help else ""
                yield SegmentPair(source, target, page, context=text.context, group="libreoffice")
