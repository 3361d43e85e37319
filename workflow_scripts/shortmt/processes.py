"""Other processes: whether one holds a lock, and how to end all that one has started."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout


def descendants(pid: int) -> list[psutil.Process]:
    """Also those that have left its group, as `timeout` does."""
    try:
        return list(psutil.Process(pid).children(recursive=True))
    except psutil.NoSuchProcess:
        return []


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            process.kill()


def is_held(lock: Path) -> bool:
    """Whether a live process holds the lock. The system releases a killed process's locks."""
    if not lock.exists():
        return False
    try:
        with FileLock(lock, blocking=False):
            return False
    except Timeout:
        return True
