"""The path of each of a study's files. Rules pass wildcards here, and commands pass names."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from shortmt.files import in_folder
from shortmt.formats.prepared import DataFiles
from shortmt.systems.model_files import ModelFiles
from shortmt.training.checkpoints import Checkpoints

LENGTH = "length/"


@dataclass(frozen=True)
class RunFiles(ModelFiles):
    """One system's model, outputs and measurements, for one pair and seed."""

    submitit = in_folder("submitit")
    rewards = in_folder("rewards.json")
    calibration = in_folder("dev.calibration.tsv")
    uncertainty = in_folder("dev.uncertainty.tsv")
    probe = in_folder("probe.tsv")
    probe_records = in_folder("test.probe.tsv")
    trajectories = in_folder("trajectories.json")
    remaining = in_folder("test.remaining.tsv")
    stopping = in_folder("test.stopping.tsv")

    @property
    def store(self) -> Checkpoints:
        return Checkpoints(self.checkpoints)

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

    def sweep(self, split: str) -> Path:
        return self.folder / f"{split}.sweep.tsv"


@dataclass(frozen=True)
class Layout:
    folder: Path
    prefix: str = ""
    """The path prefix of the tables and the report: `length/` for that target, or else empty."""

    logs = in_folder("logs")
    downloads = in_folder("downloads")
    format = in_folder("format.json")
    owner = in_folder("study-file.json")
    """Names the study file that these results belong to."""
    checksums = in_folder(".checksums")
    """A cache, so that a large file is read again only after it has changed."""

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

    def log(self, name: str) -> Path:
        return self.logs / f"{name}.log"

    @property
    def report(self) -> Path:
        return self.folder / f"{self.prefix}report.html"

    @property
    def figures(self) -> Path:
        return self.folder / f"{self.prefix}figures"

    @property
    def provenance(self) -> Path:
        return self.folder / f"{self.prefix}provenance.json"
