"""How many tokens each job puts through its model, and the speeds that trials have measured."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from pydantic import BaseModel, Field, ValidationError

from shortmt.files import count_lines, read_json, write_json
from shortmt.formats.prepared import HELD_OUT, read_lengths
from shortmt.progress import warn_once
from shortmt.study.cluster import costs
from shortmt.study.health.pending import Pending
from shortmt.study.layout import Layout
from shortmt.study.schema.study import Study
from shortmt.study.schema.systems import System
from shortmt.study.stages.registry import STAGES
from shortmt.training.settings import Lstm, Training

SHORT_SHARE = 1 / 30  # Of the tokens of news text.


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


def tokens_per_update(study: Study, name: str, system: System, text: TextSize) -> float:
    study = study.for_system(system.name)
    pair = study.pair(name)
    if system.pretrained:
        return study.finetune.pretrained.tokens_per_update
    if system.architecture == "lstm":
        return pair.lstm.batch * text.tokens_per_segment
    return pair.training.tokens_per_update


def schedule(study: Study, name: str, system: System) -> Training | Lstm | None:
    """The section that sets a system's checkpoints, or None for a pretrained model."""
    pair = study.for_system(system.name).pair(name)
    if system.pretrained:
        return None
    return pair.lstm if system.architecture == "lstm" else pair.training


def validated_tokens(
    study: Study, name: str, system: System, text: TextSize, updates: int
) -> float:
    """The dev tokens scored during `updates` updates. Dev is scored at each checkpoint."""
    if own := schedule(study, name, system):
        return -(-updates // own.checkpoint_every) * text.tokens["dev"]
    tuning = study.for_system(system.name).finetune.pretrained
    dev = min(text.tokens["dev"], tuning.max_dev_pairs * text.tokens_per_segment)
    return -(-updates // tuning.checkpoint_every) * dev


def forward_tokens(study: Study, job: Pending, text: TextSize) -> float:
    """The tokens that a decoding or analysis job processes, counting every hypothesis in a beam."""
    study = study.for_system(job.wildcards["system"])
    beam, split = study.pair(job.wildcards["pair"]).decoding.beam, job.wildcards.get("split", "dev")
    if job.stage.startswith("search"):
        return text.short_tokens[split] * (
            int(job.wildcards.get("beam", 0)) or STAGES[job.stage].passes(study)
        )
    if job.stage == "uncertainty":
        return text.tokens["dev"] * STAGES[job.stage].passes(study)
    if "split" not in job.wildcards:  # The analyses of stopping score a reference and an output.
        return 2 * sum(text.tokens.values())
    passes = {"decode": beam + 1, "propose": beam + study.candidates.beam}
    return text.tokens[split] * passes.get(job.stage, 1)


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
