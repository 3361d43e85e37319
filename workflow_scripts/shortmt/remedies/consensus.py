"""Chooses among several translations of a text the one that agrees best with the others."""

from collections.abc import Sequence

from shortmt.metrics.flags import Context, copy
from shortmt.remedies.mbr.utility import utilities
from shortmt.systems.translator import Segment
from shortmt.text.languages import Languages


def agreements(texts: Sequence[str], language: str) -> list[float]:
    """Each text's mean utility against all of them, as in minimum Bayes risk decoding."""
    return list(map(float, utilities(list(texts), "both", language, False).mean(axis=1)))


def most_agreed(segment: Segment, outputs: Sequence[str], languages: Languages) -> str:
    """The earliest wins a tie. A copy of the source wins only if most outputs are copies."""
    outputs = [text for text in outputs if text]
    translated = [text for text in outputs if not copy(segment.text, text, Context(segment.syntax))]
    if 2 * len(translated) >= len(outputs):
        outputs = translated
    if len(set(outputs)) < 2:
        return next(iter(outputs), "")
    scores = agreements(outputs, languages.target)
    return outputs[scores.index(max(scores))]
