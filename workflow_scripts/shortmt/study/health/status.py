"""The text of `shortmt status`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from shortmt.report.plain_text import aligned, wrapped
from shortmt.study.cluster import launches
from shortmt.study.health.forecast import forecast_lines, model_lines
from shortmt.study.health.peaks import peak_lines
from shortmt.study.health.pending import Pending
from shortmt.study.health.runs import RunState, run_states, troubles
from shortmt.study.layout import Layout
from shortmt.study.models.outlook import Outlook
from shortmt.study.schema import Study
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
    alive = [alive for *_, alive in launches.notes(study.name)]
    if any(alive):
        return "Snakemake is running."
    if alive:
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
    for trouble in troubles(jobs):
        name = f"{trouble.job.stage} {trouble.job.log.stem}"
        lines += [wrapped(f"{name}: {trouble.cause}", f"{trouble.state.upper()} ")]
        lines += [f"  log: {trouble.job.log}", ""]
    if not jobs:
        return "\n".join([*lines, f"Nothing is left to do. The results are in {layout.folder}."])
    tables = (job.wildcards for job in jobs if job.stage == "table")
    due = (layout.under(one.get("prefix", "")).table(one["table"]) for one in tables)
    if stale := sorted(file.stem for file in due if file.exists()):
        lines += [wrapped(f"These tables are out of date: {', '.join(stale)}.", "Warning: "), ""]
    return "\n".join([*lines, *model_lines(jobs, outlook), *forecast_lines(study, jobs, states)])
