"""What a model's folder holds: a run's folder in a study, or `model/` in an export."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ModelFiles:
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model.pt"

    @property
    def pretrained(self) -> Path:
        """Records a pretrained model's location, file checksums and input format."""
        return self.folder / "pretrained.json"

    def model_or_record(self, pretrained: bool) -> Path:
        """The file that rules depend on for the model: its checkpoint, or pretrained.json."""
        return self.pretrained if pretrained else self.model

    @property
    def converted(self) -> Path:
        """The model converted to CTranslate2. It is converted again if missing or stale."""
        return self.folder / "ctranslate2"

    @property
    def phrase_model(self) -> Path:
        return self.folder / "phrase-model"

    @property
    def checkpoints(self) -> Path:
        """Not a declared output, or Snakemake would delete it before a retry."""
        return self.folder / "checkpoints"

    @property
    def history(self) -> Path:
        """The training log across all restarts. Snakemake empties the job's log at each restart."""
        return self.folder / "training.log"

    @property
    def tensorboard(self) -> Path:
        return self.folder / "tensorboard"

    @property
    def training(self) -> Path:
        return self.folder / "training.json"
