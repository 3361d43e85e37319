"""Opens a user's file as bytes, whether it is plain, compressed or inside an archive."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any

from shortmt.errors import UserError, suggest
from shortmt.formats import sizes

# Compression is recognised by its magic bytes, because people rename files.
DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
DAMAGE = (
    EOFError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)
# The encoding and line ends are taken from the first buffer, so it must hold several lines.
BUFFER_BYTES = 1 << 20
# With these methods, zipfile puts no limit on how much a single read decompresses.
UNBOUNDED_METHODS = (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
MOST_PACKED = 100  # The highest plausible compression ratio. Real text reaches about 10.


@dataclass(frozen=True)
class Input:
    """A user's file. `member` is a name or a glob inside a tar or zip archive."""

    path: Path
    member: str | None = None
    encoding: str | None = None
    format: str | None = None
    """The format's name. By default it follows from the file's suffix, or else its content."""
    column: int | str | None = None
    """The column to read, by name or number from 1. By default it is chosen by its name."""
    shown_as: str | None = None
    languages: tuple[str, str] | None = None
    """The source and target language, for formats that declare their languages."""
    passes_long_lines: bool = False
    """Whether a plain-text line over the size limit becomes `text.OVERLONG`, and not an error."""
    every_form: bool = False
    """Whether a gettext message gives a segment for each plural form, and not just the first."""
    has_terms: bool = False
    """Whether the file may be a glossary, whose header says `Term` or `German term`."""
    rows: Sequence[Any] | None = field(default=None, compare=False, repr=False)
    """Its rows, if they are read already. Otherwise it is read again for each column."""

    def __str__(self) -> str:
        return self.shown_as or (f"{self.path}:{self.member}" if self.member else str(self.path))


@contextmanager
def _readable(name: object) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise UserError(f"{name} is damaged or cut short ({error}). Get a whole copy.") from None


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield an archive's regular files. Links and devices are never followed."""
    if not tarfile.is_tarfile(archive) and zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                is_dense = entry.file_size > MOST_PACKED * entry.compress_size
                if is_dense and entry.compress_type in UNBOUNDED_METHODS:
                    name = f"{archive}:{entry.filename}"
                    sizes.check_unpacked(name, entry.file_size, "Unpack it yourself, and check it")
                if not entry.is_dir():
                    with zipped.open(entry) as content:
                        yield entry.filename, content
        return
    with tarfile.open(archive) as tar:
        for item in tar:
            if item.isfile() and (stream := tar.extractfile(item)):
                yield item.name.removeprefix("./"), stream


@contextmanager
def _open_member(archive: Path, member: str) -> Iterator[IO[bytes]]:
    others = []
    for name, content in _members(archive):
        if name == member or fnmatchcase(name, member):
            yield content
            return
        others.append(name)
    raise UserError(f"{archive} holds no file '{member}'. {suggest(member, others)}")


@contextmanager
def open_bytes(file: Input) -> Iterator["io.BufferedReader[Any]"]:
    """Open `file` for reading. A member of an archive is read in place, not unpacked."""
    with _readable(file), ExitStack() as stack:
        try:
            raw: Any = stack.enter_context(
                _open_member(file.path, file.member) if file.member else file.path.open("rb")
            )
        except OSError as error:
            raise UserError(f"{file} cannot be read: {error.strerror}. Check the path.") from None
        stream = io.BufferedReader(raw, BUFFER_BYTES)
        for magic, decompress in DECOMPRESSORS.items():
            if stream.peek().startswith(magic):
                stream = io.BufferedReader(stack.enter_context(decompress(stream)), BUFFER_BYTES)
                break
        yield stream


def keep(pipe: IO[bytes], copy: Path, name: str) -> None:
    """Copy a pipe to a file so that it can be reread. A line over the size limit is refused."""
    line, size, is_markup = 1, 0, None
    with copy.open("wb") as out:
        while block := pipe.read(BUFFER_BYTES):
            if is_markup is None:  # XML may be all on one line, so it is exempt.
                is_markup = bool(re.match(rb"[\s\0\xbb\xbf\xef\xfe\xff]*<", block))
            line += block.count(b"\n")
            size = 0 if b"\n" in block or b"\r" in block else size + len(block)
            if size > 4 * sizes.MAX_CHARACTERS and not is_markup:  # A character has up to 4 bytes.
                raise sizes.over_limit(name, line)
            out.write(block)


def unpack(archive: Path, folder: Path) -> None:
    """Copy an archive's regular files into `folder`, and nowhere else."""
    root = folder.resolve()
    with _readable(archive):
        for name, content in _members(archive):
            target = (root / name).resolve()
            if not target.is_relative_to(root):
                raise UserError(
                    f"{archive} holds '{name}', which would be unpacked outside its folder. "
                    "Get the archive from a source that you trust."
                )
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as out:
                shutil.copyfileobj(content, out)
