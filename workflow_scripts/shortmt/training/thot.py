"""Trains the phrase-based system with Thot.

Thot's own trainer holds out training pairs and decodes them again for every set of weights that it
tries. Here it only builds the tables, and the weights are tuned on dev over n-best lists, by
minimum error rate training (Och 2003).
"""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from machine.translation import MAX_SEGMENT_LENGTH
from machine.translation.thot import ThotSmtModelTrainer
from machine.translation.thot.thot_train_progress_reporter import ThotTrainProgressReporter
from sacrebleu import BLEU

from shortmt.errors import UserError
from shortmt.files import iter_lines, whole_folder, write_json
from shortmt.formats.prepared import SIDES, DataFiles
from shortmt.metrics.bleu import BLEU_COUNTS, bleu
from shortmt.metrics.sums import Values
from shortmt.progress import Progress, log
from shortmt.systems.backends import PhraseBased
from shortmt.systems.model_files import ModelFiles
from shortmt.systems.thot.aligner import Pair, thot_corpus
from shortmt.systems.thot.translator import ALIGNER, TUNED, PhraseDecoder
from shortmt.text.hashes import internal_seed
from shortmt.versions import versions

LM_ORDER = 3
N_BEST = 100
# Word penalty, language model, target phrase length, jump, source phrase length, the two phrase
# probabilities, and sentence length, which Thot's own tuner also leaves off.
START = np.array([1.0, 1, 1, 1, 1, 1, 1, 0])
LOWEST = np.array([-np.inf, 0, -np.inf, 0, 0, 0, 0, 0])
HIGHEST = np.array([*[np.inf] * 7, 0])
# The moves tried along each weight, as multiples of the weights' mean size.
STEPS = np.array([sign * 0.02 * 1.5**n for n in range(13) for sign in (1, -1)])
RESTARTS = 4
CandidateList = Sequence[Values]
"""A segment's n-best list, as two tables: each candidate's feature values, and its BLEU counts."""


def _draw(
    data: DataFiles, split: str, most: int | None, random: np.random.Generator
) -> tuple[list[Pair], bool]:
    """Sample up to `most` pairs that Thot accepts. Also return whether `most` excluded any."""

    def pairs() -> Any:
        lines = zip(*(iter_lines(data.words(split, side)) for side in SIDES), strict=True)
        every = ((source.split(), target.split()) for source, target in lines)
        return (pair for pair in every if all(0 < len(w) < MAX_SEGMENT_LENGTH for w in pair))

    total = sum(1 for _ in pairs())
    if not total:
        raise UserError(f"{split} has no pair of under {MAX_SEGMENT_LENGTH} words. Add some.")
    keep = random.permutation(total) < (most or total)
    return [pair for pair, kept in zip(pairs(), keep, strict=True) if kept], not keep.all()


def _build_tables(folder: Path, training: list[Pair], tuning: list[Pair]) -> None:
    corpus = thot_corpus(training)
    progress = Progress("steps in building the tables")
    reporter = ThotTrainProgressReporter(
        lambda status: progress.advance(1, status.message or ""), None
    )
    with ThotSmtModelTrainer(ALIGNER, corpus) as trainer:
        with reporter.start_next_phase():
            trainer._train_language_model(folder / "lm", LM_ORDER, corpus)
        trainer._train_translation_model(folder / "tm", corpus, len(training), reporter)
        trainer._tune_language_model(folder / "lm", [words for _, words in tuning], LM_ORDER)
    for scratch in (*folder.glob("*.bestal"), *folder.glob("*.A3.final")):
        scratch.unlink()


def _corpus_bleu(totals: Values) -> Values:
    return bleu({"segments": 1, **dict(zip(BLEU_COUNTS, totals.T, strict=True))})


def _scores(lists: Sequence[CandidateList], weights: Values) -> Values:
    """BLEU for each row of `weights`."""
    chosen = (counts[(features @ weights.T).argmax(axis=0)] for features, counts in lists)
    return _corpus_bleu(np.sum(list(chosen), axis=0))


def optimise(
    lists: Sequence[CandidateList],
    start: Values,
    lowest: Values,
    highest: Values,
    random: np.random.Generator,
) -> Values:
    """Return the weights with the best BLEU, by coordinate ascent within the given bounds.

    The search begins at `start`, and restarts from random points near it.
    """
    scale = np.abs(start).mean()
    moves = scale * np.concatenate([np.outer(STEPS, axis) for axis in np.eye(len(start))])
    best, best_score = start, float(_scores(lists, start[None])[0])
    for restart in range(1 + RESTARTS):
        weights = start + bool(restart) * random.normal(0, scale / 3, len(start))
        score = -np.inf
        while True:
            trials = np.clip(weights + moves, lowest, highest)
            scores = _scores(lists, trials)
            if scores.max() <= score:
                break
            weights, score = trials[scores.argmax()], float(scores.max())
        if score > best_score:
            best, best_score = weights, score
    return best


def _tune(
    decoder: PhraseDecoder, pairs: list[Pair], rounds: int, random: np.random.Generator
) -> tuple[Values, list[float]]:
    """Return the weights whose decoding got the best BLEU on `pairs`, and each round's BLEU."""
    metric = BLEU(tokenize="none", force=True)
    seen: list[dict[Any, tuple[Values, Values]]] = [{} for _ in pairs]
    weights, tried = START, []
    for number in range(1, rounds + 1):
        decoder.model.weights = weights.tolist()
        firsts, n_best = [], decoder.n_best([source for source, _ in pairs], N_BEST)
        for (_, reference), known, found in zip(pairs, seen, n_best, strict=True):
            texts = [" ".join(one.target) for one in found]
            references = [[" ".join(reference)] * len(texts)]
            counts = np.array(metric._extract_corpus_statistics(texts, references))
            for text, one, own in zip(texts, found, counts, strict=True):
                features = np.array(one.score_components)
                known[text, *features.round(2)] = (features, own)
            firsts += list(counts[:1])
        tried.append((float(_corpus_bleu(np.sum(firsts, axis=0))), weights))
        log.info("Tuning, round %s of %s: BLEU %.1f on tokens", number, rounds, tried[-1][0])
        if number == rounds:
            break
        lists = [list(map(np.array, zip(*known.values(), strict=True))) for known in seen if known]
        better = optimise(lists, weights, LOWEST, HIGHEST, random)
        if np.array_equal(better, weights):
            break
        weights = better / np.abs(better).sum() * np.abs(START).sum()
    return max(tried, key=lambda one: one[0])[1], [score for score, _ in tried]


def train(data: DataFiles, files: ModelFiles, settings: PhraseBased, seed: int) -> None:
    started, random = time.monotonic(), np.random.default_rng(internal_seed(seed, "phrases"))
    training, capped = _draw(data, "train", settings.max_train_pairs, random)
    tuning, _ = _draw(data, "dev", settings.max_tune_pairs, random)
    log.info(f"Training on {len(training):,} pairs, and tuning on {len(tuning):,}")
    with whole_folder(files.phrase_model) as folder:
        _build_tables(folder, training, tuning)
        decoder = PhraseDecoder(folder, START.tolist(), settings.reordering)
        weights, scores = _tune(decoder, tuning, settings.tune_rounds, random)
        tuned = {"weights": weights.tolist(), "reordering": settings.reordering}
        write_json(folder / TUNED, tuned)
    record = {"train_pairs": len(training), "tune_pairs": len(tuning), "capped": capped}
    timing = {"seconds": time.monotonic() - started, "device": "CPU", "tuning_bleu": scores}
    write_json(files.training, record | timing | {"warnings": [], "versions": versions()})
