"""The path of each of a study's files. Rules pass wildcards here, and commands pass names."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from shortmt.formats.prepared import DataFiles
from shortmt.systems.model_files import ModelFiles

LENGTH = "length/"


@dataclass(frozen=True)
class RunFiles(ModelFiles):
    """One system's model, outputs and measurements, for one pair and seed."""

    @property
    def submitit(self) -> Path:
        return self.folder / "submitit"

    @property
    def slurm_name(self) -> str:
        """The SLURM job name under submitit. It is stable, so the job can be found in the queue."""
        digest = hashlib.sha256(bytes(self.folder.resolve())).hexdigest()[:10]
        return f"shortmt-{'-'.join(self.folder.parts[-3:])}-{digest}"

    def hypotheses(self, split: str) -> Path:
        return self.folder / f"{split}.hyp.txt"

    def tokens(self, split: str) -> Path:
        return self.folder / f"{split}.tokens.jsonl"

    def records(self, split: str) -> Path:
        return self.folder / f"{split}.records.tsv"

    def candidates(self, split: str, beam: int | str) -> Path:
        return self.folder / "sweep" / f"{split}.beam{beam}.jsonl"

    def pool(self, split: str) -> Path:
        """The n-best lists of this run's model, which the reranking remedies choose from."""
        return self.folder / f"{split}.candidates.jsonl"

    @property
    def rewards(self) -> Path:
        return self.folder / "rewards.json"

    def sweep(self, split: str) -> Path:
        return self.folder / f"{split}.sweep.tsv"

    @property
    def calibration(self) -> Path:
        return self.folder / "dev.calibration.tsv"

    @property
    def uncertainty(self) -> Path:
        return self.folder / "dev.uncertainty.tsv"

    @property
    def probe(self) -> Path:
        return self.folder / "probe.tsv"

    @property
    def probe_records(self) -> Path:
        return self.folder / "test.probe.tsv"

    @property
    def trajectories(self) -> Path:
        return self.folder / "trajectories.json"

    @property
    def remaining(self) -> Path:
        return self.folder / "test.remaining.tsv"

    @property
    def stopping(self) -> Path:
        return self.folder / "test.stopping.tsv"


@dataclass(frozen=True)
class Layout:
    folder: Path
    prefix: str = ""
    """The path prefix of the tables and the report: `length/` for that target, or else empty."""

    @classmethod
    def of(cls, study_name: str) -> "Layout":
        return cls(Path("results", study_name))

    def under(self, prefix: str) -> "Layout":
        return Layout(self.folder, prefix)

    def toy(self, seed: int | str) -> Path:
        return self.folder / "toy" / f"seed{seed}.json"

    def data(self, pair: str) -> DataFiles:
        return DataFiles(self.folder / pair / "data")

    def run(self, pair: str, system: str, seed: int | str) -> RunFiles:
        return RunFiles(self.folder / pair / system / f"seed{seed}")

    def table(self, name: str) -> Path:
        return self.folder / f"{self.prefix}tables" / f"{name}.tsv"

    @property
    def format(self) -> Path:
        return self.folder / "format.json"

    @property
    def owner(self) -> Path:
        """Names the study file that these results belong to."""
        return self.folder / "study-file.json"

    @property
    def checksums(self) -> Path:
        """A cache, so that a large file is read again only after it has changed."""
        return self.folder / ".checksums"

    @property
    def logs(self) -> Path:
        return self.folder / "logs"

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"

    @property
    def downloads(self) -> Path:
        return self.folder / "downloads"

    @property
    def report(self) -> Path:
        return self.folder / f"{self.prefix}report.html"

    @property
    def figures(self) -> Path:
        return self.folder / f"{self.prefix}figures"

    @property
    def provenance(self) -> Path:
        return self.folder / f"{self.prefix}provenance.json"
