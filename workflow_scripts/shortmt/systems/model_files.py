"""What a model's folder holds: a run's folder in a study, or `model/` in an export."""

from dataclasses import dataclass
from pathlib import Path

from shortmt.files import in_folder

INT8 = "int8"  # The folder of the quantised copy, in that of the converted model.


@dataclass(frozen=True)
class ModelFiles:
    folder: Path

    model = in_folder("model.pt")
    pretrained = in_folder("pretrained.json")
    """Records a pretrained model's location, file checksums and input format."""
    converted = in_folder("ctranslate2")
    """The model converted to CTranslate2. It is converted again if missing or stale."""
    phrase_model = in_folder("phrase-model")
    checkpoints = in_folder("checkpoints")
    """Not a declared output, or Snakemake would delete it before a retry."""
    history = in_folder("training.log")
    """The training log across all restarts. Snakemake empties the job's log at each restart."""
    tensorboard = in_folder("tensorboard")
    training = in_folder("training.json")

    def model_or_record(self, pretrained: bool) -> Path:
        """The file that rules depend on for the model: its checkpoint, or pretrained.json."""
        return self.pretrained if pretrained else self.model
