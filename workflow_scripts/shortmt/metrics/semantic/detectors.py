"""Turns a translation's signals into probabilities and flags.

benchmarks/semantic_fit.py fits the weights in weights.json to people's labels.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from math import exp
from pathlib import Path

from pydantic import BaseModel

from shortmt.metrics.semantic.signals import Measured
from shortmt.text.languages import standard

WEIGHTS = Path(__file__).with_name("weights.json")
CERTAIN = 50  # The log odds of a case that needs no model.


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
