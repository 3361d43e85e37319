"""The memory that a study's jobs have used, beside what they requested from SLURM."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from shortmt.report.plain_text import aligned, wrapped
from shortmt.study.cluster import attempts

NEARLY_ALL = 0.9


class Peak(NamedTuple):
    stage: str
    megabytes: float | None
    requested: int | None

    @property
    def share(self) -> float:
        return self.megabytes / self.requested if self.megabytes and self.requested else 0


def _sampled_mb(log: Path) -> float:
    """Snakemake's figure, which is `NA` for a job that ended before it was sampled."""
    with suppress(OSError, ValueError, TypeError, LookupError):
        lines = attempts.benchmark_beside(log).read_text(encoding="utf-8").splitlines()
        return max(float(row["max_rss"]) for row in csv.DictReader(lines, delimiter="\t"))
    return 0


def peak_of(log: Path) -> Peak | None:
    """The peak of a job that has ended well.

    Snakemake sums a job's processes, but after 15 s it looks only twice a minute. The job's own
    figure misses no moment, but is for one process. Neither overstates, so the larger is taken.
    """
    attempt = attempts.latest(log)
    if not (attempt and attempt.state == "done" and attempt.stage):
        return None
    peak = None if attempt.peak_mb is None else max(attempt.peak_mb, _sampled_mb(log)) or None
    return Peak(attempt.stage, peak, attempt.requested_mb)


def _cell(megabytes: float | None) -> str:
    return "" if megabytes is None else f"{megabytes:,.0f} MB"


def peak_lines(logs: Path) -> Iterator[str]:
    """A row for each stage, on the job that came nearest to its request, or else the largest."""
    by_stage: dict[str, list[Peak]] = {}
    for peak in filter(None, map(peak_of, attempts.logs_in(logs))):
        by_stage.setdefault(peak.stage, []).append(peak)
    rows, tight = [["stage", "jobs", "peak memory", "requested"]], []
    for stage, peaks in sorted(by_stage.items()):
        worst = max(peaks, key=lambda peak: (peak.share, peak.megabytes or 0, peak.requested or 0))
        rows.append([stage, f"{len(peaks):,}", _cell(worst.megabytes), _cell(worst.requested)])
        if worst.share > NEARLY_ALL:
            tight.append(stage)
    if by_stage:
        yield from (*aligned(rows, left=(0,)), "")
    if tight:
        text = (
            f"These stages used over {NEARLY_ALL:.0%} of their request, and SLURM may kill their "
            f"next jobs: {', '.join(tight)}. Raise their rules' `mem_mb` in the profile's "
            "`set-resources`."
        )
        yield from (wrapped(text, "Warning: "), "")
