"""Debian's package descriptions: a title and a body for each package, with their translations."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from shortmt.formats.corpora.base import SHARED_MARK, SegmentPair
from shortmt.formats.corpora.debian import PACKAGES, ArchiveReader, field, stanzas
from shortmt.formats.corpora.download import Download
from shortmt.formats.corpora.settings import Descriptions, Packages
from shortmt.text.cleaning import clean
from shortmt.text.hashes import likeness, lot
from shortmt.text.sentences import sentence_pairs

TRANSLATION = "main/i18n/Translation-"
DESCRIPTION = re.compile(r"\nDescription-(?!md5)[^:\n]+:(.*)\n((?:[ \t].*\n)*)")
PARAGRAPH_END = re.compile(r"^ \.[ \t]*$", re.MULTILINE)
# The first space only continues the field. Without more, a dash may be one of running text.
BULLET = re.compile(r"^(?: [*•]| \s+[-*+o•–]| -(?=.*\n -)|(?<=:\n) -) +", re.MULTILINE)
# Chinese and Japanese lines are wrapped anywhere, so there a line break does not stand for a space.
WIDE = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"
UNSPACED_BREAK = re.compile(rf"(?<={WIDE})\n\s*(?={WIDE})")
# What tells the packages of one program apart: "(development files)", " - documentation".
BRACKETS, SUFFIX = re.compile(r"[(\[][^)\]]*[)\]]"), re.compile(r" -+ .*|[:;] .*")
# Two texts of one source package are near-duplicates if they share this much of their words.
NEAR = 0.6
# In text that is not yet translated, and in place of bytes that are not UTF-8.
UNUSABLE = re.compile("<trans>|\ufffd")


class Description(NamedTuple):
    title: str
    body: str


class _Passage(NamedTuple):
    """A title, or a paragraph or list item of a body."""

    english: str
    source: str
    target: str
    context: str = ""


@lru_cache(3)
def _descriptions(path: Path, _digest: str | None) -> dict[str, Description]:
    """The descriptions of one language, by the MD5 of the English one."""
    found = ((stanza, DESCRIPTION.search(stanza)) for stanza in stanzas(path))
    return {field(one, "Description-md5"): Description(*it.groups()) for one, it in found if it}


def _blocks(body: str) -> list[list[str]]:
    """Each paragraph's text, which is cut before each item of a list."""
    paragraphs = map(BULLET.split, PARAGRAPH_END.split(body))
    unwrapped = ((clean(UNSPACED_BREAK.sub("", one)) for one in blocks) for blocks in paragraphs)
    return [list(filter(None, blocks)) for blocks in unwrapped]


def _paragraphs(bodies: Sequence[str], dropped: Counter[str]) -> Iterator[_Passage]:
    """Pair the paragraphs of the English, source and target body, where they are equally many."""
    sides = list(map(_blocks, bodies))
    if len(set(map(len, sides))) > 1:
        dropped["unaligned"] += len(sides[0])
        return
    for paragraph in zip(*sides, strict=True):
        if len(set(map(len, paragraph))) > 1:
            dropped["unaligned"] += 1
        else:
            yield from (_Passage(*block) for block in zip(*paragraph, strict=True))


def family_of(source_package: str) -> str:
    """A source package's name without version numbers: gcc-11 and gcc-12 are one program."""
    return re.sub(r"-?\d[\d.]*", "", source_package) or source_package


def split_of(family: str, packages: Packages) -> str:
    """A package's split depends on its name alone: not on the language, nor on the release."""
    place = int.from_bytes(lot(packages.seed, family)[:6]) / (1 << 48)
    return "test" if place < packages.test else "dev" if place >= 1 - packages.dev else "train"


