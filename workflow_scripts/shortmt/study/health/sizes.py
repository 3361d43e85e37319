"""Finds sizes that make no sense for a study's corpus, and the values that would."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from shortmt.study.cluster import costs
from shortmt.study.health import workload
from shortmt.study.health.pending import Pending
from shortmt.study.layout import Layout
from shortmt.study.schema.study import Pair, Study
from shortmt.study.schema.systems import System
from shortmt.training import fitting
from shortmt.training.settings import Lstm, Training

MOST_EPOCHS = 300  # The paper's schedule has about 36.
FEWEST_TOKENS_A_MERGE = 10
MOST_WEIGHTS_A_TOKEN = 50
DOUBT_OF_AN_ESTIMATE = 3  # A factor, which keeps a rough size from raising a false alarm.
MOST_NAMED = 4
SCHEDULE = ("updates", "tokens_per_update", "batch_tokens", "warmup", "checkpoint_every")


@dataclass(frozen=True)
class TrainingText:
    pairs: int
    tokens: float
    is_counted: bool = True

    @classmethod
    def of_words(cls, pairs: int, words: float) -> "TrainingText":
        return cls(pairs, words * fitting.SUBWORDS_PER_WORD)

    @classmethod
    def of(cls, study: Study, name: str) -> "TrainingText | None":
        """A pair's training text, or None if too little is known of it before it is collected."""
        pair, data = study.pairs[name], Layout.of(study.name).data(name)
        local = all(
            source.files() and not source.sample and all(f.path for f in source.files().values())
            for source in pair.sources().values()
        )
        text = workload.text_of(study, name)
        is_known = data.collected.is_file() or pair.expected_pairs or local
        if not (is_known and text.pairs) or costs.size_of(study, name).basis == costs.GUESS:
            return None
        return cls(text.pairs, text.pairs * text.tokens_per_segment, data.prepared.is_file())

    def __str__(self) -> str:
        if self.is_counted:
            return f"{self.pairs:,} training pairs"
        return f"a training set of an estimated {float(f'{self.tokens:.2g}'):,.0f} tokens"

    @property
    def fit(self) -> fitting.Sections:
        """The settings that `init` would choose on a GPU."""
        return fitting.settings(self.pairs, self.tokens / fitting.SUBWORDS_PER_WORD, on_gpu=True)


def _changes(pair: Pair, text: TrainingText, section: str, keys: Iterable[str]) -> str:
    fit, own = text.fit[section], getattr(pair, section)
    changed = (f"{key}: {fit[key]}" for key in keys if fit[key] != getattr(own, key))
    return f"`{section}: {{{', '.join(changed)}}}`"


def _fewest_updates(updates: int, schedule: Training | Lstm) -> int:
    """The updates that run even if early stopping comes as soon as it can."""
    if schedule.patience is None:
        return updates
    return min(updates, (schedule.patience + 1) * schedule.checkpoint_every)


def _checkpoints(section: str, schedule: Training | Lstm, updates: int) -> Iterator[str]:
    made = math.ceil(updates / schedule.checkpoint_every)
    # Patience stops nothing unless there is the best checkpoint before, and one to save after.
    needs = {"average": schedule.average, "patience": schedule.patience and schedule.patience + 2}
    for key, needed in needs.items():
        if needed and needed > made:
            yield (
                f"`{section}.{key}` needs {needed} checkpoints, and {updates:,} updates make "
                f"{made}. Set `{section}.checkpoint_every: {max(1, updates // (2 * needed))}`."
            )


def _transformer(pair: Pair, system: System, text: TrainingText, runs: int) -> Iterator[str]:
    training, fit = pair.training, text.fit["training"]
    updates, each = training.updates, training.tokens_per_update
    epochs, length = updates * each / text.tokens, f"{updates:,} updates of {each:,} tokens are"
    least = _fewest_updates(updates, training) * each
    if least > max(MOST_EPOCHS * text.tokens, 2 * fit["updates"] * fit["tokens_per_update"]):
        hours = runs * costs.training_gpu_seconds(pair, system, text.pairs) / 3600
        cost = f", and an assumed {hours:,.0f} GPU-hours for {runs} run(s)" if hours >= 1 else ""
        yield (
            f"{length} {epochs:,.0f} epochs of {text}{cost}. A model learns its corpus by heart "
            f"long before. Set {_changes(pair, text, 'training', SCHEDULE)}."
        )
    if epochs < (1 if text.is_counted else 1 / DOUBT_OF_AN_ESTIMATE):
        needed = math.ceil(text.tokens / each)
        yield (
            f"{length} {epochs:.2g} epochs of {text}, so a part is never trained on. One epoch "
            f"needs `training.updates: {needed}`."
        )
    if training.warmup >= updates:
        yield (
            f"The warm-up of {training.warmup:,} updates outlasts the training of {updates:,}. "
            f"Set `training.warmup: {max(1, updates // 5)}`."
        )
    weights = costs.weights(pair, system).used
    if (
        weights > MOST_WEIGHTS_A_TOKEN * text.tokens
        and pair.model.width > text.fit["model"]["width"]
    ):
        yield (
            f"A model of {weights / 1e6:,.0f}M weights is too large for {text}. Set "
            f"{_changes(pair, text, 'model', workload.SHAPE)}."
        )
    yield from _checkpoints("training", training, updates)


