"""Stores what only some segments have beside the raw text: a context, or further references.

The files are not outputs of a rule, because a study stored without them would then be stale.
`collected.json` lists them with their checksums, so a job that reads them should depend on that.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, TextIO

from shortmt.errors import UserError
from shortmt.files import checksum, iter_lines, read_json, text_writer
from shortmt.formats.prepared.files import DataFiles

Annex = Literal["contexts", "references"]
# Each line of such a file has a segment's index in the raw split, a tab, and its text.
SUFFIXES: dict[Annex, str] = {"contexts": "context", "references": "references"}


class AnnexWriter:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path, self._stack = path, stack
        self._out: TextIO | None = None
        self.count = 0

    def write(self, index: int, text: str) -> None:
        self._out = self._out or self._stack.enter_context(text_writer(self._path))
        self._out.write(f"{index}\t{text}\n")
        self.count += 1

    def summary(self) -> dict[str, object]:
        """The entry in `collected.json`, once the file is closed."""
        return {"segments": self.count, "sha256": checksum(self._path)}


@contextmanager
def annex_writer(data: DataFiles, split: str, annex: Annex) -> Iterator[AnnexWriter]:
    path = data.raw(split, SUFFIXES[annex])
    with ExitStack() as stack:
        writer = AnnexWriter(path, stack)
        yield writer
    if not writer.count:
        path.unlink(missing_ok=True)  # It is from the study's earlier sources.


def read_annex(data: DataFiles, split: str, annex: Annex) -> dict[int, str]:
    """Return the text of each segment that has one, by its index in the raw split."""
    listed = read_json(data.collected).get(annex, {}).get(split)
    if not listed:
        return {}
    path = data.raw(split, SUFFIXES[annex])
    if not path.is_file() or checksum(path) != listed["sha256"]:
        raise UserError(
            f"{path} has gone or changed since it was written. Delete {data.collected} and "
            "run the study again."
        )
    entries = (line.partition("\t") for line in iter_lines(path))
    return {int(index): text for index, _, text in entries}
