"""Runs Snakemake for `shortmt run`, and stays until it has ended."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from shortmt.installation import WORKFLOW, check_extra

SHOWN = re.compile(r"\[[a-z][^]]*\] |\d+ of \d+ steps|Nothing to be done|Will exit after")
ROUTINE = re.compile(r"\[\w{3} \w{3} |Finished jobid|Select jobs|Execute \d|\s*$")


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


def _sift(output: Iterable[str]) -> tuple[list[str], list[str]]:
    """Print job messages and progress. Return shortmt's errors and Snakemake's other lines."""
    refusals, held = [], []
    for line in output:
        if line.startswith("shortmt: "):
            refusals.append(line)
        elif SHOWN.match(line):
            print(line, end="", file=sys.stderr)
        elif not ROUTINE.match(line):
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
            [*command, *["--quiet", "rules", "host"] * quietly],
            env=os.environ | {LIFELINE: str(theirs)},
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