def _without_near_duplicates(
    texts: list[_Passage], are_titles: bool, seen: set[bytes]
) -> list[_Passage]:
    """Of one family's near-duplicates, keep the shortest. `seen` has the other families' texts."""
    kept: dict[int, set[str]] = {}
    stems = set()
    for index in sorted(range(len(texts)), key=lambda index: len(texts[index].english)):
        plain = re.sub(r"\d+", "", texts[index].english).casefold()
        plain = (BRACKETS.sub("", plain).strip() or plain) if are_titles else plain
        key, stem = likeness(plain), likeness(SUFFIX.sub("", plain) if are_titles else plain)
        words = set(re.findall(r"\w+", plain))
        is_near = any(len(words & other) >= NEAR * len(words | other) for other in kept.values())
        if not (key in seen or stem in stems or is_near):
            kept[index] = words
        seen.add(key)
        stems.add(stem)
    return [texts[index] for index in sorted(kept)]


class DescriptionsReader(ArchiveReader[Descriptions]):
    @property
    def release(self) -> str:
        return self.spec.debian

    def name(self) -> str:
        return self.spec.text

    def _translations(self) -> list[Download]:
        """The indexes of English, the source language and the target language."""
        named = (re.fullmatch(rf"{TRANSLATION}(\w+)(\.\w+)?", one) for one in self.listing())
        locales = self.locales({match[1] for match in named if match}, "descriptions")
        return [self.index(TRANSLATION + locale) for locale in ("en", *locales)]

    def listed_downloads(self) -> Iterator[Download]:
        yield from self._translations()
        yield self.index(PACKAGES)

    def _families(self) -> dict[str, list[list[Description]]]:
        """Each family's descriptions that exist in both languages, with the English one first."""
        sides = [_descriptions(self.fetched[i.address], i.digest) for i in self._translations()]
        owners = {one.description: one.source for one in self.packages().values()}
        families = defaultdict(list)
        for md5, source_package in owners.items():
            if all(md5 in side for side in sides):
                families[family_of(source_package)].append([side[md5] for side in sides])
        return dict(sorted(families.items()))

    def _texts(
        self, descriptions: list[list[Description]], dropped: Counter[str]
    ) -> Iterator[_Passage]:
        for english, source, target in descriptions:
            if self.spec.text == "titles":
                body = " ".join(block for blocks in _blocks(source.body) for block in blocks)
                titles = clean(english.title), clean(source.title), clean(target.title)
                texts = [_Passage(*titles, "" if UNUSABLE.search(body) else body)]
            else:
                texts = list(_paragraphs([english.body, source.body, target.body], dropped))
            for text in texts:
                both = text.source, text.target
                # Text that is the same as the English was left untranslated, or is code.
                is_copy = (text.english, *both).count(text.english) > 1 + ("en" in self.languages)
                if is_copy or not all(both) or any(map(UNUSABLE.search, both)):
                    dropped["untranslated"] += 1
                else:
                    yield text

    def _is_wanted(self, family: str) -> bool:
        wanted = {"corpus": ("train", "dev", "test"), "halves": ("dev", "test")}
        return split_of(family, self.spec.packages) in wanted.get(self.key, (self.key,))

    def segments(self) -> Iterator[SegmentPair]:
        seen: set[bytes] = set()
        sentences: set[bytes] = set()
        # The other splits' packages are read too, so that a text that recurs is in one split only.
        for family, descriptions in self._families().items():
            is_wanted = self._is_wanted(family)
            counts = self.dropped if is_wanted else Counter()
            texts = list(self._texts(descriptions, counts))
            kept = _without_near_duplicates(texts, self.spec.text == "titles", seen)
            counts.update(["near-duplicate"] * (len(texts) - len(kept)))
            for text in kept if is_wanted else ():
                pairs = [(text.source, text.target)]
                if self.spec.text == "sentences":
                    pairs = sentence_pairs(text.source, text.target, self.languages)
                for source, target in pairs:
                    if likeness(source) in sentences:
                        self.dropped["duplicate"] += 1
                        continue
                    sentences.add(likeness(source))
                    document = SHARED_MARK + family
                    yield SegmentPair(source, target, document, context=text.context, group=family)
