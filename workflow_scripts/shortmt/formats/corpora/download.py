"""Finds a corpus file in a local mirror, or downloads it with pooch and verifies its checksum."""

import hashlib
import os
import re
import ssl
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock

from shortmt.errors import UserError
from shortmt.files import checksum, remove_drafts, whole
from shortmt.progress import Progress, log, warn
from shortmt.sealing import opened
from shortmt.versions import __version__

# Seconds to wait after each failed transfer. pooch's own 1 to 3 are too few for a busy server.
WAITS = (2, 10, 30)
TIMEOUT = 60
MEGABYTE = 1 << 20
_HEADERS = {"User-Agent": f"shortmt/{__version__}", "Accept-Encoding": "identity"}
_POOCH_TEMPORARY_FILES = "tmp" + "[a-z0-9_]" * 8


class Failed(ValueError):
    """A download attempt failed but may succeed later. pooch retries after any ValueError."""


@dataclass(frozen=True)
class Download:
    """A file to download, with the checksum that it must have if one is known."""

    address: str
    """A URL, or a `package==version` for the package index."""
    names: tuple[str, ...]
    """Glob patterns for the file's name in a mirror. Error messages suggest the first."""
    digest: str | None = None
    algorithm: str = "sha256"
    advice: str = "Check the address and checksum"
    """What to do if the download fails: the start of a sentence."""

    def accepts(self, path: Path) -> bool:
        return self.digest is None or checksum(path, self.algorithm) == self.digest.lower()


def in_mirror(download: Download, mirrors: Sequence[Path]) -> Path | None:
    """Return the mirrored file that has the right name and checksum, or None.

    A name alone is not enough, because WMT calls every year's archive `test.tgz`.
    """
    everything = [
        Path(folder, name)
        for mirror in mirrors
        for folder, _, names in sorted(os.walk(mirror, followlinks=True))
        for name in sorted(names)
    ]
    rejected = []
    for pattern in download.names:
        named = [path for path in everything if Path(path.name.lower()).match(pattern.lower())]
        if download.digest is None and len(named) > 1 and len(set(map(checksum, named))) > 1:
            raise UserError(
                f"The mirror has different files that could be {download.address}: "
                f"{', '.join(map(str, named))}. Give the source its `sha256`, or keep one file."
            )
        for path in named:
            if download.accepts(path):
                return path
            rejected.append(str(path))
    if rejected:
        warn(f"{', '.join(rejected)}: wrong checksum for {download.address}, so not used.")
    return None


@contextmanager
def _response(address: str, timeout: float) -> Iterator[Any]:
    from shortmt.formats.corpora.logins import Session  # requests is slow to import.

    trusted = ssl.get_default_verify_paths()  # The site's certificates, in place of certifi's.
    verify = trusted.cafile or trusted.capath or True
    with Session() as session:
        url = opened(address)
        with session.get(url, headers=_HEADERS, timeout=timeout, verify=verify, stream=True) as got:
            yield got


def why_unreachable(address: str) -> str | None:
    """Ask for a URL without reading its content. Return None if it is there."""
    try:
        if address.startswith("file:"):
            urllib.request.urlopen(address).close()
            return None
        with _response(address, 15) as response:
            return None if response.ok else f"{response.status_code} {response.reason}"
    except OSError as error:
        return str(_root_cause(error))


