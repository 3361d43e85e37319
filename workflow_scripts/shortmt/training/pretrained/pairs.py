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
from shortmt.formats.prepared import evenly_spaced, raw_pairs, read_segments
from shortmt.formats.preprocessing import Segmenter
from shortmt.progress import counted, log
from shortmt.remedies.base import Remedy
from shortmt.remedies.finetune import PretrainedTuning
from shortmt.remedies.mix import Indices
from shortmt.systems import vocabulary
from shortmt.systems.huggingface.model import HuggingFaceModel
from shortmt.systems.translator import Answer, Segment, Translator
from shortmt.systems.vocabulary import Side
from shortmt.text.cleaning import clean
from shortmt.text.languages import languages_of
from shortmt.text.words import tokenizer
from shortmt.training.pretrained.trainable import Numbers
from shortmt.training.settings import UNITS

Pair = tuple[str, str]
UNSPELLABLE = "with characters that the model lacks"
# Warn if more than this share of the pairs is left out.
MUCH = 0.02


class RawPair(NamedTuple):
    pair: Pair
    words: int = 0
    subwords: int = 0
    """The source's length in the corpus's own subwords, by which buckets and tables count."""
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
    warnings: list[str]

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


class _Speller(Translator):
    """The little of a translator that `Remedy.presented` may ask for."""

    def __init__(self, model: HuggingFaceModel) -> None:
        self.pair, self._model = model.pair, model

    def lacking(self, characters: Sequence[str], side: Side) -> list[str]:
        return self._model.lacking(characters, side)

    def answers(self, segments: Sequence[Segment]) -> list[Answer]:
        raise UserError("A remedy's `presented` cannot translate. Mend its plug-in.")


def _added(
    remedies: Sequence[Remedy], model: HuggingFaceModel, given: list[Pair]
) -> Iterator[RawPair]:
    for remedy in (one for one in remedies if one.overrides("added_pairs", "added_to")):
        split = tokenizer(languages_of(model.pair).source).split
        segment = Segmenter.of(model.data.learned, "src")
        pairs = remedy.added_to(model.pair, iter(given))
        for source, target in counted(pairs, f"pairs added by {remedy.name}"):
            words, subwords = segment(split(clean(source)))
            yield RawPair((clean(source), clean(target)), len(words), len(subwords), True)


def _presented(
    remedies: Sequence[Remedy], model: HuggingFaceModel, pairs: list[Pair]
) -> list[Pair]:
    for remedy in (one for one in remedies if one.presents()):
        shown = remedy.presented(pairs, _Speller(model))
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
    """The characters of these pairs that the model lacks, the commonest first."""
    sources, targets = (vocabulary.characters_of(one[side] for one in pairs) for side in (0, 1))
    lacking = {*model.lacking(sources, "source"), *model.lacking(targets, "target")}
    return [one for one in vocabulary.characters_of(map("".join, pairs)) if one in lacking]


def encoded(
    raw: list[RawPair],
    split: str,
    settings: PretrainedTuning,
    remedies: Sequence[Remedy],
    model: HuggingFaceModel,
) -> Pairs:
    """Any pairs as the remedies present them, without those that the model cannot take."""
    pairs = _presented(remedies, model, [one.pair for one in raw])
    sources = model.numbered([source for source, _ in pairs], "source")
    targets = model.numbered([target for _, target in pairs], "target")
    longest = min(settings.max_tokens, (model.positions or 1 << 30) - 2)

    def fault(pair: Pair, source: Numbers | None, target: Numbers | None) -> str:
        if not all(pair):
            return "that are empty, or that a remedy could not present"
        if source is None or target is None:
            return UNSPELLABLE
        is_too_long = max(len(source), len(target)) > longest
        return f"of more than {longest} subwords" if is_too_long else ""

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
    lacking = _lacking(model, list(compress(pairs, (one == UNSPELLABLE for one in faults))))
    warnings = [
        f"{count:,} of {len(raw):,} {split} pairs are left out: those {reason}"
        + (f" ({vocabulary.listed(lacking)})." if reason == UNSPELLABLE else ".")
        for reason, count in dropped.items()
        if count > MUCH * len(raw)
    ]
    return Pairs(
        [one for one in compress(sources, usable) if one is not None],
        [one for one in compress(targets, usable) if one is not None],
        {unit: np.array([getattr(one, unit) for one in kept]) for unit in UNITS},
        sum(not one.is_added for one in kept),
        dict(dropped),
        warnings,
    )


def training_pairs(
    settings: PretrainedTuning, remedies: Sequence[Remedy], model: HuggingFaceModel
) -> Pairs:
    """The pairs of the model's prepared corpus, and then those that remedies add."""
    data = model.data
    every = read_segments(data, "train", ["line", *UNITS])
    rows = every.iloc[evenly_spaced(len(every), settings.max_pairs)]
    given = list(raw_pairs(data, "train", rows["line"].tolist()).values())
    raw = list(map(RawPair, given, *(rows[unit].tolist() for unit in UNITS)))
    pieces = [
        RawPair(pair, piece.words, len(piece.source), is_added=True)
        for remedy in remedies
        for pair, piece in spelled_out(remedy.pieces(data), data)
    ]
    wanted = len(pieces) * len(rows) // max(1, len(every))  # They are thinned as the corpus is.
    raw += [pieces[row] for row in evenly_spaced(len(pieces), wanted)]
    raw += _added(remedies, model, given)
    return encoded(raw, "training", settings, remedies, model)


def dev_pairs(
    settings: PretrainedTuning, remedies: Sequence[Remedy], model: HuggingFaceModel
) -> Pairs:
    rows = evenly_spaced(count_lines(model.data.raw("dev", "src")), settings.max_dev_pairs)
    raw = list(map(RawPair, raw_pairs(model.data, "dev", (rows + 1).tolist()).values()))
    return encoded(raw, "dev", settings, remedies, model)
