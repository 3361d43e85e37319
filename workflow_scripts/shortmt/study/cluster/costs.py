"""What each job costs, and which short jobs share one SLURM job.

SLURM's requests come from here, and so does a forecast's disk space. The stages' registry has the
measured rates. Sampling took 170 MB for each million pairs. The speeds of training, decoding and
Thot are assumed.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from shortmt.files import read_json
from shortmt.formats.prepared import HELD_OUT
from shortmt.study.cluster.slurm import CPUS_PER_GPU
from shortmt.study.layout import Layout
from shortmt.study.needs import DATA_TABLES
from shortmt.study.schema.study import Pair, Study
from shortmt.study.schema.systems import System
from shortmt.study.stages.registry import STAGES
from shortmt.study.stages.stage import CostRate

BYTES_PER_PAIR = 290  # Both sides of a news sentence.
UNKNOWN_PAIRS, UNKNOWN_HELD_OUT = 1_000_000, 10_000
# Assumed. A forecast uses it only until a trial or a run of the study has shown the speed.
GPU_FLOPS = 10e12
SEARCH_FLOPS = GPU_FLOPS / 10  # Beam search emits one token at a time, so uses a GPU less fully.
CPU_FLOPS = 20e9  # Assumed, for a forced pass on one core.
COMPARISONS_A_MINUTE = 500_000  # Assumed, for MBR's pairs of candidates.
TOKENS_PER_SEGMENT = 30
# To score one held-out segment, or to analyse it without a model.
SCORING_MEGABYTES, SCORING_MINUTES = 0.005, 0.001 / 60
# For each pair of news sentences. On 1,950 pairs of NTREX, building Thot's tables took 218 MB and
# loading them 33 MB. On Multi30k, eight times the pairs took only five times the memory.
PHRASE_TABLE_MEGABYTES = 0.02
# A training job requeues itself at its time limit, and SLURM starts shorter jobs sooner.
LONGEST_TRAINING_MINUTES = 24 * 60
HEADROOM = 2
MEMORY_MARGIN = 1.5
SNAKEMAKE_MEGABYTES = 200  # Each SLURM job runs a Snakemake of its own, beside its steps.
GUESS = "a guess: set the pair's `expected_pairs`"


@dataclass(frozen=True)
class Size:
    pairs: int
    held_out: int
    basis: str


def size_of(study: Study, name: str) -> Size:
    pair, data = study.pairs[name], Layout.of(study.name).data(name)
    if data.collected.is_file():
        counts = read_json(data.collected)["segments"]
        return Size(counts["train"], sum(counts[split] for split in HELD_OUT), "counted")
    if pair.expected_pairs:
        return Size(pair.expected_pairs, UNKNOWN_HELD_OUT, "the study's `expected_pairs`")
    sampled = [one.sample.size if one.sample else None for one in pair.train or pair.corpus]
    if sampled and all(sampled):
        return Size(sum(filter(None, sampled)), UNKNOWN_HELD_OUT, "at most, by the samples' sizes")
    files = [file for source in pair.sources().values() for file in source.files().values()]
    paths = {Path(file.path).expanduser() for file in files if file.path}
    if data.downloads.is_file():
        paths |= {Path(entry["path"]) for entry in read_json(data.downloads).values()}
    packed = (".gz", ".tgz", ".bz2", ".xz", ".zip")
    size = sum(p.stat().st_size * (3 if p.suffix in packed else 1) for p in paths if p.is_file())
    if size:
        return Size(math.ceil(size / BYTES_PER_PAIR), UNKNOWN_HELD_OUT, "from the files' sizes")
    return Size(UNKNOWN_PAIRS, UNKNOWN_HELD_OUT, GUESS)


class WeightCount(NamedTuple):
    stored: int
    used: int
    """The weights that each token is multiplied by: all but the input embeddings."""


# A pretrained model's size is unknown until it is downloaded. Assume the smallest NLLB-200.
PRETRAINED = WeightCount(600_000_000, 600_000_000)
ENCODER = WeightCount(580_000_000, 300_000_000)  # COMET's, which is the largest of the metrics'.


def weights(pair: Pair, system: System) -> WeightCount:
    if system.pretrained or system.kind == "external":
        return PRETRAINED
    if system.architecture == "lstm":
        cells = 2 * pair.lstm.layers * 8 * pair.lstm.width**2
        words = pair.prepare.merges * pair.lstm.width
        return WeightCount(cells + 3 * words, cells + words)
    model, words = pair.model, pair.prepare.merges * pair.model.width
    attention, feed_forward = 4 * model.width**2, 2 * model.width * model.feed_forward
    layers = (model.encoder_layers + model.decoder_layers) * (attention + feed_forward)
    layers += model.decoder_layers * attention
    tables = 3 if not model.tie_embeddings else 1 if pair.prepare.joint else 2
    return WeightCount(layers + tables * words, layers + words)


def training_gpu_seconds(pair: Pair, system: System, pairs: int) -> float:
    """Six operations for each weight and token: two forward, and four back."""
    tokens = pair.training.updates * pair.training.tokens_per_update
    if system.architecture == "lstm":
        tokens = pair.lstm.epochs * pairs * TOKENS_PER_SEGMENT
    return 6 * weights(pair, system).used * tokens / GPU_FLOPS


def decoding_gpu_seconds(model: WeightCount, segments: float, beam: int) -> float:
    return 30 + 2 * model.used * segments * TOKENS_PER_SEGMENT * beam / SEARCH_FLOPS


JOINING = CostRate(50, 1, 930)  # `prepare`, when shards have done most of its work.
START = CostRate(SNAKEMAKE_MEGABYTES + 800, 3)
READING = CostRate(30, 0.5)  # To go through the whole corpus, for a job that works on a part of it.
ON_GPU = tuple(name for name, stage in STAGES.items() if stage.runs_on == "gpu")


class Cost(NamedTuple):
    megabytes: float
    minutes: float
    """For a GPU stage, the time on one GPU."""
    disk_megabytes: float


def _phrase_pairs(study: Study, size: Size) -> int:
    return min(size.pairs, study.phrase_based.max_train_pairs or size.pairs)


def _searches_training_set(stage: str, wildcards: dict[str, str]) -> bool:
    return stage == "retrieve" and "train" in wildcards["view"]


def _pairs_handled(study: Study, stage: str, wildcards: dict[str, str], size: Size) -> int:
    if stage == "phrase-train":
        return _phrase_pairs(study, size)
    if stage == "fragments":
        return min(size.pairs, study.cutting(wildcards.get("variant", "")).fragments.max_pairs)
    if stage == "retrieve" and wildcards["split"] != "train":
        if not _searches_training_set(stage, wildcards):
            return size.held_out
        return size.held_out + min(size.pairs, study.memory.max_entries or size.pairs)
    if stage in ("tokenize", "segment"):
        return size.pairs // study.pair(wildcards["pair"]).prepare.shards
    return size.pairs


def _model_cost(study: Study, stage: str, wildcards: dict[str, str], size: Size) -> Cost:
    pair, system = study.pair(wildcards["pair"]), study.owner(wildcards["system"])
    model = weights(study.for_system(system.name).pair(wildcards["pair"]), system)
    checkpoint = 4 * model.stored / 1e6
    memory = 3000 + 8 * checkpoint  # CUDA's libraries, and a copy of the optimiser's state.
    if stage == "train" and system.pretrained:
        tuning = study.finetune.pretrained
        seconds = 6 * model.used * tuning.updates * tuning.tokens_per_update / GPU_FLOPS
        return Cost(memory, seconds / 60, checkpoint)
    if stage == "train":
        seconds = training_gpu_seconds(pair, system, size.pairs)
        return Cost(
            memory, seconds * (study.finetune.share if system.finetune else 1) / 60, checkpoint
        )
    # A sweep decodes only the short segments, which have few of the tokens.
    segments = size.held_out / (30 if stage.startswith("search") else 1)
    beam = int(wildcards.get("beam", 0)) or pair.decoding.beam
    if stage == "search-all":
        beam = STAGES[stage].passes(study)
    elif stage == "propose":
        beam = study.candidates.beam + pair.decoding.beam
    return Cost(memory, decoding_gpu_seconds(model, segments, beam) / 60, 0)


def _choosing_cost(study: Study, wildcards: dict[str, str], size: Size) -> Cost:
    """On the CPU: comparing the candidates, and on dev a forced pass over the chosen ones."""
    own, owner = study.for_system(wildcards["system"]), study.owner(wildcards["system"])
    model = weights(study.for_system(owner.name).pair(wildcards["pair"]), owner)
    passing = 2 * model.used * size.held_out * TOKENS_PER_SEGMENT / CPU_FLOPS / 60
    comparing = size.held_out * own.candidates.beam**2 / COMPARISONS_A_MINUTE
    memory = 2000 + 3 * 4 * model.stored / 1e6
    return Cost(memory, comparing + (passing if wildcards.get("split") == "dev" else 0), 0)


def _beyond_the_rate(study: Study, stage: str, wildcards: dict[str, str], size: Size) -> Cost:
    """The part of a job's cost that is not proportional to the number of training pairs."""
    if stage == "score-neural":
        # The source, the reference and the output are each read once.
        seconds = decoding_gpu_seconds(ENCODER, size.held_out, beam=3)
        return Cost(3000 + 2 * 4 * ENCODER.stored / 1e6, seconds / 60, 0)
    if stage == "choose":
        return _choosing_cost(study, wildcards, size)
    if stage in ON_GPU and "system" in wildcards:
        return _model_cost(study, stage, wildcards, size)
    if stage == "phrase-train":
        return Cost(0, study.phrase_based.max_tune_pairs * study.phrase_based.tune_rounds / 60, 0)
    if stage in ("phrase-decode", "translate"):  # At an assumed second a segment.
        has_tables = study.owner(wildcards["system"]).kind == "phrase-based"
        pairs = _phrase_pairs(study, size) if has_tables else 0
        return Cost(PHRASE_TABLE_MEGABYTES * pairs, size.held_out / 60, 0)
    if stage in ("table", "report", "figure"):
        records = size.held_out * len(study.systems) * len(study.seeds) / 1e6
        return Cost(2000 * records, 5 * records, 0)
    if "system" in wildcards:
        cells = STAGES[stage].passes(study)
        return Cost(SCORING_MEGABYTES * size.held_out, SCORING_MINUTES * size.held_out * cells, 0)
    return Cost(0, 0, 0)