class _Receiver:
    """Checks the server's response, writes its content and reports progress."""

    def __init__(self, out: BinaryIO) -> None:
        self._out = out
        self.promised = 0
        self._progress = Progress("megabytes")

    def check(self, response: Any) -> None:
        status = response.status_code
        if status >= 400:
            is_temporary = status >= 500 or status in (408, 429)
            cause = f"the server answers {status} {response.reason}"
            raise Failed(cause) if is_temporary else UserError(cause)
        # Some servers label a .tgz as gzip-encoded, and requests would then decompress it.
        response.raw.headers.discard("Content-Encoding")
        self.promised = int(response.headers.get("Content-Length") or 0)
        self._progress.total = self.promised // MEGABYTE

    def write(self, block: bytes) -> None:
        self._out.write(block)
        self._progress.advance(self._out.tell() // MEGABYTE - self._progress.done)


def _root_cause(error: OSError) -> OSError:
    """Return the socket's own error, such as "Connection refused", which requests wraps."""
    inner: BaseException = error
    while inner.__context__:
        inner = inner.__context__
        error = inner if isinstance(inner, OSError) else error
    return error


def _from_http(url: str, draft: Path) -> None:
    import requests

    with draft.open("wb") as out:
        receiver = _Receiver(out)
        try:
            with _response(url, TIMEOUT) as response:
                receiver.check(response)
                for block in response.iter_content(MEGABYTE):
                    receiver.write(block)
        except requests.RequestException as error:
            if not receiver.promised:
                raise Failed(_root_cause(error)) from None
        # urllib3 1.x, which sil-machine requires, raises no error for a response that is cut short.
        if out.tell() < receiver.promised:
            raise Failed(f"it broke off after {out.tell():,} of {receiver.promised:,} bytes")


def _from_other_url(url: str, draft: Path) -> None:
    """Copy a URL such as file://, for which pooch has no downloader."""
    try:
        urllib.request.urlretrieve(url, draft)
    except urllib.error.URLError as error:
        raise Failed(error.reason) from None


def _from_index(requirement: str, draft: Path) -> None:
    """Download a wheel with pip, so that the user's index, proxy and certificates apply."""
    with tempfile.TemporaryDirectory(dir=draft.parent) as folder:
        options = ["--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--quiet"]
        done = subprocess.run(
            [sys.executable, "-m", "pip", "download", *options, "--dest", folder, requirement],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            raise Failed(f"pip says: {done.stderr.strip().splitlines()[-1]}")
        next(Path(folder).glob("*.whl")).rename(draft)


def _transfer(download: Download, target: Path) -> None:
    import pooch  # Imported late, because dry runs and `diagnose` download nothing.

    is_http = download.address.lower().startswith(("http://", "https://"))
    get = _from_http if is_http else _from_other_url if "://" in download.address else _from_index
    waits = iter(WAITS)

    def attempt(address: str, temporary: str, _: object) -> None:
        Path(temporary).unlink()  # pooch creates it with mode 0600, but results may be shared.
        try:
            get(address, Path(temporary))
        except Failed as failure:
            if (wait := next(waits, None)) is not None:
                log.info("%s: %s. Trying again in %s s.", address, failure, wait)
                time.sleep(wait)
            raise

    pooch.get_logger().setLevel("WARNING")  # Its own messages name temporary files.
    with whole(target) as draft:
        store = pooch.Pooch(
            draft.parent,
            base_url="",
            registry={draft.name: download.digest and f"{download.algorithm}:{download.digest}"},
            urls={draft.name: download.address},
            retry_if_failed=len(WAITS),
        )
        try:
            store.fetch(draft.name, downloader=attempt)
        except ValueError as error:
            if found := re.search(r"but got (\w+)", str(error)):  # pooch's checksum error.
                raise UserError(
                    f"its {download.algorithm} is {found[1]}, where {download.digest} is expected"
                ) from None
            raise UserError(str(error)) from None


def kept_at(download: Download, cache: Path) -> Path:
    """Return the download's path in `cache`. Existing results folders rely on this layout."""
    folder = cache / hashlib.sha256(opened(download.address).encode()).hexdigest()[:12]
    return folder / "".join(c if c.isalnum() or c in ".-" else "_" for c in download.names[0])


def obtain(download: Download, cache: Path, mirrors: Sequence[Path]) -> Path:
    """Return the file's path in a mirror, or else download it once into `cache`."""
    if mirrored := in_mirror(download, mirrors):
        log.info("Found %s in the mirror", mirrored.name)
        return mirrored
    target = kept_at(download, cache)
    folder = target.parent
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):  # Two language pairs may need the same archive at once.
        if not (target.is_file() and download.accepts(target)):
            remove_drafts(folder)
            for leftover in folder.glob(_POOCH_TEMPORARY_FILES):  # Left by a killed download.
                leftover.unlink()
            log.info("Downloading %s", download.address)
            try:
                _transfer(download, target)
            except UserError as error:
                raise UserError(
                    f"{download.address} could not be downloaded: {error}. {download.advice}, "
                    f"or put the file, named {download.names[0]}, in a folder and give "
                    "that folder as the study's `mirror` or as SHORTMT_MIRROR."
                ) from None
    return target
