"""A job's folders, threads and log. Nothing here may affect a result."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from shortmt.formats.prepared import DataFiles
from shortmt.study.jobs import ModelJob, PairJob, RunJob
from shortmt.study.layout import Layout, RunFiles
from shortmt.systems.backends import NeuralBackend
from shortmt.systems.base import Task
from shortmt.systems.settings import Decoding

if TYPE_CHECKING:
    from shortmt.systems.neural.model import TranslationModel
    from shortmt.systems.neural.translator import NeuralTranslator


@dataclass(frozen=True)
class Place:
    layout: Layout
    threads: int = 1
    processes: int | None = None
    """The number of training processes. By default, one for each visible GPU, or one on the CPU."""
    mirrors: tuple[Path, ...] = ()
    label: str = ""
    """The prefix of the job's messages in the terminal."""
    log: Path | None = None
    requeue: bool = False
    """Whether the job has its SLURM job to itself, and so may requeue it near the time limit."""

    def data(self, job: PairJob) -> DataFiles:
        return self.layout.data(job.pair).with_variant(job.fragments_variant)

    def run(self, job: RunJob, system: str | None = None) -> RunFiles:
        return job.run_in(self.layout, system)

    def model(self, job: ModelJob, owner: str | None = None) -> "TranslationModel":
        """The run's neural model. `owner` is the system that holds it, if that is another."""
        return self.translator(job, Decoding(), owner).model

    def translator(
        self, job: ModelJob, decoding: Decoding, owner: str | None = None
    ) -> "NeuralTranslator":
        """That model, ready to search. The job names no back end, since all neural ones open so."""
        task = Task(
            pair=job.pair,
            view=job.view,
            pretrained=job.pretrained,
            decoding=decoding,
            candidates=0,
            joint=True,  # Only new text is cut into subwords, and these jobs read prepared text.
            data=self.data(job),
            folder=self.run(job, owner).folder,
            threads=self.threads,
        )
        return NeuralBackend().open(task)
