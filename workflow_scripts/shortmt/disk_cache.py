"""Keeps results that are slow to compute, such as embeddings, between runs."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from platformdirs import user_cache_path

from shortmt.errors import UserError

FOLDER_VARIABLE = "SHORTMT_CACHE"
SECONDS_TO_WAIT = 600  # A study's jobs take turns at writing.

Key = TypeVar("Key", bound=str | tuple[str, ...])


def _folder() -> Path:
    """Make the cache's folder. One that the user chose and made may serve others, and is left."""
    chosen = os.environ.get(FOLDER_VARIABLE)
    folder = Path(chosen or user_cache_path("shortmt"))
    with suppress(OSError):  # The first use of the cache names the problem.
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not chosen:
            folder.chmod(0o700)
    return folder


def _digest(key: object) -> bytes:
    return hashlib.blake2b(json.dumps(key).encode(), digest_size=16).digest()


class DiskCache:
    """Bytes by a text, or by a tuple of texts. Only their owner can read them.

    `identity` holds all else that the values depend on, such as a model's revision.
    """

    def __init__(self, name: str, *identity: object) -> None:
        self.path = _folder() / f"{name}-{_digest(identity).hex()[:16]}.sqlite"

    def folder(self) -> Path:
        """A private folder, for what is kept as files."""
        (folder := self.path.with_suffix("")).mkdir(0o700, exist_ok=True)
        return folder

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            if not self.path.exists():
                self.path.touch(0o600)  # SQLite gives its journal the same mode.
            elif self.path.stat().st_mode & 0o077:
                with suppress(OSError):  # It may be a colleague's, who shares it on purpose.
                    self.path.chmod(0o600)
            with closing(sqlite3.connect(self.path, SECONDS_TO_WAIT)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS kept (key BLOB PRIMARY KEY, value)")
                yield database
        except (OSError, sqlite3.Error) as error:
            raise UserError(
                f"The cache {self.path} cannot be used ({error}). Check the free space and "
                f"`ulimit -f`, delete it, or set {FOLDER_VARIABLE} to a folder that you can write."
            ) from error

    def get(self, keys: Iterable[Key]) -> dict[Key, bytes]:
        """Return the values of those `keys` that are in the cache."""
        query = "SELECT value FROM kept WHERE key = ?"
        with self._transaction() as database:
            rows = ((key, database.execute(query, [_digest(key)]).fetchone()) for key in keys)
            return {key: row[0] for key, row in rows if row}

    def put(self, values: Mapping[Key, bytes]) -> None:
        with self._transaction() as database:
            rows = ((_digest(key), value) for key, value in values.items())
            database.executemany("INSERT OR REPLACE INTO kept VALUES (?, ?)", rows)
