"""Data sources: the files and public data sets that a study's text can come from."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    Tag,
    TypeAdapter,
    field_validator,
    model_validator,
)

from shortmt.errors import suggest
from shortmt.formats.registry import FORMATS
from shortmt.formats.text import is_encoding
from shortmt.sealing import sealed_url
from shortmt.sections import BadKey, Count, Distinct, Fraction, Name, Section, kind_of


def _matching(pattern: str, otherwise: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(otherwise)
        return text

    return AfterValidator(check)


Sha256 = Annotated[
    str,
    _matching("[0-9a-fA-F]{64}", "a SHA-256 is 64 hexadecimal digits. `sha256sum FILE` prints it."),
]


def file_name(url: str) -> str:
    return PurePosixPath(unquote(urlsplit(url).path)).name


def as_list(written: Any) -> Any:
    """Let one item stand for a list of one."""
    return written if isinstance(written, list) else [written]


def _one_or_several(kind: Any) -> BeforeValidator:
    """Check an item or a list, with the errors of that form alone. A list of one is its item."""

    def checked(written: Any) -> Any:
        if not isinstance(written, list):
            return TypeAdapter(kind).validate_python(written)
        if not written:
            raise ValueError("this list is empty. Name at least one.")
        items = TypeAdapter(Annotated[list[kind], Distinct]).validate_python(written)
        return items if len(items) > 1 else items[0]

    return BeforeValidator(checked)


class File(Section):
    """A file, plain or compressed. A bare string is its `path`."""

    path: str | None = Field(default=None, min_length=1)
    """A local file, relative to the folder in which the study runs."""
    url: Annotated[str, AfterValidator(sealed_url)] | None = None
    """An http or https URL to download, in place of `path`."""
    sha256: Sha256 | None = None
    """The SHA-256 of the whole file or archive. Required with `url`."""
    member: str | None = None
    """The file to read inside a tar or zip archive."""
    encoding: str | None = None
    """The text's encoding, if it is neither UTF-8 nor UTF-16 with a byte-order mark."""
    format: str | None = None
    """A format from docs/files.md. By default it is detected from the file's name or content."""
    column: Count | str | None = None
    """The column to read, by name or number, if the file has several."""
    obtain: str | None = None
    """Instructions for getting the file by hand, shown if it is missing. A dry run still works."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        if not isinstance(written, str):
            return written
        return {"url" if "://" in written else "path": written}

    @field_validator("format")
    @classmethod
    def _known_format(cls, name: str | None) -> str | None:
        if name is not None and name not in FORMATS:
            raise ValueError(f"unknown format. {suggest(name, FORMATS)}")
        return name

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        if encoding is not None and not is_encoding(encoding):
            common = ["utf-8", "utf-16-le", "utf-16-be", "cp1252", "latin-1", "gb18030"]
            raise ValueError(f"unknown encoding. {suggest(encoding, common)}")
        return encoding

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("give either `path` or `url`.")
        if self.url is not None:
            if urlsplit(self.url).scheme not in ("http", "https"):
                raise BadKey("the address must start with http:// or https://.", "url")
            if self.sha256 is None:
                raise ValueError("a download needs its checksum: {url: ..., sha256: ...}.")
        return self


class Sample(Section):
    """A seeded sample of a source's pairs, with no repeated source text. A number is its `size`."""

    size: Count | None = None
    """The most pairs to take, whatever their length."""
    short: int | None = Field(default=None, ge=0)
    """Instead of `size`: the most short pairs to take. By default, all."""
    long: int | None = Field(default=None, ge=0)
    """Instead of `size`: the most long pairs to take. By default, all."""
    edge: Count = 10
    """A pair is short if its source has at most this many words (Moses or jieba tokens)."""
    seed: int = 1
    """The seed that chooses the pairs. It is independent of the training seeds."""

    @classmethod
    def expand(cls, written: Any) -> Any:
        return {"size": written} if isinstance(written, int) else written

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.size is None) == (self.short is None and self.long is None):
            raise ValueError("give either `size`, or one or both of `short` and `long`.")
        if self.short == self.long == 0:
            raise ValueError("this takes no pair. Raise `short` or `long`, or remove the source.")
        return self


