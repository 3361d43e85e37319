"""What the benchmarks share: running a command under a clock, and reporting."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from shortmt.study.jobs import Names
from shortmt.study.schema.load import validate
from shortmt.study.stages.registry import job_class

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
SHORTMT = [sys.executable, "-m", "shortmt"]
CORES = len(os.sched_getaffinity(0))
LARGEST_LOSS = 0.3  # The chrF that a speed-up may cost.
# Shrinks every made-up input, to try the benchmarks themselves.
SCALE = float(os.environ.get("SHORTMT_BENCH_SCALE", 1))


class Missing(Exception):
    """A row lacks its data."""


class Took(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process."""
    output: str


def public_data(name: str) -> Path:
    folder = Path(os.environ.get("SHORTMT_TEST_DATA", "data"), name).resolve()
    if not folder.is_dir():
        raise Missing(f"set SHORTMT_TEST_DATA to the folder that holds {name}")
    return folder


def run(
    command: Sequence[Any] | str, folder: Path | None = None, allowed: Sequence[int] = (0,)
) -> Took:
    words = ["bash", "-eo", "pipefail", "-c", command] if isinstance(command, str) else command
    with tempfile.TemporaryDirectory() as scratch:
        peak, began = Path(scratch, "peak"), time.perf_counter()
        # A child of this process would start with this one's peak, so a small one stands between.
        measuring = [sys.executable, "-S", str(Path(__file__).with_name("peak.py")), str(peak)]
        done = subprocess.run(
            [*measuring, *map(str, words)], cwd=folder, capture_output=True, text=True
        )
        seconds = time.perf_counter() - began
        if done.returncode not in allowed:
            raise RuntimeError(f"{command} failed:\n{done.stderr[-3000:]}")
        return Took(seconds, int(peak.read_text()) / 1024, done.stdout)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def stage(
    study: dict[str, Any], folder: Path, name: str, threads: int = CORES, **names: Any
) -> Took:
    """One job, as its rule would start it."""
    job = job_class(name).of(validate(study), Names(names)).dump()
    return run([*SHORTMT, "stage", name, "--folder", folder, "--job", job, "--threads", threads])


def bundled(name: str) -> Any:
    return yaml.safe_load((ROOT / "studies" / f"{name}.yaml").read_text())


def fairseq(program: str) -> list[str]:
    """fairseq's own command, after the workarounds without which it does not load."""
    code = f"import logging, shortmt.systems.fairseq.compat, fairseq_cli.{program} as cli\n"
    code += "logging.getLogger('fairseq').setLevel('INFO')\ncli.cli_main()"
    return [sys.executable, "-c", code]


def compare(what: str, ours: float, peer: float, target: float, agreement: str) -> None:
    verdict = "met" if peer / ours >= target else "MISSED"
    print(f"{what}: {ours:.3g} s against {peer:.3g} s, {peer / ours:.3g}× ({target:g}× {verdict})")
    print(f"  {agreement}", flush=True)


def agree(condition: bool, what: str) -> str:
    if not condition:
        raise AssertionError(f"The outputs differ, where there should be {what}.")
    return what
