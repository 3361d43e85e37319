"""Reads a Debian archive without apt or dpkg: its indexes, and the files inside a package.

A release's `InRelease` holds the checksums of its indexes, and the index `Packages` holds those of
the packages, so one checksum pins everything. python-debian is not used, as it is under the GPL.
"""

import glob
import io
import re
import tarfile
from abc import abstractmethod
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

from shortmt.errors import UserError, suggest
from shortmt.formats.corpora.base import Reader
from shortmt.formats.corpora.download import Download
from shortmt.formats.corpora.settings import FromDebian
from shortmt.formats.streams import DAMAGE, Input, open_bytes
from shortmt.text.languages import locales_of

S = TypeVar("S", bound=FromDebian)
# Every architecture's index lists the packages that are the same for all, such as translations.
PACKAGES = "main/binary-amd64/Packages"
COMPRESSIONS = (".xz", ".bz2", ".gz", "")
LISTED = re.compile(r"^ ([0-9a-f]{64}) +\d+ (\S+)$", re.MULTILINE)
MOVED = (
    "Debian replaces its files at a point release, and moves old releases to archive.debian.org. "
    "Give the source an `archive` that still has these files, such as a day on snapshot.debian.org"
)
AR_MAGIC, AR_HEADER_BYTES = b"!<arch>\n", 60


class Package(NamedTuple):
    source: str
    description: str
    """The MD5 of its English description, by which the translations are listed."""
    file: str
    sha256: str


def _text(path: Path) -> str:
    with open_bytes(Input(path)) as stream:
        return stream.read().decode("utf-8", "replace")


def stanzas(path: Path) -> list[str]:
    """An index's entries. Each starts and ends with a line break, as `field` needs."""
    return [f"\n{stanza.strip()}\n" for stanza in _text(path).split("\n\n") if stanza.strip()]


def field(stanza: str, name: str) -> str:
    """The first line of a field's value, or an empty string."""
    return stanza.partition(f"\n{name}:")[2].partition("\n")[0].strip()


@lru_cache(1)
def _packages(path: Path, _digest: str | None) -> dict[str, Package]:
    found = {}
    for stanza in stanzas(path):
        name = field(stanza, "Package")
        source = field(stanza, "Source").partition(" ")[0] or name  # A version may follow.
        about = (field(stanza, key) for key in ("Description-md5", "Filename", "SHA256"))
        found[name] = Package(source, *about)
    return found


def files_in(deb: Path, wanted: re.Pattern[str]) -> Iterator[tuple[re.Match[str], bytes]]:
    """Yield the match and the content of each file of a package whose path matches `wanted`.

    A package is an `ar` archive, whose member `data.tar` holds the files.
    """
    content, start = deb.read_bytes(), len(AR_MAGIC)
    try:
        while not (header := content[start : start + AR_HEADER_BYTES]).startswith(b"data.tar"):
            size = int(header[48:58])
            start += AR_HEADER_BYTES + abs(size) + size % 2
        data = content[start + AR_HEADER_BYTES :][: int(header[48:58])]
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            for item in tar:
                match = wanted.search(item.name)
                if match and item.isfile() and (stream := tar.extractfile(item)):
                    yield match, stream.read()
    except (ValueError, *DAMAGE):
        raise UserError(
            f"{deb} is not a Debian package compressed with xz, gzip or bzip2. Check that the "
            "source's `archive` is Debian's."
        ) from None


class ArchiveReader(Reader[S]):
    @property
    @abstractmethod
    def release(self) -> str: ...

    def downloads(self) -> list[Download]:
        name = f"{self.release}_InRelease"  # As in apt's lists, which can so serve as a mirror.
        address = f"{self.spec.archive}/dists/{self.release}/InRelease"
        advice = f"Check the release's name. {MOVED}, or update its `sha256`"
        return [Download(address, (name, f"*_{name}"), self.spec.sha256, advice=advice)]

    def _listing_file(self) -> Path:
        return self.fetched[self.downloads()[0].address]

    def listing(self) -> dict[str, str]:
        """The SHA-256 of each of the release's indexes, by its path."""
        file = self._listing_file()
        if not (listed := {name: digest for digest, name in LISTED.findall(_text(file))}):
            raise UserError(
                f"{file}, from {self.downloads()[0].address}, is not the file of a Debian "
                "release. Delete it, and check the source's `archive` and any proxy."
            )
        return listed

    def _listed(self, path: str, digest: str, other_name: str) -> Download:
        names = glob.escape(PurePosixPath(path).name), other_name
        advice = f"{MOVED}. To take today's files, delete {self._listing_file()}"
        return Download(f"{self.spec.archive}/{path}", names, digest, advice=advice)

    def index(self, name: str) -> Download:
        listed = self.listing()
        for path in (name + suffix for suffix in COMPRESSIONS):
            if path in listed:
                in_apt = f"*_{PurePosixPath(path).name}"
                return self._listed(f"dists/{self.release}/{path}", listed[path], in_apt)
        raise UserError(f"Debian's release '{self.release}' has no {name}. Choose another release.")

    def packages(self) -> dict[str, Package]:
        index = self.index(PACKAGES)
        return _packages(self.fetched[index.address], index.digest)

    def package(self, name: str) -> Download:
        if not (found := self.packages().get(name)):
            raise UserError(f"Debian's '{self.release}' has no {name}. Choose another release.")
        return self._listed(found.file, found.sha256, f"{name}_*.deb")

    def locales(self, present: Collection[str], what: str) -> list[str]:
        """The locales of the source and the target, among those `present`. English is `en`."""
        if self.spec.locale and "en" not in self.languages:
            raise UserError(f"{self.pair}: `locale` needs a pair with English. Remove it.")
        found = []
        for side, language in enumerate(self.languages):
            wanted = (
                [self.spec.locale] if self.spec.locale else locales_of(self.pair, side, present)
            )
            best = "en" if language == "en" else next((one for one in wanted if one in present), "")
            if not best:
                raise UserError(
                    f"Debian's '{self.release}' has no {what} for {wanted[0]}. Remove the source, "
                    f"or set its `locale`. {suggest(wanted[0], sorted(present))}"
                )
            found.append(best)
        if found[0] == found[1]:
            raise UserError(f"{self.pair}: both sides would be Debian's '{found[0]}'. Remove it.")
        return found
