"""The text of `shortmt status`: each run's state, the jobs' memory, and what is left."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from shortmt.report.plain_text import aligned, wrapped
from shortmt.study.cluster import attempts, launches
from shortmt.study.health.forecast import forecast_lines, model_lines
from shortmt.study.health.pending import Pending
from shortmt.study.health.runs import RunState, run_states, troubles
from shortmt.study.layout import Layout
from shortmt.study.models.outlook import Outlook
from shortmt.study.schema.study import Study
from shortmt.study.staleness import Staleness


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.0f} s"


def _table(states: Sequence[RunState]) -> Iterator[str]:
    rows = [["pair", "system", "seed", "state", "updates", "dev loss", "time left"]]
    for run in states:
        updates = f"{run.updates:,} of {run.total:,}" if run.total else ""
        loss = "" if run.dev_loss is None else f"{run.dev_loss:.3f}"
        left = duration(run.seconds_left) if run.state != "failed" else ""
        rows.append([run.pair, run.system, str(run.seed), run.state, updates, loss, left])
    return aligned(rows, left=(0, 1, 3))


def _snakemake(study: Study) -> str:
    if launches.is_running(study.name):
        return "Snakemake is running."
    if any(launches.notes(study.name)):
        return "Snakemake was stopped before it ended. Start it again, and it carries on."
    return "Snakemake is not running."


def status_text(study: Study, jobs: Sequence[Pending]) -> str:
    layout = Layout.of(study.name)
    states = run_states(study, jobs, outlook := Outlook(study, Staleness(layout)))
    counts = Counter(run.state for run in states)
    listed = ", ".join(f"{count} {state}" for state, count in counts.items())
    lines = [f"{study.name}: {len(states)} runs ({listed}). {_snakemake(study)}", ""]
    if set(counts) != {"waiting"}:
        lines += [*_table(states), ""]
    lines += peak_lines(layout.logs)
    for job, attempt in troubles(jobs):
        cause = f"{job.stage} {job.log.stem}: {attempt.cause}"
        lines += [wrapped(cause, f"{attempt.state.upper()} "), f"  log: {job.log}", ""]
    if not jobs:
        return "\n".join([*lines, f"Nothing is left to do. The results are in {layout.folder}."])
    tables = (job.wildcards for job in jobs if job.stage == "table")
    due = (layout.under(one.get("prefix", "")).table(one["table"]) for one in tables)
    if stale := sorted(file.stem for file in due if file.exists()):
        lines += [wrapped(f"These tables are out of date: {', '.join(stale)}.", "Warning: "), ""]
    return "\n".join([*lines, *model_lines(jobs, outlook), *forecast_lines(study, jobs, states)])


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