def cost(study: Study, stage: str, wildcards: dict[str, str]) -> Cost:
    """A job's expected memory, time and disk. A job without a `pair` wildcard covers all pairs."""
    name, study = wildcards.get("pair"), study.for_system(wildcards.get("system", ""))
    sizes = [size_of(study, one) for one in ([name] if name else study.pairs)]
    size = Size(max(one.pairs for one in sizes), sum(one.held_out for one in sizes), "")
    handled = _pairs_handled(study, stage, wildcards, size)
    only_joins = name and stage == "prepare" and study.pair(name).prepare.shards > 1
    rate = JOINING if only_joins else STAGES[stage].rate
    both = zip(rate, _beyond_the_rate(study, stage, wildcards, size), strict=True)
    memory, minutes, disk = (each * handled / 1e6 + more for each, more in both)
    if stage in ("phrase-train", "fragments") or _searches_training_set(stage, wildcards):
        passed_over = max(0, size.pairs - handled) / 1e6
        memory += READING.megabytes * passed_over
        minutes += READING.minutes * passed_over
    return Cost(START.megabytes + memory, minutes, disk)


def request(expected: Cost, stage: str, attempt: int, gpus: int = 1) -> dict[str, int]:
    """The memory and time to request from SLURM. A retry gets more, in case the job ran out."""
    memory, minutes = expected.megabytes, expected.minutes
    if stage in ON_GPU and not gpus:
        minutes *= (GPU_FLOPS if stage == "train" else SEARCH_FLOPS) / (CPU_FLOPS * CPUS_PER_GPU)
    minutes = HEADROOM * (START.minutes + minutes) * attempt
    if stage == "train":  # Each GPU has a process of its own.
        memory, minutes = memory * max(1, gpus), min(max(minutes, 60), LONGEST_TRAINING_MINUTES)
    margin = 1 + (MEMORY_MARGIN - 1) * attempt
    return {"mem_mb": math.ceil(memory * margin), "runtime": math.ceil(minutes)}