class SourceBase(Section):
    name: Name | None = None
    """A name for this part of the split. If a split has several parts, each is also reported."""
    sample: Sample | None = None
    """Take only a sample of the source's pairs."""

    def files(self) -> dict[str, File]:
        """The files that this source names, by key."""
        return {
            f"{key}[{index}]" if isinstance(value, list) else key: one
            for key, value in self
            for index, one in enumerate(as_list(value))
            if isinstance(one, File)
        }

    @property
    def lists_references(self) -> bool:
        """Whether the study itself names several targets. A file may also bring several."""
        return False


class AlignedFiles(SourceBase):
    """Files that are aligned line by line."""

    source: File
    """The source text."""
    target: Annotated[File | list[File], _one_or_several(File)]
    """The translation of the source text, line by line. For dev and test, a list gives several."""
    documents: File | None = None
    """A file with a document id for each line."""

    @property
    def lists_references(self) -> bool:
        return isinstance(self.target, list)


Column = Count | str


class Columns(Section):
    """Columns by name, or by number from 1. By default they are detected from the header.
    In a table with no header, the first column is the source and the second the target.
    """

    source: Count | str | None = None
    """The column of the source text."""
    target: Annotated[Column | list[Column], _one_or_several(Column)] | None = None
    """The column of the translation. For dev and test, a list gives several references."""
    document: Count | str | None = None
    """The column of the document id."""
    context: Count | str | None = None
    """The column of each segment's context, such as a title's article. By default, `context`."""
    split: Count | str = "split"
    """The column that names each row's split. It is read only if the source has `split`."""

    @model_validator(mode="after")
    def _different(self) -> Self:
        if (self.source is None) != (self.target is None):
            raise ValueError("give both `source` and `target`, or neither.")
        if self.source is not None and self.source in as_list(self.target):
            raise ValueError("`source` and `target` are the same column. Change one.")
        if self.context is not None and self.context in as_list(self.target):
            raise ValueError("`context` and `target` are the same column. Change one.")
        return self


class ParallelFile(SourceBase):
    """One file that holds both languages: TSV, CSV, JSON Lines, TMX, XLIFF, PO or WMT XML."""

    file: File
    """The file that holds both languages."""
    columns: Columns = Columns()
    """The columns of the source, the target, the document id and the context."""
    split: Literal["train", "dev", "test"] | None = None
    """Read only the rows whose `split` column names this split, in any usual spelling."""

    @property
    def lists_references(self) -> bool:
        return isinstance(self.columns.target, list)


class SacrebleuSet(SourceBase):
    """A data set from sacrebleu's catalogue, with the references that sacrebleu scores it on."""

    sacrebleu: str
    """The set's name, as `sacrebleu --list` gives it."""
    sha256: Sha256 | None = None
    """The download's SHA-256, checked instead of sacrebleu's MD5. Give it if the file changed."""


class MtdataSet(SourceBase):
    """A corpus from mtdata's catalogue, in plain text or TSV, for either direction."""

    mtdata: str
    """The corpus's id, as `mtdata list -id` gives it."""
    sha256: Sha256 | None = None
    """The download's SHA-256, which mtdata's catalogue does not record."""

    @field_validator("mtdata")
    @classmethod
    def _is_id(cls, name: str) -> str:
        if name.count("-") != 4:
            raise ValueError("an id reads Group-name-version-lang-lang. See `mtdata list -id`.")
        return name


class Wheel(SourceBase):
    """The gettext catalogues in a Python wheel from PyPI. One language must be English."""

    wheel: str
    """The package and its exact version, such as `django==5.2.20`."""
    sha256: Sha256
    """The SHA-256 of the wheel."""
    locale: str | None = None
    """The catalogues' locale, such as `pt_BR`. By default it follows from the pair."""
    keep_markup: bool = False
    """Keep messages that hold placeholders, markup or identifiers."""

    @field_validator("wheel")
    @classmethod
    def _pinned(cls, wheel: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]*==\d[\w.+!]*", wheel, re.ASCII):
            raise ValueError("write the package and one version, such as 'django==5.2.20'.")
        return wheel


