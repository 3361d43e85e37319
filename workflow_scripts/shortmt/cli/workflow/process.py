"""Runs Snakemake for `shortmt run`, says only what a user needs of it, and stays until it ends."""

import logging
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from shortmt.errors import MARK
from shortmt.installation import WORKFLOW, check_extra

QUIETLY = "SHORTMT_QUIETLY"  # Tells a launch that `call` sifts its output.
SHOW = "\x1f"  # With this, such a launch starts a line of Snakemake's that is to be shown.
OF_A_JOB = re.compile(r"\[[a-z][^]]*\] ")  # Our own messages start with a label.


def snakemake_command(file: Path, *targets: str) -> list[str]:
    from shortmt.study.cluster.launches import FOLDER, require_writable

    check_extra()
    for folder in (FOLDER, FOLDER.with_name("log")):  # Even a dry run writes these.
        require_writable(folder)
    options = ["--configfile", str(file), "--snakefile", str(WORKFLOW / "Snakefile")]
    return [sys.executable, "-m", "snakemake", *targets, *options]


@contextmanager
def _signals(snakemake: "subprocess.Popen[str]", lifeline: BinaryIO) -> Iterator[list[int]]:
    """Catch SIGINT and SIGTERM, and yield a list of the signals received.

    If this process exited first, Snakemake would keep running unseen, and keep its lock.
    """
    came: list[int] = []

    def note(number: int, _: Any) -> None:
        came.append(number)
        if number == signal.SIGTERM:  # Ctrl-C reaches Snakemake from the terminal.
            lifeline.close()
            snakemake.terminate()

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield came
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def route_messages() -> None:
    """In the launch: sort Snakemake's log records by their events, as its caller has asked."""
    from snakemake.common import NOTHING_TO_BE_DONE_MSG
    from snakemake.logging import logger
    from snakemake_interface_logger_plugins.common import LogEvent

    from shortmt.study.cluster.launches import ERRORS

    has_failed = False

    def write_if_wanted(record: logging.LogRecord) -> bool:
        """Stands in for Snakemake's handler, which hangs the launch if the reader was killed."""
        nonlocal has_failed
        event = getattr(record, "event", None)
        has_failed |= record.levelno >= logging.ERROR  # What follows says where the logs are.
        with suppress(BrokenPipeError):
            if event == LogEvent.PROGRESS or record.msg == NOTHING_TO_BE_DONE_MSG:
                sys.stderr.write(f"{SHOW}{terminal.format(record)}\n")
            elif record.levelno >= logging.WARNING or (has_failed and event is None):
                sys.stderr.write(f"{terminal.format(record) or ''}\n")
        return False

    if os.environ.pop(QUIETLY, None):
        for terminal in (one for one in logger.handlers if one.name == "DefaultStreamHandler"):
            terminal.addFilter(write_if_wanted)
    if file := os.environ.pop(ERRORS, None):
        logger.addHandler(copier := logging.FileHandler(file, encoding="utf-8"))
        copier.setLevel(logging.ERROR)


def _sift(output: Iterable[str]) -> tuple[list[str], list[str]]:
    """Print job messages and progress. Return shortmt's errors and all other lines."""
    refusals, held = [], []
    for line in output:
        if line.startswith(MARK):
            refusals.append(line)
        elif line.startswith(SHOW) or OF_A_JOB.match(line):
            print(line.removeprefix(SHOW), end="", file=sys.stderr)
        elif line.strip():
            held.append(line)
    return list(dict.fromkeys(refusals)), held


def call(command: list[str], quietly: bool) -> int:
    """Run Snakemake and return its exit status. If `quietly`, show its output only on failure."""
    from shortmt.study.cluster.launches import LIFELINE

    theirs, ours = os.pipe()
    piped: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with (
        os.fdopen(theirs, "rb"),
        os.fdopen(ours, "wb") as lifeline,
        subprocess.Popen(
            [*command, "--quiet", "rules", "host"] if quietly else command,
            env=os.environ | {LIFELINE: str(theirs), QUIETLY: "yes" if quietly else ""},
            pass_fds=[theirs],
            encoding="utf-8",
            errors="replace",
            **(piped if quietly else {}),
        ) as snakemake,
        _signals(snakemake, lifeline) as came,
    ):
        refusals, held = _sift(snakemake.stdout or ())
        status = snakemake.wait()
    if came:
        print("Stopped. The same command carries on from here.", file=sys.stderr)
        return 128 + came[0]
    if status:
        print(*refusals or held, sep="", end="", file=sys.stderr)
    return 2 if refusals else status
