"""Keeps a system's answers on disk: for good if its identity is known, else until the run ends."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from shortmt.disk_cache import DiskCache
from shortmt.systems.translator import Answer

VERSION = 2  # Raise this when a change to a client changes its answers.
SECONDS_TO_RESUME = 24 * 60 * 60  # The longer a run has rested, the likelier its system changed.
UNFINISHED = "unfinished"


class AnswerCache:
    """With `lasts`, every later run may reuse the answers. Without, only a rerun of this one."""

    def __init__(self, identity: object, lasts: bool) -> None:
        self._identity, self.lasts = identity, lasts
        self._opened: list[DiskCache] = []

    def open(self, texts: Sequence[str]) -> dict[str, Answer]:
        """Start to keep the answers to `texts`, and return those that are there."""
        if self.lasts:
            self._opened = [DiskCache("answers", VERSION, self._identity)]
        else:
            self._opened.append(DiskCache(UNFINISHED, VERSION, self._identity, texts))
            for file in self._opened[-1].path.parent.glob(f"{UNFINISHED}-*.sqlite"):
                with suppress(OSError):  # Another run may delete it first.
                    if time.time() - file.stat().st_mtime > SECONDS_TO_RESUME:
                        file.unlink()
        kept = self._opened[-1].get(texts)
        return {text: Answer(*json.loads(value)) for text, value in kept.items()}

    def put(self, answers: Mapping[str, Answer]) -> None:
        self._opened[-1].put({text: json.dumps(one).encode() for text, one in answers.items()})

    def finish(self) -> None:
        for one in () if self.lasts else self._opened:
            one.path.unlink(missing_ok=True)
        self._opened = []
