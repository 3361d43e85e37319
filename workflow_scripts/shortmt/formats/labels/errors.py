"""Turns the errors that one rater marked into an MQM score and counts by kind.

The weights are those of Freitag et al. (2021), which WMT has used since.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from shortmt.formats.labels.tidy import Span
from shortmt.formats.text import clean

SEVERITIES = {"critical": 5, "major": 5, "minor": 1, "trivial": 0.1, "neutral": 0, "no error": 0}
NON_TRANSLATION, MINOR_PUNCTUATION = 25, 0.1
# These categories are no fault of the translation.
BLAMELESS = re.compile("source (issue|error)|reinterpretation|no error")
CATEGORIES = {
    "addition": re.compile("addition"),
    "omission": re.compile("omission"),
    "mistranslation": re.compile("mistranslation"),
    "hallucination": re.compile("hallucination|non translation"),
    "wrong_language": re.compile("untranslated|source language fragment|wrong language"),
}


class Error(NamedTuple):
    category: str
    severity: str
    in_source: Sequence[Span] = ()
    in_output: Sequence[Span] = ()


def plain(name: str) -> str:
    """A category or severity without the case and punctuation that vary from year to year."""
    return " ".join(re.sub("[-_!]", " ", name.lower()).split())


def weight(error: Error) -> float:
    if BLAMELESS.search(error.category):
        return 0
    if "non translation" in error.category:
        return NON_TRANSLATION
    if error.severity == "minor" and error.category.endswith("punctuation"):
        return MINOR_PUNCTUATION
    return SEVERITIES[error.severity]


def figures(errors: Sequence[Error], has_categories: bool = True) -> dict[str, float]:
    """One rater's score and counts. ESA's errors have severities but no categories."""
    real = [error for error in errors if weight(error)]
    found = {
        "score": 0.0 - sum(map(weight, real)),
        "errors": len(real),
        "severe": sum(weight(error) >= SEVERITIES["major"] for error in real),
    }
    for kind, pattern in CATEGORIES.items() if has_categories else ():
        found[kind] = sum(bool(pattern.search(error.category)) for error in real)
    return found


def spans(errors: Sequence[Error]) -> tuple[list[Span], list[Span]]:
    """Where words were added to the output, and where words of the source were omitted."""
    real = [error for error in errors if weight(error)]
    return (
        [span for error in real if "addition" in error.category for span in error.in_output],
        [span for error in real if "omission" in error.category for span in error.in_source],
    )


def cleaned_span(text: str, start: int, end: int) -> Span:
    """Where a span of `text` lies in `clean(text)`."""
    first = len(clean(text[:start] + "x")) - 1
    return first, max(first, len(clean(text[:end])))
