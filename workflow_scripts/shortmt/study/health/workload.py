"""How large a pair's text and a system's model are, and the speeds that trials have measured."""

import hashlib
import json
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import mean

from pydantic import BaseModel, Field, ValidationError

from shortmt.files import count_lines, read_json, write_json
from shortmt.formats.prepared import HELD_OUT, read_lengths
from shortmt.progress import warn_once
from shortmt.study.cluster import costs
from shortmt.study.layout import Layout
from shortmt.study.schema.study import Study
from shortmt.study.schema.systems import System
from shortmt.training.settings import Lstm, Training

SHORT_SHARE = 1 / 30  # Of the tokens of news text.
SHAPE = ("encoder_layers", "decoder_layers", "width", "feed_forward", "heads")
FOLDER = Path("results", "_trials")  # No study's name starts with an underscore.
CPU = "CPU"


@dataclass(frozen=True)
class TextSize:
    """The size of a pair's text: counted once it is prepared, and until then assumed."""

    pairs: int
    tokens_per_segment: float
    vocabulary: int
    """The size of the target vocabulary, or of the joint one."""
    tokens: dict[str, float]
    """The number of tokens in dev and in test."""
    short_tokens: dict[str, float]
    """The number of tokens in the short texts of dev and of test."""
    basis: str


def text_of(study: Study, name: str) -> TextSize:
    pair, size = study.pair(name), costs.size_of(study, name)
    data = Layout.of(study.name).data(name)
    listed = sorted(data.binary("*").parent.glob("[!.]*/dict.tgt.txt"))
    vocabulary = count_lines(listed[0]) if listed else pair.prepare.merges
    about = f"{size.pairs:,} training pairs ({size.basis})"
    if not all(file.is_file() for file in (data.prepared, *map(data.segments, HELD_OUT))):
        each = costs.TOKENS_PER_SEGMENT
        tokens: dict[str, float] = {
            split: each * (getattr(pair.hold_out, split) if pair.corpus else size.held_out / 2)
            for split in HELD_OUT
        }
        short = {split: SHORT_SHARE * count for split, count in tokens.items()}
        about += f", and an assumed {each} subwords a segment"
        return TextSize(size.pairs, each, vocabulary, tokens, short, about)
    lengths = {split: [n + 1 for n in read_lengths(data, split)] for split in HELD_OUT}
    tokens, short = {}, {}
    for split, own in lengths.items():
        both = zip(own, read_lengths(data, split, study.buckets.unit), strict=True)
        tokens[split] = sum(own)
        short[split] = sum(count for count, length in both if study.buckets.index(length) == 0)
    pairs = read_json(data.prepared)["segments"]["train"]
    return TextSize(pairs, mean(lengths["dev"] or [1]), vocabulary, tokens, short, about)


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


class Workload:
    """A system's model on one pair: its size, its schedule, and the speed that a trial measured."""

    def __init__(self, study: Study, name: str, system: System, text: TextSize) -> None:
        self.name, self.system, self.text = name, system, text
        self.study = study.for_system(system.name)
        self.pair = self.study.pair(name)
        self.weights = costs.weights(self.pair, system)
        self.tuning = self.study.finetune.pretrained

    @property
    def kind(self) -> str:
        if self.system.pretrained:
            return "pretrained"
        return self.system.architecture if self.system.kind == "neural" else self.system.kind

    @property
    def schedule(self) -> Training | Lstm:
        """The section that sets the checkpoints, unless the model is pretrained."""
        return self.pair.lstm if self.kind == "lstm" else self.pair.training

    @property
    def tokens_per_update(self) -> float:
        if self.kind == "lstm":
            return self.pair.lstm.batch * self.text.tokens_per_segment
        return (self.tuning if self.system.pretrained else self.pair.training).tokens_per_update

    def validated_tokens(self, updates: int) -> float:
        """The dev tokens scored during `updates` updates. Dev is scored at each checkpoint."""
        dev, every = self.text.tokens["dev"], self.schedule.checkpoint_every
        if self.system.pretrained:
            dev = min(dev, self.tuning.max_dev_pairs * self.text.tokens_per_segment)
            every = self.tuning.checkpoint_every
        return math.ceil(updates / every) * dev

    @cached_property
    def key(self) -> str:
        """A hash of the settings that determine the speed."""
        pair = self.pair
        shape: list[object]
        if self.system.pretrained:
            shape = [self.system.pretrained[self.name].model_dump(), pair.decoding.engine]
        elif self.kind == "lstm":
            shape = [pair.lstm.layers, pair.lstm.width, pair.lstm.batch, pair.prepare.merges]
        else:
            model = pair.model.model_dump(include=set(SHAPE))
            batches = {"tokens_per_update", "batch_tokens", "gpu_precision"}
            shape = [model, pair.training.model_dump(include=batches), pair.prepare.merges]
            if pair.training.cpu_precision != "auto":  # Stored trials keep their keys.
                shape.append(pair.training.cpu_precision)
        shape.append(self.study.resources.model_threads)
        return hashlib.sha256(json.dumps(shape, sort_keys=True).encode()).hexdigest()[:12]

    @property
    def speed_class(self) -> tuple[object, ...]:
        """What the models whose updates take equally long have in common."""
        system, own = self.system, self.tuning
        if system.pretrained and system.finetune:
            precisions = own.gpu_precision, own.cpu_precision
            return self.key, system.lora, own.tokens_per_update, own.batch_tokens, precisions
        return (system.name if system.kind == "external" else self.key,)

    def _file(self, on_gpu: bool) -> Path:
        return FOLDER / f"{self.key}.{'gpu' if on_gpu else 'cpu'}.json"

    def keep(self, speed: Speed) -> None:
        write_json(self._file(speed.device != CPU), speed.model_dump())

    def measured(self, on_gpu: bool) -> Speed | None:
        file = self._file(on_gpu)
        try:
            return Speed.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            warn_once(f"{file} is damaged, and is ignored. Run `shortmt doctor --trial` again.")
            return None
