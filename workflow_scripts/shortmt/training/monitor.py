"""Measures a training's pace, and reports its progress to `shortmt status` and TensorBoard."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.record_writer import RecordWriter
from tensorboardX.summary import scalar

from shortmt.files import write_json

SECONDS_BETWEEN_NOTES = 10
UPDATES_A_POINT = 10


class Monitor:
    # Events are written directly. tensorboardX's SummaryWriter uses a thread, and hangs the caller
    # if a full disk kills that thread.

    def __init__(
        self,
        progress: Path,
        folder: Path,
        update: int,
        about: dict[str, Any],
        measured: Callable[[], dict[str, Any]],
    ) -> None:
        """Each write of the file `progress` holds `about` and the result of `measured()`."""
        self._measured = measured
        self._progress, self._about, self._first = progress, about, update
        self._began = self._noted = self._warm = time.monotonic()
        self._tokens, self._losses = 0, list[float]()
        folder.mkdir(parents=True, exist_ok=True)
        for earlier in folder.glob("events.out.tfevents.*") if update == 0 else ():
            earlier.unlink()
        self._events = RecordWriter(str(folder / f"events.out.tfevents.{time.time_ns()}"))
        self._write(file_version="brain.Event:2")
        # This event makes TensorBoard discard what an earlier job logged after the checkpoint.
        self._write(step=update + 1, session_log=SessionLog(status=SessionLog.START))

    def _write(self, **fields: Any) -> None:
        self._events.write(Event(wall_time=time.time(), **fields).SerializeToString())

    def _plot(self, update: int, values: dict[str, float]) -> None:
        for name, value in values.items():
            self._write(step=update, summary=scalar(name, value))

    def updated(self, update: int, loss: float, rate: float, tokens: int) -> None:
        self._tokens += tokens
        self._losses.append(loss)
        if update % UPDATES_A_POINT == 0:
            speed = self._tokens / (time.monotonic() - self._began)
            mean = sum(self._losses) / len(self._losses)
            values = {"loss": mean, "learning_rate": rate, "tokens_per_second": speed}
            self._plot(update, {f"train/{name}": value for name, value in values.items()})
            self._losses.clear()
        if update == self._first + 1:
            self._warm = time.monotonic()
        if update == self._first + 1 or time.monotonic() - self._noted > SECONDS_BETWEEN_NOTES:
            self.note(update)

    def validated(self, update: int, loss: float) -> None:
        self._about["dev_loss"] = loss
        self._plot(update, {"dev/loss": loss})
        self.note(update)

    def note(self, update: int) -> None:
        self._noted = time.monotonic()
        # The first update includes loading and compiling, which would inflate the time estimate.
        timed = update - self._first - 1
        pace = (self._noted - self._warm) / timed if timed > 0 else None
        now = self._measured() | {"update": update, "seconds_per_update": pace}
        write_json(self._progress, self._about | now)
        self._events.flush()


@dataclass
class Pace:
    """Throughput and peak memory, accumulated across restarts on the same hardware."""

    hardware: dict[str, Any]
    tokens: int = 0
    seconds: float = 0
    peak_memory_mb: int = 0

    @classmethod
    def resumed(cls, saved: dict[str, Any] | None, hardware: dict[str, Any]) -> "Pace":
        """Continue from the `saved` measurements, unless they come from different hardware."""
        return cls(**saved) if saved and saved["hardware"] == hardware else cls(hardware)

    def add(self, tokens: int, seconds: float) -> None:
        self.tokens += tokens
        self.seconds += seconds

    @property
    def tokens_per_second(self) -> float | None:
        return self.tokens / self.seconds if self.seconds else None
