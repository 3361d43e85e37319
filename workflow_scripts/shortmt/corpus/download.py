"""Finds a file in a mirror, or downloads it, whole and checked."""

import hashlib
import http.client
import os
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from shortmt import __version__
from shortmt.errors import UserError
from shortmt.files import checksum, remove_drafts, whole
from shortmt.progress import Progress, log, warn

WAITS = (2, 10, 30)  # Seconds before each retry.
TIMEOUT = 60
MEGABYTE = 1 << 20


class Failed(Exception):
    """One attempt failed, and another might not."""


@dataclass(frozen=True)
class Download:
    address: str
    """A URL, or a `package==version` for the package index."""
    names: tuple[str, ...]
    """Patterns of the names that the file may have in a mirror. The first is the one advised."""
    digest: str | None = None
    algorithm: str = "sha256"

    def accepts(self, path: Path) -> bool:
        return self.digest is None or checksum(path, self.algorithm) == self.digest.lower()


def in_mirror(download: Download, mirrors: Sequence[Path]) -> Path | None:
    """WMT calls every year's archive `test.tgz`, so a name alone must never decide."""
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


def request_for(url: str) -> urllib.request.Request:
    return urllib.request.Request(url, headers={"User-Agent": f"shortmt/{__version__}"})


def _from_url(url: str, draft: Path) -> None:
    try:
        response = urllib.request.urlopen(request_for(url), timeout=TIMEOUT)
    except urllib.error.HTTPError as error:
        if error.code < 500 and error.code not in (408, 429):
            raise UserError(f"the server answers {error.code} {error.reason}") from None
        raise Failed(error) from None
    except (OSError, http.client.HTTPException) as error:
        raise Failed(error) from None
    promised = int(response.headers.get("Content-Length") or 0)
    progress = Progress("megabytes", promised // MEGABYTE)
    with response, draft.open("wb") as out:
        while True:
            try:
                block = response.read(MEGABYTE)
            except (OSError, http.client.HTTPException) as error:
                raise Failed(error) from None
            if not block:
                break
            out.write(block)
            progress.advance()
        if out.tell() < promised:
            raise Failed(f"it broke off after {out.tell():,} of {promised:,} bytes")


def _from_index(requirement: str, draft: Path) -> None:
    # Through pip, so that the user's own index, proxy and certificates apply.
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
    get = _from_url if "://" in download.address else _from_index
    for wait in (*WAITS, None):
        try:
            with whole(target) as draft:
                get(download.address, draft)
                if not download.accepts(draft):
                    raise Failed(
                        f"its {download.algorithm} is {checksum(draft, download.algorithm)}, "
                        f"where {download.digest} is expected"
                    )
            return
        except Failed as failure:
            if wait is None:
                raise UserError(str(failure)) from None
            log.info("%s: %s. Trying again in %s s.", download.address, failure, wait)
            time.sleep(wait)


def kept_at(download: Download, cache: Path) -> Path:
    folder = cache / hashlib.sha256(download.address.encode()).hexdigest()[:12]
    return folder / "".join(c if c.isalnum() or c in ".-" else "_" for c in download.names[0])


def obtain(download: Download, cache: Path, mirrors: Sequence[Path]) -> Path:
    """The path of the file: in a mirror if it is there, else downloaded once into `cache`."""
    if mirrored := in_mirror(download, mirrors):
        log.info("Found %s in the mirror", mirrored.name)
        return mirrored
    target = kept_at(download, cache)
    folder = target.parent
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):  # Two pairs may want the same archive at once.
        if not (target.is_file() and download.accepts(target)):
            remove_drafts(folder)
            log.info("Downloading %s", download.address)
            try:
                _transfer(download, target)
            except UserError as error:
                raise UserError(
                    f"{download.address} could not be downloaded: {error}. Check the address and "
                    f"checksum, or put the file, named {download.names[0]}, in a folder and give "
                    "that folder as the study's `mirror` or as SHORTMT_MIRROR."
                ) from None
    return target