def _lstm(pair: Pair, text: TrainingText) -> Iterator[str]:
    lstm, fit = pair.lstm, fitting.lstm(text.pairs, on_gpu=True)
    batches = math.ceil(text.pairs / lstm.batch)
    if _fewest_updates(lstm.epochs * batches, lstm) > MOST_EPOCHS * batches:
        epochs = fit.get("epochs", Lstm().epochs)
        yield f"{lstm.epochs:,} epochs are too many. Set `lstm.epochs: {epochs}`."
    weights = costs.weights(pair, System.model_validate("lstm")).used
    if weights > MOST_WEIGHTS_A_TOKEN * text.tokens and lstm.width > fit.get("width", lstm.width):
        listed = ", ".join(f"{key}: {value}" for key, value in fit.items())
        yield (
            f"An LSTM of {weights / 1e6:,.0f}M weights is too large for {text}. Set "
            f"`lstm: {{{listed}}}`."
        )
    if text.is_counted:
        yield from _checkpoints("lstm", lstm, lstm.epochs * batches)


def _fine_tuning(study: Study, text: TrainingText) -> Iterator[str]:
    """Less than an epoch is usual in fine-tuning, so only too many are a fault."""
    own = study.finetune.pretrained
    tokens = text.tokens * min(1, own.max_pairs / text.pairs)
    if (epochs := own.updates * own.tokens_per_update / tokens) > MOST_EPOCHS:
        yield (
            f"{own.updates:,} updates of fine-tuning are {epochs:,.0f} epochs of {text}. Ten need "
            f"`finetune.pretrained.updates: {math.ceil(10 * tokens / own.tokens_per_update)}`."
        )


def _of_system(study: Study, name: str, system: System, text: TrainingText, runs: int) -> list[str]:
    study = study.for_system(system.name)
    if system.pretrained:
        return list(_fine_tuning(study, text))
    if system.architecture == "lstm":
        return list(_lstm(study.pair(name), text))
    # Its schedule is a share of `training`, which its base answers for.
    return [] if system.finetune else list(_transformer(study.pair(name), system, text, runs))


def doubts_about(study: Study, name: str, trainings: list[str], text: TrainingText) -> list[str]:
    """What makes no sense on one pair. `trainings` has a system's name for each run to train."""
    found, pair = [], study.pair(name)
    systems = [study.system(one) for one in trainings]
    merges, fit = pair.prepare.merges, text.fit["prepare"]["merges"]
    too_many = merges > max(text.tokens / FEWEST_TOKENS_A_MERGE, 2 * fit)
    if too_many and not all(system.pretrained for system in systems):
        found.append(
            f"{name}: {merges:,} BPE merges are too many for {text}, since most subwords would be "
            f"seen once or twice. Set `prepare.merges: {fit}`."
        )
    alike: dict[str, list[System]] = {}
    for system in systems:
        keys = {"settings", "architecture", "finetune", "pretrained"}
        alike.setdefault(system.model_dump_json(include=keys), []).append(system)
    concerned: dict[str, list[str]] = {}
    for group in alike.values():
        for doubt in _of_system(study, name, group[0], text, len(group)):
            concerned.setdefault(doubt, []).extend(system.listed_as for system in group)
    for doubt, each in concerned.items():
        names = list(dict.fromkeys(each))
        more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
        found.append(f"{name}, {', '.join(names[:MOST_NAMED])}{more}: {doubt}")
    return found


def doubts(study: Study, jobs: Iterable[Pending]) -> list[str]:
    """What makes no sense in the trainings among `jobs`."""
    trainings: dict[str, list[str]] = {}
    for name, system, _ in (job.run for job in jobs if job.stage == "train"):
        trainings.setdefault(name, []).append(system)
    return [
        doubt
        for name, systems in trainings.items()
        if (text := TrainingText.of(study, name))
        for doubt in doubts_about(study, name, systems, text)
    ]
