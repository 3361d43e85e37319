"""Progress messages and warnings, for the terminal and a job's log."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

log = logging.getLogger("shortmt")

SECONDS_BETWEEN_REPORTS = 15


def also_log_to(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    kept = logging.FileHandler(file, encoding="utf-8")
    kept.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(kept)


def start_logging(label: str = "", file: Path | None = None) -> None:
    """Send messages to standard error, marked with `label`, and add them to `file`."""
    terminal = logging.StreamHandler()
    terminal.setFormatter(logging.Formatter(f"[{label}] %(message)s" if label else "%(message)s"))
    log.handlers = [terminal]
    if file:
        also_log_to(file)
    log.setLevel(logging.INFO)
    log.propagate = False
    logging.raiseExceptions = False  # On a full disk, the job's own error is the clearer one.


def warn(message: str) -> None:
    log.warning("Warning: %s", message)


_warned: set[str] = set()


def warn_once(message: str) -> None:
    """Warn only once for each message, since a file is read again for each of its columns."""
    if message not in _warned:
        _warned.add(message)
        warn(message)


class Progress:
    """Logs progress at intervals. Work that ends before the first interval logs nothing."""

    def __init__(self, what: str, total: int | None = None, done: int = 0) -> None:
        self.what, self.total, self.done = what, total, done
        self._done_before = done
        self._start = self._reported = time.monotonic()

    def advance(self, amount: int = 1, detail: str = "") -> None:
        self.done += amount
        now = time.monotonic()
        if now - self._reported < SECONDS_BETWEEN_REPORTS:
            return
        self._reported = now
        parts = [f"{self.what}: {self.done:,}", detail]
        if self.total and self.done > self._done_before:
            left = (now - self._start) * self._left_over_done(self.total)
            parts[0] += f" of {self.total:,}"
            parts.append(f"{left:.0f} s left" if left < 600 else f"{left / 60:,.0f} min left")
        log.info(", ".join(part for part in parts if part))

    def _left_over_done(self, total: int) -> float:
        return (total - self.done) / (self.done - self._done_before)


class SearchProgress(Progress):
    """Counts segments, but tells the time left by their lengths, since the short ones go first."""

    def __init__(self, inputs: Sequence[Sized]) -> None:
        self._lengths, self._length_done = [len(text) for text in inputs], 0
        super().__init__("segments translated", sum(map(bool, self._lengths)))

    def translated(self, indices: Sequence[int]) -> None:
        self._length_done += sum(self._lengths[index] for index in indices)
        self.advance(len(indices))

    def _left_over_done(self, total: int) -> float:
        return sum(self._lengths) / self._length_done - 1


def counted(items: Iterable[T], what: str, total: int | None = None) -> Iterator[T]:
    progress = Progress(what, total)
    for item in items:
        yield item
        progress.advance()
