"""The pairs that a pretrained model is fine-tuned and validated on, in its own subwords."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from shortmt.errors import UserError
from shortmt.files import count_lines
from shortmt.formats.pieces import spelled_out
from shortmt.formats.prepared import raw_pairs, read_segments
from shortmt.formats.preprocessing import Segmenter
from shortmt.progress import counted, log
from shortmt.remedies.mix import Indices
from shortmt.remedies.registry import REMEDIES
from shortmt.systems import vocabulary
from shortmt.systems.huggingface.model import HuggingFaceModel
from shortmt.systems.translator import Answer, Segment, Side, Translator
from shortmt.text.cleaning import clean
from shortmt.text.languages import languages_of
from shortmt.text.words import tokenizer
from shortmt.training.pretrained.trainable import Numbers
from shortmt.training.tuning import Tuning

Pair = tuple[str, str]
UNITS = ("words", "subwords")
UNSPELLABLE = "with characters that the model lacks"
# Warn if more than this share of the pairs is left out.
MUCH = 0.02


class Raw(NamedTuple):
    pair: Pair
    words: int = 0
    subwords: int = 0
    """The source's length in the study's own subwords, by which every table counts."""
    is_added: bool = False


@dataclass(frozen=True)
class Pairs:
    sources: list[Numbers]
    targets: list[Numbers]
    lengths: dict[str, Indices]
    """The raw sources' lengths in each of `UNITS`."""
    given: int
    """How many come from the corpus. Those that remedies added follow them."""
    dropped: dict[str, int]
    """How many were left out, for each reason."""
    lacking: list[str]
    """The characters for which pairs were left out, the commonest first."""

    def __len__(self) -> int:
        return len(self.sources)

    @cached_property
    def source_sizes(self) -> Indices:
        return np.fromiter(map(len, self.sources), np.int64)

    @cached_property
    def target_sizes(self) -> Indices:
        """With the end mark, which `targets` leaves out."""
        return np.fromiter(map(len, self.targets), np.int64) + 1

    @cached_property
    def longer_sizes(self) -> Indices:
        return np.maximum(self.source_sizes, self.target_sizes)

    def warnings(self, split: str) -> Iterator[str]:
        total = len(self) + sum(self.dropped.values())
        for reason, count in self.dropped.items():
            if count > MUCH * total:
                which = f" ({vocabulary.listed(self.lacking)})" * (reason == UNSPELLABLE)
                yield f"{count:,} of {total:,} {split} pairs are left out: those {reason}{which}."


class _Vocabulary(Translator):
    """The little of a translator that `Remedy.presented` may ask for."""

    def __init__(self, model: HuggingFaceModel) -> None:
        self.pair, self._model = model.pair, model

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return self._model.lacking(characters, side)

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        raise UserError("A remedy's `presented` cannot translate. Mend its plug-in.")


def _evenly(total: int, most: int) -> Indices:
    count = min(total, most)
    return np.arange(count) * total // max(1, count)


def _added(tuning: Tuning, model: HuggingFaceModel, given: list[Pair]) -> Iterator[Raw]:
    split = tokenizer(languages_of(model.pair).source).split
    segment = Segmenter.of(model.data.learned, "src")
    for remedy in (one.load(REMEDIES) for one in tuning.adding):
        pairs = remedy.added_to(model.pair, iter(given))
        for source, target in counted(pairs, f"pairs added by {remedy.name}"):
            words, subwords = segment(split(clean(source)))
            yield Raw((clean(source), clean(target)), len(words), len(subwords), True)