Release = Annotated[
    str,
    _matching("[a-z][a-z-]*", "give the release's code name in small letters, such as 'bookworm'."),
]


class FromDebian(SourceBase):
    archive: str = "https://deb.debian.org/debian"
    """The address of a Debian mirror, of archive.debian.org, or of a day on snapshot.debian.org."""
    sha256: Sha256 | None = None
    """The SHA-256 of the release's `InRelease`, which holds the checksums of all other files."""
    locale: str | None = None
    """The locale beside English, such as `pt_BR`. By default it follows from the pair."""

    @field_validator("archive")
    @classmethod
    def _is_address(cls, archive: str) -> str:
        if urlsplit(archive).scheme not in ("http", "https", "file"):
            raise ValueError("the address must start with https://, http:// or file://.")
        if "@" in urlsplit(archive).netloc:
            raise ValueError("the results would store this login. Put it in ~/.netrc instead.")
        return archive.rstrip("/")


class Packages(Section):
    """How Debian's source packages are divided. Those not in dev or test are in train."""

    dev: Fraction = 0.05
    """The share of source packages that a source under `dev` takes."""
    test: Fraction = 0.1
    """The share of source packages that a source under `test` takes."""
    seed: int = 1
    """The seed that divides the packages. It is independent of the training seeds."""

    @model_validator(mode="after")
    def _fit(self) -> Self:
        if self.dev + self.test > 1:
            raise ValueError("`dev` and `test` add up to more than 1. Lower one.")
        return self


class Descriptions(FromDebian):
    """Debian's package descriptions. Train, dev and test each get their own source packages."""

    debian: Release
    """The release's code name, such as `bookworm`."""
    text: Literal["titles", "paragraphs", "sentences"]
    """`titles`, or their bodies as `paragraphs` or, where both sides agree, as `sentences`."""
    packages: Packages = Packages()
    """The shares of dev and test, which must be the same for all of a pair's Debian sources."""


class LibreOffice(FromDebian):
    """LibreOffice's translations, from Debian's language packages."""

    libreoffice: Release
    """The code name of the Debian release, such as `bookworm`."""
    text: Literal["interface", "help"]
    """The strings of the `interface`, or the headings and paragraphs of the `help`."""
    keep_markup: bool = False
    """Keep texts that hold placeholders, markup or identifiers."""


# The key that identifies each kind of data source.
KINDS: dict[str, type[SourceBase]] = {
    "source": AlignedFiles,
    "file": ParallelFile,
    "sacrebleu": SacrebleuSet,
    "mtdata": MtdataSet,
    "wheel": Wheel,
    "debian": Descriptions,
    "libreoffice": LibreOffice,
}


def _kind(written: Any) -> str | None:
    return kind_of(written, KINDS)


def _has_kind(written: Any) -> Any:
    if isinstance(written, SourceBase) or (isinstance(written, dict) and _kind(written)):
        return written
    known = {key for kind in KINDS.values() for key in kind.model_fields}
    for key in written if isinstance(written, dict) else ():
        if key not in known:
            raise BadKey(f"unknown key. {suggest(key, sorted(known))}", str(key))
    raise ValueError(f"a source is a mapping with one of these keys: {', '.join(KINDS)}.")


Source = Annotated[
    Annotated[AlignedFiles, Tag("AlignedFiles")]
    | Annotated[ParallelFile, Tag("ParallelFile")]
    | Annotated[SacrebleuSet, Tag("SacrebleuSet")]
    | Annotated[MtdataSet, Tag("MtdataSet")]
    | Annotated[Wheel, Tag("Wheel")]
    | Annotated[Descriptions, Tag("Descriptions")]
    | Annotated[LibreOffice, Tag("LibreOffice")],
    Discriminator(_kind),
    BeforeValidator(_has_kind),
]
Sources = Annotated[list[Source], BeforeValidator(as_list)]
