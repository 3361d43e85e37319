"""Finds a corpus file in a local mirror, or has pooch download it, retry and check its checksum."""

import hashlib
import os
import re
import ssl
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from shortmt.errors import UserError
from shortmt.files import checksum
from shortmt.progress import Progress, log, warn
from shortmt.sealing import opened
from shortmt.versions import __version__

RETRIES = 4  # pooch waits a second longer before each.
TIMEOUT = 60
MEGABYTE = 1 << 20
_HEADERS = {"User-Agent": f"shortmt/{__version__}", "Accept-Encoding": "identity"}
_POOCH_TEMPORARY_FILES = "tmp" + "[a-z0-9_]" * 8  # What a killed download leaves.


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


def _root_cause(error: OSError) -> OSError:
    """Return the socket's own error, such as "Connection refused", which requests wraps."""
    inner: BaseException = error
    while inner.__context__:
        inner = inner.__context__
        error = inner if isinstance(inner, OSError) else error
    return error


def _from_http(url: str, draft: Path) -> None:
    """pooch's own downloader would send the default login of ~/.netrc to any host."""
    with _response(url, TIMEOUT) as response, draft.open("wb") as out:
        if (status := response.status_code) >= 400:
            is_temporary = status >= 500 or status in (408, 429)
            cause = f"the server answers {status} {response.reason}"
            raise ValueError(cause) if is_temporary else UserError(cause)
        # Some servers label a .tgz as gzip-encoded, and requests would then decompress it.
        response.raw.headers.discard("Content-Encoding")
        promised = int(response.headers.get("Content-Length") or 0)
        progress = Progress("megabytes", promised // MEGABYTE)
        for block in response.iter_content(MEGABYTE):
            out.write(block)
            progress.advance(out.tell() // MEGABYTE - progress.done)
        # urllib3 1.x, which sil-machine requires, raises no error for a response that is cut short.
        if out.tell() < promised:
            raise ValueError(f"it broke off after {out.tell():,} of {promised:,} bytes")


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
            raise ValueError(f"pip says: {done.stderr.strip().splitlines()[-1]}")
        next(Path(folder).glob("*.whl")).rename(draft)


def _downloader(address: str, temporary: str, _: object) -> None:
    """One attempt. pooch tries again after a `ValueError` or an error of requests."""
    log.info("Downloading %s", address)
    draft = Path(temporary)
    draft.unlink()  # pooch creates it with mode 0600, but results may be shared.
    if address.lower().startswith(("http://", "https://")):
        _from_http(address, draft)
    elif "://" in address:
        urllib.request.urlretrieve(address, draft)
    else:
        _from_index(address, draft)


def kept_at(download: Download, cache: Path) -> Path:
    """Return the download's path in `cache`. Existing results folders rely on this layout."""
    folder = cache / hashlib.sha256(opened(download.address).encode()).hexdigest()[:12]
    return folder / "".join(c if c.isalnum() or c in ".-" else "_" for c in download.names[0])


def obtain(download: Download, cache: Path, mirrors: Sequence[Path]) -> Path:
    """Return the file's path in a mirror, or else download it once into `cache`."""
    if mirrored := in_mirror(download, mirrors):
        log.info("Found %s in the mirror", mirrored.name)
        return mirrored
    import pooch  # Imported late, because dry runs and `diagnose` download nothing.
    import requests

    pooch.get_logger().setLevel("WARNING")
    target = kept_at(download, cache)
    target.parent.mkdir(parents=True, exist_ok=True)
    store = pooch.Pooch(
        target.parent,
        base_url="",
        registry={target.name: download.digest and f"{download.algorithm}:{download.digest}"},
        urls={target.name: download.address},
        retry_if_failed=RETRIES,
    )
    with FileLock(target.with_name(".lock")):  # Two language pairs may need one archive at once.
        for leftover in set(target.parent.glob(_POOCH_TEMPORARY_FILES)) - {target}:
            leftover.unlink()
        try:
            store.fetch(target.name, downloader=_downloader)
        except (UserError, ValueError, requests.RequestException, urllib.error.URLError) as error:
            cause = str(_root_cause(error) if isinstance(error, OSError) else error)
            if found := re.search(r"but got (\w+)", cause):  # pooch's error for a checksum.
                cause = (
                    f"its {download.algorithm} is {found[1]}, where {download.digest} is expected"
                )
            raise UserError(
                f"{download.address} could not be downloaded: {cause}. {download.advice}, "
                f"or put the file, named {download.names[0]}, in a folder and give "
                "that folder as the study's `mirror` or as SHORTMT_MIRROR."
            ) from None
    return target
