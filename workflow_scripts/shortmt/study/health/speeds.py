"""The speeds measured by `shortmt doctor --trial`, shared by all studies with the same model."""

import hashlib
import json
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from shortmt.files import write_json
from shortmt.progress import warn_once
from shortmt.study.schema import Study
from shortmt.study.systems import System

FOLDER = Path("results", "_trials")  # No study's name starts with an underscore.
CPU = "CPU"


class Speed(BaseModel):
    device: str
    processes: int = Field(ge=1)
    tokens_per_second: float = Field(gt=0)
    """Summed over processes: the training speed or, for a pretrained model, the decoding speed."""
    training_start: float = Field(default=0, ge=0)
    """A training job's overhead in seconds, on top of its updates."""
    job_start: float = Field(default=0, ge=0)
    """The overhead in seconds of a job that runs the trained model."""
    day: str


def model_key(study: Study, name: str, system: System) -> str:
    """A hash of the settings that determine a system's speed."""
    pair = study.for_system(system.name).pair(name)
    shape: list[object]
    if system.pretrained:
        shape = [system.pretrained[name].model_dump(), pair.decoding.engine]
    elif system.architecture == "lstm":
        shape = [pair.lstm.layers, pair.lstm.width, pair.lstm.batch, pair.prepare.merges]
    else:
        sizes = {"encoder_layers", "decoder_layers", "width", "feed_forward", "heads"}
        batches = {"tokens_per_update", "batch_tokens", "gpu_precision"}
        shape = [pair.model.model_dump(include=sizes), pair.training.model_dump(include=batches)]
        shape.append(pair.prepare.merges)
    shape.append(study.resources.model_threads)
    return hashlib.sha256(json.dumps(shape, sort_keys=True).encode()).hexdigest()[:12]


def _file(key: str, on_gpu: bool) -> Path:
    return FOLDER / f"{key}.{'gpu' if on_gpu else 'cpu'}.json"


def keep(key: str, speed: Speed) -> None:
    write_json(_file(key, speed.device != CPU), speed.model_dump())


def measured(key: str, on_gpu: bool) -> Speed | None:
    file = _file(key, on_gpu)
    try:
        return Speed.model_validate_json(file.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        warn_once(f"{file} is damaged, and is ignored. Run `shortmt doctor --trial` again.")
        return None