def _presented(tuning: Tuning, model: HuggingFaceModel, pairs: list[Pair]) -> list[Pair]:
    for remedy in (one.load(REMEDIES) for one in tuning.presenting):
        shown = remedy.presented(pairs, _Vocabulary(model))
        shown = list(counted(shown, f"pairs presented by {remedy.name}", len(pairs)))
        if len(shown) != len(pairs):
            raise UserError(
                f"The remedy `{remedy.name}` presented {len(pairs):,} pairs as {len(shown):,}. It "
                "must give one for each, with an empty side for a pair to leave out."
            )
        if "input" in remedy.hooks:
            shown = [(source and clean(remedy.rewrite_source(source)), t) for source, t in shown]
        pairs = [new if all(old) else old for old, new in zip(pairs, shown, strict=True)]
    return pairs


def _lacking(model: HuggingFaceModel, pairs: list[Pair]) -> list[str]:
    sources, targets = (vocabulary.characters_of(one[side] for one in pairs) for side in (0, 1))
    lacking = {*model.lacking(sources, "source"), *model.lacking(targets, "target")}
    return [one for one in vocabulary.characters_of(map("".join, pairs)) if one in lacking]


def _encoded(tuning: Tuning, model: HuggingFaceModel, raw: list[Raw], split: str) -> Pairs:
    pairs = _presented(tuning, model, [one.pair for one in raw])
    sources = model.numbered([source for source, _ in pairs], "source")
    targets = model.numbered([target for _, target in pairs], "target")
    longest = min(tuning.settings.max_tokens, (model.positions or 1 << 30) - 2)

    def fault(pair: Pair, source: Numbers | None, target: Numbers | None) -> str:
        if not all(pair):
            return "that are empty, or that a remedy could not present"
        if source is None or target is None:
            return UNSPELLABLE
        return f"of more than {longest} subwords" * (max(len(source), len(target)) > longest)

    faults = list(map(fault, pairs, sources, targets))
    dropped, usable = Counter(filter(None, faults)), [not one for one in faults]
    kept = list(compress(raw, usable))
    reasons = "".join(f"; {count:,} {reason}" for reason, count in dropped.items())
    if not kept:
        raise UserError(
            f"{model.pair}: none of the {len(raw):,} {split} pairs can be used{reasons}. Set "
            "`protect: true`, or raise `finetune.pretrained.max_tokens`."
        )
    log.info(f"Using {len(kept):,} {split} pairs, and leaving out {dropped.total():,}{reasons}")
    return Pairs(
        [one for one in compress(sources, usable) if one is not None],
        [one for one in compress(targets, usable) if one is not None],
        {unit: np.array([getattr(one, unit) for one in kept]) for unit in UNITS},
        sum(not one.is_added for one in kept),
        dict(dropped),
        _lacking(model, list(compress(pairs, (one == UNSPELLABLE for one in faults)))),
    )


def training_pairs(tuning: Tuning, model: HuggingFaceModel) -> Pairs:
    """The pairs that `prepare` kept, and then those that remedies add."""
    data = model.data
    every = read_segments(data, "train", ["line", *UNITS])
    rows = every.iloc[_evenly(len(every), tuning.settings.max_pairs)]
    given = list(raw_pairs(data, "train", rows["line"].tolist()).values())
    raw = list(map(Raw, given, *(rows[unit].tolist() for unit in UNITS)))
    if tuning.fragments:
        cut = [
            (pair, p.words, len(p.source))
            for pair, p in spelled_out(REMEDIES["fragments"]().pieces(data), data)
        ]
        wanted = _evenly(len(cut), len(cut) * len(rows) // len(every))  # Thinned as the corpus is.
        raw += [Raw(*cut[row])._replace(is_added=True) for row in wanted]
    if tuning.adding:
        raw += _added(tuning, model, given)
    return _encoded(tuning, model, raw, "training")


def dev_pairs(tuning: Tuning, model: HuggingFaceModel) -> Pairs:
    rows = _evenly(count_lines(model.data.raw("dev", "src")), tuning.settings.max_dev_pairs)
    raw = list(map(Raw, raw_pairs(model.data, "dev", (rows + 1).tolist()).values()))
    return _encoded(tuning, model, raw, "dev")