# Each grouped job takes one unit of this resource. A profile enables groups by limiting it to 1, so
# that jobs run in sequence. Without the limit, a group would request all its jobs' GPUs at once.
IN_TURN = "in_turn"
OF_A_RUN = {name: stage.runs_on for name, stage in STAGES.items() if stage.batched}
LOCAL = tuple(name for name, stage in STAGES.items() if stage.runs_on == "login")
AT_THE_END = ("table", "provenance", "report", "figure")
GROUPED = {*OF_A_RUN, "retrieve", "toy", *AT_THE_END}


def group_of(stage: str, wildcards: dict[str, str]) -> str | None:
    """No group spans two runs, so a failure in one run does not delay another."""
    if stage == "propose":  # The run's other GPU jobs may wait for rewards fitted to its output.
        return "candidates.{pair}.{system}.seed{seed}".format(**wildcards)
    if stage == "choose":  # The run's GPU jobs wait for it, and its other CPU jobs wait for them.
        return "choice.{pair}.{system}.seed{seed}".format(**wildcards)
    if stage in OF_A_RUN:
        return "{}.{pair}.{system}.seed{seed}".format(OF_A_RUN[stage], **wildcards)
    if stage == "retrieve" and wildcards["split"] != "train":
        return "memory.{pair}".format(**wildcards)
    if stage in AT_THE_END:
        kind = "data-tables" if wildcards.get("table") in DATA_TABLES else "tables"
        return wildcards.get("prefix", "").replace("/", ".") + kind
    return "toy" if stage == "toy" else None
