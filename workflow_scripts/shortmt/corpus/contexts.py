"""Stores each segment's context beside the raw text, for the splits in which any has one.

The files are not outputs of a rule, because a study stored without them would then be stale.
`collected.json` lists them with their checksums, so a job that reads them should depend on that.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from shortmt.errors import UserError
from shortmt.files import checksum, count_lines, iter_lines, read_json, text_writer
from shortmt.study.layout import DataFiles


def _file(data: DataFiles, split: str) -> Path:
    """Each line has a segment's index in the raw split, a tab, and its context."""
    return data.raw(split, "context")


class ContextWriter:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path, self._stack = path, stack
        self._out: TextIO | None = None
        self.count = 0

    def write(self, index: int, context: str) -> None:
        self._out = self._out or self._stack.enter_context(text_writer(self._path))
        self._out.write(f"{index}\t{context}\n")
        self.count += 1

    def summary(self) -> dict[str, object]:
        """The entry in `collected.json`, once the file is closed."""
        return {"segments": self.count, "sha256": checksum(self._path)}


@contextmanager
def context_writer(data: DataFiles, split: str) -> Iterator[ContextWriter]:
    with ExitStack() as stack:
        writer = ContextWriter(_file(data, split), stack)
        yield writer
    if not writer.count:
        _file(data, split).unlink(missing_ok=True)  # It is from the study's earlier sources.


def read_contexts(data: DataFiles, split: str) -> list[str]:
    """Return the context of each line of the raw split, or an empty string where it has none."""
    contexts = [""] * count_lines(data.raw(split, "src"))
    if listed := read_json(data.collected).get("contexts", {}).get(split):
        path = _file(data, split)
        if not path.is_file() or checksum(path) != listed["sha256"]:
            raise UserError(
                f"{path} has gone or changed since it was written. Delete {data.collected} and "
                "run the study again."
            )
        for line in iter_lines(path):
            index, _, context = line.partition("\t")
            contexts[int(index)] = context
    return contexts
