"""Turns a translation's signals into probabilities and flags: its record's semantic columns.

benchmarks/semantic_fit.py fits the weights in weights.json to people's labels.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from math import exp, log
from pathlib import Path
from typing import Any

import regex
from pydantic import BaseModel

from shortmt.metrics.flags import ADDRESS
from shortmt.metrics.semantic.signals import Measured, unsupported
from shortmt.text import scripts
from shortmt.text.languages import NO_LANGUAGE, identifier, labels_of, standard

WEIGHTS = Path(__file__).with_name("weights.json")
CERTAIN = 50  # The log odds of a case that needs no model.
DIGITS = 5
WRONG_LANGUAGE_ABOVE = 0.5
LETTER = regex.compile(r"\p{L}")
SMALLEST = 1e-6


def chance(log_odds: float) -> float:
    return 1 / (1 + exp(min(-log_odds, CERTAIN)))


class Linear(BaseModel):
    weights: dict[str, float]
    intercept: float

    def score(self, signals: Mapping[str, float]) -> float:
        return self.intercept + sum(weight * signals[name] for name, weight in self.weights.items())

    def probability(self, signals: Mapping[str, float]) -> float:
        return chance(self.score(signals))


class Detector(Linear):
    threshold: float | None = None
    """The log odds above which its flag is raised, if it has one."""
    word_floor: float = 0
    """In a flagged line, the words with less support than this are marked."""


class Allowances(BaseModel):
    """What is added to the thresholds where the encoder finds correct translations less alike."""

    one_word: float
    languages: dict[str, float]
    other_languages: float

    def of(self, measured: Measured, languages: Iterable[str]) -> float:
        codes = filter(None, map(standard, filter(None, languages)))
        own = (self.languages.get(code, self.other_languages) for code in codes)
        return max(own, default=0) + (self.one_word if measured.is_one_word else 0)


class Fitted(BaseModel):
    """The detectors of one encoder, by name."""

    alone: dict[str, Detector]
    with_reference: dict[str, Detector]
    adequacy: Linear
    allowances: Allowances

    def detectors(self, measured: Measured) -> dict[str, Detector]:
        return self.with_reference if measured.reference else self.alone


class Weights(BaseModel):
    encoders: dict[str, Fitted]
    wrong_language: Linear


@cache
def fitted() -> Weights:
    return Weights.model_validate_json(WEIGHTS.read_bytes())


def log_odds(name: str, detector: Linear, measured: Measured) -> float:
    """The log odds that a rater would mark the error `name`."""
    if measured.is_the_reference:
        return -CERTAIN
    if measured.signals:
        return detector.score(measured.signals)
    if measured.source.spans:
        is_marked = name in ("omission", "severe")
    else:
        is_marked = bool(measured.output.spans) and name != "omission"
    return CERTAIN if is_marked else -CERTAIN


def language_signals(text: str, source: str, target: str) -> dict[str, float]:
    """How much more a text looks like another language than like `target`. It needs a letter."""
    text = " ".join(ADDRESS.sub(" ", text).split())
    if not LETTER.search(text):
        return {}
    chances = dict(identifier().rank(text))
    chances.pop(NO_LANGUAGE)
    wanted = sum(chances.pop(label) for label in labels_of(target))
    # Systems mostly go astray into the source language or into English.
    likely = [chances.get(label, 0) for label in (*labels_of(source), "en")]

    def odds(rival: float) -> float:
        return log(rival + SMALLEST) - log(wanted + SMALLEST)

    return {
        "letters": log(1 + scripts.size(text)),
        "odds_of_any": odds(max(chances.values())),
        "odds_of_likely": max(0, odds(max(likely))),
    }


def _scores(measured: Measured, weights: Fitted) -> dict[str, float]:
    """A text without words is like another such text, and unlike any other."""
    signals, has_words = measured.signals, bool(measured.output.spans)
    found = {"similarity": signals.get("similarity", not (has_words or measured.source.spans))}
    if signals and measured.reference:
        alike, adequacy = signals["similarity_reference"], weights.adequacy.score(signals)
    else:
        alike = adequacy = float(measured.is_the_reference or not (has_words or measured.reference))
    return found | {"similarity_reference": alike, "adequacy": adequacy}


def wrong_language(detector: Linear, measured: Measured, languages: tuple[str, str]) -> float:
    def of(text: str) -> float:
        signals = language_signals(text, *languages)
        return detector.probability(signals) if signals else 0

    if measured.is_the_reference:
        return 0
    found = of(measured.output.text)
    # Where the translator also kept foreign words, such as a name, they are no error.
    return found * (1 - of(measured.reference.text)) if measured.reference else found


def record(measured: Measured, encoder: str, languages: tuple[str, str] | None) -> dict[str, Any]:
    """`languages` are the source's and the output's, if they are known."""
    weights = fitted().encoders[encoder]
    detectors = weights.detectors(measured)
    odds = {name: log_odds(name, one, measured) for name, one in detectors.items()}
    chances = {name: chance(one) for name, one in odds.items()}
    allowance = weights.allowances.of(measured, languages or ())
    raised = {
        name: odds[name] > one.threshold + allowance
        for name, one in detectors.items()
        if one.threshold is not None
    }
    if languages and labels_of(languages[1]):
        chances["wrong_language"] = wrong_language(fitted().wrong_language, measured, languages)
        raised["wrong_language"] = chances["wrong_language"] > WRONG_LANGUAGE_ABOVE
    sound = 1 - chances.pop("severe")
    sound *= (1 - chances["hallucination"]) * (1 - chances.get("wrong_language", 0))
    figures = _scores(measured, weights) | chances | {"priority": 1 - sound}
    found: dict[str, Any] = {name: round(float(one), DIGITS) for name, one in figures.items()}
    found |= {f"{name}_flag": int(one) for name, one in raised.items()}
    for column, name, words, supports in (
        ("added_spans", "addition", measured.output, measured.output_support),
        ("omitted_spans", "omission", measured.source, measured.source_support),
    ):
        marked = words.spans and (raised[name] or raised["hallucination"])
        found[column] = unsupported(words, supports, detectors[name].word_floor) if marked else ""
    return found
