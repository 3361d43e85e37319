"""Where and with what a job runs. Nothing here may shape a result."""

from dataclasses import dataclass
from pathlib import Path

from shortmt.study.jobs import PairJob, RunJob
from shortmt.study.layout import DataFiles, Layout, RunFiles


@dataclass(frozen=True)
class Place:
    layout: Layout
    threads: int = 1
    processes: int | None = None
    """Training processes. By default there is one for each GPU in sight, or one on the CPU."""
    mirrors: tuple[Path, ...] = ()
    label: str = ""
    """Marks the job's messages in the terminal."""
    log: Path | None = None
    requeue: bool = False
    """This is a SLURM job's only work, so it may requeue that job as its time runs out."""

    def data(self, job: PairJob) -> DataFiles:
        return self.layout.data(job.pair)

    def run(self, job: RunJob) -> RunFiles:
        return self.layout.run(job.pair, job.system, job.seed)
